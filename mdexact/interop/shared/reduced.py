"""From a reduced-form autoregression, y(t) = Σ A[lag] y(t - lag) + u(t), to a network.

As it stands, it is a strictly causal network with correlated noise. A causal order explains the
correlation by feedthroughs instead: the covariance of u is then L D Lᵀ, with L unit triangular,
so the structural matrices are B[0] = I - L⁻¹ and B[lag] = L⁻¹ A[lag], and D holds the variances.
Long fractions in L⁻¹ and D are rounded, unless that would lose a zero. The lags A stay exact.
"""

from collections.abc import Iterable, Set
from numbers import Integral
from typing import Any

import numpy as np
from flint import fmpq

from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.scalars import Scalar, sign
from mdexact.arrays import Floats
from mdexact.errors import InputError, ModelError, unknown
from mdexact.interop.shared.assembly import assemble, noise_keys, traces
from mdexact.interop.shared.lags import Taps, links_of
from mdexact.interop.shared.numbers import shortened, to_float
from mdexact.model.document import ROUNDED
from mdexact.model.ldim import LDIM
from mdexact.model.sampling import DIGITS

_SKEW = 1e-12
"""The difference between two correlations, [i, j] and [j, i], that is put down to rounding."""


def structural(
    names: list[str], lagged: list[Matrix], covariance: Matrix, order: Any, threshold: float | None
) -> LDIM:
    """The model that has this reduced form, and whose feedthroughs follow `order`, if any."""
    rows, size = without_traces(symmetric(covariance.rows, names), names, threshold), len(names)
    if order is None:
        return network(names, Matrix.identity(size), lagged, Matrix.of(rows, size), threshold)
    exact = _whitening(rows, _positions(order, names), names)
    W, D = (Matrix.of([list(map(shortened, row)) for row in m.rows], size) for m in exact)
    whole = W.rows == exact[0].rows and D.rows == exact[1].rows
    if whole or _loses_a_zero(Matrix.of(rows, size), exact[0], W, D, lagged):
        return network(names, exact[0], lagged, exact[1], threshold)
    return network(names, W, lagged, D, threshold, {f"covariance_{ROUNDED}": DIGITS})


def network(
    names: list[str],
    instant: Matrix,
    lagged: list[Matrix],
    spread: Matrix,
    threshold: float | None,
    parameters: dict[str, object] | None = None,
) -> LDIM:
    """The model whose reduced form has these lags, and in which `instant` u has this covariance."""
    parts = [Matrix.identity(len(names)) - instant, *(instant @ part for part in lagged)]
    table, pairs = noise_keys(names, spread.rows)
    return assemble(names, links_of(_taps(parts)), table, threshold, parameters, covariance=pairs)


def without_traces(
    rows: list[list[Scalar]], names: list[str], threshold: float | None
) -> list[list[Scalar]]:
    """A covariance less the correlations below `threshold`."""
    small = traces(np.array([list(map(to_float, row)) for row in rows]), names, threshold)
    return [
        [fmpq(0) if small[i, j] else c for j, c in enumerate(row)] for i, row in enumerate(rows)
    ]


def _loses_a_zero(
    spread: Matrix, exact: Matrix, W: Matrix, D: Matrix, lagged: list[Matrix]
) -> bool:
    """Of the covariance, its inverse or the links' lags, when W and D stand for L⁻¹ and D."""
    mixing = W.inverse()
    pairs = [(spread, mixing @ D @ mixing.mT), (spread.inverse(), W.mT @ D.inverse() @ W)]
    pairs += [(exact @ part, W @ part) for part in lagged]
    return any((rounded.pattern() & ~true.pattern()).any() for true, rounded in pairs)


def symmetric(rows: list[list[Scalar]], names: list[str]) -> list[list[Scalar]]:
    """The covariance that has this lower triangle. The upper may differ from it by rounding."""
    require_symmetric(np.array([list(map(to_float, row)) for row in rows]), names)
    return [[rows[max(i, j)][min(i, j)] for j in range(len(rows))] for i in range(len(rows))]


def require_symmetric(covariance: Floats, names: list[str]) -> None:
    """Refuse a covariance whose two triangles differ by more than rounding."""
    scale = np.sqrt(np.abs(covariance.diagonal()))
    for i, j in np.argwhere(np.abs(covariance - covariance.T) > _SKEW * np.outer(scale, scale)):
        raise ModelError(
            f"The noise covariance is not symmetric between {names[i]} and {names[j]}. "
            "Give both entries one value."
        )


def _taps(parts: list[Matrix]) -> Taps:
    return {(lag, *at): c for lag, part in enumerate(parts) for at, c in part.entries().items()}


def _positions(order: Any, names: list[str]) -> list[int]:
    if isinstance(order, str | Set) or not isinstance(order, Iterable):
        raise InputError(f"order must be a list of all the nodes, causes first, not {order!r}.")
    positions = [position_in_order(node, names) for node in order]
    for k, name in enumerate(names):
        if positions.count(k) != 1:
            raise InputError(
                f"order names {name} {positions.count(k)} times. List every node once."
            )
    return positions


def position_in_order(node: object, names: list[str]) -> int:
    if str(node) in names:
        return names.index(str(node))
    if isinstance(node, Integral) and 0 <= int(node) < len(names):
        return int(node)
    raise InputError(f"order: {unknown('node', node, names)}")


def _whitening(
    covariance: list[list[Scalar]], order: list[int], names: list[str]
) -> tuple[Matrix, Matrix]:
    """L⁻¹ and D, from the regression of each innovation on those before it."""
    size = len(names)
    full, unit = Matrix.of(covariance, size), Matrix.identity(size)
    rows, noise = {}, {}
    for rank, node in enumerate(order):
        used = order[: rank + 1]
        # The one combination of these, with weight 1 on the last, that is orthogonal to the others.
        row = full.take(used[:-1]).columns(used).kernel()[0].mT @ unit.take(used)
        rows[node], noise[node] = row.rows[0], (row @ full.columns([node])).rows[0][0]
        if sign(noise[node]) <= 0:
            raise ModelError(
                f"The noise covariance is not positive definite: it leaves {names[node]} no noise "
                "of its own. Drop any node that is a combination of others."
            )
    return Matrix.of([rows[k] for k in range(size)], size), Matrix.matrix(
        (size, size), {(k, k): noise[k] for k in order}
    )
