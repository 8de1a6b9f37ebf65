"""The sample source: each question of a search is an F-test on one Gram matrix."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdexact import progress
from mdexact.arrays import Floats, Indices
from mdexact.discovery.md import count_text, require_few_sets, too_large
from mdexact.discovery.questions import Cost, Covariances, Findings, Part, Questions, margins
from mdexact.discovery.sources.table import CovarianceTable
from mdexact.model.nodesets import Masks
from mdexact.oracle.verdict import Evidence
from mdexact.sampled import regression
from mdexact.sampled.design import Design
from mdexact.sampled.inference.residuals import robust_p_values
from mdexact.sampled.inference.twosided import two_sided
from mdexact.sampled.moments import Moments, p_values

REGRESSION_WORK = 1e12
"""Sets of pasts times the cube of their terms, in one search."""
SAMPLE_SETS = 100_000_000
"""F-tests in one round of a search."""


def evidence_of(rows: int, robust: bool, rule: str) -> Evidence:
    tests = "weighted F-tests and a robust Wald test" if robust else "F-tests"
    return Evidence("statistical", f"{tests} on {rows:,} rows, {rule}")


class SampleSource:
    """A test finds a link if all its sets have a p-value of at most `level`, or, in the paper's
    procedure, if all have a margin above `threshold`. Every past has all the lags of `moments`.

    Given the `design` behind the moments, a link found at a level must also pass the robust test
    at its weakest set, and has the larger of the two p-values.
    """

    def __init__(
        self,
        moments: Moments,
        level: float,
        threshold: float | None = None,
        design: Design | None = None,
    ) -> None:
        self.moments, self.nodes = moments, moments.nodes
        self.level, self.threshold = level, threshold
        self._design = design
        self.tries = np.broadcast_to(1, (len(self.nodes),) * 2)
        """For each pair, the weightings among which that of its Test 1 was chosen."""
        rule = f"at level {level:.3g}" if threshold is None else f"by a margin of {threshold:g}"
        self._evidence = evidence_of(moments.rows, self._design is not None, rule)

    def prune(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        """Nothing is known but the data."""

    def afford(self, cost: Cost) -> None:
        require_few_sets(cost, SAMPLE_SETS)
        work = cost.pasts * len(self.moments.gram) ** 3
        if cost.sets and not cost.full_past and work > REGRESSION_WORK:
            raise too_large(
                f"fit {count_text(cost.pasts)} regressions at lags={self.moments.lags}, "
                f"which is {count_text(work)} units of work",
                REGRESSION_WORK,
            )

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        covariances = self.covariances(batches)
        least = np.where(findings.verdict == Findings.UNTESTED, np.inf, findings.margin)
        asked_here = np.zeros(least.shape, bool)
        weakest = Findings(findings.size)
        chunks = [chunk for batch in batches for chunk in batch.chunks()]
        for asked in progress.track(chunks, "Testing sets"):
            margin, p_value = self.answers(covariances, asked)
            p_value = self._paid(p_value.T, asked.part, asked.source, asked.target).T
            findings.record(asked, -p_value, margin, self._evidence)
            if self._design is not None:
                weakest.record(asked, -p_value, margin, self._evidence)
            np.minimum.at(least, (asked.source, asked.target), margin.min(axis=1))
            asked_here[asked.source, asked.target] = True
        findings.margin[asked_here] = least[asked_here]
        if self._design is not None and chunks:
            self._confirm(self._design, chunks[0].part, weakest, findings)
        if self.threshold is None:
            linked = -findings.strength <= self.level
        else:
            linked = least > self.threshold
        findings.verdict[asked_here] = linked[asked_here]

    def _confirm(self, design: Design, part: Part, weakest: Findings, findings: Findings) -> None:
        """Put the links that still stand to the robust test, at the weakest sets of this round."""
        standing = (weakest.verdict == Findings.LINK) & (-findings.strength <= self.level)
        sources, targets = np.nonzero(standing)
        robust = robust_p_values(design, part, weakest, sources, targets)
        strength = -self._paid(robust, part, sources, targets)
        weaker = strength < findings.strength[sources, targets]
        tests = sources[weaker], targets[weaker]
        findings.strength[tests] = strength[weaker]
        findings.pasts[tests] = weakest.pasts[tests]
        findings.presents[tests] = weakest.presents[tests]

    def _paid(self, p_value: Floats, part: Part, sources: Indices, targets: Indices) -> Floats:
        """Bonferroni's bound for that choice."""
        if part is not Part.PRESENT:
            return p_value
        return np.minimum(p_value * self.tries[sources, targets], 1)

    def two_sided(self) -> Findings:
        return two_sided(self.moments, self.level, self.threshold, self._design)

    def covariances(self, batches: Sequence[Questions]) -> Covariances:
        """V(U) for every set of pasts in these questions."""
        if all(asked.have_all_pasts for asked in batches):
            return self._all_pasts
        self._table.prepare(batches)
        return self._table

    def answers(self, covariances: Covariances, asked: Questions) -> tuple[Floats, Floats]:
        """The margin and the p-value of each question."""
        margin = np.maximum(margins(covariances, asked)[0], 0)
        return margin, p_values(margin, *self.degrees_of_freedom(asked))

    def degrees_of_freedom(self, asked: Questions) -> tuple[int, NDArray[np.intp]]:
        """The regressors that each question adds, and the rows that are then to spare."""
        lags, present = self.moments.lags, int(asked.part is not Part.PAST)
        pasts = np.array([mask.bit_count() for mask in asked.pasts.tolist()], np.intp)
        presents = np.array([column.bit_count() for column in range(1 << asked.pool.shape[1])])
        regressors = lags * pasts[:, None] + asked.fixed.shape[1] + presents + present
        spare = self.moments.rows - self.moments.spent - regressors
        return present + lags * (asked.part is not Part.PRESENT), spare

    @cached_property
    def _all_pasts(self) -> "_AllPasts":
        return _AllPasts(self.moments)

    @cached_property
    def _table(self) -> CovarianceTable:
        self._all_pasts  # noqa: B018 (it refuses a singular Gram matrix)
        return CovarianceTable(len(self.nodes), self._solve, 2**20 // self.moments.gram.size)

    def _solve(self, observed: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        size = len(self.nodes)
        V, counts = np.empty((len(observed), size, size)), observed.sum(axis=1)
        for count in np.unique(counts):
            (rows,) = np.nonzero(counts == count)
            pasts = self.moments.pasts(np.nonzero(observed[rows])[1].reshape(len(rows), count))
            terms = np.hstack([pasts, np.broadcast_to(np.arange(size), (len(rows), size))])
            factor = regression.root(self.moments.gram[terms[:, :, None], terms[:, None]])
            V[rows] = factor[:, -size:, -size:] @ factor[:, -size:, -size:].mT
        return V, np.zeros(len(V))


class _AllPasts:
    """V for all pasts, and for all but one, from a single factorization."""

    def __init__(self, moments: Moments) -> None:
        size, lags = len(moments.nodes), moments.lags
        nodes = np.arange(size)
        factor = moments.factor(np.append(moments.pasts(nodes), nodes))
        self._V = factor[-size:, -size:] @ factor[-size:, -size:].T
        # The rows of a node span what its lags hold beyond all other lags.
        duals = regression.inverse_root(factor[:-size, :-size]).T
        weights = (duals @ factor[-size:, :-size].T).reshape(size, lags, size)
        duals = duals.reshape(size, lags, -1)
        self._lost = np.zeros((size + 1, size, lags))
        self._lost[1:] = (regression.whitening(duals @ duals.mT) @ weights).mT

    def prepare(self, batches: Sequence[Questions]) -> None:
        """Everything is at hand."""

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        V = self._V[among[:, :, None], among[:, None]]
        absent = ((1 << len(self._V)) - 1) ^ pasts
        if absent.any():
            lost = self._lost[np.array([m.bit_length() for m in absent.tolist()])[:, None], among]
            V += lost @ lost.mT
        return V, np.zeros(len(V))
