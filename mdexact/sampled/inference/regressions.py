"""Many regressions on one Gram matrix, each with terms of its own.

Tables of terms are padded with the side of the matrix, which stands for a term that explains
nothing.
"""

import numpy as np
from scipy.linalg import blas, lapack

from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Indices
from mdexact.errors import InputError
from mdexact.sampled.moments import PREDICTABLE, Moments

_ENTRIES = 2**15
"""Matrix entries that are factored at once."""
_SHARED_ENTRIES, _SHARED_WIDTH = 2**16, 32
"""Regressions with the same last terms take out what they share just once, if they have so many
entries in all, and some regression is so wide."""


class Regressions:
    def __init__(self, moments: Moments) -> None:
        self._moments, self._side = moments, len(moments.gram)
        self._gram = _bordered(moments.gram)

    def last_squares(self, given: Indices, count: Indices, last: Indices) -> Floats:
        """For each row, the squares of the last row of a Cholesky factor, on the `last` terms.

        The `count` terms of `given` come before them. The first and the final one of `last` must
        determine the others.
        """
        needed = given.shape[1] + last.shape[1] + 2
        if needed > self._moments.rows:
            raise InputError(
                f"Too few rows: {self._moments.rows} can be used, and one regression needs at "
                f"least {needed}. Use fewer lags or columns, or set max_set."
            )
        squares, pivots = np.empty(last.shape), np.empty(len(last))
        alone: Indices | slice = slice(None)
        if given.shape[1] >= _SHARED_WIDTH and len(given) * needed**2 > 4 * _SHARED_ENTRIES:
            _, groups = np.unique(last[:, 0] * self._side + last[:, -1], return_inverse=True)
            large = np.bincount(groups, (count + last.shape[1]) ** 2) > _SHARED_ENTRIES
            large &= np.bincount(groups) > 3
            (alone,) = (~large[groups]).nonzero()
            for group in np.flatnonzero(large):
                (rows,) = (groups == group).nonzero()
                squares[rows], pivots[rows] = _factored(*self._reduced(given[rows], last[rows]))
        squares[alone], pivots[alone] = _factored(
            self._gram, given[alone], count[alone], last[alone]
        )
        # A doubtful row is factored again with care, which names the cause if it is singular.
        for row in (~(pivots > PREDICTABLE**0.5)).nonzero()[0]:
            real, width = last[row] < self._side, count[row]
            factor = self._moments.factor(np.append(given[row, :width], last[row, real]))
            squares[row] = 0
            squares[row, real] = factor[-1, width:] ** 2
        return squares

    def _reduced(self, given: Indices, last: Indices) -> tuple[Floats, Indices, Indices, Indices]:
        """The same regressions, on a Gram matrix given the terms that all of them hold."""
        uses = np.bincount(given.ravel(), minlength=self._side + 1)
        uses[last[0]], uses[-1] = 1, 0
        (shared,) = (uses == len(given)).nonzero()
        uses[shared] = 0
        (rest,) = uses.nonzero()
        terms = np.concatenate([shared, rest])
        block = self._gram.take(terms[:, None] * len(self._gram) + rest)
        gram = _bordered(block[len(shared) :])
        if len(shared):
            parts = blas.dtrsm(1, self._moments.factor(shared), block[: len(shared)], lower=True)
            gram[:-1, :-1] -= parts.T @ parts
        places = np.full(self._side + 1, len(rest))
        places[rest] = np.arange(len(rest))
        given = np.sort(places[given])
        return gram, given, (given < len(rest)).sum(axis=1), places[last]


def _bordered(gram: Floats) -> Floats:
    """With a row and a column of zeros for the padding."""
    bordered = np.zeros((len(gram) + 1,) * 2)
    bordered[:-1, :-1] = gram
    return bordered


def _factored(gram: Floats, given: Indices, count: Indices, last: Indices) -> tuple[Floats, Floats]:
    """The last squares, and the least pivot. Rows of like width go together, to save padding."""
    squares, pivots = np.empty(last.shape), np.empty(len(last))
    order, stop, variances = count.argsort(), len(given), gram.diagonal().copy()
    variances[-1] = 1
    while stop:
        width = int(count[order[stop - 1]])
        start = max(0, stop - 1 - _ENTRIES // (width + last.shape[1]) ** 2)
        rows, stop = order[start:stop], start
        terms = np.concatenate([given[rows, :width], last[rows]], axis=1)
        blocks = gram.take((terms * len(gram))[:, :, None] + terms[:, None])
        diagonal = blocks.reshape(len(terms), -1)[:, :: terms.shape[1] + 1]
        diagonal[...] = variances.take(terms)
        # In place, which is faster than NumPy's batch. The flags are lower, clean and overwrite.
        for block in blocks.swapaxes(1, 2):
            if lapack.dpotrf(block, 1, 0, 1)[1]:
                block[0, 0] = 0
        squares[rows], pivots[rows] = blocks[:, width:, -1] ** 2, diagonal.min(axis=1)
    return squares, pivots
