"""From the answers of an implementation to the outcome of each check."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import comb
from statistics import fmean

from mdexact.testing.graphs import (
    Answer,
    Fault,
    Graph,
    Link,
    Pair,
    extra_links,
    missed_links,
    true_links,
    undirected,
)
from mdexact.testing.mistakes import Wrong, name_mistakes
from mdexact.testing.report import Outcome
from mdexact.testing.suite import Case, Suite
from mdexact.testing.thresholds import MISS, Tolerance, too_large_a_share

RATES = {"false-link-rate": "alpha", "missed-link-rate": "power"}
"""The checks on all the data sets together, and the mistake that each finds."""

_HEADINGS = {"false": "False", "missed": "Missed", "true": "In the model, but not in MD's answer"}

Answers = Mapping[Case, Sequence[Answer]]


def judge_case(case: Case, answers: Sequence[Answer], tolerance: Tolerance) -> Outcome:
    """A wrong graph is put down to false, true or missed links, until `with_mistakes_named`."""
    outcome = partial(Outcome, case.name, model=case.net, samples=case.samples)
    for fault in (answer for answer in answers if isinstance(answer, Fault)):
        return outcome(fault.kind, fault.message, error=fault.error)
    graphs = [answer for answer in answers if not isinstance(answer, Fault)]
    clauses: dict[str, list[str]] = defaultdict(list)
    failed, true = [], true_links(case.net)
    for find, too_many in (extra_links, tolerance.false), (missed_links, tolerance.missed):
        errors = [find(graph, case.expected) for graph in graphs]
        counts = Counter(pair for links in errors for pair in _pairs(links))
        failing = {pair for pair, count in counts.items() if count >= too_many}
        links = Counter(link for links in errors for link in links if link.pair in failing)
        failed += [g for g, found in zip(graphs, errors, strict=True) if _pairs(found) & failing]
        for link in sorted(links):
            kind = "missed" if find is missed_links else "true" if link in true else "false"
            clauses[kind].append(_counted(link, links[link], tolerance.data_sets))
    if not clauses:
        return outcome(None, "")
    wrong = Wrong(case, Counter(failed).most_common(1)[0][0])
    kinds = [kind for kind in _HEADINGS if kind in clauses]
    detail = " ".join(f"{_HEADINGS[kind]}: {', '.join(clauses[kind])}." for kind in kinds)
    return outcome(f"{kinds[0]}-links", detail, wrong=wrong)


def with_mistakes_named(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The more outcomes there are, the better a mistake can be told from others."""
    names = name_mistakes([outcome.wrong for outcome in outcomes if outcome.wrong])
    return [replace(it, mistake=names[it.wrong]) if it.wrong in names else it for it in outcomes]


def judge_rate(name: str, answers: Answers, alpha: float) -> Outcome:
    """One of `RATES`. A data set without a graph is left to the check of its case."""
    false = RATES[name] == "alpha"
    shares = []
    for case, given in answers.items():
        instant, true = undirected(case.expected), true_links(case.net)
        at_risk = comb(len(case.net.nodes), 2) - len(instant)
        for graph in (answer for answer in given if not isinstance(answer, Fault)):
            if false and at_risk:
                extra = _pairs(extra_links(graph, case.expected) - true)
                shares.append(len(extra - instant) / at_risk)
            elif not false and case.expected:
                missed = _pairs(missed_links(graph, case.expected))
                shares.append(len(missed) / len(_pairs(case.expected)))
    if not shares:
        return Outcome(name, "unanswered", "No data set has a graph.")
    allowed = alpha if false else MISS
    share, limit = fmean(shares), too_large_a_share(len(shares), allowed)
    detail = (
        f"On {len(shares)} data sets, {share:.1%} of pairs have a {'false' if false else 'missed'} "
        f"link. With {100 * allowed:g}% allowed, the check fails from {100 * limit:.3g}%."
    )
    return Outcome(name, RATES[name] if share >= limit else None, detail, rate=share)


def rate_checks(suite: Suite) -> list[str]:
    return list(RATES) if suite.options.takes == "data" else []


def _pairs(links: Graph) -> set[Pair]:
    return {link.pair for link in links}


def _counted(link: Link, count: int, data_sets: int) -> str:
    return f"{link} in {count} of {data_sets} data sets" if data_sets > 1 else str(link)
