"""From the findings of a method to a reconstruction, for models and data alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mdexact.discovery import searches
from mdexact.discovery.knowledge import Knowledge, Link
from mdexact.discovery.md import advising
from mdexact.discovery.methods import METHODS
from mdexact.discovery.orientation.triples import classify_triples
from mdexact.discovery.questions import Findings, Source
from mdexact.discovery.result import Reconstruction
from mdexact.errors import InputError, require_known, whole_number
from mdexact.model.ldim import LDIM

if TYPE_CHECKING:
    from mdexact.discovery.orientation.rules import Proposals


def check_options(method: object, search: object, max_set: object, orient: bool) -> None:
    require_known("method", method, METHODS)
    require_known("search", search, searches.NAMES)
    if max_set is not None:
        whole_number("max_set", max_set, least=0)
    if orient and method != "md":
        raise InputError(f"Orientation builds on MD's tests, not on {method!r}.")


def incomplete(findings: Mapping[str, Findings], max_set: int | None) -> list[str]:
    """A note if the cap kept some test from trying all its sets."""
    if not any(test.capped for test in findings.values()):
        return []
    return [
        f"The search is incomplete: it tried sets of at most {max_set} nodes, and a larger "
        "one may separate a pair that is listed as a link."
    ]


def unlisted(findings: Mapping[str, Findings]) -> list[str]:
    """A note if bounds proved some link, so that its margin need not be the least."""
    tests = findings.values()
    count = sum(test.verdict[ends] == Findings.LINK for test in tests for ends in test.unlisted)
    if not count:
        return []
    return [
        f"The sets are too many to list for {count} of the links. Bounds prove each link at all "
        "its sets, but its margin is that of the weakest set found, and may not be the least."
    ]


def assemble(
    nodes: tuple[str, ...],
    findings: Mapping[str, Findings],
    settings: Mapping[str, Any],
    notes: Sequence[str],
    knowledge: Knowledge,
    proposer: "Callable[[Reconstruction], Proposals] | None",
) -> Reconstruction:
    """Apply prior knowledge, and orient by the arrows of `proposer`. No verdict changes."""
    result = Reconstruction(nodes, findings, settings, tuple(notes), knowledge)
    if knowledge:
        result = replace(result, notes=(*notes, *_overruled(result)))
    return _oriented(result, proposer(result)) if proposer else result


def _overruled(result: Reconstruction) -> Iterator[str]:
    tested = replace(result, knowledge=Knowledge())
    for kind, sign in ("feedthrough", "-"), ("delayed", "->"):
        found, listed = set(getattr(tested, kind)), set(getattr(result, kind))
        for a, b in sorted(found - listed):
            yield f"Prior knowledge removes {a} {sign} {b}, which the tests found."
        for a, b in sorted(listed - found):
            yield f"{a} {sign} {b} is listed only because of prior knowledge."


def feedthroughs(result: Reconstruction) -> tuple[list[Link], list[int]]:
    """The pairs, and the mask of each node's neighbours."""
    pairs = [(a, b) for a, b in np.argwhere(result.feedthrough_matrix).tolist()]
    neighbours = [0] * len(result.nodes)
    for a, b in pairs:
        neighbours[a] |= 1 << b
        neighbours[b] |= 1 << a
    return pairs, neighbours


def by_triples(
    source: Source, model: LDIM | None, max_set: int | None, result: Reconstruction
) -> "Proposals":
    """The arrows that further tests propose. A spectrum alone has no paths that could cancel."""
    from mdexact.discovery.orientation.cancellations import without_cancellations
    from mdexact.discovery.orientation.rules import from_triples

    pairs, neighbours = feedthroughs(result)
    kept = np.argwhere(result.findings["delayed"].verdict == Findings.LINK).tolist()
    with advising([*searches.tighter_cap(max_set), "leave out the orientation"]):
        triples = classify_triples(source, neighbours, [(a, b) for a, b in kept], max_set)
    if model is None:
        return from_triples(result.nodes, pairs, triples)
    on_grid = result.settings["engine"] == "grid"
    return without_cancellations(model, pairs, triples, result.findings, on_grid)


def _oriented(result: Reconstruction, proposals: "Proposals") -> Reconstruction:
    from mdexact.discovery.orientation.rules import orient

    orientation = orient(result.nodes, feedthroughs(result)[0], proposals, result.knowledge)
    names = result.nodes
    notes = [
        f"Prior knowledge overrules {names[a]} -> {names[b]}, which the tests propose."
        for a, b in orientation.overruled
    ]
    return replace(result, orientation=orientation, notes=(*result.notes, *notes))
