"""The exact numbers of a model, and polynomials over them.

Other modules use only field arithmetic and `==` on scalars, and build polynomials with
`polynomials.polynomial`, so they need not know which kinds of number exist.
"""

from math import inf
from typing import Any, TypeAlias

from flint import arb, fmpq, fmpq_poly, fmpz

from mdexact.algebra.fields.numberfield import Algebraic, NumberField
from mdexact.algebra.parameters.parametric import Parametric, Symbolic, values_needed
from mdexact.algebra.polynomials import RATIONAL, as_ball, polynomial
from mdexact.algebra.precision import ROUNDING, UNDERFLOW, working_precision

Scalar: TypeAlias = Any
"""An `fmpq`, an `Algebraic`, a `Deferred` one of those, or with free parameters a `Symbolic`."""
Polynomial: TypeAlias = Any
"""An `fmpq_poly`, or a `GenericPolynomial` where some coefficient is not an `fmpq`."""


def reverse(p: Polynomial) -> Polynomial:
    """z^n p(1/z), whose roots are the reciprocals of the nonzero roots of `p`."""
    return (fmpq_poly if isinstance(p, fmpq_poly) else polynomial)(p.coeffs()[::-1])


def height_bits(p: Polynomial) -> int:
    """Bits of the longest integer in `p`, written over a common denominator."""
    if not isinstance(p, fmpq_poly):
        return max(height_bits(_coordinates(exact(c))) for c in p.coeffs())
    return max(p.numer().height_bits(), p.denom().bit_length())


def _coordinates(scalar: Scalar) -> fmpq_poly:
    if isinstance(scalar, Parametric):
        return fmpq_poly(scalar.top.coeffs() + scalar.bottom.coeffs())
    return getattr(scalar, "poly", None) or fmpq_poly([scalar])


def fields(*some: Polynomial) -> set[NumberField]:
    """The number fields that the irrational coefficients of these polynomials are written in."""
    irrational = (p for p in some if not isinstance(p, fmpq_poly))
    return {c.field for p in irrational for c in p.coeffs() if isinstance(c, Algebraic)}


def to_arb(scalar: Scalar) -> arb:
    """A ball that holds `scalar`, at the current precision. Every float starts here."""
    if isinstance(scalar, Symbolic):
        raise values_needed(scalar.names)
    return as_ball(scalar)


def enclose(value: Scalar) -> tuple[float, float]:
    """A double near an exact scalar, and a bound on its distance."""
    if isinstance(value, fmpq):
        try:
            mid, rad = int(value.p) / int(value.q), 0.0
        except OverflowError:
            return inf, inf
    else:
        with working_precision(128):
            ball = to_arb(value)
            mid, rad = float(ball.mid()), float(ball.rad())
    return mid, 2 * (ROUNDING * abs(mid) + rad) + UNDERFLOW


def sign(scalar: Scalar) -> int:
    """-1, 0 or 1."""
    if isinstance(scalar, RATIONAL):
        return (scalar > 0) - (scalar < 0)
    return int(scalar.sign())


def exact(scalar: Scalar) -> Scalar:
    """`scalar` as an `fmpq` or an `Algebraic`, computed now if it was deferred."""
    return scalar.exact() if hasattr(scalar, "exact") else scalar


def to_text(scalar: Scalar) -> str:
    """Exact text for `scalar`: a decimal where one ends soon enough, otherwise a fraction.

    An irrational number comes in brackets.
    """
    scalar = exact(scalar)
    if not isinstance(scalar, fmpq):
        from mdexact.algebra.parameters.expressions import scalar_to_sympy

        return f"({scalar_to_sympy(scalar)})".replace("**", "^")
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
