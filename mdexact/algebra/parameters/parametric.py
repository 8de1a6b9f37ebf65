"""Scalars that depend on free parameters: rational functions of them, over a real number field.

A result that is constant is always an `fmpq` or an `Algebraic`. So `==` and `bool` speak of
functions: a `Parametric` is nonzero although it may vanish for some values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from mdexact import limits
from mdexact.algebra.fields.numberfield import Algebraic, NumberField, compositum
from mdexact.algebra.polynomials import RATIONAL, Additive, evaluate, monic, polynomial, power
from mdexact.algebra.work import spend
from mdexact.errors import InputError, LimitError

Names: TypeAlias = tuple[str, ...]
Multivariate: TypeAlias = Any
"""An `fmpq_mpoly` of a `ring`."""

THETA, Z, FIRST = range(3)
"""The variables of a ring: the generator of a number field, z, and then the parameters."""


class ValuesNeededError(InputError):
    """A question about a model with free parameters that only has an answer at given values."""


def values_needed(names: Names, cause: str = "This needs numbers.") -> ValuesNeededError:
    """The one refusal that asks for values."""
    listed, first = ", ".join(names), names[0]
    return ValuesNeededError(
        f"{cause} Give values to the free parameter{'s' * (len(names) > 1)} {listed}: "
        f"net.with_parameters({first}=0.5) in Python, or --set {first}=0.5 on the command line."
    )


@cache
def ring(names: Names) -> Any:
    """The polynomials in θ, z and these parameters."""
    return fmpq_mpoly_ctx.get(("x", FIRST + len(names)), "lex")


class Symbolic(Additive):
    """A scalar that is no number. A subclass gives `_plus`, `_times` and `inverse`."""

    __slots__ = ()
    names: Names

    def _plus(self, other: Any) -> Any:
        raise NotImplementedError

    def _times(self, other: Any) -> Any:
        raise NotImplementedError

    def inverse(self) -> Any:
        raise NotImplementedError

    def __add__(self, other: Any) -> Any:
        if isinstance(other, RATIONAL) and not other:
            return self
        return polynomial([self]) + other if hasattr(other, "coeffs") else self._plus(other)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, RATIONAL) and other in (0, 1):
            return self if other else fmpq(0)
        return polynomial([self]) * other if hasattr(other, "coeffs") else self._times(other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Any:
        return self._times(-1)

    def __truediv__(self, other: Any) -> Any:
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: Any) -> Any:
        return self.inverse() * other

    def __pow__(self, exponent: int) -> Any:
        return (
            power(self if exponent > 0 else self.inverse(), abs(exponent)) if exponent else fmpq(1)
        )

    def __float__(self) -> float:
        raise values_needed(self.names)

    def sign(self) -> int:
        raise values_needed(self.names)


class Parametric(Symbolic):
    """`top / bottom` in lowest terms. Only `top` holds θ, and `bottom` is monic."""

    __slots__ = ("bottom", "field", "names", "top")

    def __init__(self, names: Names, top: Any, bottom: Any, field: NumberField | None) -> None:
        self.names, self.top, self.bottom, self.field = names, top, bottom, field

    @staticmethod
    def variable(names: Names, name: str) -> Parametric:
        variables = ring(names)
        return Parametric(
            names, variables.gen(FIRST + names.index(name)), variables.constant(1), None
        )

    def _plus(self, other: Any) -> Any:
        if (parts := self._aligned(other)) is None:
            return NotImplemented
        field, a, b, c, d = parts
        if b == d:
            return fraction(self.names, a + c, b, field)
        common = b.gcd(d)
        return fraction(self.names, a * (d / common) + c * (b / common), b / common * d, field)

    def _times(self, other: Any) -> Any:
        if isinstance(other, RATIONAL):
            return Parametric(self.names, self.top * other, self.bottom, self.field)
        if (parts := self._aligned(other)) is None:
            return NotImplemented
        field, a, b, c, d = parts
        return fraction(self.names, a * c, b * d, field)

    def _aligned(self, other: Any) -> tuple[Any, ...] | None:
        other = other.exact() if hasattr(other, "exact") else other
        if not isinstance(other, (Parametric, Algebraic, *RATIONAL)):
            return None
        field = _joined([self, other])
        (a, b), (c, d) = _parts(self, self.names, field), _parts(other, self.names, field)
        size = (len(a) + len(b)) * (len(c) + len(d))
        if size > limits.PARAMETRIC_TERMS:
            raise LimitError("An expression in the free parameters has too many terms.")
        bits = sum(p.leading_coefficient().height_bits() for p in (a, c))
        spend((1 + size / 25) * max(1, bits / 1200) ** 1.5)
        return field, a, b, c, d

    def inverse(self) -> Any:
        if self.field is None:
            return fraction(self.names, self.bottom, self.top)
        before, now = self.field.modulus, by_powers(self.names, self.top, THETA)
        older, cofactor = polynomial([]), polynomial([1])
        while now.degree() > 0:
            quotient, rest = divmod(before, now)
            before, now, older, cofactor = now, rest, cofactor, older - quotient * cofactor
        scale = fraction(self.names, self.bottom, self.bottom**0) / now[0]
        return evaluate(cofactor, self.field.generator) * scale

    def __call__(self, *values: fmpq) -> Any:
        """The number at these values of the parameters."""
        if self.field is None:
            return self.top(0, 0, *values) / self.bottom(0, 0, *values)
        at = dict(enumerate(values, FIRST))
        return fraction(self.names, self.top.subs(at), self.bottom.subs(at), self.field)

    def common_divisor(self, p: Any, q: Any) -> Any:
        """The monic gcd of two polynomials without the swell of Euclid's, if both are plain."""
        if not (is_plain(p) and is_plain(q)):
            return None
        return monic(by_powers(self.names, cleared(self.names, p).gcd(cleared(self.names, q))))

    def in_ring(self, p: Any, q: Any, operation: Callable[[Any, Any], Any]) -> list[Any] | None:
        """The polynomials that FLINT's `operation` makes of two whose terms are polynomials too."""
        moving = [c for c in p.coeffs() + q.coeffs() if not isinstance(c, RATIONAL)]
        if not (is_plain(p) and is_plain(q) and all(c.bottom.is_one() for c in moving)):
            return None
        first, second = cleared(self.names, p), cleared(self.names, q)
        if len(first) * len(second) > limits.PARAMETRIC_TERMS:
            return None
        spend(len(first) * len(second))
        return [by_powers(self.names, result) for result in operation(first, second)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parametric) or self.names != other.names:
            return False
        same = self.field is other.field
        return self.bottom == other.bottom and (self.top == other.top if same else not self - other)

    def __hash__(self) -> int:
        return hash((self.names, self.bottom.str(), self.top.degrees()[FIRST:]))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.names, self.top.to_dict(), self.bottom.to_dict(), self.field)

    def __repr__(self) -> str:
        return f"<Parametric in {', '.join(self.names)}>"


