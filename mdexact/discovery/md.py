"""The Mixed Delay algorithm (Section IV), for any source of answers and any search.

Test 1 keeps a pair if no set makes the filter between its ends strictly causal (Corollary III.7).
Test 2 keeps i -> j if no set separates the past of i from j (Corollary III.5). Unlike the paper's
pseudocode, both directions are always tested, so that the order of the nodes does not matter.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from mdexact import limits
from mdexact.discovery.hubs import WIDE, Enclosing, Hubs, UnboundedError
from mdexact.discovery.questions import Cost, Findings, Questions, Source
from mdexact.discovery.searches import Plan, Search
from mdexact.errors import LimitError


class _TooLargeError(LimitError):
    """A refusal for size. It names no remedy until `advising` adds those of the search."""


def mixed_delay(source: Source, search: Search, feedthrough: Findings, delayed: Findings) -> None:
    """Run both tests on every pair that still stands in their findings."""
    for plans in search.rounds(feedthrough, delayed):
        carry_out(source, plans)


def carry_out(source: Source, plans: Sequence[Plan]) -> None:
    """Run some plans, or state their cost and refuse before any of them starts."""
    cost = Cost(
        sum(plan.cost.sets for plan in plans),
        max(plan.cost.pasts for plan in plans),
        all(plan.cost.full_past for plan in plans),
    )
    pooled = cost.sets > 2**WIDE and all(plan.whole_pools for plan in plans)
    if pooled and isinstance(source, Enclosing):
        source.afford(cost)
        return _around_hubs(source, plans, cost)
    require_few_sets(cost, limits.SEARCH_SETS)
    source.afford(cost)
    for plan in plans:
        source.run(list(plan.batches()), plan.findings)


def _around_hubs(source: Enclosing, plans: Sequence[Plan], cost: Cost) -> None:
    """List the sets if the limit allows, for the least margin. If not, bound the wide pools."""
    tests = [Hubs(source, list(plan.batches()), plan.findings) for plan in plans]
    narrow = sum(_count(test.narrow) for test in tests)
    sets = narrow + sum(_count(test.wide) for test in tests)
    require_few_sets(replace(cost, sets=narrow), limits.SEARCH_SETS)
    try:
        left = [test.wide if sets <= limits.SEARCH_SETS else test.bounded() for test in tests]
    except UnboundedError as cause:
        listing = too_large(f"try {count_text(sets)} conditioning sets", limits.SEARCH_SETS)
        raise _TooLargeError(f"{listing} {cause}") from None
    for test, batches in zip(tests, left, strict=True):
        source.run(test.narrow + batches, test.findings)


def _count(batches: Sequence[Questions]) -> int:
    return sum(len(asked.source) << asked.pool.shape[1] for asked in batches)


def require_few_sets(cost: Cost, limit: int) -> None:
    if cost.sets > limit:
        raise too_large(f"try {count_text(cost.sets)} conditioning sets", limit)


def too_large(work: str, limit: float) -> LimitError:
    return _TooLargeError(f"This search would {work}, and the limit is {count_text(int(limit))}.")


@contextmanager
def advising(remedies: Sequence[str]) -> Iterator[None]:
    """Add to a refusal for size the remedies that fit what is running."""
    try:
        yield
    except _TooLargeError as refusal:
        advice = ", or ".join([*remedies, "take fewer nodes"])
        raise LimitError(f"{refusal} {advice[0].upper()}{advice[1:]}.") from None


def count_text(count: int) -> str:
    """A count of any size, in a few characters."""
    return f"{count:,}" if count < 10**12 else f"about 10^{int(count.bit_length() * 0.30103)}"
