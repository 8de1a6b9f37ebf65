"""The searches that need neighbours, which on data must come from the tests themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery import searches
from mdexact.discovery.seam import Cost, Findings, Indices, Part, Questions
from mdexact.discovery.searches import Plan, Search
from mdexact.model.nodesets import bits, mask_of, members

_SMALL_POOL = 4
"""Neighbours are thinned by sets of one size at a time, until few sizes are left."""
_FEW_TESTS = 50
"""Above this, it saves time to try single presents first. No verdict depends on it."""
_TOGETHER = 2
"""So many of the nodes that widen a pool join it in every way. The others come singly or all."""
_PROGRESS = 0.7
"""A set goes on changing while each round cuts the test's margin to this share."""

Pool = tuple[int, int, tuple[int, ...], set[int]]
"""A source, a target, the presents in all of their sets, and the presents to draw from."""


@dataclass(frozen=True)
class LocalSearch:
    """Every past, with presents from among the neighbours that are left, as in the PC algorithm.

    A feedthrough into the target may have gone unseen, being weak or cancelled. So a link is kept
    only after the nodes that could carry the source's effect that way have been given too.
    """

    max_set: int | None = None
    partners: Sequence[set[int]] = ()
    """More nodes to widen with: those whose presents help to predict each node, if known."""
    crowd: int = 10**6
    """The size to which widening may take a set, if the rows set a limit."""
    full_past: bool = True

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        yield [_unconditioned(Part.PRESENT, feedthrough), _unconditioned(Part.PAST, delayed)]
        correlated = near = _neighbours(feedthrough)
        predicted, strength = _sets(delayed.verdict == Findings.LINK), delayed.margin.copy()
        partners, depth = self.partners or [set() for _ in near], 0
        while not depth or (depth != self.max_set and max(map(len, near)) > depth + _SMALL_POOL):
            depth += 1
            pools: list[Pool] = [(min(i, j), max(i, j), (), near[j] - {i}) for j, i in _pairs(near)]
            yield [self._plan(Part.PRESENT, feedthrough, pools, depth, depth)]
            near = _neighbours(feedthrough)

        pools = []
        suspects: dict[tuple[int, int], set[int]] = {}
        for j, i in _pairs(near):
            pool, ends = near[j] - {i}, (min(i, j), max(i, j))
            behind = _behind(near, pool & correlated[i]) | near[i] & correlated[j] | partners[j]
            behind -= near[j] | {j}
            suspects[ends] = behind.union(suspects.get(ends, ()))
            pools += [(*ends, (), pool), *((*ends, (k,), pool) for k in behind)]
            crowds = [partners[j] - near[j], (partners[j] | correlated[j]) - near[j]]
            pools += self._together(ends, crowds, pool)
        yield from self._widen(Part.PRESENT, feedthrough, pools, 2, suspects)

        near = _neighbours(feedthrough)
        pools = [(i, j, (), near[j] - {i}) for i, j in _pairs(predicted)]
        if len(pools) > _FEW_TESTS:
            yield [self._plan(Part.PAST, delayed, pools, 1, 1)]

        pools, suspects = [], {}
        for i, j in _pairs(_sets(delayed.verdict == Findings.LINK)):
            pool = near[j] - {i}
            carriers = sorted(predicted[i] - near[j] - {j}, key=strength[i].__getitem__)
            wide = pool.union(carriers[-_TOGETHER:])
            behind = _behind(near, pool & predicted[i]).union(carriers, partners[j])
            suspects[i, j] = behind = behind - pool - {i, j}
            pools += [(i, j, (), wide), *((i, j, (k,), pool) for k in behind - wide)]
            # A descendant of the target can join what the others separate.
            apart = [k for k in carriers if k not in correlated[j]]
            crowds = [set(nodes[-self.crowd :]) for nodes in (carriers, apart)]
            crowds += [behind & partners[j], behind]
            pools += self._together((i, j), [nodes for nodes in crowds if nodes - wide], pool)
        yield from self._widen(Part.PAST, delayed, pools, 0, suspects)

    def _together(
        self, ends: tuple[int, int], crowds: list[set[int]], pool: set[int]
    ) -> list[Pool]:
        """Pools that give a whole crowd at once."""
        distinct = {tuple(sorted(crowd)) for crowd in crowds if 1 < len(crowd) <= self.crowd}
        return [(*ends, crowd, pool) for crowd in distinct]

    def _widen(
        self,
        part: Part,
        findings: Findings,
        pools: list[Pool],
        least: int,
        suspects: dict[tuple[int, int], set[int]],
    ) -> Iterator[list[Plan]]:
        """Try the pools. Then, while it pays, add a suspect to each weakest set, or drop one."""
        while pools:
            before = findings.margin.copy()
            yield [self._plan(part, findings, pools, least)]
            moved = (findings.verdict == Findings.LINK) & (findings.margin < _PROGRESS * before)
            pools = []
            for i, j in _pairs(_sets(moved)):
                weakest, others = set(members(int(findings.presents[i, j]))), suspects[i, j]
                if len(others) > 1 and (extra := weakest & others):
                    changes = others if len(weakest) < self.crowd else extra
                    pools += [(i, j, tuple(sorted(extra ^ {k})), weakest - extra) for k in changes]

    def _plan(
        self,
        part: Part,
        findings: Findings,
        pools: list[Pool],
        least: int,
        most: int | None = None,
    ) -> Plan:
        """The sets of each pool that hold from `least` to `most` nodes."""
        shapes = [(len(fixed), len(pool)) for _, _, fixed, pool in pools]
        largest = max(map(sum, shapes), default=0) if most is None else most
        if self.max_set is not None and largest > self.max_set:
            findings.capped |= most is None
            largest = self.max_set
        counts = {
            (fixed, pool): range(max(least - fixed, 0), min(largest - fixed, pool) + 1)
            for fixed, pool in set(shapes)
        }

        def batches() -> Iterator[Questions]:
            by_size: list[set[tuple[int, ...]]] = [set() for _ in range(largest + 1)]
            for (source, target, fixed, pool), shape in zip(pools, shapes, strict=True):
                head = (source, target, *fixed)
                for count in counts[shape]:
                    by_size[shape[0] + count].update(map(head.__add__, combinations(pool, count)))
            for size, rows in enumerate(by_size):
                if rows:
                    table = np.fromiter(chain.from_iterable(rows), np.intp).reshape(-1, size + 2)
                    yield _questions(part, findings.size, table)

        each = {shape: sum(comb(shape[1], k) for k in counts[shape]) for shape in counts}
        sets = sum(map(each.__getitem__, shapes))
        return Plan(findings, Cost(sets, findings.size + 1, full_past=True), batches)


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
        children, parents = _sets(links), _sets(links.T)
        blankets = [
            mask_of(own | young | _behind(parents, young))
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
    asked = _questions(part, findings.size, np.array(findings.standing(part is Part.PRESENT)).T)
    batches = [asked] if len(asked.source) else []
    return Plan(findings, Cost(len(asked.source), findings.size + 1, True), batches.copy)


def _questions(part: Part, size: int, table: Indices) -> Questions:
    """From rows of a source, a target and their presents."""
    pasts = np.full(len(table), (1 << size) - 1, bits(size).dtype)
    return Questions(part, size, table[:, 0], table[:, 1], pasts, table[:, 2:], table[:, :0])


def _behind(near: list[set[int]], nodes: set[int]) -> set[int]:
    return set().union(*(near[node] for node in nodes))


def _pairs(related: list[set[int]]) -> list[tuple[int, int]]:
    return [(node, other) for node, others in enumerate(related) for other in others]


def _neighbours(feedthrough: Findings) -> list[set[int]]:
    linked = feedthrough.verdict == Findings.LINK
    return _sets(linked | linked.T)


def _sets(chosen: NDArray[np.bool_]) -> list[set[int]]:
    sets: list[set[int]] = [set() for _ in chosen]
    for row, column in zip(*(axis.tolist() for axis in chosen.nonzero()), strict=True):
        sets[row].add(column)
    return sets
