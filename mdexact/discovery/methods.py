"""The methods of reconstruction by name. Each runs on any source."""

from collections.abc import Callable

from mdexact.discovery.md import carry_out, mixed_delay
from mdexact.discovery.seam import Findings, Part, Source
from mdexact.discovery.searches import PoolSearch, Search

Outcome = dict[str, Findings]
"""The findings on "feedthrough", for unordered pairs, and on "delayed", for ordered ones."""

_ALL_PASTS = PoolSearch(lambda source, target: [0], full_past=True)


def md(source: Source, search: Search) -> Outcome:
    """Section IV: both tests."""
    feedthrough, delayed = Findings(len(source.nodes)), Findings(len(source.nodes))
    source.dismiss(feedthrough, delayed, search.full_past, presents=True)
    mixed_delay(source, search, feedthrough, delayed)
    return {"feedthrough": feedthrough, "delayed": delayed}


def delayed_only(source: Source, search: Search) -> Outcome:
    """Corollary III.5: Test 2 alone, which gives no false link but misses static ones."""
    return md(source, search) | {"feedthrough": Findings(len(source.nodes))}


def granger(source: Source, search: Search) -> Outcome:
    """Corollary III.4: the target on all pasts, with and without the source's."""
    size = len(source.nodes)
    delayed = Findings(size)
    source.dismiss(Findings(size), delayed, full_past=True, presents=False)
    carry_out(source, [_ALL_PASTS.plan(Part.PAST, delayed, *delayed.standing(symmetric=False))])
    return {"feedthrough": Findings(size), "delayed": delayed}


METHODS: dict[str, Callable[[Source, Search], Outcome]] = {
    "md": md,
    "delayed-only": delayed_only,
    "granger": granger,
}
SEARCHING = ("md", "delayed-only")
"""The methods that use a search, and to which the paper's guarantee applies."""
