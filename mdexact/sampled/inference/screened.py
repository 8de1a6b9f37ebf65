"""The screened source: questions given every past, answered from the terms that matter.

The pasts that predict some nodes leave their innovations, as all pasts would. So a question
conditions on the terms of its target and of the presents that it names, and on no others.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mdexact import progress
from mdexact.algebra.balls import Floats
from mdexact.discovery.md import require_few_sets
from mdexact.discovery.seam import Cost, Findings, Indices, Part, Questions
from mdexact.model.nodesets import all_nodes, bits, indicators
from mdexact.oracle.verdict import Evidence
from mdexact.sampled.inference.regressions import Regressions
from mdexact.sampled.inference.screening import JOINT_LAGS, Screening
from mdexact.sampled.inference.twosided import two_sided
from mdexact.sampled.moments import Moments, p_values

SCREENED_SETS = 5_000_000
"""Sets in one round of a search. Each has a regression of its own."""
_JOINT_SHARE = 0.3
"""Test 2 spends this share of its level on the first lags together, and the rest on single lags."""
_SELECTION_COST = 16
"""Degrees of freedom given up because selected terms fit more noise than fixed ones would."""
_TERMS = 2**21
"""Questions times terms that are listed at once."""


class ScreenedSource:
    """A test finds a link if all its sets have a p-value of at most `level`."""

    def __init__(self, moments: Moments, screening: Screening, level: float) -> None:
        self.moments, self.nodes, self.level = moments, moments.nodes, level
        self._screening = screening
        self._evidence = Evidence(
            "statistical", f"F-tests on {moments.rows:,} rows and screened pasts, at {level:.3g}"
        )
        side = len(moments.gram)
        self._regressions = Regressions(moments)
        # Each list of terms as a bit mask. Then come each present alone, and none.
        lists, size = len(screening.terms), len(self.nodes)
        chosen = np.zeros((lists + size + 1, 64 * (side // 64 + 1)), bool)
        chosen[np.arange(lists)[:, None], screening.terms] = True
        chosen[:, side], chosen[lists:-1, :size] = False, np.eye(size, dtype=bool)
        self._masks = np.packbits(chosen, axis=1).view(np.uint64)
        self._bits = np.append(bits(len(self.nodes)), 0)

    def dismiss(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        """Nothing is known but the data."""

    def afford(self, cost: Cost) -> None:
        require_few_sets(cost, SCREENED_SETS)

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        """For batches of one part, Test 1 or Test 2, that give every past."""
        if not batches:
            return
        size, table = len(self.nodes), _listed(batches)
        margin, p_value = np.empty((2, len(table)))
        # A first look at every pair can do without guards, if the search asks again.
        guarded = table.shape[1] > 2 or findings.verdict[tuple(table[0])] != Findings.UNTESTED
        step = _TERMS // len(self.moments.gram)
        for start in progress.track(range(0, len(table), step), "Testing sets"):
            part = slice(start, start + step)
            margin[part], p_value[part] = self._answers(batches[0].part, table[part], guarded)
        tests = table[:, 0] * size + table[:, 1]
        least, strength = findings.margin.reshape(-1), findings.strength.reshape(-1)
        least[tests[findings.verdict.take(tests) == Findings.UNTESTED]] = 1
        np.minimum.at(least, tests, margin)
        np.minimum.at(strength, tests, -p_value)
        (rows,) = (strength[tests] == -p_value).nonzero()
        tests = tests[rows]
        findings.verdict.put(tests, p_value[rows] <= self.level)
        findings.pasts.reshape(-1)[tests] = (1 << size) - 1
        findings.presents.put(tests, self._bits.take(table[rows, 2:]).sum(axis=1))
        findings.evidence.reshape(-1)[tests] = self._evidence

    def two_sided(self) -> Findings:
        return two_sided(self.moments, self.level)

    def _answers(self, part: Part, table: Indices, guarded: bool) -> tuple[Floats, Floats]:
        """The margin and p-value for each row of a source, a target and some presents."""
        size, screening = len(self.nodes), self._screening
        source, target = table[:, 0], table[:, 1]
        if part is Part.PRESENT:
            lists, added = [screening.choice[size].take(table, axis=0)], table[:, :1]
        else:
            lists = [screening.choice[table[:, :1], table[:, 1:]]]
            if guarded:
                lists.append(screening.guards[source, target])
            added = screening.tested[source, target]
        lists.append(table[:, 2:] + len(screening.terms))
        given, count = self._union(np.concatenate([x.reshape(len(x), -1) for x in lists], axis=1))
        last = np.concatenate([added, table[:, 1:2]], axis=1)
        squares = self._regressions.last_squares(given, count, last)

        # Column k of `errors` is the squared error once k of the source's terms are in.
        errors = squares[:, ::-1].cumsum(axis=1)[:, ::-1]
        margin, spare = 1 - errors[:, -1] / errors[:, 0], self.moments.rows - 2 - count
        kept = spare / (spare + _SELECTION_COST)
        if part is Part.PRESENT:
            return margin, p_values(margin, 1, spare * kept)
        single = squares[:, :-1] / errors[:, :-1]
        weights = screening.weights[source, target] * (1 - _JOINT_SHARE)
        best = (single * spare[:, None] + 2 * np.log(weights)).argmax(axis=1)
        at, joint = (np.arange(len(table)), best), min(JOINT_LAGS, added.shape[1])
        together = p_values(1 - errors[:, joint] / errors[:, 0], joint, (spare + 1 - joint) * kept)
        alone = p_values(single[at], 1, (spare - best) * kept)
        return margin, -np.expm1(-np.minimum(alone / weights[at], together / _JOINT_SHARE))

    def _union(self, lists: Indices) -> tuple[Indices, Indices]:
        """For each row of lists, their terms in order and padded, and how many they are."""
        masks = np.bitwise_or.reduce(self._masks.take(lists.T, axis=0))
        chosen = np.unpackbits(masks.view(np.uint8), axis=1).view(bool)
        (places,) = chosen.ravel().nonzero()
        rows = places // chosen.shape[1]
        count = np.bincount(rows, minlength=len(lists))
        return _padded(places - rows * chosen.shape[1], count, len(self.moments.gram)), count


def padded_batches(
    part: Part, size: int, asked: Iterable[tuple[int, int, int]]
) -> Iterator[Questions]:
    """Like `given_all_pasts`, but sets of all sizes share a batch. They are padded with `size`,
    which only this source understands."""
    rows, step = list(asked), _TERMS // size
    for start in range(0, len(rows), step):
        source, target, masks = zip(*rows[start : start + step], strict=True)
        counts = np.array(list(map(int.bit_count, masks)))
        fixed = _padded(indicators(masks, size).ravel().nonzero()[0] % size, counts, size)
        pasts = all_nodes(len(fixed), size)
        yield Questions(part, size, np.array(source), np.array(target), pasts, fixed, fixed[:, :0])


def _padded(entries: Indices, counts: Indices, padding: int) -> Indices:
    """Rows that take so many of the entries each."""
    table = np.full((len(counts), counts.max()), padding)
    table[np.arange(table.shape[1]) < counts[:, None]] = entries
    return table


def _listed(batches: Sequence[Questions]) -> Indices:
    """One row for each set: its source, its target, and its presents, padded with the size."""
    width = max(asked.fixed.shape[1] + asked.pool.shape[1] for asked in batches)
    counts = [len(asked.source) << asked.pool.shape[1] for asked in batches]
    table, start = np.full((sum(counts), 2 + width), batches[0].size, np.intp), 0
    for asked, count in zip(batches, counts, strict=True):
        fixed, pool = asked.fixed.shape[1], asked.pool.shape[1]
        rows = table[start : start + count].reshape(1 << pool, len(asked.source), 2 + width)
        rows[..., 0], rows[..., 1] = asked.source, asked.target
        rows[..., 2 : 2 + fixed] = asked.fixed
        for column in range(pool):
            rows.reshape(-1, 2, 1 << column, *rows.shape[1:])[:, 1, ..., 2 + fixed + column] = (
                asked.pool[:, column]
            )
        start += count
    return table
