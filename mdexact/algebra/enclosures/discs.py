"""Arrays of complex balls: `Discs` in doubles, and NumPy arrays of `acb` objects in Arb.

Both kinds take `+`, `-`, `*`, `/`, `@`, indexing, `.mT`, `.conj()`, `.sum(axis)` and
`.diagonal(axis1=, axis2=)`, and the functions here take both, so one text runs in either.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from flint import acb, acb_mat

from mdexact.algebra.enclosures.arb import ArbMatrix
from mdexact.algebra.enclosures.balls import DOUBLES, Balls, inverse_error, rounding
from mdexact.algebra.precision import ROUNDING, UNDERFLOW
from mdexact.arrays import Complexes, Floats

ComplexBalls: TypeAlias = Any
"""`Discs`, or an array of `acb`."""

_UP = 1 + rounding(24)
"""Covers the few operations that form a radius, with up to eight roundings for each modulus."""


@dataclass(frozen=True, slots=True)
class Discs:
    """Every complex array within `rad` of `mid`. A radius that is not finite proves nothing.

    The other operand may be `Balls`, or plain numbers, which count as exact. A complex product
    errs by at most 3 roundings of its modulus (Higham, section 3.6). Either part of a sum of n
    products is a real sum of 2n, so together they err by less than 3n roundings of the moduli.
    """

    mid: Complexes
    rad: Floats

    __array_ufunc__ = None  # so that `array @ discs` comes to __rmatmul__

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mid.shape

    @property
    def mT(self) -> "Discs":
        return Discs(self.mid.mT, self.rad.mT)

    @property
    def size_bound(self) -> Floats:
        """An upper bound on each modulus."""
        return np.asarray((np.abs(self.mid) + self.rad) * _UP)

    def conj(self) -> "Discs":
        return Discs(self.mid.conj(), self.rad)

    def diagonal(self, axis1: int, axis2: int) -> "Discs":
        return Discs(self.mid.diagonal(0, axis1, axis2), self.rad.diagonal(0, axis1, axis2))

    def sum(self, axis: int) -> "Discs":
        error = rounding(self.shape[axis])
        rad = (self.rad + error * np.abs(self.mid)).sum(axis)
        return Discs(self.mid.sum(axis), rad * ((1 + error) * _UP) + UNDERFLOW)

    def __getitem__(self, index: Any) -> "Discs":
        return Discs(self.mid[index], self.rad[index])

    def __neg__(self) -> "Discs":
        return Discs(-self.mid, self.rad)

    def __add__(self, other: Any) -> "Discs":
        other = _discs(other)
        return _rounded(self.mid + other.mid, self.rad + other.rad, 1)

    def __sub__(self, other: Any) -> "Discs":
        return self + -_discs(other)

    def __rsub__(self, other: Any) -> "Discs":
        return -self + other

    def __mul__(self, other: Any) -> "Discs":
        other = _discs(other)
        rad = self.rad * np.abs(other.mid) + (np.abs(self.mid) + self.rad) * other.rad
        return _rounded(self.mid * other.mid, rad, 3)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> "Discs":
        return self * _reciprocal(_discs(other))

    def __rtruediv__(self, other: Any) -> "Discs":
        return _reciprocal(self) * other

    def __matmul__(self, other: Any) -> "Discs":
        error, size = rounding(3 * self.shape[-1]), np.abs(self.mid)
        enclosed = isinstance(other, Discs | Balls)
        right = other.mid if enclosed else other
        rad = (error * size + (self.rad + UNDERFLOW)) @ np.abs(right)
        if enclosed:
            rad += (size + self.rad) @ other.rad
        rad *= (1 + error) * _UP
        rad += UNDERFLOW
        return Discs(self.mid @ right, rad)

    def __rmatmul__(self, other: Any) -> "Discs":
        return (self.mT @ other.mT).mT


def _discs(value: Any) -> Discs:
    if isinstance(value, Discs | Balls):
        return Discs(np.asarray(value.mid, complex), value.rad)
    return Discs(np.asarray(value, complex), np.zeros(np.shape(value)))


def _rounded(mid: Complexes, rad: Floats, roundings: int) -> Discs:
    return Discs(mid, (rad + roundings * ROUNDING * np.abs(mid)) * _UP + UNDERFLOW)


@np.errstate(all="ignore")
def _reciprocal(x: Discs) -> Discs:
    """For any y, with r = 1 - x y and |r| < 1, 1/x - y is y r / (1 - r)."""
    guess = 1 / x.mid
    residual = (1 - x * guess).size_bound
    rad = np.abs(guess) * residual / (1 - residual) * _UP + UNDERFLOW
    return Discs(guess, np.where(residual < 1, rad, np.inf))


def complex_balls(matrix: Balls | ArbMatrix) -> ComplexBalls:
    """A real enclosure as a complex one of the same arithmetic."""
    if isinstance(matrix, ArbMatrix):
        return acb_array(acb_mat(matrix.flint))
    return _discs(matrix)


def acb_array(matrix: acb_mat) -> ComplexBalls:
    return np.array(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())


def squared_modulus(x: ComplexBalls) -> ComplexBalls:
    return x * x.conj()


def real_balls(x: ComplexBalls) -> Balls:
    """The real parts, in doubles. Where nothing was proved the radius is infinite."""
    if isinstance(x, Discs):
        mid, rad = x.mid.real, x.rad
    else:
        parts = [acb(entry).real for entry in np.ravel(x)]
        mid = np.reshape([float(part) for part in parts], np.shape(x))
        gaps = [(part - near).abs_upper() for part, near in zip(parts, mid.flat, strict=True)]
        rad = np.nextafter(np.reshape([float(gap) for gap in gaps], np.shape(x)), np.inf)
    return Balls(mid, np.where(np.isfinite(mid) & np.isfinite(rad), rad, np.inf))


def complex_inverse(x: ComplexBalls) -> ComplexBalls:
    """The inverse of each matrix. In doubles the bound is that of `Doubles.inverse`, on moduli."""
    size = x.shape[-1]
    if isinstance(x, Discs):
        with np.errstate(all="ignore"):
            guess: Any = DOUBLES.approximate_inverse(x.mid)  # type: ignore[arg-type]
            residual = (guess @ x - np.eye(size)).size_bound
            return Discs(guess, inverse_error(residual, np.abs(guess) * _UP))
    inverses = np.empty(x.shape, object)
    for index in np.ndindex(x.shape[:-2]):
        inverses[index] = acb_array(acb_mat(x[index].tolist()).inv(nonstop=True))
    return inverses
