"""Pools with too many sets to list: prove whole boxes of them, and split those that resist."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from math import inf
from typing import Protocol, runtime_checkable

import numpy as np

from mdexact import limits, progress
from mdexact.discovery.boxes import Box, Pool
from mdexact.discovery.questions import Covariances, Findings, Part, Questions, Source

WIDE = 12
"""A pool of more nodes is worth more than plain listing."""
_LISTED = 8
"""A box with so few free members is listed."""
_PROBE_STEPS = 100
"""About what it costs to decide one set by the source, in bounds."""


@runtime_checkable
class Enclosing(Source, Protocol):
    def enclosures(self, batches: Sequence[Questions]) -> Covariances:
        """The covariances behind these questions, with proved errors."""


class UnboundedError(Exception):
    """Says which test the bounds could not settle, and why."""


class Hubs:
    """Cuts down the questions of one test, all of which give every past.

    Only separations go straight into the findings. The rest is left for one run of the source,
    which alone can weigh small and undecided margins against each other.
    """

    def __init__(self, source: Enclosing, batches: Sequence[Questions], findings: Findings) -> None:
        self._source, self.findings = source, findings
        self.narrow = [asked for asked in batches if asked.pool.shape[1] <= WIDE]
        self._wide = [asked for asked in batches if asked.pool.shape[1] > WIDE]
        self._steps = limits.BOUND_STEPS
        if self._wide:
            self._probed = Findings(findings.size)
            self._probe([_within(asked, Box((), ())) for asked in self._wide])

    @property
    def wide(self) -> list[Questions]:
        """The wide pools of the tests that still stand."""
        kept = (asked.only(self._standing(asked)) for asked in self._wide)
        return [asked for asked in kept if len(asked.source)]

    def bounded(self) -> list[Questions]:
        """What is left to ask of the wide pools: open boxes, and the weakest sets that were met."""
        wide, left = self.wide, []
        if not wide:
            return []
        covariances = self._source.enclosures(wide)
        rows = [asked.only(slice(k, k + 1)) for asked in wide for k in range(len(asked.source))]
        for row in progress.track(rows, "Bounding many sets at once"):
            if self._standing(row).all():
                self._steps += limits.BOUND_STEPS_A_POOL
                left += [_within(row, box) for box in self._open_boxes(covariances, row)]
                self.findings.unlisted.add((row.source.item(), row.target.item()))
        return list(_merged(left))

    def _open_boxes(self, covariances: Covariances, row: Questions) -> list[Box]:
        """Split first where the correlation is weakest, since a set there may separate."""
        whole, pool = Box((), tuple(range(row.pool.shape[1]))), Pool(covariances, row)
        waiting, listed, tried = [(0.0, whole)], [Box((), ())], set[frozenset[int]]()
        weakest = inf, whole.fixed
        while waiting:
            box = heappop(waiting)[1]
            if len(box.free) <= _LISTED:
                listed.append(box)
                continue
            if self._steps <= 0:
                faint = "some of its margins are too near zero for a bound in doubles"
                mixed = "its neighbours move the margin in too many ways for a bound"
                raise self._refusal(row, mixed if weakest[0] else faint)
            self._steps -= 1
            if (bound := pool.bound(box)) is None:
                if self._separates(row, box.corners[1]):
                    return []
                raise self._refusal(row, "doubles cannot enclose its covariances")
            for correlation, corner in zip(bound.correlations, box.corners, strict=True):
                weakest = min(weakest, (correlation, corner))
                if not correlation and frozenset(corner) not in tried:
                    if self._separates(row, corner):
                        return []
                    tried.add(frozenset(corner))
                    self._steps -= _PROBE_STEPS
            if not bound.proved:
                for half in box.halves(bound.member):
                    heappush(waiting, (min(bound.correlations), half))
        return [*listed, Box(weakest[1], ())]

    def _separates(self, row: Questions, places: tuple[int, ...]) -> bool:
        self._probe([_within(row, Box(places, ()))])
        return not self._standing(row).all()

    def _probe(self, batches: Sequence[Questions]) -> None:
        self._source.run(batches, self._probed)
        for asked in batches:
            apart = asked.only(self._probed.verdict[asked.source, asked.target] == Findings.NO_LINK)
            ends = apart.source, apart.target
            for field in "verdict", "strength", "margin", "pasts", "presents", "evidence":
                getattr(self.findings, field)[ends] = getattr(self._probed, field)[ends]

    def _standing(self, asked: Questions) -> np.typing.NDArray[np.bool_]:
        return np.asarray(self.findings.verdict[asked.source, asked.target] != Findings.NO_LINK)

    def _refusal(self, row: Questions, cause: str) -> UnboundedError:
        source, target = (self._source.nodes[end.item()] for end in (row.source, row.target))
        test = f"{source} {'-' if row.part is Part.PRESENT else '->'} {target}"
        return UnboundedError(
            f"The test of {test} draws on {row.pool.shape[1]} presents, "
            f"and its sets cannot be proved together: {cause}."
        )


def _within(asked: Questions, box: Box) -> Questions:
    return replace(asked, fixed=asked.pool[:, list(box.fixed)], pool=asked.pool[:, list(box.free)])


def _merged(rows: Sequence[Questions]) -> Iterator[Questions]:
    """One batch for each shape."""
    alike: dict[tuple[int, int], list[Questions]] = {}
    for row in rows:
        alike.setdefault((row.fixed.shape[1], row.pool.shape[1]), []).append(row)
    for group in alike.values():
        fields = ((row.source, row.target, row.pasts, row.fixed, row.pool) for row in group)
        columns = map(np.concatenate, zip(*fields, strict=True))
        yield Questions(group[0].part, group[0].size, *columns)
