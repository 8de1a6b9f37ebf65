"""Real number fields, and the exact arithmetic of their numbers.

A result that is rational is always an `fmpq`, so an `Algebraic` is irrational. Signs come from
enclosures, which therefore always end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NoReturn
from weakref import WeakKeyDictionary, WeakValueDictionary

from flint import acb, arb, arb_poly, ctx, fmpq, fmpq_poly

from mdexact import limits
from mdexact.algebra.fields.conjugates import Rows, primitive_element
from mdexact.algebra.fields.modular import inverse_mod, size_of
from mdexact.algebra.fields.roots import complex_roots, isolates, rising_precision
from mdexact.algebra.polynomials import RATIONAL, as_ball, polynomial, power
from mdexact.algebra.precision import TURN, cached_property, working_precision
from mdexact.algebra.work import spend
from mdexact.errors import LimitError

_X = fmpq_poly([0, 1])
_FIELDS: WeakValueDictionary[tuple[Any, int], NumberField] = WeakValueDictionary()


class NumberField:
    """Q(θ), for one real root θ of a monic irreducible polynomial with integer coefficients.

    `root` is a ball that holds θ and `isolates` it. Equal arguments give the same object.
    `real_root` is the easy way to make one.
    """

    modulus: fmpq_poly
    degree: int
    spelling: tuple[Any, ...] | None
    """θ as the user wrote it: ("cos", q) for 2 cos(qπ), ("root", c, x, n), or ("sum", x, y)."""
    images: dict[NumberField, fmpq_poly]
    """The generators of fields that are known to lie in this one, as polynomials in θ."""
    parts: tuple[Algebraic, Algebraic] | None
    """Two numbers of smaller fields whose sum is θ, if this field was made by joining them."""
    joins: WeakKeyDictionary[NumberField, NumberField]
    """For each field that this one was joined with, the result."""
    _isolating: arb
    _root: arb

    def __new__(cls, modulus: fmpq_poly, root: arb) -> NumberField:
        key = tuple(map(int, modulus.numer().coeffs()))
        with TURN:
            namesakes = [_FIELDS.get((key, k)) for k in range(modulus.degree())]
            for field in namesakes:
                # The modulus is monotone on both balls, so if they meet they hold the same root.
                if field is not None and field._isolating.overlaps(root):
                    return field
            field = _FIELDS[key, namesakes.index(None)] = super().__new__(cls)
            field.modulus, field.degree, field.spelling = modulus, modulus.degree(), None
            field._isolating = field._root = root
            field.images, field.joins, field.parts = {}, WeakKeyDictionary(), None
        return field

    @property
    def generator(self) -> Algebraic:
        """θ."""
        return Algebraic(self, _X)

    def element(self, poly: fmpq_poly) -> Algebraic | fmpq:
        """poly(θ)."""
        if poly.degree() >= self.degree:
            poly %= self.modulus
        return Algebraic(self, poly) if poly.degree() > 0 else poly[0]

    def coordinates(self, scalar: Algebraic | fmpq | int) -> fmpq_poly:
        """The polynomial in θ of a scalar that lies in this field, as `common_field` arranges."""
        if not isinstance(scalar, Algebraic):
            return fmpq_poly([scalar])
        if scalar.field is self:
            return scalar.poly
        image = self.image_of(scalar.field)
        if image is None:
            raise ValueError("The scalar is not known to lie in this field.")
        value = fmpq_poly([])
        spend(scalar.poly.degree() * (1 + size_of(image) / 2000))
        for c in reversed(scalar.poly.coeffs()):
            value = value * image % self.modulus + c
        return value

    def root(self) -> arb:
        """θ to the current precision, by the interval Newton method."""
        with TURN:
            wanted = precision = ctx.prec
            while (accuracy := self._root.rel_accuracy_bits()) < wanted:
                precision += precision // 2
                with working_precision(precision):
                    p, middle = arb_poly(self.modulus), self._root.mid()
                    for _ in range(wanted.bit_length()):
                        better = middle - p(middle) / p.derivative()(self._root)
                        if better.rel_accuracy_bits() <= accuracy:
                            break
                        self._root, middle = better, better.mid()
                        accuracy = better.rel_accuracy_bits()
            return self._root

    def conjugates(self) -> list[acb]:
        """All roots of the modulus to the current precision or better, θ first."""
        for _ in rising_precision(ctx.prec):
            roots = complex_roots(self.modulus)
            own = [root for root in roots if root.overlaps(acb(self.root()))]
            if len(own) == 1:
                break
        return own + [root for root in roots if root is not own[0]]

    def image_of(self, other: NumberField) -> fmpq_poly | None:
        """The generator of `other` in this field, if it is known to lie here."""
        if other is self:
            return _X
        if other not in self.images:
            for between in list(self.images):
                if (image := between.image_of(other)) is not None:
                    self.images[other] = self.coordinates(Algebraic(between, image))
                    break
        return self.images.get(other)

    @cached_property
    def traces(self) -> list[fmpq]:
        """The traces of 1, θ, θ², ...: the expansion of g'/g at infinity."""
        series = self.modulus.derivative().left_shift(self.degree) // self.modulus
        return series.coeffs()[::-1]

    def __reduce__(self) -> tuple[Any, ...]:
        ball = self._isolating
        parts = ball.mid().man_exp(), ball.rad().man_exp()
        return _restored_field, (self.modulus.coeffs(), *parts, self.spelling)

    def __repr__(self) -> str:
        return f"<NumberField of degree {self.degree}, at {self._root.str(10, radius=False)}>"


