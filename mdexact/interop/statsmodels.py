"""statsmodels' vector autoregressions: y(t) = Σ A[lag] y(t - lag) + u(t), from lag 1."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mdexact.algebra.exact.matrices import Matrix
from mdexact.arrays import Floats
from mdexact.errors import InputError, ModelError
from mdexact.interop.shared.assembly import (
    exportable,
    named_nodes,
    node_names,
    require_aligned,
    significant_lags,
    traces,
    white_variances,
)
from mdexact.interop.shared.lags import lag_matrices, matrices_of, taps_of, within_limit
from mdexact.interop.shared.numbers import array, doubles, matrix, number, to_float
from mdexact.interop.shared.reduced import network, require_symmetric, structural
from mdexact.model.autoregression import autoregression
from mdexact.model.ldim import LDIM


def from_statsmodels(
    results: Any,
    order: Iterable[str | int] | None = None,
    *,
    nodes: Iterable[str] | None = None,
    threshold: float | None = None,
) -> LDIM:
    """The model of a statsmodels VAR.

    Args:
        results: A fitted VAR or a `VARProcess`, or an SVAR, which keeps its structure.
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
    coefs, covariance = array(results.coefs, "coefs"), array(results.sigma_u, "sigma_u")
    coefs, covariance = coefs[:, listing][:, :, listing], covariance[np.ix_(listing, listing)]
    listed = [names[k] for k in listing]
    if order is None and hasattr(results, "A_mask"):
        A, B = (np.asarray(m, float)[np.ix_(listing, listing)] for m in (results.A, results.B))
        return _from_svar(listed, coefs, A, B, threshold)
    return from_var(coefs, covariance, order, nodes=listed, threshold=threshold)


def _from_svar(names: list[str], coefs: Any, A: Floats, B: Floats, threshold: Any) -> LDIM:
    """A u = B e, with unit white noises e. Row k is the equation of node k."""
    for k in np.flatnonzero(A.diagonal() == 0):
        raise ModelError(
            f"Row {k + 1} of the SVAR's A is no equation for {names[k]}, whose own entry is 0. "
            "Reorder the equations, or pass order= to use the reduced form."
        )
    scales = matrix(np.diag(A.diagonal()), "A").inverse()
    lagged = [matrix(part, f"coefs[{k}]") for k, part in enumerate(coefs)]
    shocks = scales @ matrix(B, "B")
    return network(names, scales @ matrix(A, "A"), lagged, shocks @ shocks.mT, threshold)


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
        order: The nodes, causes first, to explain correlated innovations by feedthroughs. Without
            it the network is strictly causal, and its noises are correlated.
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
    within_limit(len(values))
    taps, floats = doubles(values), doubles(spread)
    if order is None and taps is not None and floats is not None:
        require_symmetric(floats, names)
        lower = np.tril(floats) + np.tril(floats, -1).T
        lower[traces(lower, names, threshold)] = 0
        return autoregression(names, significant_lags(taps, names, threshold), lower)
    lagged = [matrix(part, f"coefs[{k}]") for k, part in enumerate(values)]
    return structural(names, lagged, matrix(spread, "covariance"), order, threshold)


def to_var(model: Any, lags: int | None = None) -> tuple[Floats, Floats]:
    """`coefs[lag - 1, target, source]` and the innovations' covariance. Noises must be white.

    Args:
        model, lags: The model, and the last lag to write.

    >>> mx.interop.to_var(mx.LDIM(links={"a -> b": "1/z"}))[0].tolist()
    [[[0.0, 0.0], [1.0, 0.0]]]
    """
    net = exportable(model, "to_var", carried=("covariance",))
    size = len(net.nodes)
    instant, *lagged = matrices_of(taps_of(net, lags)[0], size)
    powers = {(k, k): number(value, "variance") for k, value in enumerate(white_variances(net))}
    for (i, j), value in net.covariance.items():
        # White noises stay jointly white if their filters differ only by a gain.
        cross = net.noise[i].filter * net.noise[j].filter.reflected()
        if not cross.is_constant:
            raise ModelError(
                f"to_var has no place for the covariance of {net.nodes[i]} and {net.nodes[j]}: "
                "their noise filters spread it to other lags. Use to_networkx."
            )
        powers[i, j] = powers[j, i] = cross.at_infinity * value
    mixing = (Matrix.identity(size) - instant).inverse()
    parts = [mixing @ part for part in (Matrix.matrix((size, size), powers) @ mixing.mT, *lagged)]
    floats = np.array([[list(map(to_float, row)) for row in part.rows] for part in parts])
    return floats[1:], floats[0]
