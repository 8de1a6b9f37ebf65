"""The sample source for searches on whole pasts, when nodes have weights of their own."""

from collections.abc import Sequence

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Findings, Part, Questions
from mdexact.sampled.inference.selection.pilot import pilot, row_weights
from mdexact.sampled.inference.source import REGRESSION_WORK, SampleSource
from mdexact.sampled.series import Series


class WeightedSource(SampleSource):
    """Puts each question to the design that has its target's weights. A feedthrough may run either
    way, so Test 1 takes those of the end under which the pair's errors correlate more."""

    def __init__(self, series: Series, lags: int, level: float) -> None:
        weights = row_weights(series, lags)
        design = series.design(lags, weights.common)
        super().__init__(design.moments, level, design=design)
        self._series, self._weights = series, [weights.common]
        self._numbers = np.zeros(len(self.nodes), np.intp)
        """For each node, the place of its weights in that list."""
        groups = [group for group in weights.groups() if group[0] is not weights.common]
        # Where a Gram matrix for each would take seconds, all nodes take the common weights.
        if len(groups) * design.rows * design.moments.gram.size <= REGRESSION_WORK / 10:
            for own, nodes in groups:
                self._numbers[nodes] = len(self._weights)
                self._weights.append(own)
        self._of_pairs = np.broadcast_to(self._numbers, self.tries.shape)
        if self._numbers.any():
            shown = np.array([self._correlations(node) for node in range(len(self.nodes))])
            self._of_pairs = np.where(shown > shown.T, self._numbers[:, None], self._numbers)
            self.tries = 1 + (self._numbers != self._numbers[:, None])

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        for number, weights in enumerate(self._weights):
            own = [each.only(at) for each in batches if (at := self._choice(each) == number).any()]
            if own and not number:
                super().run(own, findings)
            elif own:
                design = self._series.design(self.moments.lags, weights)
                source = SampleSource(design.moments, self.level, design=design)
                source.tries = self.tries
                source.run(own, findings)

    def _choice(self, asked: Questions) -> Indices:
        if asked.part is Part.PRESENT:
            return np.asarray(self._of_pairs[asked.source, asked.target])
        return self._numbers[asked.target]

    def _correlations(self, node: int) -> Floats:
        """The squared ones of a node's errors with every node's, under its weights."""
        errors = pilot(self._series, self.moments.lags).errors
        weights = self._weights[self._numbers[node]]
        weighted = errors if weights is None else errors * weights
        squares = np.vecdot(weighted, errors)
        return np.asarray((weighted @ errors[node]) ** 2 / (squares * squares[node] + 1e-30))
