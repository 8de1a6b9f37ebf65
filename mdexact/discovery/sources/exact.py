"""The exact source: every verdict of a search on a model, with its proof."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from mdexact import limits, progress
from mdexact.algebra.enclosures.balls import ROUNDING
from mdexact.algebra.enclosures.ladder import ACCURACY
from mdexact.arrays import Floats
from mdexact.discovery.md import count_text, too_large
from mdexact.discovery.questions import Cost, Covariances, Findings, Part, Questions, margins
from mdexact.discovery.sources.covariances import ModelCovariances
from mdexact.discovery.sources.noncausal import proved_pairs
from mdexact.discovery.sources.separations import prune_by_structure
from mdexact.discovery.sources.small import SmallMargins
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.realization import realize
from mdexact.model.relations import require_full_rank
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.digits import enclosed
from mdexact.oracle.exact import BY_STRUCTURE, ExactOracle
from mdexact.oracle.structure import time_graph
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.spectral.riccati.conditioning import decorrelated
from mdexact.spectral.riccati.fullpast import FullPastCovariances, has_small_districts

_ENCLOSED = Evidence("enclosure", "the margin of every set is enclosed away from zero")
_WALKS = 4096
"""Walks through the graph that are kept, since the tests of one target share their sets."""
_WIDE_ORDER = 64
"""Above this, equations on the whole network cost more than the ladder's, which shed states."""

Test = tuple[Part, int, int]
"""With its source and its target."""
Sets = tuple[int, int]
"""The pasts and presents of a question."""
Blurred = tuple[int, int, float, float]
"""Those, and the bounds on a margin that is proved positive but may have too few digits."""
Columns = Sequence[NDArray[Any]]
"""The same fields for some questions of one test, each as an array."""
Seen = set[tuple[int, ...]]


