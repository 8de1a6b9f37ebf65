"""Stacks of real or complex matrices in doubles, with radii that cover all rounding.

The bounds are the standard ones for IEEE arithmetic (Higham, Accuracy and Stability of Numerical
Algorithms, chapters 3 and 10). They hold for any order of summation, with or without fused
multiply-add. Overflow gives infinity or NaN, which fails every comparison and so proves nothing.

A complex product errs by at most 3 roundings of its modulus (section 3.6). Either part of a sum of
n such products is a real sum of 2n, so together they err by less than 3n roundings of the moduli.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.exact.scalars import Scalar, enclose
from mdexact.algebra.precision import ROUNDING, UNDERFLOW
from mdexact.arrays import Floats


def rounding(operations: int) -> float:
    """A bound on the relative error of so many operations, and of the few that apply the bound."""
    return 1.01 * (operations + 4) * ROUNDING


_UP = 1 + rounding(24)
"""Covers the few operations that form a radius, with up to eight roundings for each modulus."""


@dataclass(slots=True)
class Balls:
    """Every array within `rad` of `mid`. Plain numbers, as the other operand, count as exact."""

    mid: NDArray[Any]
    rad: Floats

    __array_ufunc__ = None  # so that `array @ balls` comes to __rmatmul__

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mid.shape

    @property
    def mT(self) -> "Balls":
        return Balls(self.mid.mT, self.rad.mT)

    @property
    def size_bound(self) -> Floats:
        """An upper bound on each modulus."""
        return np.asarray((np.abs(self.mid) + self.rad) * _UP)

    def conj(self) -> "Balls":
        return Balls(self.mid.conj(), self.rad)

    def diagonal(self, axis1: int, axis2: int) -> "Balls":
        return Balls(self.mid.diagonal(0, axis1, axis2), self.rad.diagonal(0, axis1, axis2))

    def reshape(self, *shape: int) -> "Balls":
        return Balls(self.mid.reshape(shape), self.rad.reshape(shape))

    def sum(self, axis: int) -> "Balls":
        error = rounding(self.shape[axis])
        rad = (self.rad + error * np.abs(self.mid)).sum(axis)
        return Balls(self.mid.sum(axis), rad * ((1 + error) * _UP) + UNDERFLOW)

    def __getitem__(self, index: Any) -> "Balls":
        return Balls(self.mid[index], self.rad[index])

    def __setitem__(self, index: Any, other: "Balls") -> None:
        self.mid[index], self.rad[index] = other.mid, other.rad

    def __neg__(self) -> "Balls":
        return Balls(-self.mid, self.rad)

    def __add__(self, other: Any) -> "Balls":
        if isinstance(other, Balls):
            return _rounded(self.mid + other.mid, self.rad + other.rad, 1)
        return _rounded(self.mid + other, self.rad, 1)

    def __sub__(self, other: Any) -> "Balls":
        if isinstance(other, Balls):
            return _rounded(self.mid - other.mid, self.rad + other.rad, 1)
        return _rounded(self.mid - other, self.rad, 1)

    def __rsub__(self, other: Any) -> "Balls":
        return _rounded(other - self.mid, self.rad, 1)

    def __mul__(self, other: Any) -> "Balls":
        """The entrywise product."""
        if isinstance(other, Balls):
            rad = self.rad * _moduli(other.mid) + (_moduli(self.mid) + self.rad) * other.rad
            mid = self.mid * other.mid
        else:
            mid, rad = self.mid * other, self.rad * _moduli(other)
        return _rounded(mid, rad, _roundings(mid))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: "Balls") -> "Balls":
        return self * other.reciprocal()

    @np.errstate(all="ignore")
    def reciprocal(self) -> "Balls":
        """For any y, with r = 1 - x y and |r| < 1, 1/x - y is y r / (1 - r)."""
        guess = 1 / self.mid
        residual = (1 - self * guess).size_bound
        rad = np.abs(guess) * residual / (1 - residual) * _UP + UNDERFLOW
        return Balls(guess, np.where(residual < 1, rad, np.inf))

    def __matmul__(self, other: "Balls | NDArray[Any]") -> "Balls":
        right = other.mid if isinstance(other, Balls) else other
        mid, size = self.mid @ right, _moduli(self.mid)
        error = rounding(_roundings(mid) * self.shape[-1])
        rad = (error * size + (self.rad + UNDERFLOW)) @ _moduli(right)
        if isinstance(other, Balls):
            rad += (size + self.rad) @ other.rad
        return _widened(mid, rad, error)

    def __rmatmul__(self, other: NDArray[Any]) -> "Balls":
        mid = other @ self.mid
        error = rounding(_roundings(mid) * other.shape[-1])
        rad = _moduli(other) @ (error * np.abs(self.mid) + (self.rad + UNDERFLOW))
        return _widened(mid, rad, error)


def _moduli(factor: Any) -> Any:
    """Those of complex numbers are raised past their underflow, which a product may magnify."""
    size = np.abs(factor)
    return size + np.minimum(size, math.ulp(0)) if np.iscomplexobj(factor) else size


def _roundings(product: NDArray[Any]) -> int:
    return 3 if product.dtype.kind == "c" else 1


def _rounded(mid: NDArray[Any], rad: Floats, roundings: int) -> Balls:
    """The ball round the result of one entrywise operation."""
    return Balls(mid, (rad + roundings * ROUNDING * np.abs(mid)) * _UP + UNDERFLOW)


def _widened(mid: NDArray[Any], rad: Floats, error: float) -> Balls:
    """The ball round a product of matrices, whose radius is a rounded product too."""
    rad *= (1 + error) * _UP
    rad += UNDERFLOW
    return Balls(mid, rad)


class Doubles:
    """The `Arithmetic` of `Balls`. Approximate values are plain arrays."""

    resolution = ROUNDING
    bits = 53

    def matrix(self, shape: tuple[int, ...], entries: Mapping[Any, Scalar]) -> Balls:
        mid, rad = np.zeros(shape), np.zeros(shape)
        for position, value in entries.items():
            mid[position], rad[position] = enclose(value)
        return Balls(mid, rad)

    def exactly(self, floats: Floats) -> Balls:
        return Balls(floats, np.zeros(floats.shape))

    def identity(self, size: int) -> Floats:
        return np.eye(size)

    def approximate(self, matrix: Balls | Floats) -> Floats:
        return matrix.mid if isinstance(matrix, Balls) else matrix

    def significant(self, matrix: Balls) -> Floats:
        return np.where(np.abs(matrix.mid) <= matrix.rad, 0, matrix.mid)

    def approximate_inverse(self, matrix: Floats) -> Floats:
        return _where_defined(np.linalg.inv, matrix)

    def inverse(self, matrix: Balls) -> Balls:
        """Enclose the inverse: with Y near it and R = I - Y M, its error Z is R Y + R Z."""
        guess = self.approximate_inverse(matrix.mid)
        residual = guess @ matrix - np.eye(matrix.shape[-1])
        return Balls(guess, inverse_error(residual.size_bound, np.abs(guess) * _UP))

    def exponents(self, covariance: Floats) -> NDArray[Any]:
        variance = np.diagonal(covariance, axis1=-2, axis2=-1)
        return np.clip(np.frexp(np.where(np.isfinite(variance), variance, 1))[1] // 2, -200, 200)

    def scaled(self, matrix: Balls, rows: NDArray[Any], columns: NDArray[Any]) -> Balls:
        return matrix * np.ldexp(1.0, rows[..., :, None] + columns[..., None, :])

    def norm(self, matrix: Balls | Floats) -> Floats:
        entries = np.abs(matrix.mid) + matrix.rad if isinstance(matrix, Balls) else matrix
        squares = np.einsum("...ij,...ij->...", entries, entries)
        count = entries.shape[-1] * entries.shape[-2]
        return np.asarray(np.sqrt(squares) * (1 + rounding(count)) + UNDERFLOW)

    def exceeds(self, matrix: Balls | Floats, floor: Floats | float) -> NDArray[np.bool_]:
        """Whether each symmetric matrix provably has all its eigenvalues above `floor` >= 0.

        A Cholesky factorization that completes is exact for a nearby matrix, so it is run after a
        shift that covers that distance and the radii.
        """
        mid, size = self.approximate(matrix), matrix.shape[-1]
        radii = self.norm(matrix.rad) if isinstance(matrix, Balls) else UNDERFLOW
        trace = np.abs(np.diagonal(mid, axis1=-2, axis2=-1)).sum(axis=-1)
        shift = np.asarray(1.001 * floor + 2 * radii + 2 * rounding(size) * trace)
        shifted = mid - shift[..., None, None] * np.eye(size)
        factor = _where_defined(np.linalg.cholesky, shifted)
        return np.asarray(np.isfinite(factor).all(axis=(-2, -1)))


class Unproved(Doubles):
    """Plain arrays under the same operations, for estimates that prove nothing."""

    def matrix(self, shape: tuple[int, ...], entries: Mapping[Any, Scalar]) -> Any:
        return super().matrix(shape, entries).mid

    def exactly(self, floats: Floats) -> Any:
        return floats

    def inverse(self, matrix: Any) -> Any:
        return self.approximate_inverse(matrix)


DOUBLES, UNPROVED = Doubles(), Unproved()


def inverse_error(size: Floats, guess: Floats) -> Floats:
    """A bound on |Z| for Z = R Y + R Z, from bounds on |R| and |Y|, by a strict contraction."""
    bound = np.zeros(guess.shape)
    for _ in range(6):
        image = size @ (guess + bound) * (1 + rounding(size.shape[-1])) + UNDERFLOW
        contracts = np.all(image < bound, axis=(-2, -1), keepdims=True)
        if contracts.all():
            break
        bound = np.where(contracts, bound, 1.25 * image)
    return np.where(contracts, image, np.inf)


def _where_defined(operation: Callable[[Floats], Any], stack: Floats) -> Floats:
    """Apply a LAPACK routine to a stack, with NaN for the matrices on which it fails."""
    try:
        return np.asarray(operation(stack))
    except np.linalg.LinAlgError:
        if stack.ndim == 2 or len(stack) == 1:
            return np.full_like(stack, np.nan)
        halves = np.array_split(stack, 2)
        return np.concatenate([_where_defined(operation, half) for half in halves])
