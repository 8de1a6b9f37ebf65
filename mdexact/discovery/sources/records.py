"""One test of a search on a model, and its questions one at a time."""

from functools import lru_cache
from typing import NamedTuple

from mdexact.discovery.questions import Findings, Part
from mdexact.model.nodesets import members
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.verdict import Verdict


class Test(NamedTuple):
    part: Part
    source: int
    target: int

    @property
    def ends(self) -> tuple[int, int]:
        """Its place in `Findings`."""
        return self.source, self.target


class Sets(NamedTuple):
    """What one question of a test is given, as masks."""

    pasts: int
    presents: int


class Margin(NamedTuple):
    """That of one question, which lies between these bounds."""

    sets: Sets
    low: float = 0.0
    high: float = 1.0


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


def settle(findings: Findings, test: Test, sets: Sets, zero: Verdict) -> None:
    """Make one set, with its verdict on whether the margin is zero, the weakest of a test."""
    verdicts = {True: Findings.NO_LINK, False: Findings.LINK, None: Findings.UNDECIDED}
    ends = test.ends
    findings.verdict[ends], findings.evidence[ends] = verdicts[zero.value], zero.evidence
    findings.strength[ends] = findings.margin[ends] = zero.margin
    findings.pasts[ends], findings.presents[ends] = sets
