"""III.1 to III.4: what a node's parents in a recursive representation say of its filters."""

# A tally calls its witness at once, so a witness may use the variables of its loop.
# ruff: noqa: B023

import numpy as np

from mdexact.algebra.exact.rational import ZERO, Z
from mdexact.errors import LimitError
from mdexact.model.nodesets import Masks, bits, mask_of, members
from mdexact.model.representations import (
    DOUBLE,
    SINGLE,
    least_kind,
    parent_sets,
)
from mdexact.model.signals import Signal
from mdexact.spectral.wiener import WienerFilter
from mdexact.studies.theorems import formulas
from mdexact.studies.theorems.formulas import Weights
from mdexact.studies.theorems.projections import Projections, Sets
from mdexact.studies.theorems.report import NO, OPEN, YES, Tally, Truths, Witness, agree
from mdexact.studies.theorems.study import Study, listed


def propagation(study: Study) -> list[Tally]:
    """III.1, for each node and each set of instantaneous ancestors that it can have."""
    tally, net, above = Tally(), study.net, study.relatives.instantaneous_ancestors
    for target, name in enumerate(study.nodes):
        singles = np.unique(parent_sets(net, target)[0]).tolist()
        ancestors = np.unique([above(s | 1 << target) for s in singles])
        felt = mask_of(k for k, gain in enumerate(study.direct_term.rows[target]) if gain != 0)
        tally.add_all(
            felt & ~ancestors == 0,
            lambda row: {
                "target": name,
                "ancestors": study.signals(ancestors[row], ancestors[row]),
                "detail": f"{name} depends on the present noise of "
                f"{listed(study.signals(felt & ~ancestors[row], felt))}, which is no ancestor.",
            },
        )
    return [tally]


def prediction(study: Study) -> list[Tally]:
    """III.2, for each node and each choice of its single- and double-headed parents."""
    corrected, printed = Tally(), Tally()
    every = [parent_sets(study.net, target) for target in range(study.size)]
    study.projections.solve(np.concatenate([s | d | 1 << j for j, (s, d) in enumerate(every)]))
    for target, (single, double) in enumerate(every):
        sets = Sets.of(target, single | double | 1 << target, single)
        _check_filter(study, corrected, sets, formulas.parent_filter)
        _check_filter(study, printed, sets, formulas.printed_parent_filter)
    return [corrected, printed]


def _check_filter(study: Study, tally: Tally, sets: Sets, formula: formulas.Formula) -> None:
    """A formula's error must be orthogonal to all that is given, and have the enclosed variance.

    Where it is not proved orthogonal, the formula is compared with the exact filter.
    """
    target = int(sets.target[0])
    name, F = study.nodes[target], study.formulas.predictor(target)
    weights = {} if F is None else formula(target, study.formulas.rows[target], F)
    truths, refuted = np.full(len(sets.target), OPEN), np.zeros(len(sets.target), bool)
    found: dict[int, Weights] = {}
    proved = None if F is None else study.formulas.proved(target, weights)
    best = np.zeros(len(sets.target), bool)
    if estimate := proved or study.formulas.estimate(target):
        best = estimate.is_best(sets.pasts, sets.presents)
        enclosed = study.projections.has_error(sets, estimate.variance)
        refuted = enclosed == NO
        truths[best] = enclosed[best] if proved else NO  # The best estimate is unique.
    for row in np.flatnonzero(~best).tolist() if F is not None else ():
        if (exact := _exact_filter(study, sets, row)) is None:
            break
        found[row], truths[row] = exact, exact == weights
        if exact != weights:
            break

    def witness(row: int) -> Witness:
        given = study.signals(sets.pasts[row], sets.presents[row])
        case: Witness = {"target": name, "given": given}
        if truths[row] == OPEN:
            return case
        if row not in found and refuted[row]:
            detail = f"The error of {name} from {listed(given)} is not that of the formula."
            return case | {"detail": detail}
        true = found.get(row, estimate.weights if estimate else {})
        node = min(k for k in {*true, *weights} if true.get(k, ZERO) != weights.get(k, ZERO))
        right, wrong = (str(each.get(node, ZERO)) for each in (true, weights))
        detail = (
            f"The estimate of {name} from {listed(given)} applies {right} to "
            f"{study.nodes[node]}, and the formula says {wrong}."
        )
        return case | {"on": study.nodes[node], "filter": right, "formula": wrong, "detail": detail}

    tally.add_all(truths, witness)