class Algebraic:
    """The irrational number `poly(θ)` of `field`. Immutable. Made by `NumberField.element`."""

    field: NumberField
    poly: fmpq_poly

    def __init__(self, field: NumberField, poly: fmpq_poly) -> None:
        self.__dict__.update(field=field, poly=poly, _ball=arb(0, 1))

    def to_arb(self) -> arb:
        """A ball whose relative accuracy is the current precision."""
        with TURN:
            wanted = ctx.prec
            precision = wanted + 32
            while self.__dict__["_ball"].rel_accuracy_bits() < wanted:
                with working_precision(precision):
                    self.__dict__["_ball"] = arb_poly(self.poly)(self.field.root())
                precision *= 2
            ball: arb = self.__dict__["_ball"]
            return +ball

    def sign(self) -> int:
        """-1 or 1."""
        with working_precision(64):
            return 1 if self.to_arb() > 0 else -1

    def minimal_polynomial(self) -> fmpq_poly:
        """The monic irreducible polynomial that vanishes here, from the traces of the powers."""
        field, sums, raised = self.field, [], fmpq_poly([1])
        if self.poly.degree() == 1:
            shifted = field.modulus((_X - self.poly[0]) / self.poly[1])
            return shifted / shifted.leading_coefficient()
        terms = [fmpq(1)]
        for k in range(1, field.degree + 1):
            raised = raised * self.poly % field.modulus
            pairs = zip(raised.numer().coeffs(), field.traces, strict=False)
            sums.append(sum((c * trace for c, trace in pairs), fmpq(0)) / raised.denom())
            terms.append(-sum(map(fmpq.__mul__, terms, reversed(sums)), fmpq(0)) / k)
        characteristic = fmpq_poly(terms[::-1])
        return characteristic // characteristic.gcd(characteristic.derivative())

    def _combined(self, other: Any, operation: Callable[[Any, Any], Any]) -> Any:
        if isinstance(other, Algebraic):
            field = self.field if self.field is other.field else compositum(self.field, other.field)
            a, b = field.coordinates(self), field.coordinates(other)
            spend(1 + ((size_of(a) + size_of(b)) / 6000) ** 1.2)
            return field.element(operation(a, b))
        if isinstance(other, RATIONAL):
            return self.field.element(operation(self.poly, other))
        if isinstance(other, fmpq_poly):
            return operation(polynomial([self]), other)
        return NotImplemented

    def __add__(self, other: Any) -> Any:
        return self._combined(other, lambda a, b: a + b)

    def __sub__(self, other: Any) -> Any:
        return self._combined(other, lambda a, b: a - b)

    def __rsub__(self, other: Any) -> Any:
        return self._combined(other, lambda a, b: b - a)

    def __mul__(self, other: Any) -> Any:
        return self._combined(other, lambda a, b: a * b)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Algebraic:
        return Algebraic(self.field, -self.poly)

    def __abs__(self) -> Algebraic:
        return self if self.sign() > 0 else -self

    @cached_property
    def _inverse(self) -> Algebraic:
        return Algebraic(self.field, inverse_mod(self.poly, self.field.modulus))

    def __truediv__(self, other: Any) -> Any:
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: Any) -> Any:
        return self._inverse * other

    def __pow__(self, exponent: int) -> Any:
        if exponent == 0:
            return fmpq(1)
        return power(self if exponent > 0 else self._inverse, abs(int(exponent)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Algebraic):
            return False if isinstance(other, RATIONAL) else NotImplemented
        if self.field is other.field:
            return self.poly == other.poly
        if hash(self) != hash(other):
            return False
        for field, part in (self.field, other.field), (other.field, self.field):
            if field.image_of(part) is not None:
                return field.coordinates(self) == field.coordinates(other)
        first, second = (real_root(x.minimal_polynomial(), x.to_arb) for x in (self, other))
        return bool(first.field is second.field and first.poly == second.poly)

    def __lt__(self, other: Any) -> bool:
        return _compare(self, other) < 0

    def __gt__(self, other: Any) -> bool:
        return _compare(self, other) > 0

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """From the binary expansion, which does not depend on the field."""
        for _ in rising_precision(128):
            if (digits := (self.to_arb() * 2**60).floor().unique_fmpz()) is not None:
                break
        return hash(digits)

    def __float__(self) -> float:
        with working_precision(80):
            return float(self.to_arb())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.field, self.poly.coeffs())

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("An Algebraic is immutable.")

    def __repr__(self) -> str:
        return f"<Algebraic {float(self):.12g}, in a field of degree {self.field.degree}>"