class ExactSource:
    """Encloses all margins in batched doubles, then the small ones with twice the digits, and takes
    the few that stay open up the ladder."""

    def __init__(self, net: LDIM, accuracy: float = ACCURACY) -> None:
        """A caller that reads only verdicts may ask less `accuracy` of margins, down to 1/2."""
        self._accuracy, net = accuracy, require_full_rank(net).sampled
        self.net, self.nodes, self._graph = net, net.observed, time_graph(net)
        full_past = partial(FullPastCovariances, net) if has_small_districts(net) else None
        self._reached = lru_cache(maxsize=_WALKS)(self._graph.reached)
        self.ladder = ExactOracle(net)
        self.covariances = ModelCovariances(
            lambda known: decorrelated(realize(net, None, known)), full_past
        )
        self._small = SmallMargins(self.covariances.wiring)

    def prune(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        prune_by_structure(self.net, feedthrough, delayed, full_past, presents)

    def afford(self, cost: Cost) -> None:
        self.covariances.afford(cost)

    def enclosures(self, batches: Sequence[Questions]) -> Covariances:
        return self.covariances.prepared(batches)

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        if not batches:
            return
        covariances = self.covariances.prepared(batches)
        doubts: dict[Test, list[Sets]] = defaultdict(list)
        unsharp: dict[Test, list[Columns]] = defaultdict(list)
        seen: dict[Test, Seen] = defaultdict(set)
        chunks = [chunk for batch in batches for chunk in batch.chunks()]
        for asked in progress.track(chunks, "Enclosing margins"):
            standing = findings.verdict[asked.source, asked.target] != Findings.NO_LINK
            if not standing.any():
                continue
            asked = asked if standing.all() else asked.only(standing)
            with np.errstate(all="ignore"):  # What overflows is not proved, and goes up the ladder.
                margin, slack = margins(covariances, asked)
                sharp = margin > least_sharp(asked.part, slack, self._accuracy)[:, None]
            findings.record(asked, np.where(sharp, margin, np.inf), margin, _ENCLOSED)
            if sharp.all():
                continue
            with np.errstate(all="ignore"):
                low, high = _enclosure(asked.part, margin, slack[:, None])
            proved = low > 0
            self._note_doubts(findings, asked, ~proved, doubts, seen)
            ceiling = np.minimum(
                np.where(proved, high, np.inf).min(axis=1),
                findings.strength[asked.source, asked.target],
            )
            contending = proved & ~sharp & (low <= ceiling[:, None])
            for test, found in _by_test(asked, contending, low, high):
                unsharp[test].append(found)
        blurred: dict[Test, list[Blurred]] = defaultdict(list)
        for test, pieces in unsharp.items():
            ceiling = min(findings.strength[test[1:]], *(piece[3].min() for piece in pieces))
            for piece in pieces:
                rivals = [column[piece[2] <= ceiling] for column in piece]
                blurred[test].extend(self._distinct(test, rivals, seen[test]))
        if self.covariances.wiring.order <= _WIDE_ORDER:
            for part in Part:
                self._sharpen(findings, part, doubts, blurred)
        for test in progress.track(list(doubts | blurred), "Proving small margins"):
            if findings.verdict[test[1:]] != Findings.NO_LINK:
                self._resolve(findings, test, doubts[test], blurred[test])

    def two_sided(self) -> Findings:
        """The pairs that the non-causal Wiener filter joins."""
        return proved_pairs(self.net, self.net)

    def _note_doubts(
        self,
        findings: Findings,
        asked: Questions,
        unproved: NDArray[np.bool_],
        doubts: dict[Test, list[Sets]],
        seen: dict[Test, Seen],
    ) -> None:
        """Settle each test that one of these questions separates by structure. List the rest."""
        for test, found in _by_test(asked, unproved):
            for sets in self._distinct(test, found, seen[test]):
                if self._graph.separates(test[2], *self._vertices(test, sets)):
                    _settle(findings, test, sets, Verdict(True, BY_STRUCTURE, 0.0))
                    doubts.pop(test, None)
                    break
                doubts[test].append(sets)
        if (count := sum(map(len, doubts.values()))) > limits.SMALL_MARGINS:
            raise too_large(
                f"prove {count_text(count)} or more margins one by one, since they are too "
                "small for doubles to tell from zero",
                limits.SMALL_MARGINS,
            )

    def _sharpen(
        self,
        findings: Findings,
        part: Part,
        doubts: dict[Test, list[Sets]],
        blurred: dict[Test, list[Blurred]],
    ) -> None:
        """Enclose all open margins again, with twice the digits. Keep those that stay open."""
        tests = [
            test
            for test in doubts | blurred
            if test[0] is part and findings.verdict[test[1:]] != Findings.NO_LINK
        ]
        asked = [
            (test, entry)
            for test in tests
            for entry in [(*sets, 0.0, 1.0) for sets in doubts.pop(test, [])]
            + _contenders(findings, test, blurred.pop(test, []))
        ]
        if not asked:
            return
        ends = np.array([test[1:] for test, _ in asked])
        sets = np.array([entry[:2] for _, entry in asked], findings.pasts.dtype)
        lows, highs = self._small.enclose(part, *ends.T, *sets.T)
        for (test, entry), low, high in zip(asked, lows.tolist(), highs.tolist(), strict=True):
            pasts, presents, low, high = *entry[:2], max(low, entry[2]), min(high, entry[3])
            if not low > 0:
                doubts[test].append((pasts, presents))
            else:
                blurred[test].append((pasts, presents, low, high))
        for test in tests:
            found = _contenders(findings, test, blurred[test])
            sharp = [entry for entry in found if entry[3] - entry[2] < ACCURACY * entry[2]]
            if sharp:
                pasts, presents, low, high = min(sharp, key=lambda entry: entry[3])
                verdict = enclosed(arb(low).union(arb(high)))
                if _is_weaker(verdict, findings, test):
                    _settle(findings, test, (pasts, presents), verdict)
            blurred[test] = _contenders(findings, test, found)

    def _vertices(self, test: Test, sets: Sets) -> tuple[int, int]:
        """What each side of a question is given, in the graph of pasts and presents."""
        part, source, _ = test
        present = 0 if part is Part.PAST else 1 << source
        past = 0 if part is Part.PRESENT else self._graph.pasts(1 << source)
        given = sets[1] | self._graph.pasts(sets[0])
        return given & ~past, given | present | past

    def _distinct(self, test: Test, questions: Columns, seen: Seen) -> Iterator[Any]:
        """The first question of each kind that has not been seen.

        Sets that differ only in what the target is independent of have the same margin, and the
        graph separates all of them or none. A walk looks only at the vertices that it reaches, so
        one pair of walks serves all the sets that agree there.

        They also agree on which reached values follow from the given ones without noise. A walk
        that rises to such a value reaches all its parents. One that falls to it comes from a
        parent that is not known, so it is not known either.
        """
        pasts, presents = questions[:2]
        left = np.lexsort((presents, pasts))
        while len(left):
            first = tuple(column.item(left[0]) for column in questions)
            sides = self._vertices(test, first[:2])
            fewer, more = (self._reached(test[2], given) for given in sides)
            if (relevant := (sides[0] & fewer, sides[1] & more)) not in seen:
                seen.add(relevant)
                yield first
            earlier, now = self._graph.nodes_in(fewer | more)
            left = left[(pasts[left] ^ first[0]) & earlier | (presents[left] ^ first[1]) & now != 0]

    def _resolve(
        self, findings: Findings, test: Test, doubts: list[Sets], blurred: list[Blurred]
    ) -> None:
        """One proved zero settles a test. A link needs a proof for every set, and six digits for
        every set that could be its weakest."""
        ends, floor = test[1:], np.inf
        # Sorted, so that like equations follow each other.
        for sets, verdict in self._proofs(test, sorted(doubts)):
            if verdict.value is not False or _is_weaker(verdict, findings, test):
                _settle(findings, test, sets, verdict)
            if verdict.value:
                return
            floor = min(floor, _rough_floor(verdict))
        if findings.verdict[ends] != Findings.LINK:
            return
        likeliest = [min(blurred, key=lambda entry: entry[3])] if blurred else []
        for pasts, presents, low, high in dict.fromkeys(likeliest + sorted(blurred)):
            sets = pasts, presents
            if low >= findings.strength[ends] * (1 - ACCURACY):
                continue
            if floor < np.inf:  # The precision has run out, and would again.
                floor = min(floor, low)
            else:
                question = predictions(*test, *sets)
                verdict = self.ladder.by_numbers(
                    *question, skip_doubles=True, quick=True, weak=True
                )
                if verdict.value is not False:
                    verdict = enclosed(arb(low).union(arb(high)))
                if _is_weaker(verdict, findings, test):
                    _settle(findings, test, sets, verdict)
                floor = _rough_floor(verdict)
        if floor < findings.strength[ends] * (1 - ACCURACY):
            evidence = findings.evidence[ends]
            high = (evidence.enclosure or (0, findings.strength[ends] * (1 + 2 * ACCURACY)))[1]
            findings.evidence[ends] = replace(evidence, enclosure=(floor, float(high)), rough=True)

    def _proofs(self, test: Test, doubts: list[Sets]) -> Iterator[tuple[Sets, Verdict]]:
        """The verdict on each set, the cheap ones first."""
        weak = False
        for quick in True, False:
            undecided = []
            for sets in doubts:
                question = predictions(*test, *sets)
                verdict = self.ladder.by_numbers(
                    *question, skip_doubles=True, quick=quick, weak=weak
                )
                weak = True
                if quick and not verdict.decided:
                    undecided.append(sets)
                else:
                    yield sets, verdict
            doubts = undecided


def _by_test(
    asked: Questions, chosen: NDArray[np.bool_], *values: Floats
) -> Iterator[tuple[Test, Columns]]:
    """For each test, the pasts, presents and `values` of its chosen questions, in their order."""
    rows, columns = np.nonzero(chosen)
    if not len(rows):
        return
    ends = asked.source[rows] * asked.size + asked.target[rows]
    order = np.argsort(ends, kind="stable")
    fields = asked.pasts[rows], asked.presents(rows, columns), *(v[rows, columns] for v in values)
    for group in np.split(order, np.flatnonzero(np.diff(ends[order])) + 1):
        test = asked.part, *divmod(int(ends[group[0]]), asked.size)
        yield test, [field[group] for field in fields]


def _contenders(findings: Findings, test: Test, blurred: list[Blurred]) -> list[Blurred]:
    """The sets that could change the digits of the least margin of a test."""
    least = findings.strength[test[1:]] * (1 - ACCURACY)
    ceiling = min((high for *_, high in blurred), default=np.inf)
    return [entry for entry in blurred if entry[2] < least and entry[2] <= ceiling]


def _error(part: Part, slack: Floats) -> Floats:
    """A bound on the error of a margin, or in Test 1 on that of its root.

    That root is a correlation, which a slack s moves by at most 2s / (1 - s). Any other margin is
    1 less a ratio below 1, of two variances whose slacks add up to s. No finite s is above 0.002.
    """
    return (2.02 if part is Part.PRESENT else 1.01) * slack + 8 * ROUNDING


def _enclosure(part: Part, margin: Floats, slack: Floats) -> tuple[Floats, Floats]:
    error = _error(part, slack)
    if part is not Part.PRESENT:
        return margin - error, margin + error
    return np.maximum(np.sqrt(margin) - error, 0) ** 2, (np.sqrt(margin) + error) ** 2


def least_sharp(part: Part, slack: Floats, accuracy: float = ACCURACY) -> Floats:
    """The computed margin above which its enclosure has this relative accuracy."""
    least = _error(part, slack) / accuracy
    return (2.01 * least) ** 2 if part is Part.PRESENT else least


def _rough_floor(verdict: Verdict) -> float:
    """The lower bound of a margin that has too few digits; infinite for any other."""
    evidence = verdict.evidence
    return evidence.enclosure[0] if evidence.rough and evidence.enclosure else np.inf


def _is_weaker(verdict: Verdict, findings: Findings, test: Test) -> bool:
    """Whether a margin is the least so far, even below the range of doubles."""
    least = findings.evidence[test[1:]].tiny or Decimal(findings.strength[test[1:]])
    return bool((verdict.evidence.tiny or Decimal(verdict.margin)) < least)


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


def _settle(findings: Findings, test: Test, sets: Sets, zero: Verdict) -> None:
    """Make one set, with its verdict on whether the margin is zero, the weakest of a test."""
    verdicts = {True: Findings.NO_LINK, False: Findings.LINK, None: Findings.UNDECIDED}
    ends = test[1:]
    findings.verdict[ends], findings.evidence[ends] = verdicts[zero.value], zero.evidence
    findings.strength[ends] = findings.margin[ends] = zero.margin
    findings.pasts[ends], findings.presents[ends] = sets
