"""statsmodels' vector autoregressions: y(t) = Σ A[lag] y(t - lag) + u(t), from lag 1."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from mdexact.algebra.exact.matrices import Matrix
from mdexact.arrays import Floats
from mdexact.errors import InputError, ModelError
from mdexact.interop.shared.assembly import (
    named_nodes,
    node_names,
    numerical,
    require_aligned,
    variances,
)
from mdexact.interop.shared.lags import lag_matrices, matrices_of, taps_of
from mdexact.interop.shared.numbers import array, matrix, number, to_float
from mdexact.interop.shared.reduced import position_in_order, structural
from mdexact.model.ldim import LDIM
from mdexact.model.selection import reordered


def from_statsmodels(
    results: Any,
    order: Iterable[str | int] | None = None,
    *,
    nodes: Iterable[str] | None = None,
    threshold: float | None = None,
) -> LDIM:
    """The model of a statsmodels VAR.

    Args:
        results: A fitted VAR or a `VARProcess`.
        order, nodes, threshold: As for `from_var`.

    >>> from statsmodels.tsa.api import VAR
    >>> fit = VAR(mx.simulate(mx.LDIM(links={"a -> b": "1/z"}), 200, seed=0)).fit(1)
    >>> mx.interop.from_statsmodels(fit, order=["a", "b"]).nodes
    ('a', 'b')
    """
    if not hasattr(results, "coefs") or not hasattr(results, "sigma_u"):
        raise InputError(
            f"Expected a fitted VAR, but this {type(results).__name__} lacks coefs or sigma_u. "
            "Pass the result of VAR(data).fit(lags)."
        )
    labels = getattr(results, "names", None)
    known = None if labels is None else list(map(str, labels))
    names, listing = named_nodes(nodes, known, len(results.sigma_u))
    if isinstance(order, Iterable) and not isinstance(order, str | Set):
        listed = [names[k] for k in listing]
        order = [listed[position_in_order(node, listed)] for node in order]
    net = from_var(results.coefs, results.sigma_u, order, nodes=names, threshold=threshold)
    return reordered(net, listing)


def from_var(
    coefs: Any,
    covariance: Any,
    order: Iterable[str | int] | None = None,
    *,
    nodes: Iterable[str] | None = None,
    threshold: float | None = None,
) -> LDIM:
    """The model of a VAR in reduced form.

    Args:
        coefs, covariance: The coefficients [lag - 1][target][source], and that of the innovations.
        order: The nodes, causes first. Correlated innovations need it.
        nodes, threshold: As for `from_lags`.

    >>> mx.interop.from_var([[[0.5]]], [[1]]) == mx.LDIM(links={"y1 -> y1": "0.5/z"})
    True
    """
    values, spread = lag_matrices(coefs, "coefs", first=1), array(covariance, "covariance")
    names = node_names(nodes, values.shape[1])
    if spread.shape != values.shape[1:]:
        raise ModelError(
            f"The covariance has the shape {spread.shape}, but {len(names)} nodes need "
            f"{values.shape[1:]}."
        )
    require_aligned([*coefs, covariance], names, "coefs and covariance")
    lagged = [matrix(part, f"coefs[{k}]") for k, part in enumerate(values)]
    return structural(names, lagged, matrix(spread, "covariance"), order, threshold)


def to_var(model: Any, lags: int | None = None) -> tuple[Floats, Floats]:
    """`coefs[lag - 1, target, source]` and the innovations' covariance. Noises must be white.

    Args:
        model, lags: The model, and the last lag to write.

    >>> mx.interop.to_var(mx.LDIM(links={"a -> b": "1/z"}))[0].tolist()
    [[[0.0, 0.0], [1.0, 0.0]]]
    """
    net = numerical(model)
    size = len(net.nodes)
    instant, *lagged = matrices_of(taps_of(net, lags)[0], size)
    powers = {(k, k): number(value, "variance") for k, value in enumerate(variances(net))}
    mixing = (Matrix.identity(size) - instant).inverse()
    parts = [mixing @ part for part in (Matrix.matrix((size, size), powers) @ mixing.mT, *lagged)]
    floats = np.array([[list(map(to_float, row)) for row in part.rows] for part in parts])
    return floats[1:], floats[0]
