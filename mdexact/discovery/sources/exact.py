"""The exact source: every verdict of a search on a model, with its proof.

Margins climb as stacks. All are enclosed in doubles. The graph settles or merges those that may be
zero, and the rest are taken again in twofold numbers. Only what then stays open goes, one question
at a time, to Arb and to algebra.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact import limits, progress
from mdexact.algebra.enclosures.ladder import ACCURACY
from mdexact.arrays import Floats
from mdexact.discovery.md import count_text, too_large
from mdexact.discovery.questions import Cost, Covariances, Findings, Part, Questions
from mdexact.discovery.sources.bounds import Bounds
from mdexact.discovery.sources.covariances import FineCovariances, ModelCovariances
from mdexact.discovery.sources.distinct import Seen, Walks
from mdexact.discovery.sources.noncausal import proved_pairs
from mdexact.discovery.sources.records import Margin, Sets, Test, settle
from mdexact.discovery.sources.separations import prune_by_structure
from mdexact.discovery.sources.small import OpenTest, sharpen
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks
from mdexact.model.realization import realize
from mdexact.model.relations import require_full_rank
from mdexact.oracle.exact import BY_STRUCTURE, ExactOracle
from mdexact.oracle.structure import time_graph
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.spectral.riccati.conditioning import decorrelated
from mdexact.spectral.riccati.fullpast import FullPastCovariances, has_small_districts

_ENCLOSED = Evidence("enclosure", "the margin of every set is enclosed away from zero")
_WIDE_ORDER = 64
"""Above this, equations on the whole network cost more than the ladder's, which shed states."""
_WIRINGS = 24
"""Those that are kept, since each rung asks for the same."""


