"""Check a zero margin: a stable filter that omits the source is already the best one.

The filter's error is uncorrelated with a node's past exactly when their cross-spectrum has no pole
in the closed unit disc, and with its present as well when that also vanishes at z = 0. An error
that is uncorrelated with all that `more` gives is the least, with the source or without.
"""

from collections.abc import Iterable
from typing import Any

from flint import arb, fmpq, fmpq_poly, fmpz

from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction
from mdexact.algebra.exact.scalars import Polynomial, Scalar, height_bits, reverse, to_arb
from mdexact.algebra.fields.numberfield import NumberField
from mdexact.algebra.fields.roots import isolates
from mdexact.algebra.polynomials import gcd, polynomial
from mdexact.algebra.precision import working_precision
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import BITS, Rejected
from mdexact.certificates.checker.sets import Given
from mdexact.certificates.checker.spectrum import Spectrum, ancestors
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM

FIELD_DEGREE = 64
"""Degree of a witness's number field."""
TERMS = 200
"""Coefficients of one of its polynomials."""


def check_witness(
    net: LDIM, target: int, fewer: Given, more: Given, witness: Any, budget: Budget
) -> None:
    """Reject a witness unless it is the Wiener filter of the target from both sides."""
    nodes = ancestors(net, more.pasts)
    _afford(net, nodes, witness, budget)
    field = _field(witness["field"])
    poles = _polynomial(field, witness["denominator"])
    if not _is_stable(poles):
        raise Rejected("the filter is not stable")
    error = [(target, poles)]
    for name, stored in witness["numerators"].items():
        if name not in net.observed or (node := net.observed.index(name)) not in fewer.pasts:
            raise Rejected("the filter uses a node that is not given")
        top = _polynomial(field, stored)
        if top.degree() + (node not in fewer.presents) > poles.degree():
            raise Rejected(f"the filter uses a value of {name} that is not given")
        error.append((node, -top))

    spectrum = Spectrum(net, nodes)
    for other in sorted(more.pasts):
        name = net.observed[other]
        bottom, parts = common_denominator(spectrum.column((node for node, _ in error), other))
        top = sum((a * b for (_, a), b in zip(error, parts, strict=True)), ZERO.numerator)
        top, remainder = divmod(top, poles)
        cross = None if remainder.degree() >= 0 else RationalFunction(top, bottom)
        if cross is None or cross.denominator[0] == 0 or not _is_stable(reverse(cross.denominator)):
            raise Rejected(f"the filter's error is correlated with the past of {name}")
        if other in more.presents and cross.numerator[0] != 0:
            raise Rejected(f"the filter's error is correlated with {name}")


def _is_stable(p: Polynomial) -> bool:
    """Whether Schur and Cohn's recursion, in balls, proves all roots inside the unit circle."""
    for bits in 256, 2048, BITS:
        with working_precision(bits):
            terms = list(map(to_arb, p.coeffs()))
            while len(terms) > 1 and abs(ratio := terms[0] / terms[-1]) < 1:
                terms = [a - ratio * b for a, b in zip(terms, terms[::-1], strict=True)][1:]
        if len(terms) == 1:
            return True
    return False


def _afford(net: LDIM, nodes: list[int], witness: Any, budget: Budget) -> None:
    """Charge for the model's spectrum, and for multiplying the filter into it."""
    functions = [link for (_, target), link in net.links.items() if target in nodes]
    functions += [net.noise[node].spectrum for node in nodes]
    functions += [net.sensors[node].filter for node in nodes if node in net.sensors]
    order = len(nodes) + sum(f.degree for f in functions)
    bits = sum(height_bits(f.numerator) + height_bits(f.denominator) for f in functions)
    constants = [*net.covariance.values(), *(sensor.variance for sensor in net.sensors.values())]
    bits += sum(height_bits(polynomial([c, 1])) for c in constants)
    functions += map(RationalFunction.constant, constants)
    degree = max(f.field_degree for f in functions)
    slowdown = 1 if degree == 1 else order * degree
    polynomials = [witness["denominator"], *witness["numerators"].values()]
    budget.spend(20 * len(nodes) ** 2 * order * len(polynomials) * slowdown, bits / 4)
    if net.every > 1:
        entries = len(net.observed) * len(polynomials)
        budget.spend(entries * order**2 * (order + net.every) * slowdown, bits * net.every / 4)
    terms = order + sum(map(len, polynomials))
    numbers = [number for p in polynomials for coefficient in p for number in coefficient]
    if field := witness["field"]:
        numbers += [*field["modulus"], field["low"], field["high"]]
        degree *= len(field["modulus"])
    budget.spend(2 * terms**2 * degree, 4 * max(map(len, numbers), default=0))


def common_denominator(
    functions: Iterable[RationalFunction],
) -> tuple[Polynomial, list[Polynomial]]:
    """The least one, and the numerators over it."""
    listed, common = list(functions), ONE.denominator
    for f in listed:
        common *= f.denominator // gcd(common, f.denominator)
    return common, [f.numerator * (common // f.denominator) for f in listed]


def _field(stored: Any) -> NumberField | None:
    if stored is None:
        return None
    modulus = fmpq_poly(list(map(fmpz, stored["modulus"])))
    if modulus.degree() > FIELD_DEGREE:
        raise LimitError(f"A number field is beyond the limit of degree {FIELD_DEGREE}.")
    low, high = fmpq(stored["low"]), fmpq(stored["high"])
    monic = modulus.degree() > 1 and modulus.leading_coefficient() == 1
    if not monic or [f.degree() for f, _ in modulus.factor()[1]] != [modulus.degree()]:
        raise Rejected("the modulus of the number field is not monic and irreducible")
    with working_precision(64 + max(low.height_bits(), high.height_bits())):
        ball = arb(low).union(arb(high))
        if modulus(low) * modulus(high) >= 0 or ball.contains(0) or not isolates(modulus, ball):
            raise Rejected("the interval does not isolate a root of the modulus")
        return NumberField(modulus, ball)


def _polynomial(field: NumberField | None, stored: list[list[str]]) -> Polynomial:
    if len(stored) > TERMS or any(len(c) > (field.degree if field else 1) for c in stored):
        raise Rejected("a polynomial or a coefficient of the filter has too many terms")

    def scalar(coordinates: list[str]) -> Scalar:
        terms = fmpq_poly(list(map(fmpq, coordinates)))
        return field.element(terms) if field else terms[0]

    return polynomial(map(scalar, stored))
