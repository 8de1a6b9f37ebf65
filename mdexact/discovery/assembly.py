"""From the findings of a method to a reconstruction, for models and data alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mdexact.discovery import searches
from mdexact.discovery.knowledge import Knowledge
from mdexact.discovery.methods import METHODS
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.seam import Findings, Source
from mdexact.discovery.triples import classify_triples
from mdexact.errors import InputError, require_known, whole_number


def check_options(method: object, search: object, max_set: object) -> None:
    require_known("method", method, METHODS)
    require_known("search", search, searches.NAMES)
    if max_set is not None:
        whole_number("max_set", max_set, least=0)


def incomplete(findings: Mapping[str, Findings], max_set: int | None) -> list[str]:
    """A note if the cap kept some test from trying all its sets."""
    if not any(test.capped for test in findings.values()):
        return []
    return [
        f"The search is incomplete: it tried sets of at most {max_set} nodes, and a larger "
        "one may separate a pair that is listed as a link."
    ]


def assemble(
    source: Source,
    findings: Mapping[str, Findings],
    settings: Mapping[str, Any],
    notes: Sequence[str],
    knowledge: Knowledge,
    orient: bool,
    max_set: int | None = None,
) -> Reconstruction:
    """Apply prior knowledge, and orient if asked. Neither changes the verdict of any test."""
    if orient and settings["method"] != "md":
        raise InputError(f"Orientation builds on MD's tests, not on {settings['method']!r}.")
    result = Reconstruction(source.nodes, findings, settings, tuple(notes), knowledge)
    if knowledge:
        result = replace(result, notes=(*notes, *_overruled(result)))
    return _oriented(source, result, max_set) if orient else result


def _overruled(result: Reconstruction) -> Iterator[str]:
    tested = replace(result, knowledge=Knowledge())
    for kind, sign in ("feedthrough", "-"), ("delayed", "->"):
        found, listed = set(getattr(tested, kind)), set(getattr(result, kind))
        for a, b in sorted(found - listed):
            yield f"Prior knowledge removes {a} {sign} {b}, which the tests found."
        for a, b in sorted(listed - found):
            yield f"{a} {sign} {b} is listed only because of prior knowledge."


def _oriented(source: Source, result: Reconstruction, max_set: int | None) -> Reconstruction:
    from mdexact.discovery.orientation import orient

    pairs = [(a, b) for a, b in np.argwhere(result.feedthrough_matrix).tolist()]
    neighbours = [0] * len(result.nodes)
    for a, b in pairs:
        neighbours[a] |= 1 << b
        neighbours[b] |= 1 << a
    kept = np.argwhere(result.findings["delayed"].verdict == Findings.LINK).tolist()
    triples = classify_triples(source, neighbours, [(a, b) for a, b in kept], max_set)
    orientation = orient(result.nodes, pairs, triples, result.knowledge)
    names = result.nodes
    notes = [
        f"Prior knowledge overrules {names[a]} -> {names[b]}, which the tests propose."
        for a, b in orientation.overruled
    ]
    return replace(result, orientation=orientation, notes=(*result.notes, *notes))
