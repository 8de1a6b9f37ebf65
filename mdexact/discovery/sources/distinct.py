"""What the graph says of single questions: which are zero, and which have the same margin."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from mdexact.discovery.questions import Part
from mdexact.discovery.sources.records import Sets, Test
from mdexact.model.nodesets import Masks
from mdexact.oracle.structure import TimeGraph

_WALKS = 4096
"""Walks through the graph that are kept, since the tests of one target share their sets."""

Seen = set[tuple[int, int]]
"""For each kind of question, the given vertices that the walks of its two sides reach."""


class Walks:
    def __init__(self, graph: TimeGraph) -> None:
        self._graph, self._reached = graph, lru_cache(maxsize=_WALKS)(graph.reached)

    def separates(self, test: Test, sets: Sets) -> bool:
        return self._graph.separates(test.target, *self._vertices(test, sets))

    def distinct(self, test: Test, pasts: Masks, presents: Masks, seen: Seen) -> Iterator[int]:
        """The position of the first question of each kind that has not been seen.

        Sets that differ only in what the target is independent of have the same margin, and the
        graph separates all of them or none. A walk looks only at the vertices that it reaches, so
        one pair of walks serves all the sets that agree there.

        They also agree on which reached values follow from the given ones without noise. A walk
        that rises to such a value reaches all its parents. One that falls to it comes from a
        parent that is not known, so it is not known either.
        """
        left = np.lexsort((presents, pasts))
        while len(left):
            first = Sets(pasts.item(left[0]), presents.item(left[0]))
            sides = self._vertices(test, first)
            fewer, more = (self._reached(test.target, given) for given in sides)
            if (relevant := (sides[0] & fewer, sides[1] & more)) not in seen:
                seen.add(relevant)
                yield left.item(0)
            earlier, now = self._graph.nodes_in(fewer | more)
            differences = (pasts[left] ^ first.pasts) & earlier | (
                presents[left] ^ first.presents
            ) & now
            left = left[differences != 0]

    def _vertices(self, test: Test, sets: Sets) -> tuple[int, int]:
        """What each side of a question is given, in the graph of pasts and presents."""
        present = 0 if test.part is Part.PAST else 1 << test.source
        past = 0 if test.part is Part.PRESENT else self._graph.pasts(1 << test.source)
        given = sets.presents | self._graph.pasts(sets.pasts)
        return given & ~past, given | present | past
