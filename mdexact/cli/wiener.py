"""`mdexact wiener`: one causal Wiener filter, with the verdicts on each of its components."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.forms import Digits, Latex, condition_entry, form_text, print_condition
from mdexact.cli.render import MOST_COLUMNS, answer, print_json, print_table, print_text
from mdexact.errors import InputError, require_known
from mdexact.progress import track

if TYPE_CHECKING:
    from mdexact.oracle.verdict import Verdict
    from mdexact.spectral.wiener import WienerFilter

Target = Annotated[str | None, typer.Argument(metavar="[TARGET]", help="The signal to estimate.")]
NamedTarget = Annotated[
    str | None, typer.Option("--target", metavar="SIGNAL", help="Another way to give TARGET.")
]
Given = Annotated[
    list[str] | None,
    typer.Option(metavar="SIGNALS", help="What to estimate it from. Repeat it, or use commas."),
]
Taps = Annotated[int, typer.Option(min=1, metavar="N", help="Entries of each impulse response.")]
Exact = Annotated[
    bool | None,
    typer.Option("--exact/--no-exact", help="Give closed forms. By default, only short ones."),
]


def wiener(
    model: options.Model,
    target: Target = None,
    named_target: NamedTarget = None,
    given: Given = None,
    taps: Taps = 8,
    exact: Exact = None,
    latex: Latex = False,
    digits: Digits = None,
    engine: options.Engine = "exact",
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Estimate one signal from others, causally.

    A signal is y1 (the present and past of y1), y1/z (its past) or y1/z^2 (its past from two
    steps back). Nothing is added to those given, not even the target's own past.
    """
    from mdexact.spectral.engines import ENGINES

    if (target is None) == (named_target is None):
        raise InputError("Give one TARGET, as in `mdexact wiener benchmark y3 --given y1,y2/z`.")
    target = target or named_target or ""
    require_known("engine", engine, ENGINES)
    with progress_bar(), options.picture(plot, model) as draw:
        net = options.load_model(model, settings)
        estimate = mx.wiener(net, target, options.comma_separated(given, net.nodes))
        draw(estimate)
        rounded = estimate.rounded(digits, latex) if digits else None
        symbolic = bool(net.free_parameters) and exact is not False
        responses = {} if symbolic else estimate.impulse_response(taps)
        signals = list(estimate.signals)
        verdicts = {}
        for signal in track(signals, "Deciding each component"):
            others = [other for other in signals if other != signal]
            verdicts[signal] = {
                "separated": mx.separated(net, target, signal, others, engine=engine),
                "strictly_causal": mx.strictly_causal(net, target, signal, others, engine=engine),
            }
        error = None if symbolic else estimate.error
        forms: dict[str, Any] | None
        if exact or symbolic or (latex and not rounded):
            forms = _closed_forms(estimate, latex)
        else:
            forms = _short_forms(estimate) if exact is None and not rounded else None
    responses = {signal: _taps(responses[signal], **verdicts[signal]) for signal in responses}
    components = [
        {"signal": signal, "impulse_response": responses.get(signal)}
        | {question: verdict.to_dict() for question, verdict in verdicts[signal].items()}
        for signal in signals
    ]
    if as_json:
        document = {"target": target, "error": error, "components": components, "exact": forms}
        print_json(document | ({"rounded": rounded} if rounded else {}))
    else:
        print_text(f"Estimate of {target} from {', '.join(signals) or 'nothing'}")
        if error is not None:
            print_text(f"Error variance: {error:.12g}")
        if forms:
            _print_forms("Error variance" if symbolic else "Exactly", forms)
        if rounded:
            _print_forms("Rounded", rounded)
        if signals:
            _print_components(verdicts, responses)
    if any(verdict.value is None for pair in verdicts.values() for verdict in pair.values()):
        raise typer.Exit(FAILED)


def _print_forms(heading: str, forms: dict[str, Any]) -> None:
    print_text(f"{heading}: {forms['error_variance']}")
    for signal, text in forms["filter"].items():
        print_text(f"Filter on {signal}: {text}")
    print_condition(forms)


def _closed_forms(estimate: "WienerFilter", latex: bool) -> dict[str, Any]:
    return {
        "error_variance": form_text(estimate.error_variance, latex),
        "filter": {signal: form_text(estimate[signal], latex) for signal in estimate},
    } | condition_entry(estimate.condition, latex)


def _short_forms(estimate: "WienerFilter") -> dict[str, Any] | None:
    from mdexact.render.effort import SHORT_FORM, has_quick_form

    if not has_quick_form(estimate):
        return None
    forms = _closed_forms(estimate, latex=False)
    longest = max(map(len, [forms["error_variance"], *forms["filter"].values()]))
    return forms if longest <= SHORT_FORM else None


def _taps(
    response: Iterable[float], separated: "Verdict", strictly_causal: "Verdict"
) -> list[float]:
    """The response, without rounding noise in the entries that the verdicts show to be zero."""
    taps = [0.0 if separated.value else float(tap) for tap in response]
    return [0.0, *taps[1:]] if strictly_causal.value else taps


def _print_components(
    verdicts: dict[str, dict[str, "Verdict"]], responses: dict[str, list[float]]
) -> None:
    print_text()
    print_table(
        ["signal", "separated", "strictly causal"],
        ([signal, *map(_with_evidence, pair.values())] for signal, pair in verdicts.items()),
    )
    if not responses:
        return
    columns = {signal: _without_dust(response) for signal, response in responses.items()}
    if len(columns) <= MOST_COLUMNS:
        print_text("\nImpulse responses; row k delays each signal by k more steps")
        rows = zip(*columns.values(), strict=True)
        print_table(["k", *columns], ([k, *row] for k, row in enumerate(rows)))
    else:
        print_text("\nImpulse responses; column k delays each signal by k more steps")
        steps = range(max(map(len, columns.values())))
        print_table(["k", *map(str, steps)], ([signal, *taps] for signal, taps in columns.items()))


def _without_dust(response: list[float]) -> list[float | str]:
    """Entries that rounding may have made from zero are shown as ~0."""
    dust = 1e-14 * max(map(abs, response))
    return ["~0" if 0 < abs(tap) < dust else tap for tap in response]


def _with_evidence(verdict: "Verdict") -> str:
    word = answer(verdict.value)
    if verdict.generic:
        known = verdict.condition is not None and str(verdict.condition) != "False"
        return f"{word} (generic{f'; may change if {verdict.condition}' * known})"
    return word if verdict.value is None else f"{word} ({verdict.evidence.kind})"
