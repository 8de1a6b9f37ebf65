"""Check the triples behind an orientation against the model's graph, since paths may cancel.

Cancelling paths can give a model the very spectrum of another whose arrows run the other way, so no
test can expose them. The graph can. A triple is kept only if both its links are real and its set
separates its ends by structure. It is then a collider exactly if its middle is outside that set,
whatever the gains. The graph only strikes triples out, and never supplies one.

That argument follows one path, so it holds as well with latent nodes, correlated noise and
subsampling. Only a feedthrough between two signals that are nodes themselves counts as real.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from mdexact.discovery.knowledge import Link
from mdexact.discovery.orientation.rules import Proposals, from_triples
from mdexact.discovery.orientation.triples import Triple, Triples
from mdexact.discovery.questions import Findings
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of, members
from mdexact.oracle.structure import TimeGraph, time_graph

_LOOP = "no triple orients it, and the other rules need every loop to have a delay"
_SPURIOUS = "the model has no feedthrough here, though no set that was tried separates the pair"
_SENSOR = "a sensor stands between this feedthrough and what is seen, so no triple holds it"
_MEASURED = "no triple orients it, among the feedthroughs that are seen as they are"


def without_cancellations(
    net: LDIM,
    pairs: Collection[Link],
    triples: Triples,
    findings: Mapping[str, Findings],
    numerical: bool,
) -> Proposals:
    """What the triples propose, without those that hold only at these gains."""
    names, size, graph = net.observed, len(net.observed), time_graph(net)
    all_pasts, past_links = graph.pasts((1 << size) - 1), _past_links(graph, size)
    signal = {node: k for k, node in enumerate(net.observed_indices)}
    links = {
        (signal[a], signal[b]): link
        for (a, b), link in net.links.items()
        if a in signal and b in signal
    }
    direct = {ends for ends, link in links.items() if link.delay == 0 and ends[0] != ends[1]}
    direct |= {(b, a) for a, b in direct}
    real = {ends for ends in direct if not mask_of(ends) & graph.behind_sensors}
    neighbours = [0] * size
    for a, b in real:
        neighbours[a] |= 1 << b
    cancelled: dict[Link, str] = {}
    or_faint = ", or are too faint for the grid" if numerical else ""

    def note_cancellation(nodes: Collection[int], first: str, last: int) -> None:
        reason = f"paths cancel between {first} and {names[last]}{or_faint}"
        for node in nodes:
            for other in members(neighbours[node]):
                cancelled.setdefault((min(node, other), max(node, other)), reason)

    def kept(kind: dict[Triple, bool | None], past: bool) -> dict[Triple, bool | None]:
        sound = {}
        for triple, collider in kind.items():
            i, k, j = triple
            given = (triples.past_sets if past else triples.present_sets).get((i, j))
            first = graph.pasts(1 << i) if past else 1 << i
            if given is not None and graph.reached(j, given | all_pasts) & first:
                note_cancellation([k], f"the past of {names[i]}" if past else names[i], j)
            elif (i, k) in (past_links if past else real) and (k, j) in real:
                sound[triple] = collider
        return sound

    sound = replace(
        triples,
        of_presents=kept(triples.of_presents, past=False),
        from_pasts=kept(triples.from_pasts, past=True),
        past_links=triples.past_links & links.keys(),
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
    reasons = proposals.reasons if net.is_directly_observed else dict.fromkeys(pairs, _MEASURED)
    reasons = reasons if recursive else dict.fromkeys(pairs, _LOOP)
    return replace(
        proposals,
        reasons=reasons | {pair: _SENSOR if pair in direct else _SPURIOUS for pair in spurious},
        cancelled=cancelled,
        spurious=spurious,
        recursive=recursive,
    )


def _past_links(graph: TimeGraph, size: int) -> set[Link]:
    """(i, k) where a walk joins the past of i to the present of k, and meets no other present.

    It arrives at k from a parent, and connects whichever presents are given with all the pasts.
    """
    everyone = (1 << size) - 1
    reached = (graph.reached(k, graph.pasts(everyone), everyone ^ 1 << k) for k in range(size))
    return {(i, k) for k, ends in enumerate(reached) for i in members(graph.nodes_in(ends)[0])}
