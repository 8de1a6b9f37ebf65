"""The exact source: every verdict of a search on a model, with its proof."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mdexact import limits, progress
from mdexact.algebra.balls import ROUNDING, Floats
from mdexact.discovery.covariances import ModelCovariances
from mdexact.discovery.dismissal import dismiss_by_structure
from mdexact.discovery.md import count_text, too_large
from mdexact.discovery.noncausal import proved_pairs
from mdexact.discovery.seam import Cost, Findings, Part, Questions, margins
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.ladder import BY_STRUCTURE, Ladder
from mdexact.oracle.structure import time_graph
from mdexact.oracle.verdict import Evidence, Verdict

_ENCLOSED = Evidence("enclosure", "the margin of every set is enclosed away from zero")
_BLURRED_SLACK = 1e-7
"""A wider enclosure still proves a link, but leaves too few digits of its margin to report."""


Doubt = tuple[int, int]
"""The pasts and presents of a question whose enclosure in doubles holds zero."""


class ExactSource:
    """Encloses all margins in batched doubles, and takes the few that stay open up the ladder."""

    def __init__(self, net: LDIM) -> None:
        self.net, self.nodes, self._graph = net, net.nodes, time_graph(net)
        self.ladder, self.covariances = Ladder(net), ModelCovariances(net)

    def dismiss(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        dismiss_by_structure(self.net, feedthrough, delayed, full_past, presents)

    def afford(self, cost: Cost) -> None:
        self.covariances.afford(cost)

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        if not batches:
            return
        covariances = self.covariances.prepared(batches)
        doubts: dict[tuple[Part, int, int], list[Doubt]] = {}
        chunks = [chunk for batch in batches for chunk in batch.chunks()]
        to_sharpen: set[tuple[Part, int, int]] = set()
        open_questions = 0
        for asked in progress.track(chunks, "Enclosing margins"):
            with np.errstate(all="ignore"):  # What overflows is not proved, and goes up the ladder.
                margin, slack = margins(covariances, asked)
            blurred = slack > _BLURRED_SLACK
            ends = asked.source[blurred].tolist(), asked.target[blurred].tolist()
            to_sharpen.update((asked.part, *test) for test in zip(*ends, strict=True))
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
        for part, source, target in to_sharpen:
            if findings.evidence[source, target] is _ENCLOSED:
                self._sharpen(findings, part, source, target)

    def two_sided(self) -> Findings:
        """The pairs that the non-causal Wiener filter joins."""
        return proved_pairs(self.net, self.net)

    def _sharpen(self, findings: Findings, part: Part, source: int, target: int) -> None:
        """Take the least margin of a proved link again, in higher precision."""
        test = source, target
        sets = int(findings.pasts[test]), int(findings.presents[test])
        question = predictions(part, source, target, *sets)
        verdict = self.ladder.by_numbers(*question, skip_doubles=True, quick=True, weak=True)
        if verdict.value is False:
            _settle(findings, test, sets, verdict)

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
                verdict = self.ladder.by_numbers(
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


def _settle(findings: Findings, test: tuple[int, int], sets: Doubt, zero: Verdict) -> None:
    """Make one set, with its verdict on whether the margin is zero, the weakest of a test."""
    verdicts = {True: Findings.NO_LINK, False: Findings.LINK, None: Findings.UNDECIDED}
    findings.verdict[test], findings.evidence[test] = verdicts[zero.value], zero.evidence
    findings.strength[test] = findings.margin[test] = zero.margin
    findings.pasts[test], findings.presents[test] = sets
