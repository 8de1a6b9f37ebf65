"""Between links and their taps, which are their coefficients at each lag."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Scalar
from mdexact.errors import LimitError, ModelError, whole_number
from mdexact.interop.shared.assembly import Links
from mdexact.interop.shared.numbers import array
from mdexact.model.ldim import LDIM

Taps = dict[tuple[int, ...], Scalar]
"""(lag, target, source) -> a nonzero coefficient."""


def lag_matrices(matrices: Any, name: str, first: int) -> NDArray[Any]:
    """`matrices` as an array of square matrices, one for each lag from `first`."""
    values = array(matrices, name)
    if values.ndim != 3 or values.shape[1] != values.shape[2] or len(values) + first < 1:
        found = f"shape {values.shape}" if values.ndim else f"a {type(matrices).__name__}"
        raise ModelError(
            f"{name} must have the shape (lags, nodes, nodes), but got {found}. "
            f"Give a list of square matrices, [target][source], from lag {first}."
        )
    return values


def links_of(taps: Mapping[tuple[int, ...], Scalar]) -> Links:
    """The polynomials in 1/z that have these coefficients."""
    responses: dict[tuple[int, int], dict[int, Scalar]] = defaultdict(dict)
    for (lag, target, source), value in taps.items():
        responses[source, target][within_limit(lag)] = value
    return {
        pair: RationalFunction.from_delay_form([terms.get(k, 0) for k in range(max(terms) + 1)])
        for pair, terms in responses.items()
    }


def matrices_of(taps: Taps, size: int) -> list[Matrix]:
    """One exact matrix [target, source] for each lag, from 0 to the last that has a tap."""
    lags = within_limit(max((lag for lag, *_ in taps), default=0)) + 1
    parts: list[dict[tuple[int, int], Scalar]] = [{} for _ in range(lags)]
    for (lag, target, source), value in taps.items():
        parts[lag][target, source] = value
    return [Matrix.matrix((size, size), part) for part in parts]


def taps_of(net: LDIM, lags: int | None, option: str = "lags") -> tuple[Taps, int]:
    """The links' impulse responses up to `lags` (by default all of them), and that last lag."""
    if lags is None:
        for (source, target), function in net.links.items():
            if len(function.delay_form()[1]) > 1:
                raise ModelError(
                    f"The link {net.nodes[source]} -> {net.nodes[target]} has a pole away from 0, "
                    f"so it acts at infinitely many lags. Pass {option}= to cut it off."
                )
        lags = max((function.degree for function in net.links.values()), default=0)
    last = within_limit(whole_number(option, lags, 0))
    return {
        (lag, target, source): value
        for (source, target), function in net.links.items()
        for lag, value in enumerate(_response(function, last))
        if value != 0
    }, last


def _response(function: RationalFunction, last: int) -> list[Scalar]:
    """The quotient of z^last times the function, from its highest power: lags 0 to `last`."""
    quotient = function.numerator.left_shift(last) // function.denominator
    return [quotient[last - lag] for lag in range(last + 1)]


def within_limit(lag: int) -> int:
    """The lag, refused if no link may be that long."""
    if lag > limits.DEGREE:
        raise LimitError(f"Lag {lag} is beyond the limit of {limits.DEGREE}.")
    return lag
