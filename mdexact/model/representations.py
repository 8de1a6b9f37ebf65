"""Graphical representations of a model (Definitions 1, 2, 10 and 16).

An edge is a pair (source, target). No edge promises that the link is zero, a double-headed edge
that it is strictly causal, and a single-headed edge nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from mdexact.display import Description, Drawn, Table, link_text, nodes_text
from mdexact.errors import InputError, require_known, unknown
from mdexact.model.adjacency import adjacency
from mdexact.model.files import Model, load
from mdexact.model.ldim import LDIM
from mdexact.model.loops import find_loop
from mdexact.model.nodesets import Masks, bits

if TYPE_CHECKING:
    import networkx

Edge = tuple[str, str]
ABSENT, DOUBLE, SINGLE = KINDS = range(3)
"""The kinds of edge. Each may stand for any link that the one before it may."""


@dataclass(frozen=True, init=False)
class Representation(Drawn):
    """A multi-arrowed graph, with disjoint sets of single-headed and double-headed edges.

    Args:
        nodes: The names.
        single, double: (source, target) for each edge that may have a feedthrough, or may not.

    >>> mx.Representation(["a", "b"], double=[("a", "b")]).edges
    frozenset({('a', 'b')})
    """

    nodes: tuple[str, ...]
    single: frozenset[Edge]
    double: frozenset[Edge]

    def __init__(
        self, nodes: Iterable[str], single: Iterable[Edge] = (), double: Iterable[Edge] = ()
    ) -> None:
        names = tuple(dict.fromkeys(nodes))
        vars(self).update(nodes=names, single=_edges(single, names), double=_edges(double, names))
        if both := self.single & self.double:
            raise InputError(
                f"The edge {' -> '.join(min(both))} is both single- and double-headed. Keep one."
            )

    @classmethod
    def perfect(cls, net: Model) -> "Representation":
        """The graph that has an edge only for a link, and a single head only for a feedthrough."""
        net = load(net)
        kinds = {(net.nodes[i], net.nodes[j]): least_kind(net, i, j) for i, j in net.links}
        return _from_kinds(net.nodes, kinds)

    @property
    def edges(self) -> frozenset[Edge]:
        return self.single | self.double

    @property
    def recursive(self) -> bool:
        """Whether every loop has a double-headed edge."""
        index = {name: k for k, name in enumerate(self.nodes)}
        return find_loop((index[source], index[target]) for source, target in self.single) is None

    def describe(self) -> Description:
        rows = [
            (link_text("edge", *edge), "single-headed" if edge in self.single else "double-headed")
            for edge in sorted(self.edges)
        ]
        title = f"Representation on {nodes_text(self.nodes)}"
        return Description(title, [Table(["edge", "kind"], rows)])

    def represents(self, net: Model) -> bool:
        """Whether the model keeps every promise of this graph."""
        perfect = Representation.perfect(net)
        covered = perfect.single <= self.single and perfect.double <= self.edges
        return covered and set(perfect.nodes) == set(self.nodes)

    def is_perfect_for(self, net: Model) -> bool:
        """Whether this is the model's perfect representation."""
        perfect = Representation.perfect(net)
        return self.represents(net) and (self.single, self.edges) == (perfect.single, perfect.edges)

    def instantaneous(self) -> "Representation":
        """The graph of instantaneous propagations: the single-headed edges alone."""
        return Representation(self.nodes, self.single)

    def blanket(self, node: str) -> frozenset[str]:
        """The Markov blanket: parents, children and the children's other parents."""
        require_known("node", node, self.nodes)
        family = {node} | {target for source, target in self.edges if source == node}
        parents = {source for source, target in self.edges if target in family}
        return frozenset((family | parents) - {node})

    def to_networkx(self) -> "networkx.DiGraph":
        """A directed graph whose edges have the attribute `heads`, 1 or 2."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from(sorted(self.single), heads=1)
        graph.add_edges_from(sorted(self.double), heads=2)
        return graph


def representations(net: Model, recursive: bool = True) -> Iterator[Representation]:
    """The graphs that represent a model. `parent_sets` lists what they can say of one node.

    Args:
        net: A model, a path or the name of an example.
        recursive: Whether to keep only graphs in which every loop has a double-headed edge.
    Returns: Up to 3^(n²) `Representation`s, one by one, from the perfect one.

    >>> next(mx.representations(mx.LDIM(links={"a -> b": "1/z"}))).double
    frozenset({('a', 'b')})
    """
    net = load(net)
    pairs = list(product(range(len(net.nodes)), repeat=2))
    edges = [(net.nodes[i], net.nodes[j]) for i, j in pairs]
    least = [least_kind(net, *pair) for pair in pairs]
    pending = [(least, 0)]
    while pending:
        kinds, start = pending.pop()
        graph = _from_kinds(net.nodes, dict(zip(edges, kinds, strict=True)))
        if recursive and not graph.recursive:
            continue
        yield graph
        pending += [
            ([*kinds[:k], kinds[k] + 1, *kinds[k + 1 :]], k)
            for k in range(start, len(kinds))
            if kinds[k] < SINGLE
        ]


def parent_sets(net: LDIM, target: int) -> tuple[Masks, Masks]:
    """The single- and the double-headed parents, other than itself, that a node of a recursive
    model can have in a recursive representation. The perfect one comes first."""
    size = len(net.nodes)
    choices = {
        node: KINDS[least_kind(net, node, target) : SINGLE if closes_loop else None]
        for node in range(size)
        for closes_loop in [adjacency(net).instantaneous_ancestors(1 << node) >> target & 1]
        if node != target
    }
    return assignments(size, choices)


def assignments(size: int, choices: dict[int, range]) -> tuple[Masks, Masks]:
    """Every way to give each node one of its kinds, as masks of the single and the double."""
    single = double = np.zeros(1, bits(size).dtype)
    for node, kinds in choices.items():
        single = np.concatenate([single | (kind == SINGLE) << node for kind in kinds])
        double = np.concatenate([double | (kind == DOUBLE) << node for kind in kinds])
    return single, double


def least_kind(net: LDIM, source: int, target: int) -> int:
    """The kind of edge in the perfect representation."""
    link = net.links.get((source, target))
    return ABSENT if link is None else DOUBLE if link.delay else SINGLE


def _from_kinds(nodes: tuple[str, ...], kinds: dict[Edge, int]) -> Representation:
    single, double = ([edge for edge in kinds if kinds[edge] == k] for k in (SINGLE, DOUBLE))
    return Representation(nodes, single, double)


def _edges(edges: Iterable[Edge], nodes: tuple[str, ...]) -> frozenset[Edge]:
    known, found = set(nodes), set()
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) != 2:
            raise InputError(f"An edge is a pair (source, target), not {edge!r}.")
        for name in edge:
            if name not in known:
                raise InputError(unknown("node", name, nodes))
        found.add((edge[0], edge[1]))
    return frozenset(found)
