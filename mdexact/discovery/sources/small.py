"""The margins that whole stacks leave open: together in twofold numbers, then each on the ladder.

One proved zero settles a test. A link needs a proof for every set, and six digits for every set
that could be its weakest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

import numpy as np
from flint import arb

from mdexact.algebra.enclosures import twofold
from mdexact.algebra.enclosures.ladder import ACCURACY, has_digits
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Covariances, Findings, Questions
from mdexact.discovery.sources.bounds import Bounds
from mdexact.discovery.sources.distinct import Walks
from mdexact.discovery.sources.records import Margin, Sets, Test, predictions, settle
from mdexact.model.nodesets import Masks, bits, indicators
from mdexact.oracle.digits import enclosed
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.verdict import Verdict

_NO_NODE = -1


@dataclass
class OpenTest:
    """What is left to prove of one test."""

    test: Test
    findings: Findings
    doubts: list[Sets] = field(default_factory=list)
    """The sets whose margin may be zero."""
    blurred: list[Margin] = field(default_factory=list)
    """Margins that are proved positive, but have too few digits."""

    @property
    def stands(self) -> bool:
        return bool(self.findings.verdict[self.test.ends] != Findings.NO_LINK)

    @property
    def _least(self) -> float:
        """No margin above this changes the digits of the least one so far."""
        return float(self.findings.strength[self.test.ends]) * (1 - ACCURACY)

    def margins(self) -> list[Margin]:
        """Those that could still change its verdict or its digits."""
        return [*map(Margin, self.doubts), *self._contenders(self.blurred)]

    def merge(self, walks: Walks) -> None:
        """Keep one of each kind of the blurred margins."""
        if len(self.blurred) > 1:
            sets = np.array([m.sets for m in self.blurred], bits(self.findings.size).dtype)
            firsts = walks.distinct(self.test, sets[:, 0], sets[:, 1], set())
            self.blurred = [self.blurred[k] for k in firsts]

    def narrow(self, margins: Sequence[Margin]) -> None:
        """Take new bounds on its `margins`."""
        self.doubts = [margin.sets for margin in margins if not margin.low > 0]
        found = self._contenders([margin for margin in margins if margin.low > 0])
        if sharp := [m for m in found if has_digits(m.high - m.low, m.low)]:
            weakest = min(sharp, key=lambda margin: margin.high)
            self._offer(weakest.sets, _verdict(weakest))
        self.blurred = self._contenders(found)

    def resolve(self, ladder: ExactOracle) -> None:
        ends, floor = self.test.ends, np.inf
        for sets, verdict in self._proofs(ladder):
            self._offer(sets, verdict)
            if verdict.value or not (verdict.decided or ladder.has_algebra):
                return  # No other set can change it.
            floor = min(floor, _rough_floor(verdict))
        if self.findings.verdict[ends] != Findings.LINK:
            return
        likeliest = sorted(self.blurred, key=lambda margin: margin.high)[:1]
        for margin in dict.fromkeys(likeliest + sorted(self.blurred)):
            if margin.low >= self._least:
                continue
            if floor < np.inf:  # The precision has run out, and would again.
                floor = min(floor, margin.low)
                continue
            verdict = self._ask(ladder, margin.sets, quick=True, weak=True)
            verdict = verdict if verdict.value is False else _verdict(margin)
            self._offer(margin.sets, verdict)
            floor = _rough_floor(verdict)
        if floor < self._least:
            evidence, least = self.findings.evidence[ends], self.findings.strength[ends]
            _, high = evidence.enclosure or (0, least * (1 + 2 * ACCURACY))
            self.findings.evidence[ends] = replace(
                evidence, enclosure=(floor, float(high)), rough=True
            )

    def _proofs(self, ladder: ExactOracle) -> Iterator[tuple[Sets, Verdict]]:
        """The verdict on each doubt, the cheap ones first. Like equations follow each other."""
        doubts, weak = sorted(self.doubts), False
        for quick in (True, False) if ladder.has_algebra else (False,):
            undecided = []
            for sets in doubts:
                verdict, weak = self._ask(ladder, sets, quick, weak), True
                if quick and not verdict.decided:
                    undecided.append(sets)
                else:
                    yield sets, verdict
            doubts = undecided

    def _ask(self, ladder: ExactOracle, sets: Sets, quick: bool, weak: bool) -> Verdict:
        question = predictions(*self.test, *sets)
        return ladder.by_numbers(*question, skip_doubles=True, quick=quick, weak=weak)

    def _contenders(self, margins: Sequence[Margin]) -> list[Margin]:
        """The positive margins that could change the digits of the least one."""
        least, ceiling = self._least, min((margin.high for margin in margins), default=np.inf)
        return [margin for margin in margins if margin.low < least and margin.low <= ceiling]

    def _offer(self, sets: Sets, verdict: Verdict) -> None:
        """Keep any verdict but a link's, and the least margin even below the range of doubles."""
        if verdict.value is False:
            ends = self.test.ends
            least = self.findings.evidence[ends].tiny or Decimal(self.findings.strength[ends])
            if not (verdict.evidence.tiny or Decimal(verdict.margin)) < least:
                return
        settle(self.findings, self.test, sets, verdict)


def sharpen(covariances: Covariances, tests: Sequence[OpenTest]) -> None:
    """Enclose the open margins of some tests of one part together, in twofold covariances."""
    margins = [test.margins() for test in tests]
    rows = [(each.test, m.sets) for each, own in zip(tests, margins, strict=True) for m in own]
    if not rows:
        return
    new = zip(*enclose_each(covariances, tests[0].findings.size, rows), strict=True)
    for test, own in zip(tests, margins, strict=True):
        # NaN fails each comparison, which leaves the old bound.
        pairs = zip(own, new, strict=False)
        test.narrow(
            [Margin(m.sets, max(m.low, low), min(m.high, high)) for m, (low, high) in pairs]
        )


def enclose_each(
    covariances: Covariances, size: int, rows: Sequence[tuple[Test, Sets]]
) -> tuple[list[float], list[float]]:
    """The lower and the upper bounds on the margins of single questions, all of one part."""
    tests, sets = zip(*rows, strict=True)
    source, target = np.array([test.ends for test in tests]).T
    pasts, presents = np.array(sets, bits(size).dtype).T
    given = indicators(presents, size)
    fixed = np.sort(np.where(given, np.arange(size), _NO_NODE))[:, size - given.sum(axis=1).max() :]
    asked = Questions(tests[0].part, size, source, target, pasts, fixed, fixed[:, :0])
    covariances.prepare([asked])
    found = [Bounds.of(_Padded(covariances), chunk).ends() for chunk in asked.chunks()]
    low, high = np.concatenate(found, axis=1)[..., 0].tolist()
    return low, high


@dataclass(frozen=True)
class _Padded:
    """Lets questions with unequal numbers of presents share a stack. `_NO_NODE` is white noise."""

    covariances: Covariances

    def prepare(self, batches: Sequence[Questions]) -> None:
        self.covariances.prepare(batches)

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        V, slack = self.covariances.blocks(pasts, among)
        absent, white = among == _NO_NODE, twofold.exactly(np.eye(among.shape[1]))
        return np.where(absent[:, None] | absent[:, :, None], white, V), slack


def _verdict(margin: Margin) -> Verdict:
    return enclosed(arb(margin.low).union(arb(margin.high)))


def _rough_floor(verdict: Verdict) -> float:
    """The lower bound of a margin that has too few digits; infinite for any other."""
    evidence = verdict.evidence
    return evidence.enclosure[0] if evidence.rough and evidence.enclosure else np.inf
