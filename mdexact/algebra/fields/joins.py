"""The smallest number field that holds two others. Each join is made once, and then remembered."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

from mdexact import limits
from mdexact.algebra.fields.conjugates import Rows
from mdexact.algebra.precision import TURN
from mdexact.errors import LimitError

if TYPE_CHECKING:
    from mdexact.algebra.fields.numberfield import NumberField


def compositum(first: NumberField, second: NumberField) -> NumberField:
    """The smallest field that holds both: one of the two, if that will do."""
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

    field, (image,) = first.extended(pairs)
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