def real_root(p: fmpq_poly, enclosure: Callable[[], arb]) -> Any:
    """The real root of `p` that `enclosure` encloses at whatever precision is current."""
    factors = [factor for factor, _ in p.factor()[1]]
    for _ in rising_precision():
        ball = enclosure()
        factors = [factor for factor in factors if arb_poly(factor)(ball).contains(arb(0))]
        if len(factors) == 1:
            factor = factors[0] / factors[0].leading_coefficient()
            if factor.degree() == 1:
                return -factor[0]
            scale = factor.denom()
            modulus, ball = factor(_X / scale) * scale ** factor.degree(), ball * scale
            if isolates(modulus, ball):
                return NumberField(modulus, ball).generator / scale


def adjoin(
    base: NumberField | None, conjugates: Callable[[], Rows], operations: int = 0
) -> tuple[Any, list[Any]]:
    """Extend `base` (None is Q) by real algebraic integers: the field, and those numbers in it.

    `conjugates` lists them under every embedding, the true one first, each row led by the
    generator of `base` (0 for Q). A field that is too large for so many `operations` is refused.
    """
    first_degree = base.degree if base else 1
    modulus, root, (image, *values) = primitive_element(conjugates, first_degree, operations)
    if modulus.degree() == 1:
        return None, [value[0] for value in values]
    field = NumberField(modulus, root)
    if base is not None and field is not base:
        field.images[base] = image
    return field, [field.element(value) for value in values]


def common_field(scalars: Iterable[Any]) -> tuple[NumberField | None, list[Any]]:
    """One field that holds all `scalars`, or None if they are rational, and the scalars in it."""
    listed = [x.exact() if hasattr(x, "exact") else x for x in scalars]
    if any(hasattr(x, "names") for x in listed):  # With free parameters there is no such field.
        return None, listed
    fields = dict.fromkeys(x.field for x in listed if isinstance(x, Algebraic))
    if not fields:
        return None, [fmpq(x) for x in listed]
    field = reduce(compositum, sorted(fields, key=lambda field: -field.degree))
    return field, [field.element(field.coordinates(x)) for x in listed]


def _compare(number: Algebraic, other: Any) -> int:
    if number == other:
        return 0
    for _ in rising_precision():
        gap = number.to_arb() - as_ball(other)
        if not gap.contains(arb(0)):
            break
    return 1 if gap > 0 else -1


def _restored_field(modulus: list[fmpq], mid: Any, rad: Any, spelling: Any) -> NumberField:
    with working_precision(max(64, mid[0].bit_length())):
        field = NumberField(fmpq_poly(modulus), arb(mid, rad))
    field.spelling = field.spelling or spelling
    return field


def _restored(field: NumberField, coefficients: list[fmpq]) -> Algebraic:
    return Algebraic(field, fmpq_poly(coefficients))


def compositum(first: NumberField, second: NumberField) -> NumberField:
    """The smallest field that holds both: one of the two, if that will do. It is remembered."""
    with TURN:
        if first.degree < second.degree:
            first, second = second, first
        if first.image_of(second) is not None:
            return first
        if second.image_of(first) is not None:
            return second
        if second not in first.joins:
            field = _joined_by_parts(first, second) if second.parts else _joined(first, second)
            first.joins[second] = second.joins[first] = field
        return first.joins[second]


def require_degree(degree: int, limit: int) -> None:
    """Refuse a field that may be larger than `limit`."""
    if degree > limit:
        size = degree if degree < 10**9 else f"2^{degree.bit_length()}"
        raise LimitError(
            f"Exact arithmetic here needs a number field of degree up to {size}, beyond the "
            f"limit of {limit}. Use fewer irrational numbers, or filters of lower order."
        )


def _joined(first: NumberField, second: NumberField) -> NumberField:
    require_degree(first.degree * second.degree, limits.JOINED_DEGREE)

    def pairs() -> Rows:
        others = second.conjugates()
        return [(a, b) for a in first.conjugates() for b in others]

    field, (image,) = adjoin(first, pairs)
    if field is not second:
        field.images[second] = image.poly
    if field is not first:
        rest = (field.generator - first.generator).poly
        multiple = rest.leading_coefficient() / image.poly.leading_coefficient()
        if rest == image.poly * multiple:
            field.parts = first.generator, multiple * second.generator
            if first.spelling and second.spelling and not field.spelling:
                field.spelling = ("sum", *field.parts)
    return field


def _joined_by_parts(first: NumberField, second: NumberField) -> NumberField:
    """What the two fields share is then not counted twice, in whatever order each was built."""
    assert second.parts
    field = reduce(compositum, (part.field for part in second.parts), first)
    if second.image_of(field) is not None:
        return second
    a, b = map(field.coordinates, second.parts)
    field.images[second] = a + b
    return field