def _exact_filter(study: Study, sets: Sets, row: int) -> Weights | None:
    presents = int(sets.presents[row])
    given = [Signal(node, 1 - (presents >> node & 1)) for node in members(sets.pasts[row])]
    try:
        solved = WienerFilter(study.net, Signal(int(sets.target[row])), given).exact()
    except LimitError:
        return None
    return {node: weight for node, weight in solved.components.items() if weight}


def extended_granger(study: Study) -> list[Tally]:
    """III.3, for each ordered pair and each choice of the target's other parents."""
    corrected, printed = Tally(), Tally()
    for target in range(study.size) if study.size > 1 else ():
        source, single, double = _other_parents(study, target)
        given = single | double | 1 << target
        more = Sets.of(target, given | bits(study.size)[source], single)
        separated = study.separated(Sets.of(target, given, single), more)
        conditions = _conditions(study, target, source, given, [single, single | double])
        for tally, condition in zip((corrected, printed), conditions, strict=True):

            def witness(row: int) -> Witness:
                name, past = study.nodes[target], Signal(source[row], 1).label(study.nodes)
                names = study.signals(given[row], single[row])
                facts = (
                    ("", "neither (a) nor (b) holds")
                    if separated[row] == YES
                    else (
                        "not ",
                        "(b) holds" if (source[row], target) in study.net.links else "(a) holds",
                    )
                )
                detail = (
                    f"{name} is {facts[0]}separated from {past} by {listed(names)}, yet {facts[1]}."
                )
                return {"target": name, "source": past, "given": names, "detail": detail}

            tally.add_all(agree(separated, condition), witness)
    return [corrected, printed]


def _other_parents(study: Study, target: int) -> tuple[Masks, Masks, Masks]:
    """Each source, once with every choice of S_c and S_s. Its own edge changes neither."""
    single, double = parent_sets(study.net, target)
    parts = []
    for source in members(study.everyone & ~(1 << target)):
        kinds = SINGLE * (single >> source & 1) + DOUBLE * (double >> source & 1)
        rows, rest = kinds == least_kind(study.net, source, target), ~(1 << source)
        parts.append((np.full(rows.sum(), source), single[rows] & rest, double[rows] & rest))
    sources, singles, doubles = map(np.concatenate, zip(*parts, strict=True))
    return sources, singles, doubles


def _conditions(
    study: Study, target: int, source: Masks, pasts: Masks, forms: list[Masks]
) -> list[Truths]:
    """Whether (a) or (b) holds, for each choice of the presents on which W is conditioned.

    Condition (b) says that W, the component on y_i/z of the estimate of y_i, is some function R.
    That is so exactly when the estimate of y_i - R y_i/z has no component on y_i/z. A probe node
    carries that signal, so W need not have a closed form.
    """
    row, F = study.formulas.rows[target], study.formulas.predictor(target)
    feeds = list(members(study.relatives.feedthrough_parents[target]))
    asked = np.isin(source, feeds)
    truths = np.where(asked, OPEN, np.where(np.isin(source, list(row)), NO, YES))
    conditions = [truths.copy() for _ in forms]
    if F is None or not feeds:
        return conditions
    probes = []
    for parent in feeds:
        H = row[parent]
        R = -(Z * H - Z * H.at_infinity - F * H) / H.at_infinity
        probes.append((parent, 1 - R / Z))
    projections = Projections(study.net.with_probes(probes))
    probe = np.tile(study.size + np.searchsorted(feeds, source[asked]), len(forms))
    without, own = (np.tile(m[asked], len(forms)) for m in (pasts, bits(study.size)[source]))
    presents = np.concatenate([form[asked] for form in forms])
    answers = projections.same_error(
        Sets(probe, without, presents), Sets(probe, without | own, presents)
    )
    for condition, answer in zip(conditions, np.split(answers, len(forms)), strict=True):
        condition[asked] = answer
    return conditions


def granger(study: Study) -> list[Tally]:
    """III.4, for each ordered pair."""
    tally = Tally()
    source, target = np.nonzero(~np.eye(study.size, dtype=bool))
    if len(source):
        fewer = Sets.of(target, study.everyone & ~bits(study.size)[source], 0)
        separated = study.separated(fewer, Sets.of(target, study.everyone, 0))
        absent = [pair not in study.net.links for pair in zip(source, target, strict=True)]
        tally.add_all(
            agree(separated, np.array(absent)),
            lambda row: {
                "source": (tail := study.nodes[source[row]]),
                "target": (head := study.nodes[target[row]]),
                "detail": f"Granger's test {'adds' if absent[row] else 'misses'} {tail} -> {head}.",
            },
        )
    return [tally, tally]
