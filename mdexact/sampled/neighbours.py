"""The searches that need neighbours, which on data must come from the tests themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery import searches
from mdexact.discovery.seam import Findings, Part
from mdexact.discovery.searches import Plan, PoolSearch, Search
from mdexact.model.nodesets import members


@dataclass(frozen=True)
class LocalSearch:
    """Every past, with presents from among the neighbours that are left, as in the PC algorithm."""

    max_set: int | None = None
    full_past: bool = True

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        yield from PoolSearch(lambda i, j: [0], True).rounds(feedthrough, delayed)
        predicted = _masks(delayed.verdict == Findings.LINK)
        for depth in 1, 2:
            if self.max_set is None or depth < self.max_set:
                search = replace(searches.local(_neighbours(feedthrough)), max_set=depth)
                yield [search.plan(Part.PRESENT, feedthrough, *feedthrough.standing(True))]
                feedthrough.capped = False
        near = _neighbours(feedthrough)
        search = PoolSearch(lambda i, j: [near[i] | near[j]], True, self.max_set)
        yield [search.plan(Part.PRESENT, feedthrough, *feedthrough.standing(True))]
        near = _neighbours(feedthrough)
        for pools in lambda i, j: [near[i], near[j]], lambda i, j: [near[j] | predicted[i]]:
            search = PoolSearch(pools, True, self.max_set)
            yield [search.plan(Part.PAST, delayed, *delayed.standing(False))]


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
        blankets = list(parents)
        for node, mask in enumerate(children):
            for child in members(mask):
                blankets[node] |= 1 << child | parents[child]
        search = replace(searches.blanket(blankets), max_set=self.max_set)
        yield from search.rounds(feedthrough, delayed)


def search_on_data(name: str, size: int, max_set: int | None = None) -> Search:
    """One of `searches.NAMES`."""
    if name in ("local", "blanket"):
        return LocalSearch(max_set) if name == "local" else BlanketSearch(max_set)
    return replace(searches.exhaustive(size), full_past=name == "full-past", max_set=max_set)


def _neighbours(feedthrough: Findings) -> list[int]:
    linked = feedthrough.verdict == Findings.LINK
    return _masks(linked | linked.T)


def _masks(chosen: NDArray[np.bool_]) -> list[int]:
    return [int.from_bytes(row, "little") for row in np.packbits(chosen, 1, bitorder="little")]
