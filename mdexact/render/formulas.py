"""Notebook pages for filters and factors: exact where that is quick and short, else in floats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mdexact.algebra.exact.scalars import to_arb
from mdexact.errors import LimitError
from mdexact.render.effort import SHORT_FORM, filter_size, has_quick_form
from mdexact.render.markup import document, paragraphs, table

if TYPE_CHECKING:
    from mdexact.spectral.factor import Factorization
    from mdexact.spectral.wiener import WienerFilter

QUICK_FLOATS = 200
"""The size of a filter whose weights are computed just to show it."""
_TAPS = 6
_TOO_LONG = "Its closed forms are too long to show unasked. They are in factor and covariance."


def filter_page(estimate: WienerFilter) -> str:
    title = f"Wiener filter for {estimate.target}"
    if estimate.net.free_parameters:
        return _unsolved(title, estimate, "Index it by a signal for the closed form.")
    if filter_size(estimate) > QUICK_FLOATS:
        return _unsolved(title, estimate, "Ask for its error, impulse_response(n) or plot().")
    try:
        error, responses = estimate.error, estimate.impulse_response(_TAPS)
    except LimitError as refusal:
        return _unsolved(title, estimate, str(refusal))
    if forms := _short_forms(estimate):
        return document(
            title,
            table(["signal", "filter"], list(zip(estimate.signals, forms[1:], strict=True))),
            paragraphs([f"Error variance: {forms[0]} ≈ {error:.6g}"]),
        )
    return document(
        title,
        table(
            ["signal", *(f"k = {k}" for k in range(_TAPS))],
            list(responses),
            lambda signal: [signal, *responses[signal]],
        ),
        paragraphs(
            [
                "Entry k delays the signal by k more steps. Rounding may leave a zero tiny.",
                f"Error variance: {error:.6g}",
            ]
        ),
    )


def factor_page(factorization: Factorization) -> str | None:
    if factorization.is_short:
        return None
    if hasattr(factorization, "condition"):
        return document("Spectral factor, in free parameters", paragraphs([_TOO_LONG]))
    covariance = factorization.exact_covariance
    names = [str(name) for name in factorization.nodes or range(1, len(covariance) + 1)]
    return document(
        "Spectral factor, and the covariance Σ of its innovations",
        table(
            ["Σ", *names],
            list(zip(names, covariance, strict=True)),
            lambda row: [row[0], *(float(to_arb(entry)) for entry in row[1])],
        ),
        paragraphs([_TOO_LONG, "rounded(digits) writes them in decimals."]),
    )


def stand_ins(factorization: Factorization) -> dict[str, str]:
    """What a notebook stores in place of a long factor's repr and LaTeX."""
    if factorization.is_short:
        return {}
    return dict.fromkeys(["text/plain", "text/latex"], f"Spectral factor. {_TOO_LONG}")


def _is_within(characters: int, expressions: list[Any]) -> bool:
    try:
        return all(len(str(expression)) <= characters for expression in expressions)
    except ValueError:  # Python refuses to write an integer of thousands of digits.
        return False


def _unsolved(title: str, estimate: WienerFilter, advice: str) -> str:
    return document(
        title, paragraphs([f"From {', '.join(estimate.signals) or 'nothing'}.", advice])
    )


def _short_forms(estimate: WienerFilter) -> list[str]:
    """The error variance and then each component, or nothing."""
    if not has_quick_form(estimate):
        return []
    forms = [estimate.error_variance, *(estimate[signal] for signal in estimate)]
    return list(map(str, forms)) if _is_within(SHORT_FORM, forms) else []
