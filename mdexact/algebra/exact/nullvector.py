"""Linear equations over a large number field, solved modulo primes and then checked exactly.

Elimination in Q(θ) swells: every inverse multiplies the digits by the degree. But with g the
modulus, x g'(θ) has short coordinates whenever x is a simple number, so those are reconstructed.
"""

from math import isqrt
from typing import Any

from flint import fmpq_poly, fmpz, fmpz_poly, nmod_poly

from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.scalars import Scalar
from mdexact.algebra.fields.modular import large_primes, short_denominator
from mdexact.algebra.fields.numberfield import NumberField, common_field

_SMALL_DEGREE = 4
"""Up to here, plain elimination is quicker."""


def null_vector(equations: Matrix) -> list[Scalar] | None:
    """The x that ends in 1 with `equations` x = 0, if any. The other columns are independent."""
    width = equations.shape[1]
    field, entries = common_field(entry for row in equations.rows for entry in row)
    if field is None or field.degree <= _SMALL_DEGREE:
        basis, free = equations.kernel()
        return basis.mT.rows[-1] if width - 1 in free else None
    slope = field.modulus.derivative()
    short = [field.coordinates(entry) * slope % field.modulus for entry in entries]
    rows = []
    for start in range(0, len(short), width):
        scale = fmpz(1)
        for entry in short[start : start + width]:
            scale = scale.lcm(entry.denom())
        rows.append([(entry * scale).numer() for entry in short[start : start + width]])
    solution = _lifted(rows, field)
    if solution is None:
        return None
    inverse = 1 / field.element(slope)
    return [field.element(entry) * inverse for entry in solution]


def _lifted(rows: list[list[fmpz_poly]], field: NumberField) -> list[fmpq_poly] | None:
    """The coordinates of x g'(θ), by the Chinese remainder theorem."""
    g, product, next_try = field.modulus.numer(), fmpz(1), 100
    residues = [fmpz_poly() for _ in rows[0]]
    for prime in large_primes():
        try:
            image = _solve_modulo(rows, g, prime)
        except ZeroDivisionError:
            continue
        if image is None:
            return None
        weight = pow(int(product % prime), -1, prime)
        for k, entry in enumerate(image):
            step = (entry - nmod_poly(residues[k], prime)) * weight
            residues[k] += fmpz_poly(list(map(int, step.coeffs()))) * product
        product *= prime
        if product.bit_length() > next_try:
            next_try = product.bit_length() * 3 // 2
            if (guess := _fractions(residues, int(product))) and guess[-1]:
                sums = (sum(map(fmpz_poly.__mul__, row, guess), fmpz_poly()) for row in rows)
                if not any(total % g for total in sums) and guess[-1] == _multiple(guess[-1], g):
                    scale = g.degree() / fmpq_poly(guess[-1]).leading_coefficient()
                    return [fmpq_poly(entry) * scale for entry in guess]
    raise AssertionError("The primes ran out.")


def _multiple(p: fmpz_poly, g: fmpz_poly) -> fmpz_poly:
    """The multiple of g' that could equal `p`."""
    return g.derivative() * (p.leading_coefficient() // g.degree())


def _solve_modulo(rows: list[list[fmpz_poly]], modulus: fmpz_poly, prime: int) -> list[Any] | None:
    """None shows a nonzero minor of full size, so that there is no solution in the field either."""
    g, width = nmod_poly(modulus, prime), len(rows[0])
    work = [[nmod_poly(entry, prime) for entry in row] for row in rows]
    for k in range(width - 1):
        lead = next((i for i in range(k, len(work)) if work[i][k].gcd(g) == 1), None)
        if lead is None:
            raise ZeroDivisionError
        scale = work[lead][k].xgcd(g)[1]
        top = [entry * scale % g for entry in work.pop(lead)]
        for row in work:
            row[k:] = [(a - row[k] * b) % g for a, b in zip(row[k:], top[k:], strict=True)]
        work.insert(k, top)
    if any(row[-1].degree() >= 0 for row in work[width - 1 :]):
        return None
    return [-row[-1] * g.derivative() % g for row in work[: width - 1]] + [g.derivative()]


def _fractions(residues: list[fmpz_poly], modulus: int) -> list[fmpz_poly] | None:
    """Short numerators over one short denominator that have these residues, if there are any."""
    bound, denominator, half = isqrt(modulus) >> 16, 1, modulus // 2
    terms = [list(map(int, p.coeffs())) for p in residues]
    for c in (c for p in terms for c in p):
        if abs((c * denominator + half) % modulus - half) > bound:
            denominator *= short_denominator(c * denominator % modulus, modulus, bound)
            if denominator > bound:
                return None
    return [fmpz_poly([(c * denominator + half) % modulus - half for c in p]) for p in terms]
