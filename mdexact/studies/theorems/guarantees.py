"""III.5 to III.7, MD, Observation 2 and our searches: no test reports a link that is not there."""

# A tally calls its witness at once, so a witness may use the variables of its loop.
# ruff: noqa: B023

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from mdexact import limits
from mdexact.arrays import Indices
from mdexact.discovery import searches
from mdexact.discovery.md import mixed_delay
from mdexact.discovery.methods import Outcome
from mdexact.discovery.questions import Findings
from mdexact.display import link_text
from mdexact.model.nodesets import bits, indicators, members
from mdexact.studies.theorems.projections import Sets
from mdexact.studies.theorems.report import NO, OPEN, YES, Tally, Truths, Witness
from mdexact.studies.theorems.study import Study, listed

_Pairs = tuple[Indices, ...]
"""The sources, then the targets."""

_TESTS = ("feedthrough", "delayed")


def delayed_test(study: Study) -> list[Tally]:
    """III.5, for each ordered pair."""
    return [_sound(Tally(), study, study.outcome("exhaustive"), ["delayed"])]


def feedthrough_test(study: Study) -> list[Tally]:
    """III.7, for each pair."""
    return [_sound(Tally(), study, study.outcome("exhaustive"), ["feedthrough"])]


def strict_causality(study: Study) -> list[Tally]:
    """III.6, for each ordered pair: one set makes both filters strictly causal."""
    outcome = study.outcome("exhaustive")
    tally = _sound(Tally(), study, outcome, ["feedthrough"])
    return [_sound(tally, study, outcome, ["feedthrough"], forwards=False)]


def no_false_link(study: Study) -> list[Tally]:
    """MD, for each of its tests; then the prose's quantifier and the pseudocode's shortcut."""
    outcome = study.outcome("exhaustive")
    return [_sound(Tally(), study, outcome), _some_set(study), _one_direction(study, outcome)]


def _some_set(study: Study) -> Tally:
    """The prose links a pair as soon as one set leaves it a feedthrough."""
    tally, linked = Tally(), _linked(study, "delayed")
    for i, j in combinations(range(study.size), 2):
        if linked[i, j] or linked[j, i] or tally.witness:
            tally.instances += 3 ** (study.size - 2)
            continue
        pasts, presents = study.all_sets(i, j)
        pasts = pasts | 1 << i | 1 << j
        fewer, more = Sets.of(j, pasts, presents), Sets.of(j, pasts, presents | 1 << i)
        tally.add_all(
            study.projections.same_error(fewer, more, first_failure=True),
            lambda row: {
                "source": study.nodes[i],
                "target": study.nodes[j],
                "given": (given := study.signals(pasts[row] & ~(1 << i), presents[row])),
                "detail": f"{study.nodes[i]} and {study.nodes[j]} are not linked, yet given "
                f"{listed(given)} the filter between them has a feedthrough.",
            },
        )
    return tally


def _one_direction(study: Study, outcome: Outcome) -> Tally:
    """The pseudocode stops at the first direction in which Test 2 finds a link."""
    tally, pairs = Tally(), _pairs(study, "feedthrough")
    instant, delayed = (outcome[test].verdict for test in _TESTS)
    spared = (instant == Findings.LINK) | (delayed == Findings.NO_LINK)
    spared |= delayed.T == Findings.NO_LINK
    doubt = np.any([v == Findings.UNDECIDED for v in (instant, delayed, delayed.T)], axis=0)

    def witness(row: int) -> Witness:
        a, b = (study.nodes[end[row]] for end in pairs)
        detail = (
            f"Test 2 finds {a} -> {b} and {b} -> {a}, and only the one tried first is reported."
        )
        return {"source": a, "target": b, "detail": detail}

    tally.add_all(np.where(spared, YES, np.where(doubt, OPEN, NO))[pairs], witness)
    return tally


def blankets(study: Study) -> list[Tally]:
    """Observation 2, with the graph's blankets and with those of the non-causal Wiener filter."""
    corrected, estimated = _within(study, study.blankets), study.formulas.spectral_blankets()
    return [corrected, corrected if estimated == study.blankets else _within(study, estimated)]


def _within(study: Study, pools: list[int]) -> Tally:
    """The plain search. MD's first guess, the parents, need not lie in these blankets."""
    outcome = {test: Findings(study.size) for test in _TESTS}
    for test, findings in outcome.items():
        findings.verdict[_linked(study, test)] = Findings.NO_LINK  # Vacuous, so not searched.
    mixed_delay(study.projections.source, searches.blanket(pools), *outcome.values())
    return _sound(Tally(), study, outcome)


