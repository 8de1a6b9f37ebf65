"""What a method returns for data."""

import warnings
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from mdexact.discovery.assembly import assemble, check_options, incomplete
from mdexact.discovery.knowledge import Links, Order, read_knowledge
from mdexact.discovery.md import advising
from mdexact.discovery.methods import METHODS, SEARCHING, remedies
from mdexact.discovery.orientation.rules import Proposals
from mdexact.discovery.questions import Findings
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.rivals import Outcome
from mdexact.errors import InputError, probability
from mdexact.sampled.inference import fdr as many_pairs
from mdexact.sampled.inference.lags import choose_lags
from mdexact.sampled.inference.searches import search_on_data
from mdexact.sampled.inference.selection.arrows import propose_arrows
from mdexact.sampled.inference.selection.order import CausalOrder
from mdexact.sampled.inference.selection.pairs import PairTests
from mdexact.sampled.inference.selection.reach import choose_reach
from mdexact.sampled.inference.selection.scores import Scores
from mdexact.sampled.inference.selection.terms import Terms
from mdexact.sampled.inference.source import SampleSource
from mdexact.sampled.moments import Moments
from mdexact.sampled.preparation.bands import empty_band, look_independent
from mdexact.sampled.preparation.cleaning import prepared
from mdexact.sampled.preparation.stationarity import NonStationaryWarning, nonstationarity
from mdexact.sampled.series import Series, whole_lags


def infer(
    data: Any,
    method: str = "md",
    search: str = "local",
    lags: int | None = None,
    alpha: float = 0.01,
    orient: bool = False,
    *,
    robust: bool = True,
    fdr: float | None = None,
    covariates: Any = None,
    threshold: float | None = None,
    max_set: int | None = None,
    forbidden: Links = None,
    required: Links = None,
    order: Order = None,
) -> Reconstruction:
    """The graph that `method` finds in data, with a false link at most `alpha` for each pair.

    Args:
        data: A DataFrame, an array (samples, nodes), a list of such trials, or a `Series`.
        method, search, orient, max_set, forbidden, required, order: As for `reconstruct`.
        lags: How far back the regressions look. By default it is chosen from the data.
        alpha, fdr: The chance of a false link for each pair, or else the share of false links.
        robust: False gives the paper's plain F-tests.
        covariates: Columns that are given in every regression, and are not nodes.
        threshold: The paper's θ. A link then needs a margin above it, and `alpha` is unused.
    Returns: A `Reconstruction` with p-values.

    >>> mx.infer(mx.simulate(mx.LDIM(links={"a -> b": "1/z"}), 500, seed=0)).delayed
    [('a', 'b')]
    """
    check_options(method, search, max_set, orient)
    _check_levels(alpha, fdr, threshold)
    if isinstance(data, Series) and covariates is not None:
        raise InputError("Give the covariates to the Series, which is prepared with them.")
    series = data if isinstance(data, Series) else Series(data, covariates=covariates)
    size = len(series.nodes)
    if size < 2:
        raise InputError(f"A network needs two columns or more, and {series.nodes[0]!r} is alone.")
    knowledge = read_knowledge(series.nodes, forbidden, required, order)
    lags = None if lags is None else whole_lags(lags)

    robust = robust and threshold is None
    raw, series = series, prepared(series) if robust else series
    if filtered := robust and empty_band(series):
        _refuse_pure_cycles(raw)
    del raw
    # Filtering hides links from the search, so only series that are independent can be answered.
    refusal = filtered and lags is None and f"{filtered} To test these data as they are, set lags."
    if refusal and not look_independent(series):
        raise InputError(refusal)
    level = (fdr or alpha) / many_pairs.TESTS_OF_A_PAIR
    default = _DefaultSearch(series, lags, level, max_set, robust)
    if method in SEARCHING and search == "local" and threshold is None:
        findings = default.findings(test_1=method == "md")
        moments = default.order.scores.terms.moments
    else:
        sets = search_on_data(search, size, max_set, default.findings)
        moments = _whole_pasts(series, lags, sets.full_past)
        source = SampleSource(moments, level, threshold, series if robust else None)
        with advising(remedies(method, search, max_set)):
            findings = METHODS[method](source, sets)

    capped = incomplete(findings, max_set)
    settings = {
        "method": method,
        "search": search if method in SEARCHING else None,
        "lags": moments.lags,
        "alpha": None if threshold is not None else float(alpha),
        "fdr": fdr and float(fdr),
        "robust": robust,
        "threshold": None if threshold is None else float(threshold),
        "rows": moments.rows,
        "complete": not capped,
    }
    notes = [*capped, *series.notes]
    if fdr:
        settings["alpha"] = many_pairs.control(findings, fdr)
    elif threshold is None and (allowed := many_pairs.allowance(size, alpha)):
        notes.append(allowed)
    if refusal and any((test.verdict == Findings.LINK).any() for test in findings.values()):
        raise InputError(refusal)
    if filtered:
        notes.append(filtered)
    if drifting := nonstationarity(series, moments):
        notes.append(drifting)
        if not isinstance(data, Series):
            warnings.warn(drifting, NonStationaryWarning, stacklevel=2)
    proposer = default.arrows if orient else None
    return assemble(series.nodes, findings, settings, notes, knowledge, proposer)


class _DefaultSearch:
    """A causal order by score, and the tests and arrows that follow from it."""

    def __init__(
        self, series: Series, lags: int | None, level: float, max_set: int | None, robust: bool
    ) -> None:
        self._series, self._lags = series, lags
        self._options = level, max_set, series if robust else None

    @cached_property
    def order(self) -> CausalOrder:
        series, least = self._series, self._lags or 1
        series.require(least, 2 * least + 1, "Use fewer lags.")
        return CausalOrder(Scores(Terms(series.moments(self._lags or choose_reach(series)))))

    def findings(self, test_1: bool = True) -> Outcome:
        return PairTests(self.order, *self._options).findings(test_1)

    def arrows(self, result: Reconstruction) -> Proposals:
        return propose_arrows(self.order, self._series, result)


def _refuse_pure_cycles(series: Series) -> None:
    """A sinusoid has empty bands too, but its cause is that two of its own lags predict it."""
    moments, size = series.moments(2), len(series.nodes)
    for node in range(size):
        moments.factor(node + size * np.array([2, 1, 0]))


def _whole_pasts(series: Series, lags: int | None, full_past: bool) -> Moments:
    # Part of a network has a longer memory than the whole.
    lags = lags or choose_lags(series, least=1 if full_past else 2)
    remedy = "Use fewer lags or columns, or the defaults, which need fewer rows."
    series.require(lags, len(series.nodes) * (lags + 1) - 1, remedy)
    return series.moments(lags)


def _check_levels(alpha: object, fdr: object, threshold: object) -> None:
    probability("alpha", alpha)
    if fdr is not None:
        probability("fdr", fdr)
    if threshold is not None and (not isinstance(threshold, Real) or not 0 <= float(threshold) < 1):
        raise InputError(f"threshold must be at least 0 and below 1, not {threshold!r}.")
    if threshold is not None and fdr is not None:
        raise InputError("fdr needs p-values, and a threshold links by margins. Give one of them.")
