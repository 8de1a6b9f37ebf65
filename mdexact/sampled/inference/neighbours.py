"""The searches that need neighbours, which on data must come from the tests themselves."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial, reduce
from math import comb
from operator import or_

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery import searches
from mdexact.discovery.batches import given_all_pasts
from mdexact.discovery.seam import Cost, Findings, Part, Questions
from mdexact.discovery.searches import Plan, Search
from mdexact.model.nodesets import all_nodes, bits, members

_SMALL_POOL = 4
"""Neighbours are thinned by sets of one size at a time, until few sizes are left."""
_FEW_TESTS, _FEW_LIKELY = 50, 16
"""Above so many tests, it saves time to try single presents first, and whole pools first."""
_TOGETHER = 2
"""So many of the nodes that widen a pool join it in every way. The others come singly or all."""
_PROGRESS = 0.7
"""A set goes on changing while each round cuts the test's margin to this share."""

Pair = tuple[int, int]
Batcher = Callable[[Part, int, Iterable[tuple[int, int, int]]], Iterable[Questions]]
"""Turns sources, targets and masks of presents into questions."""
Pool = tuple[int, int, Collection[int], int]
"""A source, a target, some masks of presents, and a mask. Each set is one of the former, with any
nodes of the latter."""


@dataclass(frozen=True)
class LocalSearch:
    """Every past, with presents from among the neighbours that are left, as in the PC algorithm.

    A feedthrough into the target may have gone unseen, being weak or cancelled. So a link is kept
    only after the nodes that could carry the source's effect that way have been given too.
    """

    max_set: int | None = None
    partners: Sequence[int] = ()
    """More nodes to widen with: masks of the presents that help to predict each node, if known."""
    crowd: int = 10**6
    """The size to which widening may take a set, if the rows set a limit."""
    batcher: Batcher = given_all_pasts
    full_past: bool = True

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        yield [_unconditioned(Part.PRESENT, feedthrough), _unconditioned(Part.PAST, delayed)]
        first = _Test(Part.PRESENT, feedthrough, self.max_set, self.batcher)
        correlated = near = _neighbours(feedthrough)
        predicted, strength = _masks(delayed.verdict == Findings.LINK), delayed.margin.copy()
        partners, depth = self.partners or [0] * len(near), 0
        while not depth or (
            depth != self.max_set and max(map(int.bit_count, near)) > depth + _SMALL_POOL
        ):
            depth += 1
            pools: list[Pool] = [
                (*ends, [0], near[j] ^ 1 << i) for ends, i, j in _both_ways(feedthrough)
            ]
            yield [first.plan(pools, depth, depth)]
            near = _neighbours(feedthrough)

        pools = []
        suspects: dict[Pair, int] = {}
        for ends, i, j in _both_ways(feedthrough):
            pool = near[j] ^ 1 << i
            behind = _behind(near, pool & correlated[i]) | near[i] & correlated[j] | partners[j]
            behind &= ~(near[j] | 1 << j)
            suspects[ends] = behind | suspects.get(ends, 0)
            crowds = self._crowds(partners[j] & ~near[j], (partners[j] | correlated[j]) & ~near[j])
            pools.append((*ends, {0, *_singles(behind), *crowds}, pool))
        yield from self._widen(first, pools, 2, suspects)

        second, near = (
            _Test(Part.PAST, delayed, self.max_set, self.batcher),
            _neighbours(feedthrough),
        )
        if len(standing := _pairs(delayed.verdict == Findings.LINK)) > _FEW_TESTS:
            yield [second.plan([(i, j, [0], near[j] & ~(1 << i)) for i, j in standing], 1, 1)]

        pools, suspects, likely = [], {}, []
        for i, j in _pairs(delayed.verdict == Findings.LINK):
            pool, others = near[j] & ~(1 << i), predicted[i] & ~(near[j] | 1 << j)
            carriers = [1 << k for k in sorted(members(others), key=strength[i].__getitem__)]
            wide = pool | sum(carriers[-_TOGETHER:])
            behind = _behind(near, pool & predicted[i]) | others | partners[j]
            suspects[i, j] = behind = behind & ~(pool | 1 << i | 1 << j)
            # A descendant of the target can join what the others separate.
            apart = [k for k in carriers if not k & correlated[j]]
            crowds = self._crowds(
                sum(carriers[-self.crowd :]),
                sum(apart[-self.crowd :]),
                behind & partners[j],
                behind,
            )
            beyond = {*_singles(behind & ~wide), *(crowd for crowd in crowds if crowd & ~wide)}
            pools += [(i, j, [0], wide), (i, j, beyond, pool)]
            likely.append((i, j, [pool, wide], 0))
        yield from self._widen(second, pools, 0, suspects, likely)

    def _crowds(self, *crowds: int) -> list[int]:
        """Those that may be given at once."""
        return [crowd for crowd in crowds if 1 < crowd.bit_count() <= self.crowd]

    def _widen(
        self,
        test: "_Test",
        pools: list[Pool],
        least: int,
        suspects: dict[Pair, int],
        likely: Sequence[Pool] = (),
    ) -> Iterator[list[Plan]]:
        """Try the pools. Then, while it pays, add a suspect to each weakest set, or drop one.

        `likely` are some of the same sets, which may spare a test the others.
        """
        findings, before = test.findings, _PROGRESS * test.findings.margin
        if len(likely) > _FEW_LIKELY:
            yield [test.plan(likely, least)]
            pools = [pool for pool in pools if findings.verdict[pool[:2]] == Findings.LINK]
        while pools:
            yield [test.plan(pools, least)]
            moved = (findings.verdict == Findings.LINK) & (findings.margin < before)
            pools, before = [], _PROGRESS * findings.margin
            for i, j in _pairs(moved):
                weakest, others = int(findings.presents[i, j]), suspects[i, j]
                if others.bit_count() > 1 and (extra := weakest & others):
                    changes = others if weakest.bit_count() < self.crowd else extra
                    pools.append((i, j, [extra ^ k for k in _singles(changes)], weakest ^ extra))


