"""The exact numbers of a model, and polynomials over them.

Other modules use only field arithmetic and `==` on scalars, and build polynomials with
`polynomial`, so this is the one place that knows which kinds of number exist.
"""

from collections.abc import Iterable
from typing import TypeAlias

from flint import arb, fmpq, fmpq_poly, fmpz

Scalar: TypeAlias = fmpq
Polynomial: TypeAlias = fmpq_poly


def polynomial(coefficients: Iterable[Scalar | int]) -> Polynomial:
    """The polynomial with these coefficients, in ascending powers."""
    return fmpq_poly(list(coefficients))


def reverse(p: Polynomial) -> Polynomial:
    """z^n p(1/z), whose roots are the reciprocals of the nonzero roots of `p`."""
    return polynomial(p.coeffs()[::-1])


def height_bits(p: Polynomial) -> int:
    """Bits of the longest integer in `p`, written over a common denominator."""
    return max(p.numer().height_bits(), p.denom().bit_length())


def to_arb(scalar: Scalar) -> arb:
    """A ball that holds `scalar`, at the current precision."""
    return arb(scalar)


def sign(scalar: Scalar) -> int:
    """-1, 0 or 1."""
    return (scalar > 0) - (scalar < 0)


def to_text(scalar: Scalar) -> str:
    """Exact text for `scalar`: a decimal where one ends soon enough, otherwise a fraction."""
    fraction = str(scalar)
    places = scalar.q.bit_length()
    scaled = abs(scalar) * fmpz(10) ** places
    if scaled.q != 1 or not scalar:
        return fraction
    padded = str(scaled)
    digits = padded.rstrip("0")
    exponent = len(padded) - places - 1
    if not -5 < exponent < 12:
        decimal = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent}"
    else:
        padded = padded.zfill(places + 1)
        decimal = f"{padded[:-places]}.{padded[-places:]}".rstrip("0").rstrip(".")
    decimal = "-" * (scalar < 0) + decimal
    return decimal if len(decimal) <= len(fraction) + 2 else fraction
