"""Section II, on the processes that a network supplies: its nodes, their pasts and its noises."""

# A tally calls its witness at once, so a witness may use the variables of its loop.
# ruff: noqa: B023

from itertools import product

import numpy as np

from mdexact.algebra import circle
from mdexact.algebra.balls import DOUBLES
from mdexact.algebra.rational import ZERO, RationalFunction, Z
from mdexact.algebra.scalars import to_arb
from mdexact.model.nodesets import members
from mdexact.model.representations import Representation
from mdexact.theorems.formulas import is_causal
from mdexact.theorems.projections import Sets
from mdexact.theorems.report import NO, OPEN, YES, Tally, agree
from mdexact.theorems.study import Study, listed

_SAME_FORMS = "A model's spectrum is positive, so here the two forms say the same."


def _bounded(function: RationalFunction) -> bool:
    return not circle.locate(function.denominator).on


def spans(study: Study) -> list[Tally]:
    """II.1: (a) for each set of nodes, (b) for each chain of two links, and (c) for each exchange
    of a node for a noise whose equation has it."""
    tally, nodes, formulas = Tally(), study.nodes, study.formulas
    subsets = np.arange(1, study.everyone + 1)
    # Rows that are independent at infinity are independent as rational functions.
    rank = [len(study.direct_term.take(members(mask)).echelon()[1]) for mask in subsets.tolist()]
    unique = np.where(rank == np.bitwise_count(subsets), YES, OPEN)
    tally.add_all(
        agree(unique, study.projections.positive(subsets)),
        lambda row: {
            "nodes": study.signals(subsets[row], subsets[row]),
            "detail": "Part (a): the filters are unique, and the spectrum is not positive.",
        },
    )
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
    return _both_forms(tally)


def existence(study: Study) -> list[Tally]:
    """II.2, for each target and each set of signals. A set's pasts fix its Riccati equation."""
    tally = Tally()
    proved = study.projections.positive(np.arange(study.everyone + 1))
    for target in range(study.size):
        others = study.all_sets(target)[0]
        pasts = np.concatenate([others, others | 1 << target])
        tally.add_all(proved[pasts], lambda row: {"pasts": study.signals(pasts[row], 0)})
    return _both_forms(tally)


@np.errstate(all="ignore")
def translation(study: Study) -> list[Tally]:
    """II.3, with every past given, v the node less its feedthroughs, and w the rest of its links.

    Then v - w is the noise. Its estimate plus w must be that of v.
    """
    tally, formulas = Tally(), study.formulas
    direct = {
        (target, node): entry.at_infinity
        for target in range(study.size)
        for node, entry in formulas.equation(target).items()
    }
    combination = DOUBLES.matrix((study.size, study.size), direct)
    errors = combination @ study.projections.innovations() @ combination.mT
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
                gap = abs(to_arb(variance) - float(errors.mid[target, target]))
                holds = not gap > float(errors.rad[target, target])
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


def _both_forms(tally: Tally) -> list[Tally]:
    return [tally, Tally(tally.instances, tally.witness, tally.doubt, _SAME_FORMS)]
