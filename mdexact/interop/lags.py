"""Structural lag matrices, y(t) = Σ B[lag] y(t - lag) + e(t), as lingam writes them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Scalar
from mdexact.arrays import Floats
from mdexact.errors import InputError, LimitError, ModelError, whole_number
from mdexact.interop.assembly import Links, assemble, node_names, numerical, require_aligned
from mdexact.interop.numbers import array, entries, to_float
from mdexact.model.ldim import LDIM

Taps = dict[tuple[int, ...], Scalar]
"""(lag, target, source) -> a nonzero coefficient."""


def from_lags(
    matrices: Any,
    *,
    nodes: Iterable[str] | None = None,
    noise: Any = None,
    threshold: float | None = None,
) -> LDIM:
    """The model with the coefficients `matrices[lag][target][source]`, from lag 0."""
    values = lag_matrices(matrices, "matrices", first=0)
    names = node_names(nodes, values.shape[1])
    require_aligned(matrices, names, "matrices")
    return assemble(names, links_of(entries(values, "matrices")), noise, threshold)


def from_lingam(
    model: Any, *, nodes: Iterable[str] | None = None, threshold: float | None = None
) -> LDIM:
    """The model of a fitted `lingam.VARLiNGAM`, with the variances of its structural residuals."""
    matrices = getattr(model, "adjacency_matrices_", None)
    if not isinstance(matrices, np.ndarray) or not hasattr(model, "residuals_"):
        raise InputError(
            f"Expected a fitted VARLiNGAM, but this {type(model).__name__} has no array of lag "
            "matrices with residuals. Call its fit, or pass the matrices to from_lags."
        )
    structural = model.residuals_ - model.residuals_ @ matrices[0].T
    return from_lags(matrices, nodes=nodes, noise=structural.var(axis=0), threshold=threshold)


def to_lags(model: Any, lags: int | None = None) -> Floats:
    """H as an array [lag, target, source], from lag 0. `lags` cuts or pads it at that lag."""
    net = numerical(model)
    taps, last = taps_of(net, lags)
    matrices = np.zeros((last + 1, len(net.nodes), len(net.nodes)))
    for at, value in taps.items():
        matrices[at] = to_float(value)
    return matrices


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
        responses[source, target][_within_limit(lag)] = value
    return {
        pair: RationalFunction.from_delay_form([terms.get(k, 0) for k in range(max(terms) + 1)])
        for pair, terms in responses.items()
    }


def matrices_of(taps: Taps, size: int) -> list[Matrix]:
    """One exact matrix [target, source] for each lag, from 0 to the last that has a tap."""
    lags = _within_limit(max((lag for lag, *_ in taps), default=0)) + 1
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
    last = _within_limit(whole_number(option, lags, 0))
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


def _within_limit(lag: int) -> int:
    if lag > limits.DEGREE:
        raise LimitError(f"Lag {lag} is beyond the limit of {limits.DEGREE}.")
    return lag
