"""The nodes from which `local` and `blanket` take their sets, as docs/searches.md defines them."""

from collections.abc import Iterable

from mdexact.model.ldim import LDIM

Relation = list[set[int]]


class Neighbours:
    """Arguments and results are positions among the observed nodes."""

    def __init__(self, net: LDIM, version: int) -> None:
        self._modelled = net.observed_indices
        self._place = {node: place for place, node in enumerate(self._modelled)}
        exact = self._place.keys() - net.sensors.keys() if net.every == 1 else set()
        links = list(net.links)
        instant = [pair for pair, link in net.links.items() if link.delay == 0]
        ties = [*net.covariance, *(pair for pair in links if pair[0] not in exact)]

        def relation(forwards: list[tuple[int, int]], backwards: list[tuple[int, int]]) -> Relation:
            """Each node, with those that it reaches along some pairs and against others."""
            related = [{node} for node in range(len(net.nodes))]
            for start, end in *forwards, *(pair[::-1] for pair in backwards):
                related[start].add(end)
            return related

        self._children, self._parents = relation(links, []), relation([], links)
        self._instant_parents, self._adjacent = relation([], instant), relation(instant, instant)
        self._instant_children, self._ties = relation(instant, []), relation(ties, ties)
        self._on_loops = {
            source
            for source, target in (instant if version >= 3 else ())
            if source != target and target in _closure(self._instant_parents, {source})
        }
        """The nodes of algebraic loops. The pools of formats 1 and 2 take no account of them."""

    def blanket(self, end: int) -> set[int]:
        """The district of a node and its children, with that district's parents."""
        district = _closure(self._ties, self._children[self._modelled[end]])
        return self._observed(_image(self._parents, district))

    def by_feedthrough(self, end: int) -> set[int]:
        """The pool of one end of a pair, in a model that is directly observed."""
        return self._observed(self._adjacent[self._modelled[end]])

    def of_pair(self, first: int, second: int) -> set[int]:
        """In other models: the pair's district and its parents, if ancestors, by feedthroughs.

        With an end on an algebraic loop, the district is that of their ancestral children too.
        """
        core = ends = {self._modelled[first], self._modelled[second]}
        ancestors = _closure(self._instant_parents, ends)
        if ends & self._on_loops:
            core = _image(self._instant_children, ends) & ancestors
        near = _image(self._instant_parents, _closure(self._ties, core))
        return self._observed(near & ancestors)

    def _observed(self, nodes: set[int]) -> set[int]:
        return {self._place[node] for node in nodes if node in self._place}


def _image(relation: Relation, nodes: Iterable[int]) -> set[int]:
    return set[int]().union(*(relation[node] for node in nodes))


def _closure(relation: Relation, nodes: set[int]) -> set[int]:
    while (larger := _image(relation, nodes)) != nodes:
        nodes = larger
    return nodes
