"""The grid source: the verdicts of a search from the spectrum alone, with no graph or proof."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact import limits, progress
from mdexact.arrays import Floats
from mdexact.discovery.md import count_text, too_large
from mdexact.discovery.questions import Cost, Findings, Questions, margins
from mdexact.discovery.sources.noncausal import all_pairs, mean_coherence
from mdexact.discovery.sources.table import CovarianceTable
from mdexact.model.signals import Signal
from mdexact.oracle.grid import resolution, undecided
from mdexact.oracle.verdict import Evidence
from mdexact.spectral.grid.samplers import powers
from mdexact.spectral.grid.spectrum import Spectrum
from mdexact.spectral.grid.wilson import FINEST_ERROR

_USUAL_POINTS = 512
"""A search that cannot afford so many points is refused."""

_ZERO, _UNSETTLED = -2.0, -1.0
"""Strengths below every margin: one zero decides a test, and one unsettled set bars a link."""
_PENDING = Evidence("grid", "")


class GridSource:
    def __init__(self, spectrum: Spectrum) -> None:
        self.nodes = spectrum.nodes
        self._grid = spectrum.grid([Signal(node) for node in range(len(self.nodes))])
        self._table = CovarianceTable(len(self.nodes), self._solve, batch=256)
        self._most_points = limits.GRID_POINTS
        self._points, self._resolution = 0, 0.0

    @property
    def settings(self) -> dict[str, Any]:
        """The finest grid tried, and the coarsest resolution of the questions that settled."""
        return {"points": self._points, "resolution": self._resolution or None}

    @property
    def note(self) -> str:
        note = f"This is numerical, from grids of up to {self._points:,} points, and not a proof."
        if self._resolution:
            note += f" A link with a margin below {self._resolution:.2g} may be missed."
        return note

    def prune(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        """Nothing is known but the spectrum."""

    def afford(self, cost: Cost) -> None:
        each_point = max(cost.pasts, 1) * len(self.nodes) ** 2
        self._most_points = limits.GRID_WORK // each_point
        if cost.sets and self._most_points < _USUAL_POINTS:
            work = count_text(each_point * _USUAL_POINTS)
            raise too_large(
                f"factor {count_text(cost.pasts)} spectra, which is {work} units of work",
                limits.GRID_WORK,
            )

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        self._table.prepare(batches)
        chunks = [chunk for batch in batches for chunk in batch.chunks()]
        for asked in progress.track(chunks, "Comparing margins"):
            margin, slack = margins(self._table, asked)
            least, settled = resolution(slack), np.isfinite(slack)
            self._resolution = float(least[settled].max(initial=self._resolution))
            strength = np.where(margin <= least[:, None], _ZERO, margin)
            strength[~settled] = _UNSETTLED
            findings.record(asked, strength, np.maximum(strength, 0), _PENDING)
        self._judge(findings)

    @np.errstate(all="ignore")
    def two_sided(self) -> Findings:
        """The pairs that the non-causal Wiener filter joins, on a grid where the whole settles."""
        size = len(self.nodes)
        findings = all_pairs(size)
        pairs = findings.standing(symmetric=True)
        findings.strength[pairs], findings.evidence[pairs] = _UNSETTLED, _PENDING
        _, (error,) = self._solve(np.ones((1, size), bool))
        if np.isfinite(error):
            values = self._grid.values(self._points)
            scale = np.sqrt(powers(values))
            inverse = np.linalg.inv(values / scale[:, :, None] / scale[:, None]).astype(complex)
            margin = mean_coherence(inverse)[pairs]
            # A margin is a square, and so is the effect of an error on one that is zero.
            self._resolution = max(FINEST_ERROR, float(error * powers(inverse).max()) ** 2)
            findings.strength[pairs] = np.where(margin <= self._resolution, _ZERO, margin)
            findings.margin[pairs] = np.maximum(findings.strength[pairs], 0)
            findings.verdict[pairs] = Findings.LINK
        self._judge(findings)
        return findings

    def _judge(self, findings: Findings) -> None:
        """Give their verdict and evidence to the tests whose strength has just been recorded."""
        asked_here = findings.evidence[:] == _PENDING
        zero, unsettled = (asked_here & (findings.strength == s) for s in (_ZERO, _UNSETTLED))
        findings.verdict[zero], findings.verdict[unsettled] = Findings.NO_LINK, Findings.UNDECIDED
        grid = f"resolution, at worst {self._resolution:.2g}, on up to {self._points:,} points"
        findings.evidence[asked_here] = Evidence("grid", f"every margin is above its {grid}")
        findings.evidence[zero] = Evidence("grid", f"the margin is below its {grid}")
        findings.evidence[unsettled] = undecided(self._points).evidence

    def _solve(self, given: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        V, error = np.empty((*given.shape, len(self.nodes))), np.empty(len(given))
        sizes = given.sum(axis=1)
        for size in np.unique(sizes):
            (rows,) = np.nonzero(sizes == size)
            subsets = np.nonzero(given[rows])[1].reshape(len(rows), size)
            settled = self._grid.settle(subsets, self._most_points)
            V[rows], error[rows] = settled.V, settled.error
            self._points = max(self._points, int(settled.points.max()))
        return V, error
