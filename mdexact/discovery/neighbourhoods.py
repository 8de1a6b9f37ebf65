"""The observed nodes that a search needs around a node, read off the model's graph.

A walk from a node that is blocked by every given parent can still go on through what is not seen,
and so through the node's district. The parents of the whole district block it. In a directly
observed network each district is one node, and these are the usual parents and Markov blankets.
"""

from functools import lru_cache

from mdexact.model.adjacency import adjacency, union
from mdexact.model.districts import districts
from mdexact.model.ldim import LDIM
from mdexact.model.loops import components, nodes_of
from mdexact.model.nodesets import mask_of, members


class Neighbourhoods:
    """Arguments and results are numbered as signals are."""

    def __init__(self, net: LDIM) -> None:
        self._relatives, self._districts = adjacency(net), districts(net)
        self._modelled, self._has_latent = net.observed_indices, bool(net.latent)
        instant = {(i, j): link for (i, j), link in net.links.items() if i != j and link.delay == 0}
        self._on_loops = mask_of(node for loop in components(instant) for node in nodes_of(loop))

    def presents(self, *nodes: int) -> int:
        """The presents that, with every past, separate these nodes if any do so by structure.

        A separating set stays one when it is replaced by the ancestors of the two ends, and then
        cut down to those that a walk from the ends reaches (Richardson and Spirtes 2002).

        On an algebraic loop a child is an ancestor too, and giving it lets the walk go on to its
        district and parents. The pool of a pair holds those. The set of a single node does not:
        it is a first guess, which must lie within the pools of every search.
        """
        ends = mask_of(self._modelled[node] for node in nodes)
        looped = len(nodes) > 1 and ends & self._on_loops
        district = self._district(ends | self._ancestral_children(ends) if looped else ends)
        near = district | union(self._relatives.feedthrough_parents, district)
        if district != ends:
            near &= self._relatives.instantaneous_ancestors(ends)
        return self._observed(near & ~ends)

    def pasts(self, node: int) -> int:
        """The node's district and the parents of that."""
        return self._with_parents(1 << self._modelled[node])

    def blanket(self, node: int) -> int:
        """The districts of the node and of its children, and their parents, without the node."""
        modelled = self._modelled[node]
        return self._with_parents(1 << modelled | self._relatives.children[modelled]) & ~(1 << node)

    def _ancestral_children(self, ends: int) -> int:
        """The children of the ends that are also their ancestors, both by feedthrough."""
        parents = self._relatives.feedthrough_parents
        ancestors = self._relatives.instantaneous_ancestors(ends)
        return mask_of(node for node in members(ancestors) if parents[node] & ends)

    def _with_parents(self, nodes: int) -> int:
        district = self._district(nodes)
        return self._observed(district | union(self._relatives.parents, district))

    def _district(self, nodes: int) -> int:
        return mask_of(other for node in members(nodes) for other in self._districts.of[node])

    def _observed(self, nodes: int) -> int:
        return mask_of(self._districts.signals(list(members(nodes)))) if self._has_latent else nodes


@lru_cache(maxsize=8)
def neighbourhoods(net: LDIM) -> Neighbourhoods:
    return Neighbourhoods(net)
