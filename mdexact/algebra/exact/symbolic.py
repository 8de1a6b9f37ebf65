"""The SymPy symbol `z`, and our exact types as SymPy expressions."""

import sympy

from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Polynomial, Scalar, exact
from mdexact.algebra.parameters.expressions import scalar_to_sympy

z = sympy.Symbol("z")


def to_sympy(value: RationalFunction | Scalar) -> sympy.Expr:
    """The exact SymPy expression of a scalar, or of a rational function in `z`."""
    if not isinstance(value, RationalFunction):
        return scalar_to_sympy(exact(value))
    if not any(value.denominator.coeffs()[:-1]):
        return _sum(value.numerator, value.denominator.degree())
    return _sum(value.numerator) / _sum(value.denominator)


def _sum(p: Polynomial, shift: int = 0) -> sympy.Expr:
    return sympy.Add(*(to_sympy(c) * z ** (k - shift) for k, c in enumerate(p.coeffs())))