@dataclass
class _Test:
    """Plans for one of the two tests, which ask no question twice."""

    part: Part
    findings: Findings
    max_set: int | None
    batcher: Batcher
    asked: set[tuple[int, int, int]] = field(default_factory=set)
    """Each is a source, a target and a mask of presents."""

    def plan(self, pools: Sequence[Pool], least: int, most: int | None = None) -> Plan:
        """The sets of each pool that hold from `least` to `most` nodes."""
        shapes = [
            (fixed.bit_count(), pool.bit_count())
            for _, _, all_fixed, pool in pools
            for fixed in all_fixed
        ]
        largest = max(map(sum, shapes), default=0) if most is None else most
        if self.max_set is not None and largest > self.max_set:
            self.findings.capped |= most is None
            largest = self.max_set
        sets = sum(_choices(fixed, pool, least, largest) for fixed, pool in shapes)
        cost = Cost(sets, self.findings.size + 1, full_past=True)
        return Plan(self.findings, cost, partial(self._batches, pools, least, largest))

    def _batches(self, pools: Sequence[Pool], least: int, most: int) -> Iterable[Questions]:
        rows: set[tuple[int, int, int]] = set()
        for source, target, all_fixed, pool in pools:
            subsets = _subsets(pool, most)
            for fixed in all_fixed:
                for subset in subsets:
                    if least <= (presents := fixed | subset).bit_count() <= most:
                        rows.add((source, target, presents))
        rows -= self.asked
        self.asked |= rows
        return self.batcher(self.part, self.findings.size, rows)


@dataclass(frozen=True)
class BlanketSearch:
    """`local`, then every set within the blankets of the graph that it leaves.

    An estimated blanket can lack a parent. Since `local` runs first, that gives no false link.
    """

    max_set: int | None = None
    full_past: bool = False

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        yield from LocalSearch(self.max_set).rounds(feedthrough, delayed)
        instant = feedthrough.verdict == Findings.LINK
        links = instant | instant.T | (delayed.verdict == Findings.LINK)
        children, parents = _masks(links), _masks(links.T)
        blankets = [
            own | young | _behind(parents, young)
            for own, young in zip(parents, children, strict=True)
        ]
        search = replace(searches.blanket(blankets), max_set=self.max_set)
        yield from search.rounds(feedthrough, delayed)


def search_on_data(name: str, size: int, max_set: int | None = None) -> Search:
    """One of `searches.NAMES`."""
    if name in ("local", "blanket"):
        return LocalSearch(max_set) if name == "local" else BlanketSearch(max_set)
    return replace(searches.exhaustive(size), full_past=name == "full-past", max_set=max_set)


def _unconditioned(part: Part, findings: Findings) -> Plan:
    size, (source, target) = findings.size, findings.standing(part is Part.PRESENT)
    pasts = all_nodes(len(source), size)
    none = np.empty((len(source), 0), np.intp)
    batches = [Questions(part, size, source, target, pasts, none, none)] if len(source) else []
    return Plan(findings, Cost(len(source), size + 1, True), batches.copy)


@cache
def _choices(fixed: int, pool: int, least: int, most: int) -> int:
    """The ways to bring so many fixed nodes to a size from `least` to `most`, from a pool."""
    return sum(comb(pool, k) for k in range(max(least - fixed, 0), min(most - fixed, pool) + 1))


def _subsets(pool: int, most: int) -> list[int]:
    """Those with at most so many nodes."""
    subsets = [0]
    for node in _singles(pool):
        for subset in subsets.copy():
            if subset.bit_count() < most:
                subsets.append(subset | node)
    return subsets


@lru_cache(2**8)
def _singles(nodes: int) -> tuple[int, ...]:
    return tuple([1 << node for node in members(nodes)])


def _behind(near: list[int], nodes: int) -> int:
    return reduce(or_, map(near.__getitem__, members(nodes)), 0)


def _pairs(chosen: NDArray[np.bool_]) -> list[Pair]:
    rows, columns = chosen.nonzero()
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


def _both_ways(feedthrough: Findings) -> list[tuple[Pair, int, int]]:
    """Each pair that stands, with either end as the source and the other as the target."""
    pairs = _pairs(feedthrough.verdict == Findings.LINK)
    return [(ends, *way) for ends in pairs for way in (ends, ends[::-1])]


def _neighbours(feedthrough: Findings) -> list[int]:
    linked = feedthrough.verdict == Findings.LINK
    return _masks(linked | linked.T)


def _masks(chosen: NDArray[np.bool_]) -> list[int]:
    return list(chosen.dot(bits(len(chosen))).tolist())
