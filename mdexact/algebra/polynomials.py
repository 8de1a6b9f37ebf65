"""Polynomials over any exact field, with the part of `fmpq_poly`'s interface that mdexact uses.

A coefficient needs only field arithmetic and `==`, also with `fmpq`. Polynomials whose coefficients
are all rational are always `fmpq_poly`, and the two kinds mix freely in arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from flint import arb, arb_mat, fmpq, fmpq_poly, fmpz

from mdexact.algebra.precision import working_precision

RATIONAL = (fmpq, int, fmpz)
_ZERO, _ONE = fmpq(0), fmpq(1)
_LONG = 16
"""From so many terms on, it pays to convert two polynomials for FLINT."""
_SYLVESTER_SIZE = 300


def as_ball(number: Any) -> arb:
    """A ball that holds a rational or irrational number, at the current precision."""
    return arb(number) if isinstance(number, RATIONAL) else number.to_arb()


def polynomial(coefficients: Iterable[Any]) -> Any:
    """The polynomial with these coefficients, in ascending powers."""
    listed = list(coefficients)
    if all(isinstance(c, RATIONAL) for c in listed):
        return fmpq_poly(listed)
    if listed[-1] == 0:
        while listed and listed[-1] == 0:
            listed.pop()
        return polynomial(listed)
    return GenericPolynomial(tuple(fmpq(c) if isinstance(c, int | fmpz) else c for c in listed))


class Additive:
    """Subtraction, for a class that has `+` and unary `-`."""

    __slots__ = ()

    def __sub__(self: Any, other: Any) -> Any:
        return self + -other

    def __rsub__(self: Any, other: Any) -> Any:
        return -self + other


class GenericPolynomial(Additive):
    """A polynomial with some coefficient that is not an `fmpq`. Build one with `polynomial`."""

    __slots__ = ("_terms",)

    def __init__(self, terms: tuple[Any, ...]) -> None:
        self._terms = terms

    def coeffs(self) -> list[Any]:
        return list(self._terms)

    def degree(self) -> int:
        return len(self._terms) - 1

    def leading_coefficient(self) -> Any:
        return self._terms[-1]

    def left_shift(self, places: int) -> Any:
        return polynomial((_ZERO,) * places + self._terms)

    def right_shift(self, places: int) -> Any:
        return polynomial(self._terms[places:])

    def derivative(self) -> Any:
        return polynomial(k * c for k, c in enumerate(self._terms) if k)

    def gcd(self, other: Any) -> Any:
        return gcd(self, other)

    def __getitem__(self, power: int) -> Any:
        return self._terms[power] if 0 <= power < len(self._terms) else _ZERO

    def __call__(self, point: Any) -> Any:
        return evaluate(self, point)

    def __neg__(self) -> Any:
        return polynomial(-c for c in self._terms)

    def __add__(self, other: Any) -> Any:
        pairs = zip_longest(self._terms, _terms(other), fillvalue=_ZERO)
        return polynomial(a + b for a, b in pairs)

    def __mul__(self, other: Any) -> Any:
        factors = _terms(other)
        if found := _in_ring(self._terms, factors, lambda p, q: [p * q]):
            return found[0]
        right = _nonzero(factors)
        product = [_ZERO] * (len(self._terms) + len(factors))
        for i, a in _nonzero(self._terms):
            for j, b in right:
                product[i + j] += a * b
        return polynomial(product)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, scalar: Any) -> Any:
        return self * (_ONE / scalar)

    def __pow__(self, exponent: int) -> Any:
        return power(self, exponent) if exponent else fmpq_poly([1])

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return _divide(self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return _divide(other, self)

    def __floordiv__(self, other: Any) -> Any:
        return _divide(self, other)[0]

    def __rfloordiv__(self, other: Any) -> Any:
        return _divide(other, self)[0]

    def __mod__(self, other: Any) -> Any:
        return _divide(self, other)[1]

    def __rmod__(self, other: Any) -> Any:
        return _divide(other, self)[1]

    def __eq__(self, other: object) -> bool:
        return self.coeffs() == _terms(other)

    def __hash__(self) -> int:
        return hash(self._terms if self.degree() else self._terms[0])

    def __repr__(self) -> str:
        return f"polynomial({self.coeffs()})"


def evaluate(p: Any, point: Any) -> Any:
    """p(point), for any kind of polynomial and of scalar."""
    value = _ZERO
    for c in reversed(p.coeffs()):
        value = value * point + c
    return value


def power(base: Any, exponent: int) -> Any:
    """A positive power, by repeated squaring."""
    result = base
    for bit in f"{exponent:b}"[1:]:
        result = result * result * base if bit == "1" else result * result
    return result


def monic(p: Any) -> Any:
    """The multiple of `p` whose leading coefficient is 1. Zero stays zero."""
    if p.degree() < 0:
        return p
    scale = 1 / p.leading_coefficient()
    return polynomial([*(c * scale for c in p.coeffs()[:-1]), 1])


def gcd(p: Any, q: Any) -> Any:
    """The monic greatest common divisor of polynomials of either kind."""
    if isinstance(p, fmpq_poly) and isinstance(q, fmpq_poly):
        return p.gcd(q)
    if p.degree() < 0 or q.degree() < 0:
        return monic(p + q)
    i, j = (next(k for k, c in enumerate(f.coeffs()) if c != 0) for f in (p, q))
    p, q = p.right_shift(i), q.right_shift(j)
    if p.degree() == 0 or q.degree() == 0 or _proved_coprime(p, q):
        return fmpq_poly([1]).left_shift(min(i, j))
    for c in p.coeffs() + q.coeffs():
        if hasattr(c, "common_divisor") and (found := c.common_divisor(p, q)) is not None:
            return found.left_shift(min(i, j))
    while q.degree() >= 0:
        q = monic(q)
        p, q = q, p % q
    return p.left_shift(min(i, j))


def lcm(p: Any, q: Any) -> Any:
    """The least common multiple of monic polynomials."""
    return p * (q // gcd(p, q))


def _proved_coprime(p: Any, q: Any) -> bool:
    """Whether a ball round the resultant excludes zero, which spares all exact arithmetic."""
    size = p.degree() + q.degree()
    numeric = all(isinstance(c, fmpq) or hasattr(c, "to_arb") for c in p.coeffs() + q.coeffs())
    if not numeric or size > _SYLVESTER_SIZE:
        return False
    with working_precision(128 + 2 * size):
        rows = []
        for f, copies in (p, q.degree()), (q, p.degree()):
            balls = list(map(as_ball, f.coeffs()))
            rows += [[arb(0)] * k + balls + [arb(0)] * (copies - 1 - k) for k in range(copies)]
        return not arb_mat(rows).det().contains(arb(0))


def _divide(dividend: Any, divisor: Any) -> tuple[Any, Any]:
    remainder, lower = _terms(dividend), _terms(divisor)
    if not lower:
        raise ZeroDivisionError("division by a polynomial that is zero")
    if isinstance(lower[-1], fmpq) and (found := _in_ring(remainder, lower, divmod)):
        return found[0], found[1]
    scale = _ONE / lower.pop()
    taps, quotient = _nonzero(lower), []
    while len(remainder) > len(lower):
        quotient.append(remainder.pop() * scale)
        for k, c in taps:
            remainder[len(remainder) - len(lower) + k] -= quotient[-1] * c
    return polynomial(reversed(quotient)), polynomial(remainder)


def _in_ring(p: Sequence[Any], q: Sequence[Any], operation: Any) -> Any:
    """The results on two long polynomials, if one of their scalars can find them all at once."""
    if min(len(p), len(q)) < _LONG or min(len(_nonzero(p)), len(_nonzero(q))) < _LONG:
        return None
    host = next((c for c in (*p, *q) if hasattr(c, "in_ring")), None)
    return host and host.in_ring(polynomial(p), polynomial(q), operation)


def _terms(value: Any) -> list[Any]:
    is_polynomial = isinstance(value, GenericPolynomial | fmpq_poly)
    return list((value if is_polynomial else polynomial([value])).coeffs())


def _nonzero(terms: Iterable[Any]) -> list[tuple[int, Any]]:
    return [(k, c) for k, c in enumerate(terms) if not isinstance(c, fmpq) or c]
