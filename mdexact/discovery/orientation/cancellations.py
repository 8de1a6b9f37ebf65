"""Check the triples behind an orientation against the model's graph, since paths may cancel.

Cancelling paths can give a model the very spectrum of another whose arrows run the other way, so no
test can expose them. The graph can. A triple is kept only if both its links are real and its set
separates its ends by structure. It is then a collider exactly if its middle is outside that set,
whatever the gains. The graph only strikes triples out, and never supplies one.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from mdexact.discovery.knowledge import Link
from mdexact.discovery.orientation.rules import Proposals, from_triples
from mdexact.discovery.orientation.triples import Triple, Triples
from mdexact.discovery.questions import Findings
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.oracle.structure import time_graph

_LOOP = "no triple orients it, and the other rules need every loop to have a delay"
_SPURIOUS = "the model has no feedthrough here, though no set that was tried separates the pair"


def without_cancellations(
    net: LDIM,
    pairs: Collection[Link],
    triples: Triples,
    findings: Mapping[str, Findings],
    numerical: bool,
) -> Proposals:
    """What the triples propose, without those that hold only at these gains."""
    names, size, graph, relatives = net.nodes, len(net.nodes), time_graph(net), adjacency(net)
    all_pasts = (1 << size) - 1 << size
    past_links = _past_links(net)
    real = {(a, b) for a in range(size) for b in members(relatives.feedthrough_neighbours[a])}
    cancelled: dict[Link, str] = {}
    or_faint = ", or are too faint for the grid" if numerical else ""

    def note_cancellation(nodes: Collection[int], first: str, last: int) -> None:
        reason = f"paths cancel between {first} and {names[last]}{or_faint}"
        for node in nodes:
            for other in members(relatives.feedthrough_neighbours[node]):
                cancelled.setdefault((min(node, other), max(node, other)), reason)

    def kept(kind: dict[Triple, bool | None], past: bool) -> dict[Triple, bool | None]:
        sound = {}
        for triple, collider in kind.items():
            i, k, j = triple
            given = (triples.past_sets if past else triples.present_sets).get((i, j))
            if given is not None and graph.reached(j, given | all_pasts) >> i + past * size & 1:
                note_cancellation([k], f"the past of {names[i]}" if past else names[i], j)
            elif (i, k) in (past_links if past else real) and (k, j) in real:
                sound[triple] = collider
        return sound

    sound = replace(
        triples,
        of_presents=kept(triples.of_presents, past=False),
        from_pasts=kept(triples.from_pasts, past=True),
        past_links=triples.past_links & net.links.keys(),
    )
    # A link that the tests miss takes its triples with it.
    for i, k in sorted(past_links):
        if (i, k) in triples.past_sets or findings["delayed"].verdict[i, k] == Findings.NO_LINK:
            note_cancellation([k], f"the past of {names[i]}", k)
    for a, b in sorted(real):
        if findings["feedthrough"].verdict[a, b] == Findings.NO_LINK:
            note_cancellation([a, b], names[a], b)
    spurious = set(pairs) - real
    proposals = from_triples(names, pairs, sound)
    recursive = net.hypotheses.recursive.holds is True
    reasons = proposals.reasons if recursive else dict.fromkeys(pairs, _LOOP)
    return replace(
        proposals,
        reasons=reasons | dict.fromkeys(spurious, _SPURIOUS),
        cancelled=cancelled,
        spurious=spurious,
        recursive=recursive,
    )


def _past_links(net: LDIM) -> set[Link]:
    """(i, k) where the past of i enters the equation of k, once that is stable with white noise."""
    filtered = {node for node, noise in enumerate(net.noise) if noise.coloured}
    filtered |= {target for _, target in net.unstable_links}
    dynamic = {
        (i, k) for (i, k), link in net.links.items() if k in filtered or not link.is_constant
    }
    return dynamic | {(k, k) for k in filtered}
