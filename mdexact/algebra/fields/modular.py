"""Inverses modulo a polynomial, at a cost that follows the size of the answer.

FLINT's extended gcd works up to a bound on the resultant, which in a field of degree 256 is fifty
times as long as the inverses that occur.
"""

from collections.abc import Iterator
from itertools import count
from typing import TypeVar

from flint import fmpq_poly, fmpz, fmpz_poly, nmod_poly

from mdexact.algebra.work import spend

Whole = TypeVar("Whole", int, fmpz)

_SMALL_DEGREE = 32
"""Up to here the size of `p` foretells the work. Past it, each step is charged as it comes."""
_FLINT_DEGREE, _FLINT_BITS = 4, 20_000
"""Within either, at a small degree, FLINT's way is the quicker."""


def inverse_mod(p: fmpq_poly, modulus: fmpq_poly) -> fmpq_poly:
    """The inverse of `p`, modulo a monic integer polynomial that is coprime to it.

    It is lifted p-adically until its coefficients are recognised, and then confirmed exactly.
    """
    spend(1 + (modulus.degree() * size_of(p) / 3000) ** 1.2)
    charged = modulus.degree() > _SMALL_DEGREE
    if not charged and (modulus.degree() <= _FLINT_DEGREE or size_of(p) <= _FLINT_BITS):
        return p.xgcd(modulus)[1]
    f, g = p.numer(), modulus.numer()
    for prime in large_primes():
        common, start, _ = nmod_poly(f, prime).xgcd(nmod_poly(g, prime))
        if common == 1:
            break
    inverse, power = fmpz_poly([int(c) for c in start.coeffs()]), fmpz(prime)
    while True:
        spend(charged * (modulus.degree() * power.bit_length() / 1000) ** 1.2)
        error = (1 - f * inverse % g) / power
        inverse += _reduced(inverse * _reduced(error, power) % g, power) * power
        power *= power
        candidate = _recognised(inverse, power, charged)
        if candidate is not None and candidate * f % modulus == 1:
            return candidate * p.denom()


def large_primes() -> Iterator[int]:
    """Primes that fill a machine word, always in the same order."""
    return (n for n in count(2**62 + 1, 2) if fmpz(n).is_prime())


def short_denominator(residue: Whole, modulus: Whole, bound: Whole) -> Whole:
    """A d for which d times the residue is within `bound` of a multiple of `modulus`, by Euclid."""
    before, older, cofactor = modulus, type(modulus)(0), type(modulus)(1)
    while residue > bound:
        quotient, rest = divmod(before, residue)
        before, residue = residue, rest
        older, cofactor = cofactor, older - quotient * cofactor
    return abs(cofactor)


def _reduced(p: fmpz_poly, modulus: fmpz) -> fmpz_poly:
    half = modulus // 2
    return fmpz_poly([(c + half) % modulus - half for c in p.coeffs()])


def _recognised(p: fmpz_poly, modulus: fmpz, charged: bool) -> fmpq_poly | None:
    """The polynomial with a short common denominator that is congruent to `p`, if there is one."""
    bound, denominator = (modulus >> 40).isqrt(), fmpz(1)
    for c in p.coeffs():
        remainder = c * denominator % modulus
        spend((charged and remainder > bound) * (modulus.bit_length() / 400) ** 2)
        denominator *= short_denominator(remainder, modulus, bound)
        if denominator > bound:
            return None
    return fmpq_poly(_reduced(p * denominator, modulus), denominator)


def size_of(p: fmpq_poly) -> int:
    """About the bits that `p` takes up."""
    return (p.degree() + 1) * (64 + p.numer().height_bits()) + p.denom().bit_length()
