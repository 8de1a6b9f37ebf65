"""What each row is worth: one over the variance of the errors around it.

Least squares with these weights regains the power that changing variance takes, and a robust error
on top keeps the level when they are wrong (Romano and Wolf, 2017). A row's variance is a mean of
the squared errors of the other rows, under a two-sided exponential kernel. So a weight never
depends on its own row's error, and the weighted errors keep their mean of zero.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from mdexact.arrays import Floats, Indices
from mdexact.sampled.chunks import chunks

WIDTHS = 2, 6, 20, 100
"""Of the kernels, in rows. Each node takes the one under which its errors are likeliest."""
EVIDENCE = 3.0
"""The log-likelihood that a kernel must gain. Steady errors then hardly ever get weights."""
FLOOR = 0.2
"""The least scale, as a share of the mean error. A quantized or saturated series has
stretches with no error at all, which must not get all the weight."""
_TRACE = 1e-3
"""The mean error counts as so much of a row, for those that have no other near them."""


class Weights(NamedTuple):
    """Each is a vector over the rows of a series' values, or None if all rows count alike."""

    common: Floats | None
    """The median of the nodes' weights, under which orders and lags are compared. It follows no
    single node, whose loud rows may be just those that show its links."""
    own: list[Floats | None]
    """For each node's equation. Those whose variance changes together share one vector."""

    @property
    def steady(self) -> bool:
        return all(weights is None for weights in (self.common, *self.own))

    def groups(self) -> Iterator[tuple[Floats | None, NDArray[np.bool_]]]:
        """Each distinct vector of `own`, with the nodes that have it."""
        names = np.array([id(weights) for weights in self.own])
        for weights in {id(weights): weights for weights in self.own}.values():
            yield weights, names == id(weights)

    def inflation(self, rows: Indices) -> Floats:
        """For each node, the most by which the common weights leave its χ² too large."""
        found, common = np.ones(len(self.own)), 1 if self.common is None else self.common[rows]
        for own, nodes in self.groups():
            variances = np.asarray(common / (1 if own is None else own[rows]))
            found[nodes] = np.mean(variances**2) / np.mean(variances) ** 2
        return found

    def at(self, nodes: Indices, rows: Indices) -> Floats:
        """[node, row], for some of each."""
        own = [self.own[node] for node in nodes.tolist()]
        return np.array([np.ones(len(rows)) if each is None else each[rows] for each in own], float)


def weigh(errors: Floats, rows: Indices, driven: NDArray[np.bool_]) -> Weights:
    """From errors [node, row of values], which are zero except at `rows`, and have like scales.
    Only the `driven` nodes get weights, and have a say in the common ones."""
    own: list[Floats | None] = [None] * len(errors)
    if not driven.any():
        return Weights(None, own)
    kernels, (nodes,) = _Kernels(errors.shape[1], rows), np.nonzero(driven)
    pooled = np.sqrt(np.einsum("i,it,it->t", driven.astype(errors.dtype), errors, errors))
    (shared,) = kernels.likeliest(pooled[None], None)
    for part in chunks(len(nodes), errors.shape[1]):
        found = kernels.likeliest(abs(errors[nodes[part]]), shared)
        for node, weights in zip(nodes[part], found, strict=True):
            own[node] = weights
    for weights in None, shared:
        if 2 * sum(own[node] is weights for node in nodes) > len(nodes):
            return Weights(weights, own)
    steady = np.ones(len(pooled), np.float32)
    every = [steady if each is None else each for each in map(own.__getitem__, nodes)]
    return Weights(np.median([each / each[rows].mean() for each in every], axis=0), own)


class _Kernels:
    def __init__(self, length: int, rows: Indices) -> None:
        self._counted, self._rows = np.zeros(length), len(rows)
        self._counted[rows] = 1

    def likeliest(self, sizes: Floats, shared: Floats | None) -> list[Floats | None]:
        """For each row of absolute errors: no weights, the shared ones, or those of a kernel."""
        sizes = sizes / (sizes.sum(axis=1, keepdims=True, dtype=float) / self._rows + 1e-30)
        lead = np.zeros(len(sizes)) if shared is None else self._gain(sizes, shared**-0.5)
        found = [shared if gain > 0 else None for gain in lead]
        (tried,) = np.nonzero(_clustered(sizes - self._counted))
        lead, sizes = np.maximum(lead[tried], 0) + EVIDENCE, sizes[tried]
        for width, mass in zip(WIDTHS, self._masses, strict=True) if len(tried) else ():
            variances = (_around(sizes**2, width) + _TRACE) / mass + FLOOR**2
            gains = self._gain(sizes, np.sqrt(variances))
            for k in np.flatnonzero(gains > lead):
                found[tried[k]], lead[k] = (1 / variances[k]).astype(np.float32), gains[k]
        return found

    @cached_property
    def _masses(self) -> list[Floats]:
        return [_around(self._counted[None], width) + _TRACE for width in WIDTHS]

    def _gain(self, sizes: Floats, scales: Floats) -> Floats:
        """Over steady errors, by Laplace's likelihood, which one wild error cannot decide."""
        spread = np.maximum((sizes / scales).sum(axis=1) / self._rows, 1e-30)
        return np.asarray(-self._rows * np.log(spread) - np.log(scales) @ self._counted)


def _clustered(deviations: Floats) -> NDArray[np.bool_]:
    """Whether neighbouring blocks of some width correlate by two standard errors. It takes more
    to gain `EVIDENCE`, so this cheap test spares most steady errors the kernels."""
    found = np.zeros(len(deviations), bool)
    for width in 1, *WIDTHS[1:]:
        count = deviations.shape[1] // width
        sums = deviations[:, : count * width].reshape(len(found), count, width) @ np.ones(width)
        found |= np.vecdot(sums[:, 1:], sums[:, :-1]) * count**0.5 > 2 * np.vecdot(sums, sums)
    return found


def _around(values: Floats, width: int) -> Floats:
    """For each entry, the sum of the others in its row, each times exp(-distance / width).

    That kernel's matrix has a tridiagonal inverse, whose factors are known.
    """
    decay, pivots = np.exp(-1 / width), np.ones(values.shape[1])
    pivots[-1] = 1 - decay**2
    sums = lapack.dpttrs(pivots, np.full(len(pivots) - 1, -decay), values.T)[0].T
    return np.asarray(np.maximum(sums * pivots[-1] - values, 0))
