"""Other libraries' numbers as exact ones, and exact ones as floats."""

import math
from numbers import Rational, Real
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import enclose
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.parser import as_text, parse
from mdexact.algebra.exact.scalars import Scalar
from mdexact.arrays import Floats
from mdexact.errors import LimitError, ModelError
from mdexact.model.document import naming

EXACT_BITS = 200
"""Longer fractions, which only fitted or rounded values give, may be rounded to doubles."""


def number(value: object, place: str) -> Scalar:
    """The exact number that `value` spells. A float stands for its shortest decimal."""
    with naming(place):
        if isinstance(value, Real) and not isinstance(value, Rational) and not math.isfinite(value):
            raise ModelError(f"It is {value}. Give a finite number.")
        function = parse(as_text(value))
        if not function.is_constant:
            raise ModelError("It must be a number, and cannot depend on z.")
    return function.numerator[0]


def array(value: Any, name: str) -> NDArray[Any]:
    """`value` as an array that keeps the type of its entries."""
    try:
        return np.asarray(value)
    except ValueError:
        raise ModelError(f"The parts of {name} differ in shape. Give them all one shape.") from None


def entries(values: NDArray[Any], name: str) -> dict[tuple[int, ...], Scalar]:
    """The nonzero entries of an array, exactly, by their indices."""
    places = map(tuple, np.argwhere(values != 0).tolist())
    found = {at: number(values[at], name + "".join(f"[{k}]" for k in at)) for at in places}
    return {at: value for at, value in found.items() if value != 0}


def matrix(values: NDArray[Any], name: str) -> Matrix:
    """A two-dimensional array, exactly."""
    height, width = values.shape
    found = entries(values, name)
    return Matrix.matrix((height, width), {(i, j): value for (i, j), value in found.items()})


def doubles(values: NDArray[Any]) -> Floats | None:
    """Finite doubles that stand for the same decimals as `values`, or None if that is in doubt."""
    if values.dtype.kind == "f" and values.itemsize <= 8:
        found = (values if values.itemsize == 8 else values.astype(str)).astype(float)
        return found if np.isfinite(found).all() else None
    whole = values.dtype.kind in "iu" and (np.abs(values.astype(float)) < 2**53).all()
    return values.astype(float) if whole else None


def to_float(value: Scalar) -> float:
    """The nearest double. One that would make a link vanish, or infinite, is refused."""
    nearest = enclose(value)[0]
    if not math.isfinite(nearest) or (nearest == 0 and value != 0):
        raise LimitError("A coefficient lies beyond the range of floats. Rescale the nodes.")
    return nearest


def shortened(value: Scalar) -> Scalar:
    """The nearest double of a long fraction. Any other number stays."""
    long = isinstance(value, fmpq) and value.height_bits() > EXACT_BITS
    return number(to_float(value), "coefficient") if long else value
