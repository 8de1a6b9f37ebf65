"""The rivals of Section V that test conditional independence, for linear-Gaussian networks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from mdexact import limits
from mdexact.discovery.md import carry_out, count_text
from mdexact.discovery.questions import Cost, Findings, Part, Questions, Source
from mdexact.discovery.searches import Plan, PoolSearch, Search, given_all_pasts
from mdexact.errors import LimitError
from mdexact.model.nodesets import bits, mask_of, members
from mdexact.oracle.verdict import Evidence

Outcome = dict[str, Findings]
"""The findings on "feedthrough", for unordered pairs, and on "delayed", for ordered ones."""
Sets = Callable[[int, int], Iterable[int]]
"""From a source and a target, to masks of nodes."""

_ALL_PASTS = PoolSearch(lambda source, target: [0], full_past=True)


def granger(source: Source, search: Search) -> Outcome:
    """Corollary III.4: the target on all pasts, with and without the source's."""
    size = len(source.nodes)
    delayed = Findings(size)
    source.prune(Findings(size), delayed, full_past=True, presents=False)
    carry_out(source, [_ALL_PASTS.plan(Part.PAST, delayed, delayed.standing_tests(Part.PAST))])
    return {"feedthrough": Findings(size), "delayed": delayed}


def extended_granger(source: Source, search: Search) -> Outcome:
    """Partially correlated innovations, then Granger's test given those presents as well."""
    size = len(source.nodes)
    feedthrough, delayed = Findings(size), Findings(size)
    _ask_once(source, Part.PRESENT, feedthrough, [(1 << size) - 1] * size)
    either_way = np.minimum(feedthrough.verdict, feedthrough.verdict.T)
    _ask_once(source, Part.PAST, delayed, _columns(either_way == Findings.LINK))
    _mark_undecided(delayed, (either_way == Findings.UNDECIDED).any(axis=0), feedthrough)
    return {"feedthrough": feedthrough, "delayed": delayed}


def directed_information(source: Source, search: Search) -> Outcome:
    """The target on its past and all others' present and past, with and without the source."""
    size = len(source.nodes)
    directed = Findings(size)
    _ask_once(source, Part.BOTH, directed, [(1 << size) - 1] * size)
    return {"feedthrough": Findings(size), "delayed": directed}


def two_step(source: Source, search: Search) -> Outcome:
    """Lagged parents as in the PC algorithm, then both tests given the parents of both ends."""
    size = len(source.nodes)
    choice, unsure = _lagged_parents(source, getattr(search, "max_set", None))
    parents = _columns(choice.verdict == Findings.LINK)
    outcome = {"feedthrough": Findings(size), "delayed": Findings(size)}
    for part, findings in zip((Part.PRESENT, Part.PAST), outcome.values(), strict=True):
        _given_no_present(source, part, findings, lambda i, j: [parents[i] | parents[j]])
        _mark_undecided(findings, unsure | unsure[:, None], choice)
        findings.capped = choice.capped
    return outcome


def _lagged_parents(source: Source, max_set: int | None) -> tuple[Findings, NDArray[np.bool_]]:
    """Drop a candidate once the pasts of 0, 1, 2... other candidates separate it from the target.

    Candidates change only between sizes, so the order of the nodes does not matter. Also gives the
    targets for which some step was undecided.
    """
    size = len(source.nodes)
    choice, unsure = Findings(size), np.zeros(size, bool)
    for depth in range(size - 1):
        left = _columns((choice.verdict != Findings.NO_LINK) & ~np.eye(size, dtype=bool))
        counts = [mask.bit_count() for mask in left]
        choice.capped = max_set is not None and max_set < depth < max(counts)
        if choice.capped or depth >= max(counts):
            break

        def subsets(i: int, j: int, left: list[int] = left, depth: int = depth) -> Iterator[int]:
            return map(mask_of, combinations(members(left[j] & ~(1 << i)), depth))

        sets = sum(count * comb(count - 1, depth) for count in counts if count)
        _given_no_present(source, Part.PAST, choice, subsets, sets)
        unsure |= (choice.verdict == Findings.UNDECIDED).any(axis=0)
    return choice, unsure


def _given_no_present(
    source: Source, part: Part, findings: Findings, pasts: Sets, sets: int | None = None
) -> None:
    """Ask each standing test given each of its `pasts` and those of its ends: `sets` in all."""
    size, tests = findings.size, findings.standing_tests(part)
    sets = len(tests) if sets is None else sets

    def batches() -> Iterator[Questions]:
        rows = [(i, j, mask | 1 << i | 1 << j) for i, j in tests for mask in pasts(i, j)]
        if rows:
            ends = np.array([row[:2] for row in rows], np.intp)
            masks, none = np.array([row[2] for row in rows], bits(size).dtype), ends[:, :0]
            yield Questions(part, size, ends[:, 0], ends[:, 1], masks, none, none)

    carry_out(source, [Plan(findings, Cost(sets, min(2 * sets, 2**size)), batches)])


def _ask_once(source: Source, part: Part, findings: Findings, presents: list[int]) -> None:
    """Ask each test once, given its target's entry of `presents`, less its two ends."""
    size, tests = findings.size, findings.standing_tests(part)
    work = sum(presents[j].bit_count() ** 3 for _, j in tests)
    if work > limits.PRESENTS_WORK:
        raise LimitError(
            f"This method conditions on so many presents that {size} nodes take "
            f"{count_text(work)} units of work, and the limit is {limits.PRESENTS_WORK:,.0f}. "
            "The methods 'granger', and 'md' with the 'local' search, scale to large networks."
        )
    asked = [(i, j, presents[j] & ~(1 << i | 1 << j)) for i, j in tests]
    carry_out(source, [given_all_pasts(part, findings, asked)])


def _columns(chosen: NDArray[np.bool_]) -> list[int]:
    """For each target, the mask of its chosen sources."""
    return [mask_of(np.flatnonzero(column).tolist()) for column in chosen.T]


def _mark_undecided(findings: Findings, unsure: NDArray[np.bool_], earlier: Findings) -> None:
    """A test is undecided if its conditioning set hangs on an undecided test in `earlier`."""
    if unsure.any():
        tests = unsure & (findings.verdict != Findings.UNTESTED)
        on_grid = any(found and found.kind == "grid" for found in earlier.evidence[:].flat)
        findings.verdict[tests] = Findings.UNDECIDED
        findings.evidence[tests] = Evidence(
            "grid" if on_grid else "enclosure", "a test that chooses its set is undecided"
        )
