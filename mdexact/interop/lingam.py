"""lingam's structural lag matrices: y(t) = Σ B[lag] y(t - lag) + e(t), from lag 0."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mdexact.arrays import Floats
from mdexact.errors import InputError
from mdexact.interop.shared.assembly import assemble, exportable, node_names, require_aligned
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
    """The model with the given structural lag matrices.

    Args:
        matrices: The coefficients [lag][target][source], from lag 0.
        nodes: Names in place of y1, y2, … They reorder or rename signals that have names.
        noise: A variance for each node, or the `noise` of `LDIM`. By default white, of variance 1.
        threshold: Drops numerator coefficients of smaller size.

    >>> mx.interop.from_lags([[[0, 0], [2, 0]]]) == mx.LDIM(links={"y1 -> y2": 2})
    True
    """
    values = lag_matrices(matrices, "matrices", first=0)
    names = node_names(nodes, values.shape[1])
    require_aligned(matrices, names, "matrices")
    return assemble(names, links_of(entries(values, "matrices")), noise, threshold)


def from_lingam(
    model: Any, *, nodes: Iterable[str] | None = None, threshold: float | None = None
) -> LDIM:
    """The model of a fitted `lingam.VARLiNGAM`, with the variances of its structural residuals.

    Args:
        model, nodes, threshold: The fit, and the options of `from_lags`.

    >>> import lingam
    >>> net = mx.LDIM(links={"a -> b": "1/z"})
    >>> fit = lingam.VARLiNGAM().fit(mx.simulate(net, 200, 0, "uniform"))
    >>> mx.interop.from_lingam(fit, nodes=["a", "b"]).nodes
    ('a', 'b')
    """
    matrices = getattr(model, "adjacency_matrices_", None)
    if not isinstance(matrices, np.ndarray) or not hasattr(model, "residuals_"):
        raise InputError(
            f"Expected a fitted VARLiNGAM, but this {type(model).__name__} has no array of lag "
            "matrices with residuals. Call its fit, or pass the matrices to from_lags."
        )
    structural = model.residuals_ - model.residuals_ @ matrices[0].T
    return from_lags(matrices, nodes=nodes, noise=structural.var(axis=0), threshold=threshold)


def to_lags(model: Any, lags: int | None = None) -> Floats:
    """H as an array [lag, target, source], from lag 0.

    Args:
        model, lags: The model, and the lag at which the array is cut or padded.

    >>> mx.interop.to_lags(mx.LDIM(links={"a -> b": "1/z"}))[1].tolist()
    [[0.0, 0.0], [1.0, 0.0]]
    """
    net = exportable(model, "to_lags")
    taps, last = taps_of(net, lags)
    matrices = np.zeros((last + 1, len(net.nodes), len(net.nodes)))
    for at, value in taps.items():
        matrices[at] = to_float(value)
    return matrices
