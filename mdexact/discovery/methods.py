"""The methods of reconstruction by name. Each runs on any source."""

from collections.abc import Callable

from mdexact.discovery import rivals, searches
from mdexact.discovery.md import carry_out, mixed_delay
from mdexact.discovery.questions import Findings, Source
from mdexact.discovery.rivals import Outcome
from mdexact.discovery.searches import Search


def md(source: Source, search: Search) -> Outcome:
    """Section IV: both tests."""
    feedthrough, delayed = Findings(len(source.nodes)), Findings(len(source.nodes))
    source.prune(feedthrough, delayed, search.full_past, presents=True)
    mixed_delay(source, search, feedthrough, delayed)
    return {"feedthrough": feedthrough, "delayed": delayed}


def delayed_only(source: Source, search: Search) -> Outcome:
    """Corollary III.5: Test 2 alone, which gives no false link but misses static ones."""
    size = len(source.nodes)
    skipped, delayed = Findings(size), Findings(size)
    source.prune(skipped, delayed, search.full_past, presents=True)
    for plans in search.rounds(skipped, delayed):
        carry_out(source, [plan for plan in plans if plan.findings is delayed])
    return {"feedthrough": Findings(size), "delayed": delayed}


def wiener(source: Source, search: Search) -> Outcome:
    """The pairs that the non-causal Wiener filter joins. They have no direction and no timing."""
    return {"feedthrough": source.two_sided(), "delayed": Findings(len(source.nodes))}


METHODS: dict[str, Callable[[Source, Search], Outcome]] = {
    "md": md,
    "delayed-only": delayed_only,
    "granger": rivals.granger,
    "extended-granger": rivals.extended_granger,
    "two-step": rivals.two_step,
    "directed-information": rivals.directed_information,
    "wiener": wiener,
}
SEARCHING = ("md", "delayed-only")
"""The methods that use a search, and to which the paper's guarantee applies."""


def remedies(method: str, search: str, max_set: int | None, has_local: bool = True) -> list[str]:
    """What would make a run smaller. Only those options are named that act on its method."""
    if method in SEARCHING:
        return searches.cheaper(search, max_set, has_local)
    return searches.tighter_cap(max_set) if method == "two-step" else []
