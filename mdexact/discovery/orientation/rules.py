"""Orient feedthroughs from tested triples and prior knowledge, with Meek's rules (1995).

Nothing here sees a model's graph. All the arrows of one round are proposed before any is accepted,
so the order of the nodes does not matter, and a pair that is proposed both ways stays unoriented.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import networkx as nx

from mdexact.discovery.knowledge import Knowledge, Link
from mdexact.discovery.orientation.triples import Triple, Triples
from mdexact.errors import InputError

Proposal = tuple[Link, str]

_KNOWN = "prior knowledge"
_EQUIVALENT = "both directions imply the same separations, so no test can tell them apart"
_AMBIGUOUS = "a triple that could orient it gives no clear answer"


@dataclass(frozen=True)
class Proposals:
    """What the tests or scores say, before prior knowledge and Meek's rules."""

    arrows: dict[Link, str]
    reasons: dict[Link, str]
    """Why a pair stays unoriented, if it does."""
    past_links: set[Link]
    """(i, j) where no set separates the past of i from j."""
    non_colliders: Sequence[Triple] = ()
    cancelled: Mapping[Link, str] = field(default_factory=dict)
    """The pairs beside a cancellation, and where it lies."""
    spurious: Collection[Link] = ()
    """The pairs that are no feedthrough, and that no rule may orient."""
    recursive: bool = True
    """Whether the rules may assume that every loop has a delay."""


@dataclass(frozen=True)
class Orientation:
    arrows: dict[Link, str]
    """Each oriented feedthrough, with its reason."""
    unoriented: dict[Link, str]
    hidden: list[Link]
    """The delayed links that run against an arrow."""
    overruled: list[Link]
    """Arrows that the tests propose, and prior knowledge turns round."""


def orient(
    nodes: Sequence[str], pairs: Collection[Link], proposed: Proposals, knowledge: Knowledge
) -> Orientation:
    arrows = {arrow: _KNOWN for pair in pairs if (arrow := knowledge.arrow(*pair))}
    for a, b in _on_cycles(arrows):
        raise InputError(
            f"The prior knowledge contradicts the tests: it puts {nodes[a]} -> {nodes[b]} on a "
            "loop of feedthroughs, and such a loop needs a delay. Drop one of its links."
        )
    proposals = proposed.arrows
    overruled = sorted((a, b) for a, b in proposals if (b, a) in arrows and (b, a) not in proposals)
    conflicts: dict[Link, str] = {}
    while True:
        fresh = {
            arrow: reason
            for arrow, reason in proposals.items()
            if not any(way in arrows or way in conflicts for way in (arrow, arrow[::-1]))
        }
        for a, b in [(a, b) for a, b in fresh if (b, a) in fresh]:
            conflicts[a, b] = f"the tests conflict: {fresh[a, b]}, yet {fresh[b, a]}"
        fresh = {arrow: reason for arrow, reason in fresh.items() if arrow not in conflicts}
        for arrow in _on_cycles(arrows | fresh) & fresh.keys():
            conflicts[arrow] = f"the tests conflict: {fresh.pop(arrow)}, yet that closes a loop"
        arrows |= fresh
        earlier, proposals = proposals, dict(_by_meek(nodes, pairs, proposed, arrows))
        if not fresh and proposals == earlier:
            break

    left = [(a, b) for a, b in pairs if (a, b) not in arrows and (b, a) not in arrows]
    real = [pair for pair in left if pair not in proposed.spurious]
    reasons = proposed.reasons | dict(_blocked_pairs(real, proposed.cancelled))
    unoriented = {
        (a, b): conflicts.get((a, b)) or conflicts.get((b, a)) or reasons[a, b] for a, b in left
    }
    against = {(b, a) for a, b in arrows} - knowledge.forbidden
    hidden = sorted(against & (proposed.past_links | knowledge.required))
    return Orientation(dict(sorted(arrows.items())), unoriented, hidden, overruled)


def _blocked_pairs(left: Sequence[Link], cancelled: Mapping[Link, str]) -> Iterator[Proposal]:
    """Name a cancellation as the reason for all unoriented pairs that are connected to it."""
    graph = nx.Graph(left)
    for component in nx.connected_components(graph):
        group = sorted((min(edge), max(edge)) for edge in graph.edges(component))
        if causes := [cancelled[pair] for pair in group if pair in cancelled]:
            for pair in group:
                yield pair, f"{cancelled.get(pair, causes[0])}, and no arrow may rest on that zero"


def from_triples(nodes: Sequence[str], pairs: Collection[Link], triples: Triples) -> Proposals:
    unclear = {
        frozenset(edge)
        for ends, kind in ((slice(0, 3), triples.of_presents), (slice(1, 3), triples.from_pasts))
        for triple, collider in kind.items()
        if collider is None
        for edge in nx.utils.pairwise(triple[ends])
    }
    reasons = {(a, b): _AMBIGUOUS if {a, b} in unclear else _EQUIVALENT for a, b in pairs}
    chains = [triple for triple, collider in triples.of_presents.items() if collider is False]
    return Proposals(dict(_from_tests(nodes, triples)), reasons, triples.past_links, chains)


def _from_tests(nodes: Sequence[str], triples: Triples) -> Iterator[Proposal]:
    for (i, k, j), collider in triples.of_presents.items():
        if collider:
            reason = f"{nodes[k]} is a collider between {nodes[i]} and {nodes[j]}"
            yield from (((i, k), reason), ((j, k), reason))
    for (i, k, j), collider in triples.from_pasts.items():
        if collider:
            yield (j, k), f"{nodes[k]} is a collider between the past of {nodes[i]} and {nodes[j]}"
        elif collider is False:
            yield (k, j), f"the past of {nodes[i]} reaches {nodes[j]} through {nodes[k]}"


def _by_meek(
    nodes: Sequence[str], pairs: Collection[Link], proposed: Proposals, arrows: Collection[Link]
) -> Iterator[Proposal]:
    children = defaultdict(set)
    for a, b in arrows:
        children[a].add(b)
    edges = {way for pair in pairs if pair not in proposed.spurious for way in (pair, pair[::-1])}

    def two_steps(a: int, b: int) -> bool:
        return proposed.recursive and any((c, b) in arrows for c in children[a])

    for a, b in edges:
        if two_steps(a, b):
            yield (a, b), f"{nodes[b]} -> {nodes[a]} would close a loop without delay"
    for i, k, j in proposed.non_colliders:
        reason = f"{nodes[k]} is no collider between {nodes[i]} and {nodes[j]}"
        for near, far in (i, j), (j, i):
            if (near, k) in arrows or two_steps(near, far):
                yield (k, far), reason
        for shared in children[i] & children[j]:
            if proposed.recursive and (k, shared) in edges:
                yield (k, shared), f"{reason}, which both point to {nodes[shared]}"


def _on_cycles(arrows: Collection[Link]) -> set[Link]:
    components = nx.strongly_connected_components(nx.DiGraph(list(arrows)))
    home = {node: index for index, component in enumerate(components) for node in component}
    return {(a, b) for a, b in arrows if home[a] == home[b]}
