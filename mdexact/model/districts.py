"""The groups of nodes whose equations stay entangled when every observed past is given.

A node is exposed if its own value is seen at every step. A link out of it then adds only known
terms to its target's equation. Any other node ties its equation to those of its children, and a
correlation ties two equations. The connected groups are the districts. In a network that is
directly observed, each node is a district of its own.
"""

from functools import lru_cache

from mdexact.model.adjacency import adjacency, closure, union
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of, members


class Districts:
    """Masks and nodes are numbered as `net.nodes`."""

    def __init__(self, net: LDIM) -> None:
        size = len(net.nodes)
        self.position = {node: place for place, node in enumerate(net.observed_indices)}
        """Of each observed node, among the signals."""
        self.exposed = mask_of(self.position.keys() - net.sensors.keys()) if net.every == 1 else 0
        self.correlated = [0] * size
        for first, second in net.covariance:
            self.correlated[first] |= 1 << second
            self.correlated[second] |= 1 << first
        ties = self.correlated.copy()
        for node in members((1 << size) - 1 & ~self.exposed):
            for child in members(adjacency(net).children[node]):
                ties[node] |= 1 << child
                ties[child] |= 1 << node
        self.of = [[node] for node in range(size)]
        """The district of each node."""
        for node in range(size):
            if ties[node] and len(self.of[node]) == 1:
                district = list(members(closure(1 << node, lambda fresh: union(ties, fresh))))
                for member in district:
                    self.of[member] = district
        self.all = [
            district
            for node, district in enumerate(self.of)
            if node == district[0] and not self.position.keys().isdisjoint(district)
        ]
        """Those with an observed node. The others bear on nothing that is seen."""

    def signals(self, nodes: list[int]) -> list[int]:
        """The positions of those that are observed."""
        return [self.position[node] for node in nodes if node in self.position]


@lru_cache(maxsize=8)
def districts(net: LDIM) -> Districts:
    return Districts(net)