class ExactSource:
    def __init__(self, net: LDIM, accuracy: float = ACCURACY) -> None:
        """A caller that reads only verdicts may ask less `accuracy` of margins, down to 1/2."""
        self._accuracy, net = accuracy, require_full_rank(net).sampled
        self.net, self.nodes, self._walks = net, net.observed, Walks(time_graph(net))
        full_past = partial(FullPastCovariances, net) if has_small_districts(net) else None
        self.ladder = ExactOracle(net)
        wire = lru_cache(maxsize=_WIRINGS)(lambda known: decorrelated(realize(net, None, known)))
        self.covariances = ModelCovariances(lambda known: wire(frozenset(known)), full_past)
        self._crowded: FineCovariances | None = None
        """Set once the doubts are so many that every equation is solved in `Wide`."""

    def prune(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        prune_by_structure(self.net, feedthrough, delayed, full_past, presents)

    def afford(self, cost: Cost) -> None:
        self.covariances.afford(cost)

    def enclosures(self, batches: Sequence[Questions]) -> Covariances:
        return self.covariances.prepared(batches)

    def two_sided(self) -> Findings:
        """The pairs that the non-causal Wiener filter joins."""
        return proved_pairs(self.net, self.net)

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        if not batches:
            return
        ledger = _Ledger(findings, self._walks, self._accuracy)
        covariances = (self._crowded or self.covariances).prepared(batches)
        room = 2 ** len(self.nodes) // 2  # So many doubts may need every equation, two each.
        chunks = [chunk for batch in batches for chunk in batch.chunks()]
        for asked in progress.track(chunks, "Enclosing margins"):
            standing = findings.verdict[asked.source, asked.target] != Findings.NO_LINK
            if not standing.any():
                continue
            asked = asked if standing.all() else asked.only(standing)
            if not self._crowded:
                if ledger.enter(asked, Bounds.of(covariances, asked), room if self._fine else None):
                    continue
                self._crowded = self._fine
                assert self._crowded
                covariances = self._crowded.prepared(batches)
            bounds = Bounds.of(covariances, asked)
            proved = np.asarray(bounds.within(0.5).all(axis=1))
            if proved.any():
                ledger.enter(asked.only(proved), bounds.only(proved))
            if not proved.all():
                ledger.enter(rest := asked.only(~proved), Bounds.of(self._crowded.table, rest))
        self._finish(ledger.open_tests())

    def _finish(self, tests: list[OpenTest]) -> None:
        """Margins are merged before the first rung on which they would need new equations."""
        if tests and self._fine:
            for test in () if self._fine.has_all_at_hand else tests:
                test.merge(self._walks)
            for part in Part:
                sharpen(self._fine.table, [each for each in tests if each.test.part is part])
        for test in progress.track(tests, "Proving small margins"):
            test.merge(self._walks)
            test.resolve(self.ladder)

    @cached_property
    def _fine(self) -> FineCovariances | None:
        small = self.covariances.wiring.order <= _WIDE_ORDER
        return FineCovariances(self.covariances.wire, None) if small else None


class _Margins(NamedTuple):
    """Some questions of one test. Each field of `Margin` is an array."""

    pasts: Masks
    presents: Masks
    low: Floats
    high: Floats

    def margin(self, position: int) -> Margin:
        sets = Sets(self.pasts.item(position), self.presents.item(position))
        return Margin(sets, self.low.item(position), self.high.item(position))


class _Ledger:
    """Writes what bounds prove into the findings, and lists what they leave open."""

    def __init__(self, findings: Findings, walks: Walks, accuracy: float) -> None:
        self._findings, self._walks, self._accuracy = findings, walks, accuracy
        self._doubts: dict[Test, list[Sets]] = defaultdict(list)
        self._blurred: dict[Test, list[_Margins]] = defaultdict(list)
        self._seen: dict[Test, Seen] = defaultdict(set)
        self._count = 0

    def enter(self, asked: Questions, bounds: Bounds, room: int | None = None) -> bool:
        """False if the doubts outgrow the `room`. These questions must then be entered again."""
        sharp = bounds.within(self._accuracy)
        self._findings.record(
            asked, np.where(sharp, bounds.margin, np.inf), bounds.margin, _ENCLOSED
        )
        if sharp.all():
            return True
        low, high = bounds.ends()
        proved = low > 0
        for test, found in _by_test(asked, ~proved, low, high):
            for sets in self._unseparated(test, found):
                self._doubts[test].append(sets)
                self._count += 1
                _require_few_doubts(self._count)
                if room and self._count > room:
                    return False
        least = self._findings.strength[asked.source, asked.target]
        ceiling = np.minimum(np.where(proved, high, np.inf).min(axis=1), least)
        for test, found in _by_test(asked, proved & ~sharp & (low <= ceiling[:, None]), low, high):
            self._blurred[test].append(found)
        return True

    def open_tests(self) -> list[OpenTest]:
        tests = (OpenTest(t, self._findings, self._doubts[t]) for t in self._doubts | self._blurred)
        standing = [each for each in tests if each.stands]
        for each in standing:
            each.blurred = self._contenders(each.test)
        return standing

    def _unseparated(self, test: Test, found: _Margins) -> Iterator[Sets]:
        """One question of each kind, until the graph separates one and so settles the test."""
        for position in self._walks.distinct(test, found.pasts, found.presents, self._seen[test]):
            sets = found.margin(position).sets
            if self._walks.separates(test, sets):
                settle(self._findings, test, sets, Verdict(True, BY_STRUCTURE, 0.0))
                self._count -= len(self._doubts.pop(test, ()))
                return
            yield sets

    def _contenders(self, test: Test) -> list[Margin]:
        """The positive margins that could be the least."""
        if test not in self._blurred:
            return []
        found = _Margins(*map(np.concatenate, zip(*self._blurred[test], strict=True)))
        rivals = found.low <= min(self._findings.strength[test.ends], found.high.min())
        found = _Margins(*(column[rivals] for column in found))
        return list(map(found.margin, range(len(found.low))))


def _require_few_doubts(count: int) -> None:
    if count > limits.SMALL_MARGINS:
        raise too_large(
            f"prove {count_text(count)} or more margins one by one, since they are too "
            "small for doubles to tell from zero",
            limits.SMALL_MARGINS,
        )


def _by_test(
    asked: Questions, chosen: NDArray[np.bool_], low: Floats, high: Floats
) -> Iterator[tuple[Test, _Margins]]:
    """The chosen questions of each test, in their order."""
    rows, columns = np.nonzero(chosen)
    if not len(rows):
        return
    ends = asked.source[rows] * asked.size + asked.target[rows]
    order = np.argsort(ends, kind="stable")
    fields = (
        asked.pasts[rows],
        asked.presents(rows, columns),
        low[rows, columns],
        high[rows, columns],
    )
    for group in np.split(order, np.flatnonzero(np.diff(ends[order])) + 1):
        test = Test(asked.part, *divmod(int(ends[group[0]]), asked.size))
        yield test, _Margins(*(field[group] for field in fields))
