"""A primitive element for some algebraic integers, from enclosures of all their conjugates.

Each row holds the numbers under one embedding, and the rows are closed under conjugation. With θ a
combination that tells the rows apart, g = Π (x - θ_i) and Σ c_i g/(x - θ_i) have integer
coefficients, so narrow balls give them exactly, and c is the second divided by g', at θ.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import acb, acb_poly, arb, fmpq_poly, fmpz_poly

from mdexact import limits
from mdexact.algebra.fields.modular import inverse_mod
from mdexact.algebra.fields.roots import Imprecise, isolates
from mdexact.algebra.precision import working_precision
from mdexact.errors import LimitError

Rows = Sequence[Sequence[acb]]
_SUBFIELD = 2
"""Until g is factored, the field is hoped to have so many times fewer conjugates than rows."""


class Primitive(NamedTuple):
    modulus: fmpq_poly
    root: arb
    """A ball that isolates θ among the roots of `modulus`."""
    values: list[fmpq_poly]
    """The numbers of the first row, as polynomials in θ."""


def primitive_element(
    conjugates: Callable[[], Rows], first_degree: int, operations: int = 0
) -> Primitive:
    """Describe the field of the first row, which is real. Rows are distinct.

    Where the first number, of degree `first_degree`, generates that field, it is taken as θ.
    A field that is too large for so many `operations` is refused before it is built.
    """
    precision, attempt = 128, 0
    while True:
        try:
            with working_precision(precision):
                rows = conjugates()
                weights = [1, *((attempt + 1) * attempt**k for k in range(len(rows[0]) - 1))]
                thetas = [sum(map(acb.__mul__, row, weights), acb(0)) for row in rows]
                needed = 64 + sum(map(_bits, thetas)) + max(_bits(c) for row in rows for c in row)
                if needed > precision:
                    _require_work(len(rows) // _SUBFIELD, needed // _SUBFIELD, operations)
                    precision = needed + needed // 2
                elif found := _from_rows(rows, thetas, first_degree, operations):
                    return found
                else:
                    attempt += 1
        except Imprecise:
            precision *= 2


def _from_rows(
    rows: Rows, thetas: list[acb], first_degree: int, operations: int
) -> Primitive | None:
    """None if θ takes its value on a second row."""
    factors = _integral(acb_poly.from_roots(thetas)).factor()[1]
    vanishing = [pair for pair in factors if acb_poly(pair[0])(thetas[0]).contains(acb(0))]
    if len(vanishing) != 1:
        raise Imprecise
    modulus, multiplicity = vanishing[0]
    if multiplicity > 1:
        return None
    _require_work(modulus.degree(), modulus.height_bits(), operations)
    if len(factors) > 1:
        at = acb_poly(modulus)
        kept = [k for k, theta in enumerate(thetas) if at(theta).contains(acb(0))]
        if len(kept) != modulus.degree():
            raise Imprecise
        rows, thetas = [rows[k] for k in kept], [thetas[k] for k in kept]
    if len(rows) == first_degree:
        thetas = [row[0] for row in rows]
    product, *sums = (fmpq_poly(_integral(p)) for p in _partial_fractions(rows, thetas))
    if not isolates(product, thetas[0].real):
        raise Imprecise
    inverse = inverse_mod(product.derivative(), product)
    return Primitive(product, thetas[0].real, [total * inverse % product for total in sums])


def _require_work(degree: int, height: int, operations: int) -> None:
    """Dividing by g'(θ) gives each of a number's coordinates the degree times the height of g."""
    bits = degree**2 * height
    if operations * bits**1.3 > limits.FIELD_WORK:
        raise LimitError(
            f"Exact arithmetic here needs a number field of degree {degree} or more, in which one "
            f"number has {bits * 3 // 10:,} digits or more. That is beyond the limit on its work. "
            "Round the model's numbers to fewer digits, or use filters of lower order."
        )


def _partial_fractions(rows: Rows, thetas: list[acb]) -> list[acb_poly]:
    """The denominator of Σ row_i/(x - θ_i), then its numerator for each column."""
    if len(rows) == 1:
        return [acb_poly([-thetas[0], 1]), *(acb_poly([c]) for c in rows[0])]
    half = len(rows) // 2
    p, *left = _partial_fractions(rows[:half], thetas[:half])
    q, *right = _partial_fractions(rows[half:], thetas[half:])
    return [p * q, *(a * q + b * p for a, b in zip(left, right, strict=True))]


def _integral(p: acb_poly) -> fmpz_poly:
    exact = p.unique_fmpz_poly()
    if exact is None:
        raise Imprecise
    return exact


def _bits(number: acb) -> int:
    if not number.is_finite():
        raise Imprecise
    mantissa, exponent = (abs(number) + 1).upper().man_exp()
    return int(mantissa.bit_length() + exponent)
