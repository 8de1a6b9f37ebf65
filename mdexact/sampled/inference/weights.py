"""What each row is worth: one over the variance of the errors around it.

Least squares with these weights regains the power that changing variance takes, and a robust error
on top keeps the level when they are wrong (Romano and Wolf, 2017). A row's scale is a mean of the
absolute errors of the other rows, under a two-sided exponential kernel. So a weight never depends
on its own row's error, and the weighted errors keep their mean of zero.
"""

from collections.abc import Iterator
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
"""The share of the mean error that is added to every scale. A quantized or saturated series has
stretches with no error at all, which must not get all the weight."""


class Weights(NamedTuple):
    """Each is a vector over the rows of a series' values, or None if all rows count alike."""

    common: Floats | None
    """For the network as a whole. Orders and lags are compared under these."""
    own: list[Floats | None]
    """For each node's equation. It is `common` itself where that serves the node as well."""

    @property
    def steady(self) -> bool:
        return all(weights is None for weights in (self.common, *self.own))

    def groups(self) -> Iterator[tuple[Floats | None, NDArray[np.bool_]]]:
        """Each distinct vector of `own`, with the nodes that have it."""
        names = np.array([id(weights) for weights in self.own])
        for weights in {id(weights): weights for weights in self.own}.values():
            yield weights, names == id(weights)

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
    counted = np.zeros((1, errors.shape[1]))
    counted[:, rows] = 1
    masses = [_around(counted, width) + 1e-3 for width in WIDTHS]

    def likeliest(sizes: Floats, common: Floats | None) -> list[Floats | None]:
        """For each row of absolute errors: no weights, the common ones, or those of a kernel."""
        means = sizes.sum(axis=1, keepdims=True) / len(rows) + 1e-30
        squares = np.square(sizes, dtype=float)

        def gain(scales: Floats) -> Floats:
            # Laplace's likelihood, at its best overall scale: one wild error cannot decide it.
            spread = (sizes / scales).sum(axis=1) / len(rows) + 1e-30
            return len(rows) * np.log(means[:, 0] / spread) - np.log(scales) @ counted[0]

        lead = np.full(len(sizes), EVIDENCE) if common is None else gain(common**-0.5)
        found = [common if each > 0 else None for each in lead]
        lead = np.maximum(lead, 0) + EVIDENCE * (common is not None)
        for width, mass in zip(WIDTHS, masses, strict=True):
            scales = np.sqrt(
                (_around(squares, width) + 1e-3 * means**2) / mass + (FLOOR * means) ** 2
            )
            for k in np.flatnonzero((gains := gain(scales)) > lead):
                found[k], lead[k] = ((means[k] / scales[k]) ** 2).astype(np.float32), gains[k]
        return found

    (nodes,) = np.nonzero(driven)
    (common,) = likeliest(
        np.sqrt(np.einsum("i,it,it->t", driven * 1.0, errors, errors))[None], None
    )
    for part in chunks(len(nodes), errors.shape[1]):
        for node, weights in zip(
            nodes[part], likeliest(abs(errors[nodes[part]]), common), strict=True
        ):
            own[node] = weights
    return Weights(common, own)


def _around(values: Floats, width: int) -> Floats:
    """For each entry, the sum of the others in its row, each times exp(-distance / width).

    That kernel's matrix has a tridiagonal inverse, whose factors are known.
    """
    decay, pivots = np.exp(-1 / width), np.ones(values.shape[1])
    pivots[-1] = 1 - decay**2
    sums = lapack.dpttrs(pivots, np.full(len(pivots) - 1, -decay), values.T)[0].T
    return np.asarray(np.maximum(sums * pivots[-1] - values, 0))
