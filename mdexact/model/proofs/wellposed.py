"""Well-posedness (Definition 12): is (I - H_SS)⁻¹ stable and causal for every set of nodes S?

A set either leaves out a node k or holds it. So the question splits into the same one for the
network with k deleted, and for the network with k eliminated. On the way, 1/(1 - H_kk) is a
diagonal entry of the inverse for k and the nodes eliminated so far. Each branch splits further into
strongly connected components, and ends early where a certificate covers all of its subnetworks.
"""

from collections.abc import Set

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import ONE, RationalFunction
from mdexact.algebra.work import Budget
from mdexact.model.loops import (
    Key,
    Links,
    by_fill,
    components,
    eliminated,
    mixes_fields,
    nodes_of,
    return_difference,
    without,
)
from mdexact.model.proofs import passivity

Nodes = tuple[int, ...]
Witness = tuple[Nodes, str]

_FEW_NODES = 4
"""Up to here, trying every branch costs no more than a certificate."""
_MANY_NODES = 12
_DENSE_DEGREE = 12
_FINE_ARCS, _FINE_LINKS = 1024, 1000


def ill_posed_subnetwork(links: Links, unstable: Set[Key], budget: Budget) -> Witness | None:
    """A set of nodes that is not well posed and the fault of its inverse, or None if there is none.

    `links` must be internally stable, so that those in `unstable` all lie on loops.
    """
    for node in nodes_of(links):
        if fault := _pivot_fault(links, node):
            return (node,), fault
    for group in components(links):
        nodes = nodes_of(group)
        if ends := nodes_of(unstable & group.keys()):
            witness = _search_inverses(group, sorted(nodes, key=ends.__contains__), budget)
        elif len(nodes) <= _MANY_NODES:
            witness = _search_pivots(group, budget)
        else:
            witness = _search_large(group, len(nodes), budget)
        if witness:
            return witness
    return None


def _search_large(component: Links, size: int, budget: Budget) -> Witness | None:
    """Where nodes are many and densely linked, a search that does not end soon does not end."""
    dense = len(component) > _DENSE_DEGREE * size
    if passivity.certifies(component):
        return None
    if not (dense and len(component) > _FINE_LINKS) and passivity.certifies(component, _FINE_ARCS):
        return None
    return _search_pivots(component, Budget(budget.left / 10) if dense else budget)


def _search_pivots(component: Links, budget: Budget) -> Witness | None:
    """While the pivots have stable inverses, elimination keeps every link stable."""
    stack: list[tuple[Links, Nodes]] = [(component, ())]
    while stack:
        links, held = stack.pop()
        order = by_fill(links)
        if len(order) > _FEW_NODES or mixes_fields(links):
            budget.spend(50 + sum(1 + link.degree for link in links.values()))
            if passivity.certifies(links):
                continue
        node = order[-1]
        budget.spend(10 + 5 * return_difference(links, node).degree)
        if fault := _pivot_fault(links, node):
            return (*held, node), fault
        stack += [(group, (*held, node)) for group in components(eliminated(links, node, budget))]
        stack += [(group, held) for group in components(without(links, node))]
    return None


def _search_inverses(component: Links, order: list[int], budget: Budget) -> Witness | None:
    """With an unstable link, pivots are not enough: every entry of every inverse counts.

    Each node gets an input and an output, with negative numbers. Once a set has been eliminated,
    the links from its inputs to its outputs are the entries of its inverse.
    """
    stack: list[tuple[Links, Nodes, int]] = [(component, (), 0)]
    while stack:
        links, held, depth = stack.pop()
        if depth == len(order):
            continue
        node = order[depth]
        if fault := _pivot_fault(links, node):
            return (*held, node), fault
        ports = {(-2 * node - 1, node): ONE, (node, -2 * node - 2): ONE}
        solved = eliminated({**links, **ports}, node, budget)
        for key, entry in solved.items():
            if max(key) < 0 and entry is not links.get(key):
                budget.spend(5 + entry.degree)
                if fault := _fault(entry):
                    return (*held, node), fault
        stack += [(solved, (*held, node), depth + 1), (without(links, node), held, depth + 1)]
    return None


def _pivot_fault(links: Links, node: int) -> str | None:
    if (node, node) not in links:
        return None
    pivot = return_difference(links, node)
    return _fault(ONE / pivot) if pivot else "does not exist"


def _fault(entry: RationalFunction) -> str | None:
    if not entry.is_causal:
        return "is not causal"
    if circle.all_inside(entry.denominator):
        return None
    return f"has a pole at {circle.describe_outermost_root(entry.denominator)}"
