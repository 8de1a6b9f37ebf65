"""Find the exact filter that witnesses a cancellation, and write it down for the checker."""

from functools import partial
from typing import Any

from flint import arb, fmpq_poly

from mdexact.algebra.exact.rational import ZERO, RationalFunction
from mdexact.algebra.exact.scalars import Polynomial
from mdexact.algebra.fields.numberfield import NumberField, common_field
from mdexact.algebra.fields.roots import isolates, rising_precision
from mdexact.algebra.precision import working_precision
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.sets import Given
from mdexact.certificates.checker.spectrum import closed_loop
from mdexact.certificates.checker.witness import (
    FIELD_DEGREE,
    check_witness,
    common_denominator,
)
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.reduction import Reducer, restricted
from mdexact.model.signals import Prediction, Signal
from mdexact.spectral.closedforms.problem import Problem
from mdexact.spectral.exact import pencil_of

Filter = dict[int, RationalFunction]
_SMALL_DEGREE = 4
_FEW_NODES = 8
"""Above this, a filter is found in the part of the network that bears on it."""


def witness(net: LDIM, target: int, fewer: Given, more: Given, budget: Budget) -> dict[str, Any]:
    """The exact Wiener filter of a set that separates. It is the same from either side."""
    sides = [
        Prediction(Signal(target), frozenset(Signal(k, 1) for k in given.pasts), given.presents)
        for given in (fewer, more)
    ]
    components = _solve_in_part(net, target, sides) or _solve(net, sides)
    filters = {node: part for node, part in sorted(components.items()) if part}
    bottom, tops = common_denominator(filters.values())
    field, _ = common_field(c for p in (bottom, *tops) for c in p.coeffs())

    def written(p: Polynomial) -> list[list[str]]:
        terms = common_field(p.coeffs())[1]
        polys = (field.coordinates(c) if field else fmpq_poly([c]) for c in terms)
        return [list(map(str, poly.coeffs())) for poly in polys]

    stored = {
        "field": _field(field) if field else None,
        "denominator": written(bottom),
        "numerators": {net.observed[k]: written(top) for k, top in zip(filters, tops, strict=True)},
    }
    check_witness(net, target, fewer, more, stored, budget)
    return stored


def _solve_in_part(net: LDIM, target: int, sides: list[Prediction]) -> Filter | None:
    if len(net.nodes) <= _FEW_NODES or not net.is_directly_observed:
        return None
    reducer = Reducer(net)
    nodes, known = reducer.relevant(*sides)
    if not (part := reducer.network(nodes, known)):
        return None
    found = _solve(part, [restricted(side, reducer.signals(nodes)) for side in sides])
    return _lifted(net, part, list(members(nodes)), target, found)


def _solve(net: LDIM, sides: list[Prediction]) -> Filter:
    for degree in _SMALL_DEGREE, FIELD_DEGREE:
        for side in sides:
            try:
                problem = Problem(partial(pencil_of, net), side)
                return problem.exact_filter(problem.solve(degree)).components
            except LimitError as error:
                cause = str(error)
    raise LimitError(
        f"A cancellation in the prediction of {net.observed[sides[0].target.node]} has no exact "
        f"filter within a certificate's reach. {cause} A search that tries fewer sets may avoid it."
    )


def _lifted(net: LDIM, part: LDIM, nodes: list[int], target: int, found: Filter) -> Filter:
    """The filter in `net` whose error is the same function of the noises as in `part`."""
    closed = closed_loop(part, list(range(len(nodes))))
    on_noise = {
        node: sum((f * closed[row][k] for row, f in found.items()), -closed[nodes.index(target)][k])
        for k, node in enumerate(nodes)
    }
    components = on_noise | {target: on_noise[target] + 1}
    for (source, child), link in net.links.items():
        if child in on_noise:
            components[source] = components.get(source, ZERO) - on_noise[child] * link
    return components


def _field(field: NumberField) -> dict[str, Any]:
    for bits in rising_precision():
        root = +field.root()
        with working_precision(2 * bits):
            if isolates(field.modulus, arb(root.mid(), 16 * root.rad())):
                break
    mid, radius = root.mid().fmpq(), root.rad().fmpq()
    modulus = list(map(str, field.modulus.coeffs()))
    return {"modulus": modulus, "low": str(mid - radius), "high": str(mid + radius)}