def our_searches(study: Study) -> list[Tally]:
    """No false link in any search, no link lost to a narrower one, and the argument's steps."""
    tally, small = Tally(), study.size <= limits.ALL_SETS_NODES
    for search in ("blanket", "full-past", "local") if small else ("local",):
        _sound(tally, study, study.outcome(search), where=f" with the {search} search")
    nested = [("exhaustive", "blanket"), *pairwise(["exhaustive", "full-past", "local"])]
    for wide, narrow in nested if small else ():
        for test in _TESTS:
            pairs = _pairs(study, test)
            before, after = (_absent(study.outcome(s)[test])[pairs] for s in (wide, narrow))
            kept = np.where((before == OPEN) | (after == OPEN), OPEN, NO)
            tally.add_all(
                np.where((before == YES) | (after == NO), YES, kept),
                lambda row: (
                    _case(study, test, pairs, row)
                    | {"detail": f"The {narrow} search loses a link that the {wide} search finds."}
                ),
            )
    _argument(tally, study, small)
    if not small:
        tally.note = (
            f"Above {limits.ALL_SETS_NODES} nodes, only the local search and its argument are run."
        )
    return [tally]


def _argument(tally: Tally, study: Study, enclose: bool) -> None:
    """Steps 1 to 3 of docs/searches.md, for each node and all the others at once.

    Step 4 follows from the definition of a neighbour, so there is nothing to check.
    """
    relatives = study.relatives
    above = [relatives.instantaneous_ancestors(1 << node) for node in range(study.size)]
    for node, name in enumerate(study.nodes):
        feeds, estimate = relatives.feedthrough_parents[node], study.formulas.estimate(node)
        steps: list[int] = [OPEN] * 3
        if estimate:
            best = YES if estimate.is_best(study.everyone, feeds) else NO
            if best and enclose:
                sets = Sets.of(node, study.everyone, feeds)
                (best,) = study.projections.has_error(sets, estimate.variance)
            steps = [
                best,
                not estimate.pasts & ~(relatives.parents[node] | 1 << node),
                all(
                    above[other] >> node & 1 and not above[node] >> other & 1
                    for other in members(estimate.correlated & ~(1 << node))
                ),
            ]
        tally.add_all(
            np.array(steps),
            lambda row: {
                "target": name,
                "step": row + 1,
                "detail": f"Step {row + 1} of the argument for the local search fails at {name}.",
            },
        )


def _sound(
    tally: Tally,
    study: Study,
    outcome: Outcome,
    tests: Sequence[str] = _TESTS,
    where: str = "",
    forwards: bool = True,
) -> Tally:
    """Each test of a pair that is not linked must have a separating set, which is proved again."""
    for test in tests:
        findings, pairs = outcome[test], _pairs(study, test)
        linked = _linked(study, test)[pairs]
        truths = np.where(linked, YES, _absent(findings)[pairs])
        (rows,) = np.nonzero(~linked & (truths == YES))
        if len(rows) and study.size <= limits.ALL_SETS_NODES:
            ends = pairs[0][rows], pairs[1][rows]
            sets = np.array([*ends, findings.pasts[ends], findings.presents[ends]])
            if (asked := (test, forwards, sets.tobytes())) not in study.confirmed:
                study.confirmed[asked] = _confirmed(study, test, findings, ends, forwards)
            truths[rows] = study.confirmed[asked]
        tally.add_all(truths, lambda row: _false_link(study, test, pairs, row, where))
    return tally


def _confirmed(
    study: Study, test: str, findings: Findings, pairs: _Pairs, forwards: bool
) -> Truths:
    """Whether the sets that a search recorded do separate, by enclosures and exact filters."""
    source, target = pairs if forwards else pairs[::-1]
    bit, own = bits(study.size)[source], bits(study.size)[target]
    pasts, presents = findings.pasts[pairs] | bit | own, findings.presents[pairs] & ~(bit | own)
    if test == "delayed":
        return study.separated(Sets(target, pasts & ~bit, presents), Sets(target, pasts, presents))
    # Test 1 asks for a zero partial correlation, which the filter of either end may show.
    fewer, more = Sets(target, pasts, presents), Sets(target, pasts, presents | bit)
    mirrored = Sets(source, pasts, presents), Sets(source, pasts, presents | own)
    readings = np.array([study.read_filters(fewer, more), study.read_filters(*mirrored)])
    exact = np.where((readings == NO).any(axis=0), NO, readings.max(axis=0))
    return study.projections.same_error(fewer, more, exact)


def _linked(study: Study, test: str) -> NDArray[np.bool_]:
    """[source, target]: whether the model has what this test looks for."""
    relatives = study.relatives
    masks = relatives.children if test == "delayed" else relatives.feedthrough_neighbours
    return indicators(masks, study.size)


def _pairs(study: Study, test: str) -> _Pairs:
    distinct = ~np.eye(study.size, dtype=bool)
    return np.nonzero(distinct if test == "delayed" else np.triu(distinct))


def _absent(findings: Findings) -> Truths:
    verdict = findings.verdict
    return np.where(verdict == Findings.NO_LINK, YES, np.where(verdict == Findings.LINK, NO, OPEN))


def _case(study: Study, test: str, pairs: _Pairs, row: int) -> Witness:
    source, target = (study.nodes[end[row]] for end in pairs)
    return {"test": test, "source": source, "target": target}


def _false_link(study: Study, test: str, pairs: _Pairs, row: int, where: str = "") -> Witness:
    case = _case(study, test, pairs, row)
    edge = link_text(test, case["source"], case["target"])
    return case | {"detail": f"No set is found to rule out the false {test} link {edge}{where}."}
