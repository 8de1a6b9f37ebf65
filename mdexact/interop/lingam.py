"""lingam's structural lag matrices: y(t) = Σ B[lag] y(t - lag) + e(t), from lag 0."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mdexact.arrays import Floats
from mdexact.errors import InputError
from mdexact.interop.shared.assembly import assemble, node_names, numerical, require_aligned
from mdexact.interop.shared.lags import lag_matrices, links_of, taps_of
from mdexact.interop.shared.numbers import entries, to_float
from mdexact.model.ldim import LDIM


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
