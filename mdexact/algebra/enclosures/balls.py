"""Stacks of matrices in doubles, each entry a midpoint and a radius that covers all rounding.

The bounds are the standard ones for IEEE arithmetic (Higham, Accuracy and Stability of Numerical
Algorithms, chapters 3 and 10). They hold for any order of summation, with or without fused
multiply-add. Overflow gives infinity or NaN, which fails every comparison and so proves nothing.
"""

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


@dataclass(slots=True)
class Balls:
    """Every matrix within `rad` of `mid`. A plain array, as the other operand, counts as exact."""

    mid: Floats
    rad: Floats

    __array_ufunc__ = None  # so that `array @ balls` comes to __rmatmul__

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mid.shape

    @property
    def mT(self) -> "Balls":
        return Balls(self.mid.mT, self.rad.mT)

    def __getitem__(self, index: Any) -> "Balls":
        return Balls(self.mid[index], self.rad[index])

    def __setitem__(self, index: Any, other: "Balls") -> None:
        self.mid[index], self.rad[index] = other.mid, other.rad

    def __neg__(self) -> "Balls":
        return Balls(-self.mid, self.rad)

    def __add__(self, other: "Balls | Floats") -> "Balls":
        if isinstance(other, Balls):
            return _rounded(self.mid + other.mid, self.rad + other.rad)
        return _rounded(self.mid + other, self.rad)

    def __sub__(self, other: "Balls | Floats") -> "Balls":
        if isinstance(other, Balls):
            return _rounded(self.mid - other.mid, self.rad + other.rad)
        return _rounded(self.mid - other, self.rad)

    def __mul__(self, other: "Balls | NDArray[Any]") -> "Balls":
        """The entrywise product."""
        if isinstance(other, Balls):
            rad = self.rad * np.abs(other.mid) + (np.abs(self.mid) + self.rad) * other.rad
            return _rounded(self.mid * other.mid, rad)
        return _rounded(self.mid * other, self.rad * np.abs(other))

    def __matmul__(self, other: "Balls | Floats") -> "Balls":
        error = rounding(self.shape[-1])
        right = other.mid if isinstance(other, Balls) else other
        size = np.abs(self.mid)
        rad = (error * size + (self.rad + UNDERFLOW)) @ np.abs(right)
        if isinstance(other, Balls):
            rad += (size + self.rad) @ other.rad
        rad *= 1 + 2 * error
        rad += UNDERFLOW
        return Balls(self.mid @ right, rad)

    def __rmatmul__(self, other: Floats) -> "Balls":
        error = rounding(other.shape[-1])
        rad = np.abs(other) @ (error * np.abs(self.mid) + (self.rad + UNDERFLOW))
        rad *= 1 + 2 * error
        rad += UNDERFLOW
        return Balls(other @ self.mid, rad)


def _rounded(mid: Floats, rad: Floats) -> Balls:
    """The ball round the result of one entrywise operation."""
    return Balls(mid, (rad + ROUNDING * np.abs(mid)) * (1 + rounding(6)) + UNDERFLOW)


class Doubles:
    """The `Arithmetic` of `Balls`. Approximate values are plain arrays."""

    resolution = ROUNDING
    bits = 53

    def matrix(self, shape: tuple[int, ...], entries: Mapping[Any, Scalar]) -> Balls:
        mid, rad = np.zeros(shape), np.zeros(shape)
        for position, value in entries.items():
            mid[position], rad[position] = enclose(value)
        return Balls(mid, rad)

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
        size = np.abs(residual.mid) + residual.rad
        return Balls(guess, inverse_error(size, np.abs(guess)))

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


DOUBLES = Doubles()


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
