"""The tests behind an orientation: which unshielded triples of pasts and presents are colliders.

Given all other pasts, the graph has a vertex for each node's past and one for its present. A past
points to the presents that it helps to predict. Telling which those are takes two tests beyond
MD's: Test 2 with the source's present allowed in the set, and the same for a node's own past.

Let x and a present y both touch the present k, but not each other. Then k is a collider if it is
outside the set that separates x from y. A triple counts only if adding k to that set, or taking it
out, ends the separation; if not, paths cancel or a verdict is undecided.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations, zip_longest
from typing import NamedTuple

import numpy as np

from mdexact.discovery.md import carry_out
from mdexact.discovery.questions import Findings, Part, Source
from mdexact.discovery.searches import PoolSearch, given_all_pasts
from mdexact.model.nodesets import members


class Triple(NamedTuple):
    first: int
    middle: int
    last: int


@dataclass(frozen=True)
class Triples:
    of_presents: dict[Triple, bool | None]
    """Whether each is a collider; None where the tests do not say."""
    from_pasts: dict[Triple, bool | None]
    """The same, where the first vertex is a past."""
    past_links: set[tuple[int, int]]
    """(i, j) where no set separates the past of i from j."""
    present_sets: dict[tuple[int, int], int] = field(default_factory=dict)
    """For each (i, j) that was separated, the mask of the presents that did it."""
    past_sets: dict[tuple[int, int], int] = field(default_factory=dict)
    """The same, for the past of i."""


def classify_triples(
    source: Source,
    neighbours: Sequence[int],
    delayed: Collection[tuple[int, int]],
    max_set: int | None,
) -> Triples:
    """From the feedthrough neighbours that Test 1 found, and the pairs that Test 2 kept."""
    size = len(source.nodes)
    pasts, presents = Findings(size), Findings(size)
    by_target = PoolSearch(lambda i, j: [neighbours[j]], True, max_set, source_too=True)
    by_either = PoolSearch(lambda i, j: [neighbours[i], neighbours[j]], True, max_set)

    candidates = {(i, k) for i, k in [*delayed, *((k, k) for k in range(size))] if neighbours[k]}
    carry_out(source, [by_target.plan(Part.PAST, pasts, sorted(candidates))])
    links = {test for test in candidates if pasts.verdict[test] == Findings.LINK}
    from_pasts = [Triple(i, k, j) for i, k in sorted(links) for j in members(neighbours[k])]
    ends = {(i, j) for i, _, j in from_pasts} - candidates
    carry_out(source, [by_target.plan(Part.PAST, pasts, sorted(ends))])

    of_presents = [
        Triple(i, k, j)
        for k in range(size)
        for i, j in combinations(members(neighbours[k]), 2)
        if not neighbours[i] >> j & 1
    ]
    ends = {(i, j) for i, _, j in of_presents}
    carry_out(source, [by_either.plan(Part.PRESENT, presents, sorted(ends))])
    return Triples(
        _colliders(source, Part.PRESENT, presents, of_presents),
        _colliders(source, Part.PAST, pasts, from_pasts),
        links,
        _separating_sets(presents),
        _separating_sets(pasts),
    )


def _separating_sets(findings: Findings) -> dict[tuple[int, int], int]:
    separated = np.argwhere(findings.verdict == Findings.NO_LINK).tolist()
    return {(i, j): int(findings.presents[i, j]) for i, j in separated}


def _colliders(
    source: Source, part: Part, separations: Findings, triples: list[Triple]
) -> dict[Triple, bool | None]:
    by_ends = defaultdict(list)
    for triple in triples:
        if separations.verdict[triple.first, triple.last] != Findings.LINK:
            by_ends[triple.first, triple.last].append(triple)
    colliders: dict[Triple, bool | None] = {t: None for group in by_ends.values() for t in group}
    separated = [
        group for ends, group in by_ends.items() if separations.verdict[ends] == Findings.NO_LINK
    ]
    # Findings hold one answer for each pair of ends, so the triples that share them take turns.
    for turn in zip_longest(*separated):
        sets = {t: int(separations.presents[t.first, t.last]) for t in turn if t}
        toggled = Findings(separations.size)
        asked = [(t.first, t.last, presents ^ 1 << t.middle) for t, presents in sets.items()]
        carry_out(source, [given_all_pasts(part, toggled, asked)])
        for triple, presents in sets.items():
            if toggled.verdict[triple.first, triple.last] == Findings.LINK:
                colliders[triple] = not presents >> triple.middle & 1
    return colliders
