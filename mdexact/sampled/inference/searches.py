"""The searches that give whole pasts. Those that need neighbours take them from the default."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdexact.discovery import searches
from mdexact.discovery.questions import Findings, Part
from mdexact.discovery.rivals import Outcome
from mdexact.discovery.searches import Plan, Search, given_all_pasts
from mdexact.model.nodesets import mask_of


def search_on_data(
    name: str, size: int, max_set: int | None, default: Callable[[], Outcome]
) -> Search:
    """One of `searches.NAMES`. `default` gives the findings of the default search."""
    if name in ("local", "blanket"):
        return _FromOrder(default, max_set, full_past=name == "local")
    return replace(searches.exhaustive(size), full_past=name == "full-past", max_set=max_set)


@dataclass(frozen=True)
class _FromOrder:
    """Every past, with the presents that the default search gave each test. Unless `full_past`,
    every set within the blankets of the graph that this leaves comes next. An estimated blanket
    can lack a parent, but cannot bring back a link that the first round removed."""

    default: Callable[[], Outcome]
    max_set: int | None
    full_past: bool

    def rounds(self, feedthrough: Findings, delayed: Findings) -> Iterator[list[Plan]]:
        found = self.default()
        yield [
            _plan(Part.PRESENT, feedthrough, found["feedthrough"]),
            _plan(Part.PAST, delayed, found["delayed"]),
        ]
        if not self.full_past:
            skipped = feedthrough.verdict == Findings.UNTESTED  # as 'delayed-only' leaves it
            verdict = np.where(skipped, found["feedthrough"].verdict, feedthrough.verdict)
            instant = verdict == Findings.LINK
            links = instant | instant.T | (delayed.verdict == Findings.LINK)
            blankets = [mask_of(np.flatnonzero(row)) for row in links | links.T | links @ links.T]
            search = replace(searches.blanket(blankets), max_set=self.max_set)
            yield from search.rounds(feedthrough, delayed)


def _plan(part: Part, findings: Findings, found: Findings) -> Plan:
    findings.capped = found.capped
    tests = findings.standing_tests(part)
    asked = [(i, j, int(found.presents[i, j]) & ~(1 << i | 1 << j)) for i, j in tests]
    return given_all_pasts(part, findings, asked)
