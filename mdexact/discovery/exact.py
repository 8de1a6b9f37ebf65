"""The exact source: every verdict of a search on a model, with its proof."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from mdexact import limits, progress
from mdexact.algebra.balls import ROUNDING, Balls, Floats
from mdexact.discovery.md import count_text, too_large
from mdexact.discovery.noncausal import proved_pairs
from mdexact.discovery.seam import Cost, Covariances, Findings, Part, Questions, margins
from mdexact.discovery.table import CovarianceTable
from mdexact.model.adjacency import adjacency
from mdexact.model.admissible import regions
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, bits, indicators, members
from mdexact.model.realization import StateSpace, wire
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.ladder import BY_STRUCTURE, Ladder
from mdexact.oracle.structure import time_graph
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.spectral.fullpast import FullPastCovariances
from mdexact.spectral.innovations import balanced, enclose_innovations

_ENCLOSED = Evidence("enclosure", "the margin of every set is enclosed away from zero")
_BATCH_ENTRIES = 2**15
"""Matrix entries in one batch of Riccati equations, so that its arrays stay in the cache."""

_DENSE_ORDER = 24
"""Up to so many states, whole Riccati equations are quicker than those of neighbourhoods."""

_LONG_ORDER = 64
"""Above this, an equation gains more from shedding states than from sharing a batch."""
_UNIT_BITS = 100
"""A change of units up to this power of two is exact, and leaves no later step near underflow."""

Doubt = tuple[int, int]
"""The pasts and presents of a question whose enclosure in doubles holds zero."""


class ExactSource:
    """Encloses all margins in batched doubles, and takes the few that stay open up the ladder."""

    def __init__(self, net: LDIM) -> None:
        self.net, self.nodes = net, net.nodes
        self._ladder, self._graph, self._wiring = Ladder(net), time_graph(net), wire(net)
        self._order = max(self._wiring.states, len(net.nodes))
        self._everyone = (1 << len(net.nodes)) - 1

    def dismiss(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        """Settle the tests that the target's parents separate. Every search holds those sets.

        The parents are only a guess, and one walk through the graph proves it for all sources.
        Where the walk finds the source's past of no use, that past may be given as well.
        """
        size, relatives = len(self.nodes), adjacency(self.net)
        sets, no_present, no_past = np.zeros((2, size), bits(size).dtype), [], []
        for target in range(size):
            given = relatives.feedthrough_parents[target] if presents else 0
            pasts = self._everyone if full_past else relatives.parents[target] | 1 << target
            reached = self._graph.reached(target, given | pasts << size)
            sets[:, target] = pasts, given
            no_present.append(self._everyone & ~(reached | given | reached >> size & ~pasts))
            no_past.append(self._everyone & ~(reached >> size | given | 1 << target))
        apart = indicators(no_present, size)
        _dismiss(feedthrough, np.triu(apart), sets[:, :, None])
        _dismiss(feedthrough, np.triu(apart.T), sets)
        _dismiss(delayed, np.ascontiguousarray(indicators(no_past, size).T), sets)

    def afford(self, cost: Cost) -> None:
        work = cost.pasts * self._order**3
        if cost.sets and not cost.full_past and work > limits.SEARCH_WORK:
            raise too_large(
                f"solve {count_text(cost.pasts)} Riccati equations of order {self._order}, "
                f"which is {count_text(work)} units of work",
                limits.SEARCH_WORK,
            )

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        if not batches:
            return
        by_stars = self._order > _DENSE_ORDER and all(
            (asked.pasts == self._everyone).all() for asked in batches
        )
        covariances: Covariances = self._stars if by_stars else self._table
        covariances.prepare(batches)
        doubts: dict[tuple[Part, int, int], list[Doubt]] = {}
        chunks = [chunk for batch in batches for chunk in batch.chunks()]
        open_questions = 0
        for asked in progress.track(chunks, "Enclosing margins"):
            margin, slack = margins(covariances, asked)
            proved = margin > _resolution(asked.part, slack)[:, None]
            findings.record(asked, np.where(proved, margin, np.inf), margin, _ENCLOSED)
            if not proved.all():
                rows, columns = np.nonzero(~proved)
                if (open_questions := open_questions + len(rows)) > limits.SMALL_MARGINS:
                    raise too_large(
                        f"prove {count_text(open_questions)} or more margins one by one, since "
                        "very weak links or very unequal variances put them beyond doubles",
                        limits.SMALL_MARGINS,
                    )
                found = asked.source[rows], asked.target[rows], asked.pasts[rows]
                for source, target, pasts, presents in zip(
                    *(array.tolist() for array in (*found, asked.presents(rows, columns))),
                    strict=True,
                ):
                    doubts.setdefault((asked.part, source, target), []).append((pasts, presents))
        for test, sets in progress.track(list(doubts.items()), "Proving small margins"):
            self._resolve(findings, *test, sets)

    def two_sided(self) -> Findings:
        """The pairs that the non-causal Wiener filter joins."""
        point = regions(self.net)[0] if self.net.free_parameters else self.net
        return proved_pairs(self.net, point)

    def _resolve(
        self, findings: Findings, part: Part, source: int, target: int, doubts: list[Doubt]
    ) -> None:
        """One proved zero settles a test. A link needs a proof for every set."""
        test, size = (source, target), len(self.nodes)
        present = 0 if part is Part.PAST else 1 << source
        past = 0 if part is Part.PRESENT else 1 << source
        added = present | past << size
        for pasts, presents in doubts:
            if not self._graph.reached(target, presents | pasts << size | added) & added:
                _settle(findings, test, (pasts, presents), Verdict(True, BY_STRUCTURE, 0.0))
                return
        weak = False
        for quick in True, False:
            undecided = []
            for pasts, presents in sorted(doubts):  # so that like equations follow each other
                fewer, more = predictions(part, source, target, pasts, presents)
                verdict = self._ladder.by_numbers(
                    fewer, more, skip_doubles=True, quick=quick, weak=weak
                )
                weak = True
                if quick and not verdict.decided:
                    undecided.append((pasts, presents))
                elif verdict.value is not False or verdict.margin < findings.strength[test]:
                    _settle(findings, test, (pasts, presents), verdict)
                if verdict.value:
                    return
            doubts = undecided

    @cached_property
    def _stars(self) -> "_Stars":
        return _Stars(self.net)

    @cached_property
    def _table(self) -> CovarianceTable:
        if self._wiring.states > max(_LONG_ORDER, 2 * len(self.nodes)):
            return CovarianceTable(len(self.nodes), self._solve_alone, 1)
        return CovarianceTable(len(self.nodes), self._solve, _BATCH_ENTRIES // self._order**2)

    @cached_property
    def _balanced(self) -> tuple[StateSpace[Balls], NDArray[np.intp]]:
        return balanced(self._wiring)

    def _solve(self, observed: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        innovations = enclose_innovations(self._balanced[0], observed)
        return innovations.V, innovations.slack

    def _solve_alone(self, observed: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """One equation, without the states that its pasts determine, in the units of the rest."""
        system, exponents = balanced(wire(self.net, known=set(np.flatnonzero(observed).tolist())))
        innovations = enclose_innovations(system, observed)
        units = exponents - self._balanced[1]
        V = np.ldexp(innovations.V, units[:, None] + units)
        return V, np.where(np.abs(units).max() <= _UNIT_BITS, innovations.slack, np.inf)


class _Stars(FullPastCovariances):
    def prepare(self, batches: Sequence[Questions]) -> None:
        asked = [batch.source for batch in batches if batch.part is not Part.PRESENT]
        self.withhold({node for sources in asked for node in sources.tolist()})


def _resolution(part: Part, slack: Floats) -> Floats:
    """The computed margin above which the true one is positive.

    Test 1's margin is a squared correlation, and a slack s moves a correlation by 2s / (1 - s).
    """
    return (3 * slack) ** 2 if part is Part.PRESENT else 2 * slack + 4 * ROUNDING


def predictions(
    part: Part, source: int, target: int, pasts: int, presents: int
) -> tuple[Prediction, Prediction]:
    """The two sides of a question: without the source, and with it."""
    signals, given = _past_signals(pasts), frozenset(members(presents))
    fewer = signals if part is Part.PRESENT else signals - {Signal(source, 1)}
    more = given if part is Part.PAST else given | {source}
    return Prediction(Signal(target), fewer, given), Prediction(Signal(target), signals, more)


@lru_cache(maxsize=4)
def _past_signals(pasts: int) -> frozenset[Signal]:
    return frozenset(Signal(node, 1) for node in members(pasts))


def _dismiss(findings: Findings, tests: NDArray[np.bool_], sets: Masks) -> None:
    """Mark tests as separated by structure. The pasts and presents in `sets` are broadcast."""
    for field, value in (
        (findings.verdict, Findings.NO_LINK),
        (findings.evidence, np.array(BY_STRUCTURE, object)),
        (findings.strength, 0.0),
        (findings.pasts, sets[0]),
        (findings.presents, sets[1]),
    ):
        np.copyto(field, value, where=tests)


def _settle(findings: Findings, tests: tuple, sets: Doubt, zero: Verdict) -> None:
    """Make one set, with its verdict on whether the margin is zero, the weakest of some tests."""
    verdicts = {True: Findings.NO_LINK, False: Findings.LINK, None: Findings.UNDECIDED}
    findings.verdict[tests], findings.evidence[tests] = verdicts[zero.value], zero.evidence
    findings.strength[tests] = findings.margin[tests] = zero.margin
    findings.pasts[tests], findings.presents[tests] = sets
