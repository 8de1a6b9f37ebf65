"""Section II, on the processes that a network supplies: its nodes, their pasts and its noises."""

# A tally calls its witness at once, so a witness may use the variables of its loop.
# ruff: noqa: B023

from itertools import product

import numpy as np

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import ZERO, RationalFunction, Z
from mdexact.model.nodesets import bits
from mdexact.model.representations import Representation
from mdexact.studies.theorems.formulas import is_causal
from mdexact.studies.theorems.projections import Sets, is_narrow
from mdexact.studies.theorems.report import NO, OPEN, YES, Tally, agree
from mdexact.studies.theorems.study import Study, listed


def _bounded(function: RationalFunction) -> bool:
    return not circle.locate(function.denominator).on


def spans(study: Study) -> list[Tally]:
    """II.1: (b) for each chain of two links, and (c) for each exchange of a node for a noise whose
    equation has it. Both sides of part (a) are true of every model, so it is not checked."""
    tally, nodes, formulas = Tally(), study.nodes, study.formulas
    stable = [{k: f for k, f in row.items() if is_causal(f)} for row in formulas.rows]
    for target, row in enumerate(stable):
        for middle, outer in row.items():
            for source, inner in stable[middle].items():
                chain = [nodes[source], nodes[middle], nodes[target]]
                detail = f"Part (b): the chain {' -> '.join(chain)} leaves the causal span."
                tally.add(is_causal(outer * inner), lambda: {"nodes": chain, "detail": detail})
    for target, allowed in product(range(study.size), (_bounded, is_causal)):
        equation = formulas.equation(target)
        if not all(map(allowed, equation.values())):
            continue
        for node, pivot in equation.items():
            zeros = circle.locate(pivot.numerator)
            invertible = not zeros.on and (
                allowed is _bounded or not (zeros.outside or pivot.delay)
            )
            solved = [1 / pivot, *(entry / pivot for k, entry in equation.items() if k != node)]
            pair = [nodes[node], nodes[target]]
            detail = f"Part (c) fails when {pair[0]} is exchanged for the noise of {pair[1]}."
            holds = invertible == all(map(allowed, solved))
            tally.add(holds, lambda: {"nodes": pair, "detail": detail})
    return [tally]


def existence(study: Study) -> list[Tally]:
    """II.2, for each target and each set of pasts: a stable predictor is proved, and none on fewer
    pasts has a smaller error."""
    tally, pasts = Tally(), np.arange(study.everyone + 1)
    fewer = pasts[:, None] & ~bits(study.size)
    for target, name in enumerate(study.nodes):
        low, high = study.projections.narrow_errors(Sets.of(target, pasts, 0))
        beaten, narrow = high[fewer].min(axis=1) < low, is_narrow(low, high)
        tally.add_all(
            np.where(beaten, NO, np.where(narrow, YES, OPEN)),
            lambda row: {
                "target": name,
                "given": (given := study.signals(row, 0)),
                "detail": f"The estimate of {name} from {listed(given)} is not the best: one from "
                "fewer of them has a smaller error.",
            },
        )
    return [tally]


def translation(study: Study) -> list[Tally]:
    """II.3, with every past given, v the node less its feedthroughs, and w the rest of its links.

    Then v - w is the noise. Its estimate plus w must be that of v.
    """
    tally, formulas = Tally(), study.formulas
    for target, row in enumerate(formulas.rows):
        if any((source, target) in study.net.unstable_links for source in row):
            tally.instances += 1  # Vacuous: w is not in the span.
            continue
        name, holds = study.nodes[target], None
        if (F := formulas.predictor(target)) is not None:
            equation = formulas.equation(target)
            total = {k: row.get(k, ZERO) + F / Z * equation.get(k, ZERO) for k in {*row, target}}
            variance = formulas.white_error(target, total)
            if variance is not None:
                direct = {node: entry.at_infinity for node, entry in equation.items()}
                holds = study.projections.sum_has_error(direct, variance)
        detail = f"The translated estimate of {name} does not have the least error."
        tally.add(holds, lambda: {"target": name, "detail": detail})
    return [tally]


def orthogonality(study: Study) -> list[Tally]:
    """II.4, for each node and each set of signals of the others: one Riccati equation for the
    set, against one for each of its signals."""
    tally = Tally()
    study.projections.solve(np.arange(study.everyone))
    for target, name in enumerate(study.nodes):
        pasts, presents = study.all_sets(target)
        joint = study.projections.same_error(
            Sets.of(target, 0 * pasts, 0), Sets.of(target, pasts, presents)
        )
        doubtful, correlated = np.zeros((2, len(pasts)), bool)
        for row in np.flatnonzero(np.bitwise_count(pasts) == 1):
            has = (pasts & pasts[row] != 0) & (presents & pasts[row] == presents[row])
            doubtful |= has & (joint[row] == OPEN)
            correlated |= has & (joint[row] == NO)
        each = np.where(correlated, NO, np.where(doubtful, OPEN, YES))
        tally.add_all(
            agree(each, joint),
            lambda row: {
                "target": name,
                "given": (given := study.signals(pasts[row], presents[row])),
                "detail": f"{name} is orthogonal to {listed(given)} either one by one or "
                "together, but not both.",
            },
        )
    return [tally]


def recursiveness(study: Study) -> list[Tally]:
    """Observation 1, for the perfect representation and each with one more single-headed edge.

    More edges only add loops, so these cover the rest. Powers of the pattern of H(∞) say whether
    some loop lacks a delay.
    """
    tally, perfect = Tally(), Representation.perfect(study.net)
    walks = np.zeros((study.size, study.size), bool)
    for (source, target), link in study.net.links.items():
        walks[target, source] = link.at_infinity != 0
    for _ in range(study.size.bit_length()):
        walks = walks @ walks
    delayed = not walks.any()
    tally.add(
        delayed == perfect.recursive == study.net.hypotheses.recursive.holds,
        lambda: {"detail": "The graph and H disagree on whether every loop has a delay."},
    )
    for edge in sorted(set(product(study.nodes, study.nodes)) - perfect.single):
        graph = Representation(study.nodes, perfect.single | {edge}, perfect.double - {edge})
        detail = f"With {' -> '.join(edge)} the graph is recursive, and the model is not."
        tally.add(delayed or not graph.recursive, lambda: {"edge": list(edge), "detail": detail})
    return [tally]
