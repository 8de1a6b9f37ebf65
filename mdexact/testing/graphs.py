"""An answer: the graph that an implementation returns, or the reason that it gave none."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from mdexact.discovery.result import Reconstruction
from mdexact.display import link_text
from mdexact.errors import InputError
from mdexact.model.ldim import LDIM

KINDS = ("feedthrough", "delayed")
_MESSAGE_LENGTH = 300

Pair = frozenset[str]


class Link(NamedTuple):
    kind: str
    """One of `KINDS`, or "skeleton". Only a delayed link has a direction; the others are sorted."""
    source: str
    target: str

    @classmethod
    def of(cls, kind: str, source: str, target: str) -> "Link":
        return cls(kind, *((source, target) if kind == "delayed" else sorted([source, target])))

    @property
    def pair(self) -> Pair:
        return frozenset([self.source, self.target])

    @property
    def reversed(self) -> "Link":
        return Link.of(self.kind, self.target, self.source)

    def __str__(self) -> str:
        kind = "link" if self.kind == "skeleton" else self.kind
        return f"{kind} {link_text(*self)}"


Graph = frozenset[Link]


class Fault(NamedTuple):
    """What stands in place of a graph."""

    kind: str
    """One of "crash", "malformed" and "unanswered"."""
    message: str
    error: BaseException | None = None


Answer = Graph | Fault


def one_line(message: object) -> str:
    """An implementation's words, made safe for a terminal, a comment or XML."""
    return "".join(c if c.isprintable() else " " for c in str(message)[:_MESSAGE_LENGTH])


def graph_of(result: Reconstruction, skeleton_only: bool = False) -> Graph:
    graph = frozenset(Link.of(kind, *pair) for kind in KINDS for pair in getattr(result, kind))
    return skeleton(graph) if skeleton_only else graph


def skeleton(graph: Graph) -> Graph:
    return frozenset(Link.of("skeleton", link.source, link.target) for link in graph)


def undirected(graph: Graph) -> set[Pair]:
    """The pairs that are linked in a way that leaves no room for a delayed link."""
    return {link.pair for link in graph if link.kind != "delayed"}


def true_links(net: LDIM) -> Graph:
    """Every way to name a link of the model. Where paths cancel, MD reports fewer."""
    return frozenset(
        Link.of(kind, net.nodes[source], net.nodes[target])
        for (source, target), link in net.links.items()
        for kind in ("skeleton", "delayed", "feedthrough")
        if kind != "feedthrough" or not link.delay
    )


def extra_links(answer: Graph, expected: Graph) -> Graph:
    """A feedthrough that is called delayed is a miss, not an extra link: its pair is linked."""
    missed = undirected(expected) - undirected(answer)
    return frozenset(link for link in answer - expected if link.pair not in missed)


def missed_links(answer: Graph, expected: Graph) -> Graph:
    """A delayed link behind a false feedthrough is not missed as well."""
    hiding = undirected(answer)
    return frozenset(link for link in expected - answer if link.pair not in hiding)


def read_answer(answer: object, nodes: Sequence[str], skeleton_only: bool) -> Answer:
    """The graph in a reconstruction, or in a dict with lists of pairs of names."""
    if isinstance(answer, Reconstruction):
        answer = {kind: getattr(answer, kind) for kind in KINDS}
    try:
        graph = frozenset(_links(answer, nodes, skeleton_only))
    except InputError as error:
        return Fault("malformed", one_line(error))
    return skeleton(graph) if skeleton_only else graph


def _links(answer: object, nodes: Sequence[str], skeleton_only: bool) -> Iterable[Link]:
    if not isinstance(answer, Mapping):
        raise InputError(
            f"It must be a dict with 'feedthrough' and 'delayed', not {reprlib.repr(answer)}."
        )
    for kind in KINDS:
        if kind not in answer:
            raise InputError(f"It has no {kind!r}. Give an empty list if there is no such link.")
        for pair in _items(answer[kind], f"{kind!r} must be a list of pairs of names"):
            ends = _items(pair, f"Each entry of {kind!r} must be a pair of names")
            if len(ends) != 2 or not all(isinstance(end, str) and end in nodes for end in ends):
                raise InputError(
                    f"{kind!r} holds {reprlib.repr(pair)}, which is not a pair of the names "
                    f"{', '.join(nodes)}."
                )
            if ends[0] == ends[1]:
                raise InputError(f"{kind!r} links {ends[0]} to itself. Leave self-loops out.")
            if kind == "delayed" and isinstance(pair, Set) and not skeleton_only:
                raise InputError("'delayed' holds a set, which has no order. Use (source, target).")
            yield Link.of(kind, str(ends[0]), str(ends[1]))


def _items(value: object, rule: str) -> list[Any]:
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        raise InputError(f"{rule}, not {reprlib.repr(value)}.")
    return list(value)
