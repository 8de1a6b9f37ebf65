"""One method's tests on one series, by the default search or on whole pasts."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery.md import advising
from mdexact.discovery.methods import METHODS, SEARCHING, remedies
from mdexact.discovery.orientation.rules import Proposals
from mdexact.discovery.questions import Findings
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.rivals import Outcome
from mdexact.sampled.inference.blocks import dense_blocks
from mdexact.sampled.inference.lags import choose_lags, covariate_lags
from mdexact.sampled.inference.searches import search_on_data
from mdexact.sampled.inference.selection.arrows import propose_arrows
from mdexact.sampled.inference.selection.order import CausalOrder
from mdexact.sampled.inference.selection.pairs import PairTests
from mdexact.sampled.inference.selection.pilot import Pilot, pilot
from mdexact.sampled.inference.selection.reach import choose_reach
from mdexact.sampled.inference.selection.scores import Scores
from mdexact.sampled.inference.source import SampleSource
from mdexact.sampled.inference.weighted import WeightedSource
from mdexact.sampled.series import Series


class Options(NamedTuple):
    """As for `infer`, with the level of a single test."""

    method: str
    search: str
    lags: int | None
    level: float
    robust: bool
    threshold: float | None
    max_set: int | None


class Run:
    """Has the `findings`, and the `lags` behind them. Links into inputs are left untested."""

    def __init__(self, series: Series, options: Options) -> None:
        self.series, self._options = series, options
        self._second: Run | None = None
        if series.inputs.sum() > 1:  # Each of two copies would hide the other's links.
            design = series.design(0)
            plain = replace(design.moments, gram=design.moments.gram - np.diag(design.dither))
            plain.factor(np.flatnonzero(series.inputs))
        if options.method in SEARCHING and options.search == "local" and options.threshold is None:
            self.findings = self._from_order(test_1=options.method == "md")
            self.lags = self._pilot.terms.moments.lags
        else:
            self.findings, self.lags = self._on_whole_pasts()
        self.findings["delayed"].verdict[:, series.inputs] = Findings.UNTESTED
        self.findings["feedthrough"].verdict[np.ix_(*[series.inputs] * 2)] = Findings.UNTESTED

    def take_links_into(self, nodes: NDArray[np.bool_], second: "Run") -> None:
        """From a run in which these nodes were no inputs, and so may show feedback."""
        self._second = second
        for test, theirs in second.findings.items():
            ours = self.findings[test]
            wanted = ours.verdict == Findings.UNTESTED
            if test == "feedthrough":
                wanted |= (theirs.verdict == Findings.LINK) & (nodes | nodes[:, None])
            at = np.nonzero(wanted)
            for name in "verdict", "strength", "margin", "pasts", "presents", "evidence":
                getattr(ours, name)[at] = getattr(theirs, name)[at]

    def arrows(self, result: Reconstruction) -> Proposals:
        proposals = propose_arrows(self._order, result)
        if self._second:
            # A feedthrough that shows in a carrier's own noise may as well run into it.
            theirs, inputs = self._second.arrows(result), self.series.inputs
            doubtful = self._second._feedthroughs & (inputs | inputs[:, None])
            arrows = {way: why for way, why in proposals.arrows.items() if not doubtful[way]}
            arrows |= {way: why for way, why in theirs.arrows.items() if doubtful[way]}
            proposals = replace(proposals, arrows=arrows, reasons=theirs.reasons)
        return proposals

    def dense_blocks(self) -> list[str]:
        (driven,) = np.nonzero(~self.series.inputs)
        return dense_blocks(
            tuple(self.series.nodes[node] for node in driven),
            self._feedthroughs[np.ix_(driven, driven)],
            lambda: np.cov(self._pilot.errors[driven]),
            self.series.windows(self.lags),
        )

    @property
    def _feedthroughs(self) -> NDArray[np.bool_]:
        linked = self.findings["feedthrough"].verdict == Findings.LINK
        return np.asarray(linked | linked.T)

    @cached_property
    def _pilot(self) -> Pilot:
        series, lags, robust = self.series, self._options.lags, self._options.robust
        series.require(lags or 1, 2 * (lags or 1) + 1, "Use fewer lags.")
        return pilot(series, lags or choose_reach(series, robust), robust)

    @cached_property
    def _order(self) -> CausalOrder:
        return CausalOrder(Scores(self._pilot.terms))

    def _from_order(self, test_1: bool = True) -> Outcome:
        options = self._options
        weights = self._pilot.weights if options.robust else None
        return PairTests(self._order, options.level, options.max_set, weights).findings(test_1)

    def _on_whole_pasts(self) -> tuple[Outcome, int]:
        series, (method, search, lags, level, robust, threshold, max_set) = (
            self.series,
            self._options,
        )
        sets = search_on_data(search, len(series.nodes), max_set, self._from_order)
        # Part of a network has a longer memory than the whole.
        lags = lags or choose_lags(
            series, max(2 - sets.full_past, covariate_lags(series, robust)), robust
        )
        remedy = "Use fewer lags or columns, or the defaults, which need fewer rows."
        series.require(lags, len(series.nodes) * (lags + 1) - 1, remedy)
        source = (
            WeightedSource(series, lags, level)
            if robust
            else SampleSource(series.moments(lags), level, threshold)
        )
        with advising(remedies(method, search, max_set)):
            return METHODS[method](source, sets), lags
