"""Naming the kind of mistake behind wrong answers. A name is a hint, and decides no verdict."""

from collections.abc import Callable, Iterator, Sequence
from math import comb
from typing import NamedTuple

from mdexact.discovery import searches
from mdexact.discovery.reconstruct import reconstruct
from mdexact.oracle.queries import separated, strictly_causal
from mdexact.testing.graphs import (
    Graph,
    Link,
    extra_links,
    graph_of,
    missed_links,
    skeleton,
    true_links,
    undirected,
)
from mdexact.testing.suite import Case

_MOST = 0.6
"""A mistake is named only if it accounts for this share of the wrong answers still unexplained."""
_SMALL_MARGIN = {"model": 1e-4, "data": 0.05}


class Wrong(NamedTuple):
    case: Case
    answer: Graph

    @property
    def extra(self) -> Graph:
        return extra_links(self.answer, self.case.expected)

    @property
    def false(self) -> Graph:
        return self.extra - true_links(self.case.net)

    @property
    def missed(self) -> Graph:
        return missed_links(self.answer, self.case.expected)


def _empty(wrong: Wrong) -> bool:
    return not wrong.answer


def _complete(wrong: Wrong) -> bool:
    return bool(wrong.false) and len(skeleton(wrong.answer)) == comb(len(wrong.case.net.nodes), 2)


def _transposed(wrong: Wrong) -> bool:
    return {link.reversed for link in wrong.answer} == wrong.case.expected


def _one_direction(wrong: Wrong) -> bool:
    return not wrong.extra and all(link.reversed in wrong.answer for link in wrong.missed)


def _listed_twice(wrong: Wrong) -> bool:
    instant = undirected(wrong.case.expected)
    return not wrong.missed and all(link.pair in instant for link in wrong.extra)


def _graph_by(case: Case, method: str, search: str = "exhaustive") -> Graph:
    return graph_of(reconstruct(case.net, method, search), case.options.skeleton_only)


def _granger(wrong: Wrong) -> bool:
    """Granger's false links may be too weak to show in data."""
    granger = _graph_by(wrong.case, "granger")
    least = granger & wrong.case.expected if wrong.case.samples else granger
    return least <= wrong.answer <= granger


def _other_search(wrong: Wrong) -> bool:
    return any(wrong.answer == _graph_by(wrong.case, "md", search) for search in searches.NAMES)


def _threshold(wrong: Wrong) -> bool:
    def margin(link: Link) -> float:
        tests = (wrong.case.result.test(*test) for test in _tests_behind(link))
        return max(test.margin for test in tests if test)

    small = _SMALL_MARGIN[wrong.case.options.takes]
    return not wrong.extra and all(margin(link) < small for link in wrong.missed)


def _no_own_past(wrong: Wrong) -> bool:
    """Each extra link's separating set stops separating without the target's past."""

    def needs_it(kind: str, source: str, target: str) -> bool:
        test = wrong.case.result.test(kind, source, target)
        assert test
        given = [*test.present, *(f"{node}/z" for node in test.past)]
        return not test.link and not _separates(wrong, kind, source, target, given)

    return _all_explained(wrong.extra, needs_it)


def _prose_reading(wrong: Wrong) -> bool:
    """For each false link there is a set that does not separate, beside the one that does."""

    def some_set_links(kind: str, source: str, target: str) -> bool:
        others = [node for node in wrong.case.net.nodes if node not in (source, target)]
        sets = [], others, *([node] for node in others)
        return not all(_separates(wrong, kind, source, target, [*s, f"{target}/z"]) for s in sets)

    return _all_explained(wrong.false, some_set_links)


def _beyond_md(wrong: Wrong) -> bool:
    return not wrong.false and not wrong.missed


def _kinds(wrong: Wrong) -> bool:
    return skeleton(wrong.answer) == skeleton(wrong.case.expected)


def _all_explained(links: Graph, explained: Callable[[str, str, str], bool]) -> bool:
    return bool(links) and all(
        any(explained(*test) for test in _tests_behind(link)) for link in links
    )


def _tests_behind(link: Link) -> Iterator[tuple[str, str, str]]:
    for kind in ("feedthrough", "delayed") if link.kind == "skeleton" else (link.kind,):
        yield kind, link.source, link.target
        if link.kind != "delayed":
            yield kind, link.target, link.source


def _separates(wrong: Wrong, kind: str, source: str, target: str, given: list[str]) -> bool:
    if kind == "feedthrough":
        return strictly_causal(wrong.case.net, target, source, given).value is not False
    return separated(wrong.case.net, target, f"{source}/z", given).value is not False


_KNOWN: dict[str, tuple[Callable[[Wrong], bool], str]] = {
    "transposed": (
        _transposed,
        "Source and target look swapped. A delayed link is [source, target], which is "
        "H[target, source].",
    ),
    "one-direction": (
        _one_direction,
        "Only one direction of a two-way delay is reported. Run Test 2 both ways.",
    ),
    "listed-twice": (
        _listed_twice,
        "Pairs with a feedthrough are listed as delayed too. 'delayed' is for the other pairs.",
    ),
    "empty": (_empty, "The graph is empty."),
    "threshold": (
        _threshold,
        "Only weak links are missed, which looks like a threshold on margins, or rounding.",
    ),
    "granger": (
        _granger,
        "This looks like plain Granger causality, which conditions on no present value.",
    ),
    "other-search": (
        _other_search,
        "This is the answer of another search. Say which the implementation uses, with `search`.",
    ),
    "true-links": (
        _beyond_md,
        "These links are in the model, but MD does not report them: one of its sets separates the "
        "pair, as happens where paths cancel. The kit expects MD's answer, not the model's graph.",
    ),
    "no-own-past": (_no_own_past, "The target's own past looks left out of the regressions."),
    "prose-reading": (
        _prose_reading,
        "A link needs every set to link it. Either one set is taken as enough, as in the prose of "
        "Section IV, or the sets that separate go untried.",
    ),
    "complete": (_complete, "The graph is complete: every pair is linked."),
    "kinds": (_kinds, "The skeleton is right, but a kind of link or a direction is wrong."),
}
"""Of two that account for as many answers, the earlier is named."""

DESCRIPTIONS = {kind: text for kind, (_, text) in _KNOWN.items()} | {
    "false-links": "There are false links.",
    "missed-links": "Links are missed.",
    "alpha": "False links are more frequent than the claimed alpha allows.",
    "power": "Links are missed too often for these sample sizes.",
    "crash": "The implementation crashed.",
    "malformed": "The answer is malformed.",
    "unanswered": "An answer is missing.",
}


def name_mistakes(wrongs: Sequence[Wrong]) -> dict[Wrong, str]:
    """The mistake behind each wrong answer, where one accounts for most of them."""
    names: dict[Wrong, str] = {}
    left = set(wrongs)
    accounts = {kind: set(filter(fits, left)) for kind, (fits, _) in _KNOWN.items()}
    while left:
        best = max(accounts, key=lambda kind: len(accounts[kind] & left))
        if len(accounts[best] & left) < _MOST * len(left):
            break
        names |= dict.fromkeys(accounts[best] & left, best)
        left -= accounts[best]
    return names
