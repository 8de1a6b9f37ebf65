"""What each method claims of a link, and the set at which its test of a pair stands or falls.

The sets are read off the graph, so that they are known for a model with its measurement mended.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, Literal, NamedTuple

from mdexact.model.nodesets import members
from mdexact.oracle.walks import MendableGraph, Question

Part = Literal["present", "past"]
Asking = Callable[[MendableGraph, Part, int, int], Question]
"""From a part of the source, the source and the target, to the question that decides the test."""


class Claims(NamedTuple):
    says: Literal["timing", "direction", "kinship"]
    """With "timing" it tells feedthroughs from delayed links. With "direction" it lists arrows of
    any delay. With "kinship" it pairs each node with its parents, children and co-parents."""
    ask: Asking


def _searched(
    graph: MendableGraph, part: Part, source: int, target: int, search: object
) -> Question:
    """If any set separates a pair, its ancestors do. Some searches give every past all the same."""
    pasts = graph.seen
    if search in ("exhaustive", "blanket"):
        pasts = graph.ancestors(source) | graph.ancestors(target)
    presents = graph.ancestors(target, instant=True)
    if part == "present":
        presents |= graph.ancestors(source, instant=True)
    if search in ("exhaustive", "full-past"):
        presents |= graph.late & pasts
    if search == "local" and graph.is_direct:
        # It keeps to the neighbours of one end, which on an algebraic loop may not be enough.
        first, second = (presents & graph.neighbours(end) for end in (target, source))
        presents = second if graph.is_open(Question(part, source, target, pasts, first)) else first
    return Question(part, source, target, pasts, presents)


def _granger(graph: MendableGraph, part: Part, source: int, target: int) -> Question:
    return Question(part, source, target, graph.seen, 0)


def _extended_granger(graph: MendableGraph, part: Part, source: int, target: int) -> Question:
    presents = graph.seen
    if part == "past":
        _, presents = graph.bearing_on(target, graph.seen, graph.seen)
    return Question(part, source, target, graph.seen, presents)


def _two_step(graph: MendableGraph, part: Part, source: int, target: int) -> Question:
    pasts = _lagged_parents(graph, source) | _lagged_parents(graph, target)
    return Question(part, source, target, pasts, 0)


@lru_cache(maxsize=256)
def _lagged_parents(graph: MendableGraph, node: int) -> int:
    """Those that neither all pasts, nor the pasts of the pair's ancestors, separate from it."""
    beside = cache(lambda pasts: graph.bearing_on(node, pasts, 0)[0])
    found, own = beside(graph.seen) & ~(1 << node), graph.ancestors(node)
    for other in members(found):
        found &= beside(own | graph.ancestors(other)) | ~(1 << other)
    return found


def _directed_information(graph: MendableGraph, part: Part, source: int, target: int) -> Question:
    return Question("both", source, target, graph.seen, graph.seen)


def _wiener(graph: MendableGraph, part: Part, source: int, target: int) -> Question:
    return Question("all", source, target, graph.seen, graph.seen)


_RIVALS = {
    "granger": Claims("direction", _granger),
    "extended-granger": Claims("timing", _extended_granger),
    "two-step": Claims("timing", _two_step),
    "directed-information": Claims("direction", _directed_information),
    "wiener": Claims("kinship", _wiener),
}


def claims_of(settings: Mapping[str, Any]) -> Claims:
    """Those of the method that the settings name. Any other is judged as exhaustive MD is."""
    method = str(settings.get("method"))
    searched = partial(_searched, search=settings.get("search", "exhaustive"))
    return _RIVALS.get(
        method, Claims("direction" if method == "delayed-only" else "timing", searched)
    )
