"""What a method returns for data."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from mdexact.discovery.assembly import assemble, check_options, incomplete
from mdexact.discovery.knowledge import Links, Order, read_knowledge
from mdexact.discovery.methods import METHODS, SEARCHING
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.seam import Cost, Findings, Questions, Source
from mdexact.discovery.searches import Search
from mdexact.errors import InputError
from mdexact.sampled.inference.lags import choose_lags
from mdexact.sampled.inference.neighbours import LocalSearch, search_on_data
from mdexact.sampled.inference.screened import ScreenedSource, padded_batches
from mdexact.sampled.inference.screening import screen
from mdexact.sampled.inference.source import SampleSource
from mdexact.sampled.inference.stationarity import warn_if_wandering
from mdexact.sampled.series import Series, whole_lags

TESTS_OF_A_PAIR = 3


def infer(
    data: Any,
    method: str = "md",
    search: str = "local",
    lags: int | None = None,
    alpha: float = 0.01,
    orient: bool = False,
    *,
    threshold: float | None = None,
    max_set: int | None = None,
    forbidden: Links = None,
    required: Links = None,
    order: Order = None,
) -> Reconstruction:
    """The graph that `method` finds by F-tests, with a false link at most `alpha` for each pair.

    `data` is a DataFrame, an array of shape (samples, nodes), or a list of such trials. Several
    calls may share the pass over the data, as a `Series`. `lags` is chosen from the data unless
    given. With `threshold`, the paper's θ, a link needs a margin above it, and `alpha` is unused.
    """
    check_options(method, search, max_set)
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, as 0.01 does, and not be {alpha!r}.")
    if threshold is not None and (not isinstance(threshold, Real) or not 0 <= threshold < 1):
        raise InputError(f"threshold must be at least 0 and below 1, not {threshold!r}.")
    series = data if isinstance(data, Series) else Series(data)
    size = len(series.nodes)
    if size < 2:
        raise InputError(f"A network needs two columns or more, and {series.nodes[0]!r} is alone.")
    knowledge = read_knowledge(series.nodes, forbidden, required, order)

    lags, level = None if lags is None else whole_lags(lags), alpha / TESTS_OF_A_PAIR
    source: SampleSource | ScreenedSource
    if method in SEARCHING and search == "local" and threshold is None:
        series.require(lags or 1, 2 * (lags or 1) + 1, "Use fewer lags.")
        moments, screening = screen(series, lags, own_pasts=orient)
        source = ScreenedSource(moments, screening, level)
        crowd = max(2, moments.rows // 30)
        sets: Search = LocalSearch(max_set, screening.partners, crowd, padded_batches)
    else:
        sets = search_on_data(search, size, max_set)
        # Part of a network has a longer memory than the whole.
        lags = lags or choose_lags(series, least=1 if sets.full_past else 2)
        remedy = "Use fewer lags or columns, or the defaults, which need fewer rows."
        series.require(lags, size * (lags + 1) - 1, remedy)
        source = SampleSource(series.moments(lags), level, threshold)
    findings = METHODS[method](source, sets)
    if series is not data:
        warn_if_wandering(series, source.moments)

    notes = incomplete(findings, max_set)
    settings = {
        "method": method,
        "search": search if method in SEARCHING else None,
        "lags": source.moments.lags,
        "alpha": float(alpha) if threshold is None else None,
        "threshold": None if threshold is None else float(threshold),
        "rows": source.moments.rows,
        "complete": not notes,
    }
    return assemble(_ForOrientation(source), findings, settings, notes, knowledge, orient, max_set)


class _ForOrientation:
    """A source that leaves it open whether some presents separate a node from its own past.

    A child that uses both the present and the past of a node often nearly cancels that past. Data
    cannot tell this from a separation, which would turn the arrow round.
    """

    def __init__(self, source: Source) -> None:
        self._source, self.nodes = source, source.nodes

    def dismiss(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        self._source.dismiss(feedthrough, delayed, full_past, presents)

    def afford(self, cost: Cost) -> None:
        self._source.afford(cost)

    def two_sided(self) -> Findings:
        return self._source.two_sided()

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        self._source.run(batches, findings)
        separated = findings.verdict.diagonal() == Findings.NO_LINK
        (nodes,) = (separated & (findings.presents.diagonal() != 0)).nonzero()
        findings.verdict[nodes, nodes] = Findings.UNDECIDED
