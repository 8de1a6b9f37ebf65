"""The one canonical type for transfer functions: a ratio of polynomials in z, in lowest terms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from flint import fmpq_poly

from mdexact.algebra.exact.scalars import Polynomial, Scalar, enclose, fields, reverse, to_text
from mdexact.algebra.parameters.parametric import names_in
from mdexact.algebra.polynomials import Additive, gcd, polynomial
from mdexact.algebra.precision import cached_property
from mdexact.arrays import Complexes

Operand: TypeAlias = "RationalFunction | Scalar | int"
_UNIT = polynomial([1])


class RationalFunction(Additive):
    """`numerator(z) / denominator(z)`, coprime, with a monic denominator. Immutable."""

    numerator: Polynomial
    denominator: Polynomial

    def __init__(self, numerator: Polynomial, denominator: Polynomial = _UNIT) -> None:
        if denominator.degree() < 0:
            raise ZeroDivisionError("division by a rational function that is zero")
        if denominator is not _UNIT:
            common = gcd(numerator, denominator) * denominator.leading_coefficient()
            numerator, denominator = numerator // common, denominator // common
        self.__dict__.update(numerator=numerator, denominator=denominator)

    @classmethod
    def _reduced(cls, numerator: Polynomial, denominator: Polynomial) -> RationalFunction:
        """From parts that are already coprime, with a monic denominator."""
        function = object.__new__(cls)
        function.__dict__.update(numerator=numerator, denominator=denominator)
        return function

    @classmethod
    def constant(cls, value: Scalar | int) -> RationalFunction:
        """The function that equals `value` everywhere."""
        return cls(polynomial([value]))

    @classmethod
    def tap(cls, gain: Scalar, lag: int) -> RationalFunction:
        """gain / z^lag, for a nonzero gain."""
        return cls._reduced(polynomial([gain]), _UNIT.left_shift(lag))

    @classmethod
    def from_coefficients(
        cls, numerator: Iterable[Scalar | int], denominator: Iterable[Scalar | int]
    ) -> RationalFunction:
        """From coefficients in ascending powers of z."""
        return cls(polynomial(numerator), polynomial(denominator))

    @classmethod
    def from_delay_form(
        cls, b: Sequence[Scalar | int], a: Sequence[Scalar | int] = (1,)
    ) -> RationalFunction:
        """From coefficients in ascending powers of 1/z."""
        return cls.from_coefficients(b, a).reflected()

    @property
    def degree(self) -> int:
        """The McMillan degree: the number of states of a minimal realization."""
        return max(self.numerator.degree(), self.denominator.degree())

    @property
    def field_degree(self) -> int:
        """The degree of the largest number field that a coefficient is written in."""
        if self.is_rational:
            return 1
        return max((f.degree for f in fields(self.numerator, self.denominator)), default=1)

    @property
    def delay(self) -> int:
        """The lag of the first nonzero term of the impulse response of a nonzero function."""
        return self.denominator.degree() - self.numerator.degree()

    @property
    def is_constant(self) -> bool:
        """Whether the function does not depend on z."""
        return self.degree == 0

    @property
    def is_rational(self) -> bool:
        """Whether every coefficient is a rational number."""
        return isinstance(self.numerator, fmpq_poly) and isinstance(self.denominator, fmpq_poly)

    @property
    def is_parametric(self) -> bool:
        """Whether the function depends on a free parameter."""
        if self.is_rational:
            return False
        return bool(names_in(self.numerator.coeffs() + self.denominator.coeffs()))

    @property
    def may_feed_through(self) -> bool:
        """Whether it has no delay, for some values at least: 1/(a z + 1) has none at a = 0."""
        if self.is_rational:
            return self.delay == 0
        poles = self.denominator.coeffs()
        return self.delay == 0 or any(not c.bottom.is_one() for c in poles if names_in([c]))

    @property
    def is_causal(self) -> bool:
        """Whether the function is proper, that is, finite at z = ∞."""
        return self.delay >= 0

    @property
    def at_infinity(self) -> Scalar:
        """The direct feedthrough of a causal function."""
        return self.delay_form()[0][0]

    def delay_form(self) -> tuple[tuple[Scalar, ...], tuple[Scalar, ...]]:
        """(b, a) of a causal function, in ascending powers of 1/z, with a[0] == 1.

        Neither has trailing zeros, except that zero itself has b == (0,).
        """
        return self._delay_form

    @cached_property
    def _delay_form(self) -> tuple[tuple[Scalar, ...], tuple[Scalar, ...]]:
        if not self.is_causal:
            raise ValueError(f"{self} is not causal")
        b = reverse(self.numerator).left_shift(self.delay)
        return tuple(b.coeffs() or [b[0]]), tuple(reverse(self.denominator).coeffs())

    def reflected(self) -> RationalFunction:
        """f(1/z)."""
        return RationalFunction(
            reverse(self.numerator).left_shift(max(self.delay, 0)),
            reverse(self.denominator).left_shift(max(-self.delay, 0)),
        )

    def in_floats(self, z: Complexes) -> Complexes:
        """Approximate values at these points. They may be reported, and prove nothing."""
        top, bottom = (
            np.polyval([enclose(c)[0] for c in reversed(part.coeffs())], z)
            for part in (self.numerator, self.denominator)
        )
        return np.asarray(top / bottom)

    def __add__(self, other: Operand) -> RationalFunction:
        that = _lift(other)
        if self.denominator is that.denominator:
            return RationalFunction(self.numerator + that.numerator, self.denominator)
        return RationalFunction(
            self.numerator * that.denominator + that.numerator * self.denominator,
            self.denominator * that.denominator,
        )

    def __mul__(self, other: Operand) -> RationalFunction:
        that = _lift(other)
        if that.denominator is _UNIT:
            return RationalFunction(self.numerator * that.numerator, self.denominator)
        return RationalFunction(
            self.numerator * that.numerator, self.denominator * that.denominator
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> RationalFunction:
        return self._reduced(-self.numerator, self.denominator)

    def __truediv__(self, other: Operand) -> RationalFunction:
        that = _lift(other)
        return RationalFunction(
            self.numerator * that.denominator, self.denominator * that.numerator
        )

    def __rtruediv__(self, other: Operand) -> RationalFunction:
        return _lift(other) / self

    def __pow__(self, exponent: int) -> RationalFunction:
        top, bottom = self.numerator ** abs(exponent), self.denominator ** abs(exponent)
        return RationalFunction(top, bottom) if exponent >= 0 else RationalFunction(bottom, top)

    def __bool__(self) -> bool:
        return self.numerator.degree() >= 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction):
            return self.is_constant and self.at_infinity == other
        return self.numerator == other.numerator and self.denominator == other.denominator

    def __hash__(self) -> int:
        return hash(self.at_infinity if self.is_constant else self._coefficients())

    def __reduce__(self) -> tuple[Any, ...]:
        return RationalFunction.from_coefficients, self._coefficients()

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A RationalFunction is immutable.")

    def _coefficients(self) -> tuple[tuple[Scalar, ...], tuple[Scalar, ...]]:
        return tuple(self.numerator.coeffs()), tuple(self.denominator.coeffs())

    def in_s(self) -> str:
        """Its text as a function of s."""
        top, bottom = (_sum_text(p, 0, "s") for p in (self.numerator, self.denominator))
        top = f"({top})" if " " in top or "/" in top else top
        return top if bottom == "1" else f"{top}/({bottom})" if " " in bottom else f"{top}/{bottom}"

    def __str__(self) -> str:
        shift = self.denominator.degree()
        top, bottom = _sum_text(self.numerator, shift), _sum_text(self.denominator, shift)
        if bottom == "1":
            return top
        if " " in top or "/" in top:
            top, bottom = _sum_text(self.numerator, 0), _sum_text(self.denominator, 0)
        return f"({top})/({bottom})" if " " in top or "/" in top else f"{top}/({bottom})"

    def __repr__(self) -> str:
        return f"<RationalFunction {self}>"


def _lift(value: Operand) -> RationalFunction:
    return value if isinstance(value, RationalFunction) else RationalFunction.constant(value)


def _sum_text(p: Polynomial, shift: int, variable: str = "z") -> str:
    """Text for p(z) / z^shift, highest power first."""
    terms = [_term_text(c, k - shift, variable) for k, c in enumerate(p.coeffs()) if c != 0]
    return " + ".join(reversed(terms)).replace("+ -", "- ") or "0"


def _term_text(coefficient: Scalar, power: int, variable: str) -> str:
    number = to_text(coefficient)
    monomial = variable if abs(power) == 1 else f"{variable}^{abs(power)}"
    if power == 0:
        return number
    if power > 0:
        return number[:-1] + monomial if number in ("1", "-1") else f"{number}*{monomial}"
    top, _, bottom = (number, "", "") if number.startswith("(") else number.partition("/")
    return f"{top}/({bottom}*{monomial})" if bottom else f"{top}/{monomial}"


ZERO = RationalFunction.constant(0)
ONE = RationalFunction.constant(1)
Z = RationalFunction(polynomial([0, 1]))
