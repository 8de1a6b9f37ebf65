"""The tests that a model's graph settles before any search, at all values of its parameters."""

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery.neighbourhoods import neighbourhoods
from mdexact.discovery.questions import Findings
from mdexact.discovery.tables import fill
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, bits, indicators
from mdexact.oracle.exact import BY_STRUCTURE
from mdexact.oracle.structure import time_graph


def prune_by_structure(
    net: LDIM, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
) -> None:
    """Settle the tests that the target's neighbourhood separates. Every search holds those sets.

    The set is only a guess, and one walk through the graph proves it for all sources.
    Where the walk finds the source's past of no use, that past may be given as well.
    """
    size, around, graph = len(net.observed), neighbourhoods(net), time_graph(net)
    everyone = (1 << size) - 1
    sets, no_present, no_past = np.zeros((2, size), bits(size).dtype), [], []
    for target in range(size):
        given = around.presents(target) if presents else 0
        pasts = everyone if full_past else around.pasts(target)
        earlier, now = graph.nodes_in(graph.reached(target, given | graph.pasts(pasts)))
        sets[:, target] = pasts, given
        no_present.append(everyone & ~(now | given | earlier & ~pasts))
        no_past.append(everyone & ~(earlier | given | 1 << target))
    apart = indicators(no_present, size)
    _mark_separated(feedthrough, np.triu(apart), sets[:, :, None])
    _mark_separated(feedthrough, np.triu(apart.T), sets)
    _mark_separated(delayed, np.ascontiguousarray(indicators(no_past, size).T), sets)


def _mark_separated(findings: Findings, tests: NDArray[np.bool_], sets: Masks) -> None:
    """Mark tests as separated by structure. The pasts and presents in `sets` are broadcast."""
    for field, value in (
        (findings.verdict, Findings.NO_LINK),
        (findings.evidence, np.array(BY_STRUCTURE, object)),
        (findings.strength, 0.0),
        (findings.pasts, sets[0]),
        (findings.presents, sets[1]),
    ):
        fill(field, value, tests)
