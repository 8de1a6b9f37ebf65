"""The terms that a regression may use: each node's present, its lags, and means over its lags.

A smooth link spreads over many lags, none of which shows alone. A mean over a block of them does.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from mdexact.arrays import Floats, Indices
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.stepwise import Marks, Regressions, stepwise
from mdexact.sampled.moments import Moments


class Blocks(NamedTuple):
    """Block 0 is the present, block k is lag k, and the wider ones overlap by half."""

    first: Indices
    width: Indices
    share: Floats
    """Of the level of Test 2. Among blocks of one width it falls as 1/k², so that the shares of all
    lags, however many, add up to 1."""
    basis: Floats
    """[block, lag]: the weights of each mean."""


@cache
def blocks(lags: int) -> Blocks:
    spans = [(first, 1) for first in range(lags + 1)] + [
        (first, width)
        for width in tuning.BLOCKS
        for first in range(1, lags - width + 2, width // 2)
    ]
    first, width = np.array(spans).T
    place = np.maximum((first - 1) // np.maximum(width // 2, 1) + 1, 1)
    kind = np.where(width == 1, 1 - tuning.BLOCK_SHARE, tuning.BLOCK_SHARE / len(tuning.BLOCKS))
    steps = np.arange(lags + 1) - first[:, None]
    basis = ((steps >= 0) & (steps < width[:, None])) / width[:, None]
    return Blocks(first, width, kind * 6 / (np.pi * place) ** 2, basis)


def fits_all_terms(moments: Moments) -> bool:
    """Whether the rows suffice for a regression on every term."""
    return 2 * len(moments.gram) < moments.rows - moments.spent


def ridged(moments: Moments) -> Floats:
    """The Gram matrix, with a ridge that matters only if the rows are too few for all its terms."""
    side, rows, gram = len(moments.gram), moments.rows - moments.spent, moments.gram.copy()
    gram.flat[:: side + 1] += tuning.COLLINEAR if fits_all_terms(moments) else side / max(rows, 1)
    return gram


class Terms:
    """Term b * size + k is block b of node k. One more, the last, pads tables and never enters."""

    def __init__(self, moments: Moments) -> None:
        self.moments, self.size = moments, len(moments.nodes)
        self.rows = moments.rows - moments.spent
        first, _, share, self.basis = blocks(moments.lags)
        self.padding = len(first) * self.size
        self.all = np.arange(self.padding + 1)
        self.share = np.append(np.repeat(share, self.size), 1)
        self.penalty = tuning.PENALTY + 2 * np.log(self.size * share[1] / self.share)
        self.penalty[-1] = np.inf
        self._starts = self._significant_given_all()
        self.gram = self._with_blocks()

    def regress(self, targets: Indices, allowed: Marks, start: Marks | None = None) -> Regressions:
        """Stepwise, over all the terms that are allowed."""
        first = self._starts[targets] if start is None else self._starts[targets] | start
        penalty = np.where(allowed, self.penalty, np.inf)
        return stepwise(self.gram, self.rows, targets, None, penalty, first)

    def with_presents(self, presents: Marks) -> Marks:
        """Every past term, and these presents."""
        return np.hstack([presents, np.ones((len(presents), len(self.all) - self.size), bool)])

    def on_lags(self, weights: Floats) -> Floats:
        """From rows of weights on these terms, to weights on the terms of `moments`."""
        by_block = weights[:, :-1].reshape(len(weights), -1, self.size)
        return (self.basis.T @ by_block).reshape(len(weights), -1)

    def _significant_given_all(self) -> Marks:
        factor = lapack.dpotrf(ridged(self.moments).T, overwrite_a=True)[0]
        root = lapack.dtrtri(factor, overwrite_c=True)[0]
        inverse = root @ root.T
        plain, scale = len(inverse), np.sqrt(inverse.diagonal())
        inverse /= scale
        inverse /= scale[:, None]
        threshold = (self.penalty[:plain] + tuning.START) / max(self.rows - plain, self.rows / 2)
        significant = np.zeros((len(self.all),) * 2, bool)
        significant[:plain, :plain] = np.square(inverse, out=inverse) > threshold
        return significant

    def _with_blocks(self) -> Floats:
        plain, span = len(self.moments.gram), self.moments.lags + 1
        gram, means = np.zeros((len(self.all),) * 2), self.basis[span:]
        gram[:plain, :plain], gram[-1, -1] = self.moments.gram, 1
        if len(means):
            side = (means @ self.moments.gram.reshape(span, -1)).reshape(-1, plain)
            gram[plain:-1, :plain], gram[:plain, plain:-1] = side, side.T
            gram[plain:-1, plain:-1] = (means @ side.T.reshape(span, -1)).reshape(len(side), -1)
        return gram
