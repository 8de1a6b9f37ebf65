"""Which conditioning sets each test of MD tries."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Protocol

import numpy as np

from mdexact.arrays import Indices
from mdexact.discovery.questions import Cost, Findings, Part, Questions
from mdexact.model.nodesets import all_nodes, bits, members

NAMES = ("exhaustive", "blanket", "full-past", "local")

Pools = Callable[[int, int], Iterable[int]]
"""From a source and a target, to the masks of nodes from which their sets are drawn."""


@dataclass(frozen=True)
class Plan:
    """Questions that have been counted but not yet listed."""

    findings: Findings
    cost: Cost
    batches: Callable[[], Iterable[Questions]]
    whole_pools: bool = False
    """Whether the batches give every past and have one row a pool, however many its sets."""


class Search(Protocol):
    @property
    def full_past(self) -> bool:
        """Whether every set holds every past."""

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        """The work to do. Each round may depend on the findings of those before it."""


@dataclass(frozen=True)
class PoolSearch:
    """Tries every set within each pool of a pair."""

    pools: Pools
    full_past: bool
    """If so, every past is always given and only the presents vary. If not, each node of the pool
    is left out, or gives its past, or gives its past and present."""
    max_set: int | None = None
    """A cap on the nodes of a pool that one set may hold."""
    source_too: bool = False
    """Whether the source's own present may be in a set, as orientation needs."""

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        yield [
            self.plan(Part.PRESENT, feedthrough, feedthrough.standing_tests(Part.PRESENT)),
            self.plan(Part.PAST, delayed, delayed.standing_tests(Part.PAST)),
        ]

    def plan(self, part: Part, findings: Findings, tests: Iterable[tuple[int, int]]) -> Plan:
        pools = []
        for source, target in tests:
            ends = 1 << target | (0 if self.source_too else 1 << source)
            for pool in _maximal({pool & ~ends for pool in self.pools(source, target)}):
                pools.append((source, target, pool))
        widths = Counter(pool.bit_count() for *_, pool in pools)

        def batches() -> Iterator[Questions]:
            for width, table in _by_width(pools).items():
                capped = _subsets(table, self._capped(width))
                yield from self._questions(part, findings.size, capped)

        def count(roles: int) -> int:
            """The sets, if each node of a pool can enter in so many ways."""
            return sum(
                rows * comb(width, self._capped(width)) * roles ** self._capped(width)
                for width, rows in widths.items()
            )

        capped = any(self._capped(width) < width for width in widths)
        findings.capped |= capped
        if self.full_past:
            cost = Cost(count(2), findings.size + 1, full_past=True)
            return Plan(findings, cost, batches, whole_pools=not capped)
        return Plan(findings, Cost(count(3), min(2 * count(2), 2**findings.size)), batches)

    def _capped(self, width: int) -> int:
        return width if self.max_set is None else min(width, self.max_set)

    def _questions(self, part: Part, size: int, table: Indices) -> Iterator[Questions]:
        """From rows of a source, a target and a pool."""
        bit = bits(size)
        if self.full_past:
            pasts = all_nodes(len(table), size)
            yield Questions(part, size, table[:, 0], table[:, 1], pasts, table[:, :0], table[:, 2:])
            return
        for width in range(table.shape[1] - 1):
            rows = _subsets(table, width)
            pasts = bit[rows].sum(axis=1)
            yield Questions(part, size, rows[:, 0], rows[:, 1], pasts, rows[:, :0], rows[:, 2:])


def given_all_pasts(part: Part, findings: Findings, asked: Sequence[tuple[int, int, int]]) -> Plan:
    """One question for each source, target and mask of presents."""
    size = findings.size

    def batches() -> Iterator[Questions]:
        for table in _by_width(asked).values():
            pasts = all_nodes(len(table), size)
            yield Questions(part, size, table[:, 0], table[:, 1], pasts, table[:, 2:], table[:, :0])

    return Plan(findings, Cost(len(asked), size + 1, full_past=True), batches)


def _by_width(rows: Iterable[tuple[int, int, int]]) -> dict[int, Indices]:
    """Tables whose rows are a source, a target and a mask's nodes, by the number of those nodes."""
    tables = defaultdict(list)
    for source, target, mask in rows:
        tables[mask.bit_count()].append((source, target, *members(mask)))
    return {width: np.array(table, np.intp) for width, table in tables.items()}


def _subsets(table: Indices, width: int) -> Indices:
    """Each row of a source, a target and a pool, once for every `width` nodes of that pool."""
    columns = [(0, 1, *subset) for subset in combinations(range(2, table.shape[1]), width)]
    return table[:, columns].reshape(-1, width + 2)


def _maximal(pools: set[int]) -> list[int]:
    return sorted(p for p in pools if not any(p != other and p & other == p for other in pools))


def cheaper(name: str, max_set: int | None, has_local: bool = True) -> list[str]:
    """What would make this search smaller, as advice."""
    other = "local" if has_local else "full-past"
    switch = [] if name == other else [f"use the {other!r} search, which tries far fewer sets"]
    return switch + tighter_cap(max_set)


def tighter_cap(max_set: int | None) -> list[str]:
    if max_set is None:
        return ["cap the sets with max_set"]
    return [f"lower max_set from {max_set}"] if max_set else []


def exhaustive(size: int) -> PoolSearch:
    """All disjoint sets of presents and pasts, as in the paper."""
    return PoolSearch(lambda source, target: [(1 << size) - 1], full_past=False)


def full_past(size: int) -> PoolSearch:
    """Every past, with any set of presents."""
    return PoolSearch(exhaustive(size).pools, full_past=True)


def blanket(blankets: Sequence[int]) -> PoolSearch:
    """All disjoint sets within the Markov blankets of the two nodes (Observation 2)."""
    return PoolSearch(lambda source, target: [blankets[source] | blankets[target]], full_past=False)


def local(neighbours: Sequence[int]) -> PoolSearch:
    """Every past, with presents from among the feedthrough neighbours of either node."""
    return PoolSearch(
        lambda source, target: [neighbours[source], neighbours[target]], full_past=True
    )


def local_to_pairs(presents: Callable[[int, int], int]) -> PoolSearch:
    """Every past, with presents from one pool that belongs to the pair."""
    return PoolSearch(lambda source, target: [presents(source, target)], full_past=True)
