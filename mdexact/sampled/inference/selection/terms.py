"""The terms that a regression may use: each node's present, its lags, and means over its lags.

A smooth link spreads over many lags, none of which shows alone. A mean over a block of them does.
For a persistent source that mean would only repeat its lags, so it is taken less its fit on the
block's oldest lag. What is left is how the source has changed since then.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.design import Design
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.stepwise import Marks, Regressions, stepwise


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


class Terms:
    """Term b * size + k is block b of node k. The last is the intercept, which also pads tables."""

    def __init__(self, design: Design) -> None:
        self.design, self.moments = design, (moments := design.moments)
        self.size = len(moments.nodes)
        self.rows = moments.rows - moments.spent
        first, width, share, basis = blocks(moments.lags)
        self.oldest, self._span = first + width - 1, moments.lags + 1
        """The longest lag in each block."""
        self._means = self._less_oldest(basis[self._span :])
        self.intercept = len(first) * self.size
        self.all = np.arange(self.intercept + 1)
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

    @cached_property
    def on_the_past(self) -> Regressions:
        """Each node on the past and on the inputs' presents. An input has only its own past."""
        nodes, inputs = np.arange(self.size), self.design.inputs
        allowed = self.with_presents(inputs & ~inputs[:, None])
        allowed[inputs] &= self.all % self.size == nodes[inputs, None]
        return self.regress(nodes, allowed)

    def pieces(self) -> Iterator[tuple[Indices, Floats]]:
        """Those of the design, with all these terms."""
        for rows, piece in self.design.pieces():
            yield rows, np.vstack([piece, self._of_blocks(piece), np.ones(len(rows))])

    def with_presents(self, presents: Marks) -> Marks:
        """Every past term, and these presents."""
        return np.hstack([presents, np.ones((len(presents), len(self.all) - self.size), bool)])

    def on_lags(self, weights: Floats) -> Floats:
        """From rows of weights on these terms, to weights on the terms of `moments`."""
        by_block = weights[:, :-1].reshape(len(weights), -1, self.size)
        spread = by_block[:, self._span :].transpose(2, 0, 1) @ self._means
        return (by_block[:, : self._span] + spread.transpose(1, 2, 0)).reshape(len(weights), -1)

    def _less_oldest(self, means: Floats) -> Floats:
        """[node, wide block, lag]: the weights of each mean, less that fit, with variance 1."""
        own = np.arange(len(self.moments.gram)).reshape(self._span, -1).T
        gram, oldest = regression.block(self.moments.gram, own), self.oldest[self._span :]
        variances = gram[:, oldest, oldest] + regression.COLLINEAR
        slopes = np.vecdot(means, gram[:, oldest]) / variances
        means = means - slopes[..., None] * np.eye(self._span)[oldest]
        return (
            means / np.sqrt(abs(np.vecdot(means @ gram, means)) + regression.COLLINEAR)[..., None]
        )

    def _of_blocks(self, rows: Floats) -> Floats:
        """From rows for the terms of `moments`, to rows for the wide blocks."""
        by_node = rows.reshape(self._span, self.size, -1).swapaxes(0, 1)
        return (self._means @ by_node).swapaxes(0, 1).reshape(-1, rows.shape[1])

    def _significant_given_all(self) -> Marks:
        gram, side = self.moments.gram, len(self.moments.gram)
        # With too few rows for all terms, a ridge stands in for the rows that are lacking.
        inverse = regression.inverse(
            gram if 2 * side < self.rows else gram + side / max(self.rows, 1) * np.eye(side)
        )
        plain, scale = len(inverse), np.sqrt(inverse.diagonal())
        inverse /= scale
        inverse /= scale[:, None]
        threshold = (self.penalty[:plain] + tuning.START) / max(self.rows - plain, self.rows / 2)
        significant = np.zeros((len(self.all),) * 2, bool)
        significant[:plain, :plain] = np.square(inverse, out=inverse) > threshold
        return significant

    def _with_blocks(self) -> Floats:
        plain, gram = len(self.moments.gram), np.zeros((len(self.all),) * 2)
        gram[:plain, :plain], gram[-1, -1] = self.moments.gram, 1
        if len(side := self._of_blocks(self.moments.gram)):
            gram[plain:-1, :plain], gram[:plain, plain:-1] = side, side.T
            gram[plain:-1, plain:-1] = self._of_blocks(side.T)
        return gram
