"""Whether a Python function is x -> c x.

Samples cannot tell: a function may bend only where none fell. So the function is called on a
stand-in for x that supports linear operations alone, and fails on any other, or on a comparison.
"""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from mdexact.algebra.exact.scalars import Scalar
from mdexact.errors import ModelError
from mdexact.interop.shared.numbers import number, to_float

_PROBES = (-1234.5, -0.75, 0.3, 41.0)
"""Where real floats must agree, in case the function looks at its argument's type."""


@dataclass(frozen=True, eq=False)
class _Line:
    slope: Scalar
    offset: Scalar

    def __add__(self, other: object) -> "_Line":
        that = _lift(other)
        return _Line(self.slope + that.slope, self.offset + that.offset)

    def __mul__(self, other: object) -> "_Line":
        that = _lift(other)
        if self.slope != 0 and that.slope != 0:
            self._refuse()
        slope = self.slope * that.offset + self.offset * that.slope
        return _Line(slope, self.offset * that.offset)

    def __truediv__(self, other: object) -> "_Line":
        return self * (1 / number(other, "divisor"))

    def __pow__(self, exponent: object) -> "_Line":
        return self if exponent == 1 else self._refuse()

    def __neg__(self) -> "_Line":
        return self * -1

    def __pos__(self) -> "_Line":
        return self

    def __sub__(self, other: object) -> "_Line":
        return self + -_lift(other)

    def __rsub__(self, other: object) -> "_Line":
        return -self + other

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("not a linear operation")

    __radd__ = __add__
    __rmul__ = __mul__
    __bool__ = __eq__ = __ne__ = _refuse


def _lift(value: object) -> _Line:
    if isinstance(value, np.ndarray):
        value = value[()]
    return value if isinstance(value, _Line) else _Line(number(0, "slope"), number(value, "term"))


def slope(function: Any) -> Scalar:
    """The c of a function x -> c x, exactly. Any other function is refused."""
    if not callable(function):
        raise ModelError(f"Its function is a {type(function).__name__}. Give lambda x: x.")
    try:
        line = _lift(function(_Line(number(1, "slope"), number(0, "offset"))))
        gain, shift = to_float(line.slope), to_float(line.offset)
        linear = all(math.isclose(function(x), gain * x + shift, rel_tol=1e-6) for x in _PROBES)
    except Exception:  # The function is the user's, and may fail in any way on the stand-in.
        linear = False
    if not linear:
        raise ModelError(
            f"Its function {getattr(function, '__name__', type(function).__name__)} is nonlinear, "
            "or does more than add and scale its argument. Only linear links have transfer "
            "functions: give lambda x: x."
        )
    if line.offset != 0:
        raise ModelError(
            "Its function adds a constant, so it is not linear. Drop the constant, which only "
            "moves the mean."
        )
    return line.slope