def fraction(names: Names, top: Any, bottom: Any, field: NumberField | None = None) -> Any:
    """The scalar `top / bottom`, of polynomials without z. `bottom` is also without θ."""
    if field is not None:
        top %= evaluate(field.modulus, ring(names).gen(THETA))
        field = field if top.degrees()[THETA] > 0 else None
    if not bottom.is_one():
        common = top.gcd(bottom) * bottom.leading_coefficient()
        top, bottom = top / common, bottom / common
    if bottom.is_one():
        if top.is_constant():
            return top.leading_coefficient() if top else fmpq(0)
        if field is not None and not any(top.degrees()[FIRST:]):
            return field.element(univariate(top, THETA))
    return Parametric(names, top, bottom, field)


def univariate(p: Multivariate, variable: int) -> fmpq_poly:
    """A polynomial that holds only this variable."""
    terms = {powers[variable]: c for powers, c in p.terms()}
    return fmpq_poly([terms.get(k, 0) for k in range(max(terms, default=-1) + 1)])


def coefficients(p: Multivariate, variable: int) -> list[Multivariate]:
    """The coefficients of the ascending powers of one variable."""
    groups: list[dict[Any, fmpq]] = [{} for _ in range(p.degrees()[variable] + 1)]
    for powers, c in p.terms():
        groups[powers[variable]][(*powers[:variable], 0, *powers[variable + 1 :])] = c
    return list(map(p.context().from_dict, groups))


def by_powers(names: Names, p: Multivariate, variable: int = Z) -> Any:
    """`p` as a polynomial in z or θ, whichever it holds, with scalars for coefficients."""
    return polynomial(fraction(names, c, p**0) for c in coefficients(p, variable))


def cleared(names: Names, p: Any) -> Multivariate:
    """A polynomial in z and the parameters alone that vanishes wherever `p` does.

    It is `p` times its denominators, and times its conjugates if it has irrational constants.
    """
    terms = [c.exact() if hasattr(c, "exact") else c for c in p.coeffs()]
    field, variables = _joined(terms), ring(names)
    parts = [_parts(c, names, field) for c in terms]
    common = reduce(lambda a, b: a / a.gcd(b) * b, (b for _, b in parts), variables.constant(1))
    z = variables.gen(Z)
    total = sum((a * (common / b) * z**k for k, (a, b) in enumerate(parts)), variables.constant(0))
    if field is None:
        return total
    return evaluate(field.modulus, variables.gen(THETA)).resultant(total, variables.names()[THETA])


def names_in(scalars: Iterable[Any]) -> Names:
    """The free parameters of the model that these scalars are from; none if all are numbers."""
    return next((c.names for c in scalars if isinstance(c, Symbolic)), ())


def is_plain(p: Any) -> bool:
    """Whether the coefficients of a polynomial hold no irrational constant and no root."""
    return all(
        isinstance(c, RATIONAL) or (isinstance(c, Parametric) and c.field is None)
        for c in p.coeffs()
    )


def _joined(scalars: Iterable[Any]) -> NumberField | None:
    fields = [field for c in scalars if (field := getattr(c, "field", None))]
    return reduce(compositum, fields) if fields else None


def _parts(scalar: Any, names: Names, field: Any) -> tuple[Any, Any]:
    """The top and bottom of a scalar, with θ as the generator of `field`."""
    if isinstance(scalar, Parametric) and scalar.field in (None, field):
        return scalar.top, scalar.bottom
    variables = ring(names)
    if isinstance(scalar, RATIONAL):
        return variables.constant(scalar), variables.constant(1)
    theta, *others = variables.gens()
    if isinstance(scalar, Algebraic):
        return evaluate(field.coordinates(scalar), theta), variables.constant(1)
    image = evaluate(field.coordinates(scalar.field.generator), theta)
    return scalar.top.compose(image, *others), scalar.bottom


def _restored(names: Names, top: Any, bottom: Any, field: NumberField | None) -> Parametric:
    return Parametric(names, ring(names).from_dict(top), ring(names).from_dict(bottom), field)
