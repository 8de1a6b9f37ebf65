"""Stacks of matrices with about 100 bits: an exact double, and a ball of doubles for the rest.

Sums and products of the leading doubles are made without rounding, so all that is rounded is the
small rest, in `Balls`. The bits count from the largest entry of a matrix, so balance it first.
Overflow gives infinity or NaN, which proves nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.enclosures.twofold import two_sum
from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.algebra.precision import UNDERFLOW, working_precision
from mdexact.arrays import Floats

_LEAST_EXPONENT = -200
"""No grid is finer than that of a matrix of this size, so exact products cannot underflow."""


@dataclass(frozen=True, slots=True)
class Wide:
    """Every sum of `head` and a matrix in `tail`. A plain array, as an operand, counts as exact."""

    head: Floats
    tail: Balls

    __array_ufunc__ = None  # so that `array @ wide` comes to __rmatmul__

    @property
    def shape(self) -> tuple[int, ...]:
        return self.head.shape

    @property
    def mT(self) -> "Wide":
        return Wide(self.head.mT, self.tail.mT)

    def balls(self) -> Balls:
        """The same matrices, rounded to doubles."""
        return self.tail + self.head

    def __getitem__(self, index: Any) -> "Wide":
        return Wide(self.head[index], self.tail[index])

    def __setitem__(self, index: Any, other: "Wide") -> None:
        self.head[index], self.tail[index] = other.head, other.tail

    def __neg__(self) -> "Wide":
        return Wide(-self.head, -self.tail)

    def __add__(self, other: "Wide | Balls | Floats") -> "Wide":
        if isinstance(other, Wide):
            return Wide(self.head, self.tail + other.tail) + other.head
        if isinstance(other, Balls):
            return Wide(self.head, self.tail + other)
        total, lost = two_sum(self.head, other)
        return Wide(total, self.tail + lost)

    def __sub__(self, other: "Wide | Floats") -> "Wide":
        return self + -other

    def __matmul__(self, other: "Wide | Floats") -> "Wide":
        """By the splitting of Ozaki, Ogita, Oishi and Rump (2012).

        Each head is cut into two slices and a remainder. A slice holds whole multiples of one power
        of two, so small that a sum of n products stays below 2^53 of their units. The products of
        slices, and the sum of the two mixed ones, are then exact in any order of summation.
        """
        bits = (53 - self.shape[-1].bit_length()) // 2
        a1, a2, a3 = _slices(self.head, bits)
        b1, b2, b3 = _slices(other.head if isinstance(other, Wide) else other, bits)
        total, lost = two_sum(a1 @ b1, a1 @ b2 + a2 @ b1)
        rest = other.tail + b3 if isinstance(other, Wide) else Balls(b3, np.zeros_like(b3))
        tail = (self.tail + a3) @ narrowed(other) + (a1 + a2) @ rest
        return Wide(total, tail + a2 @ b2 + lost)

    def __rmatmul__(self, other: Floats) -> "Wide":
        return (self.mT @ other.mT).mT


def _slices(matrix: Floats, bits: int) -> tuple[Floats, Floats, Floats]:
    """Three that add up to it exactly: at most 2^bits units, 2^(bits - 1) finer ones, the rest."""
    largest = np.abs(matrix).max(axis=(-2, -1), keepdims=True, initial=0)
    unit = np.ldexp(1.0, np.maximum(np.frexp(largest)[1], _LEAST_EXPONENT) - bits)
    unit = np.where(np.isfinite(largest), unit, np.nan)
    first = np.rint(matrix / unit) * unit
    rest, unit = matrix - first, unit / 2**bits
    second = np.rint(rest / unit) * unit
    return first, second, rest - second


def narrowed(matrix: Any) -> Any:
    """A `Wide` rounded to `Balls`. Any other matrix stays as it is."""
    return matrix.balls() if isinstance(matrix, Wide) else matrix


class WideDoubles:
    """The `Arithmetic` of `Wide`. Approximate values and bounds are those of `DOUBLES`."""

    resolution, bits = DOUBLES.resolution, DOUBLES.bits

    def matrix(self, shape: tuple[int, ...], entries: Mapping[Any, Scalar]) -> Wide:
        head, mid, rad = np.zeros((3, *shape))
        with working_precision(128):
            for position, value in entries.items():
                ball = to_arb(value)
                head[position] = first = float(ball)
                mid[position] = second = float(ball - first)
                rad[position] = 1.001 * float((ball - first - second).abs_upper()) + UNDERFLOW
        return Wide(head, Balls(mid, rad))

    def exactly(self, floats: Floats) -> Wide:
        return Wide(floats, DOUBLES.exactly(np.zeros(floats.shape)))

    def identity(self, size: int) -> Floats:
        return DOUBLES.identity(size)

    def approximate(self, matrix: Wide | Floats) -> Floats:
        return matrix.head + matrix.tail.mid if isinstance(matrix, Wide) else matrix

    def significant(self, matrix: Wide) -> Floats:
        return DOUBLES.significant(matrix.balls())

    def approximate_inverse(self, matrix: Floats) -> Floats:
        return DOUBLES.approximate_inverse(matrix)

    def inverse(self, matrix: Wide) -> Wide:
        """For any Y, the inverse of M is Y + (I - Y M) M^-1, and the last term is small."""
        rough = DOUBLES.inverse(matrix.balls())
        excess = rough.mid @ matrix - self.identity(matrix.shape[-1])
        return Wide(rough.mid, -excess.balls() @ rough)

    def exponents(self, covariance: Floats) -> NDArray[Any]:
        return DOUBLES.exponents(covariance)

    def scaled(self, matrix: Wide, rows: NDArray[Any], columns: NDArray[Any]) -> Wide:
        """Only underflow can round the head, and the tail's radius allows for that."""
        head = np.ldexp(matrix.head, rows[..., :, None] + columns[..., None, :])
        return Wide(head, DOUBLES.scaled(matrix.tail, rows, columns))

    def norm(self, matrix: Wide | Floats) -> Floats:
        return DOUBLES.norm(narrowed(matrix))

    def exceeds(self, matrix: Wide | Floats, floor: Floats | float) -> NDArray[np.bool_]:
        return DOUBLES.exceeds(narrowed(matrix), floor)


WIDE = WideDoubles()
