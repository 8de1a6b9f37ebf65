"""Zero by structure in format 1: d-separation among each node's present, past and noise."""

from collections.abc import Mapping
from typing import TypeVar

from mdexact.certificates.checker.sets import Given
from mdexact.model.ldim import LDIM

V = TypeVar("V")


class Graph:
    """With n nodes, vertex k is the present of node k, n + k its past, and 2n + k its noise."""

    def __init__(self, net: LDIM) -> None:
        n = self._size = len(net.nodes)
        # Reflecting an unstable pole gives every term of its target's equation a memory.
        remembering = {target for _, target in net.unstable_links}
        edges = {(n + node, node) for node in remembering}
        for (source, target), link in net.links.items():
            edges.add((n + source, n + target))
            if link.delay == 0:
                edges.add((source, target))
            if target in remembering or not link.is_constant:
                edges.add((n + source, target))
        for node, noise in enumerate(net.noise):
            if noise.coloured:
                edges |= {(2 * n + node, node), (2 * n + node, n + node)}
        self._parents = {v: {a for a, b in edges if b == v != a} for v in range(3 * n)}
        self._children = {v: {b for a, b in edges if a == v != b} for v in range(3 * n)}

    def separates(self, target: int, fewer: Given, more: Given) -> bool:
        """Whether no walk joins the target's present to what `more` adds, given `fewer`."""
        given = self._vertices(fewer)
        reached = connected(target, given, self._parents, self._children)
        return (self._vertices(more) - given).isdisjoint(reached)

    def _vertices(self, given: Given) -> set[int]:
        return {*given.presents, *(self._size + node for node in given.pasts)}


def connected(
    start: V, given: set[V], parents: Mapping[V, set[V]], children: Mapping[V, set[V]]
) -> set[V]:
    """The ends of the connecting walks from `start`.

    A walk turns back at a given vertex that it entered from a parent, and passes through any other
    vertex unless it would be a collider there.
    """
    from_child, from_parent = {start}, set[V]()
    waiting = [(start, True)]
    while waiting:
        vertex, climbing = waiting.pop()
        if climbing != (vertex in given):
            waiting += [(v, True) for v in parents[vertex] - from_child]
            from_child |= parents[vertex]
        if vertex not in given:
            waiting += [(v, False) for v in children[vertex] - from_parent]
            from_parent |= children[vertex]
    return from_child | from_parent
