"""Zero by structure: d-separation among the present, the past and the noise of each node."""

from mdexact.certificates.checker.sets import Given
from mdexact.model.ldim import LDIM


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
        self._parents = [{a for a, b in edges if b == v != a} for v in range(3 * n)]
        self._children = [{b for a, b in edges if a == v != b} for v in range(3 * n)]

    def separates(self, target: int, fewer: Given, more: Given) -> bool:
        """Whether no walk joins the target's present to what `more` adds, given `fewer`.

        A walk turns back at a given vertex that it entered from a parent, and passes through any
        other vertex unless it would be a collider there.
        """
        given = self._vertices(fewer)
        from_child, from_parent = {target}, set[int]()
        waiting = [(target, True)]
        while waiting:
            vertex, climbing = waiting.pop()
            if climbing != (vertex in given):
                waiting += [(v, True) for v in self._parents[vertex] - from_child]
                from_child |= self._parents[vertex]
            if vertex not in given:
                waiting += [(v, False) for v in self._children[vertex] - from_parent]
                from_parent |= self._children[vertex]
        return (self._vertices(more) - given).isdisjoint(from_child | from_parent)

    def _vertices(self, given: Given) -> set[int]:
        return {*given.presents, *(self._size + node for node in given.pasts)}
