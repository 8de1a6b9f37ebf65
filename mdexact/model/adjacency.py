"""Who is linked to whom, as bit masks. Self-loops are left out."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from mdexact.model.nodesets import mask_of

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM


class Adjacency:
    """For each node, the masks of its relatives in the perfect graphical representation."""

    def __init__(self, net: "LDIM") -> None:
        size = len(net.nodes)
        self.parents, self.children = [0] * size, [0] * size
        self.feedthrough_parents, self.feedthrough_neighbours = [0] * size, [0] * size
        for (source, target), link in net.links.items():
            if source == target:
                continue
            self.parents[target] |= 1 << source
            self.children[source] |= 1 << target
            if link.delay == 0:
                self.feedthrough_parents[target] |= 1 << source
                self.feedthrough_neighbours[target] |= 1 << source
                self.feedthrough_neighbours[source] |= 1 << target

    def ancestors(self, nodes: Iterable[int]) -> int:
        """The nodes themselves, and all that have a chain of links to one of them."""
        return closure(mask_of(nodes), lambda fresh: union(self.parents, fresh))

    def instantaneous_ancestors(self, mask: int) -> int:
        """The nodes of a mask, and all that have a chain of feedthroughs to one of them."""
        return closure(mask, lambda fresh: union(self.feedthrough_parents, fresh))

    def blanket(self, node: int) -> int:
        """The Markov blanket: parents, children and the children's other parents."""
        children = self.children[node]
        return (self.parents[node] | children | union(self.parents, children)) & ~(1 << node)


@lru_cache(maxsize=8)
def adjacency(net: "LDIM") -> Adjacency:
    return Adjacency(net)


def union(relatives: list[int], mask: int) -> int:
    """All the relatives of the nodes in a mask."""
    found = 0
    while mask:
        node = mask.bit_length() - 1
        found |= relatives[node]
        mask ^= 1 << node
    return found


def closure(mask: int, step: Callable[[int], int]) -> int:
    """The nodes of a mask, and all that repeated steps lead to."""
    fresh = mask
    while fresh:
        fresh = step(fresh) & ~mask
        mask |= fresh
    return mask
