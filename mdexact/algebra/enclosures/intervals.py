"""Arrays of nonnegative numbers, each between two doubles. A ratio keeps its relative accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdexact.algebra.enclosures.balls import Balls, rounding
from mdexact.algebra.precision import UNDERFLOW
from mdexact.arrays import Floats

_LIBRARY = 16
"""Operations' worth of rounding allowed to NumPy's modulus, power and logarithm."""


@dataclass(frozen=True, slots=True)
class Intervals:
    """Under the operators of an array of Arb balls, so that one formula serves both."""

    low: Floats
    high: Floats

    @classmethod
    def moduli(cls, balls: Any) -> "Intervals":
        """Of real or complex balls."""
        computed = np.abs(balls.mid)
        size = _outwards(computed, computed, _LIBRARY)
        return _outwards(size.low - balls.rad, size.high + balls.rad)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def __getitem__(self, index: Any) -> "Intervals":
        return Intervals(self.low[index], self.high[index])

    def __mul__(self, other: "Intervals") -> "Intervals":
        return _outwards(self.low * other.low, self.high * other.high)

    def __truediv__(self, other: "Intervals") -> "Intervals":
        return _outwards(self.low / other.high, self.high / other.low)

    def __pow__(self, positive: float) -> "Intervals":
        return _outwards(self.low**positive, self.high**positive, _LIBRARY)

    def sum(self, axis: int, keepdims: bool) -> "Intervals":
        low, high = (end.sum(axis, keepdims=keepdims) for end in (self.low, self.high))
        return _outwards(low, high, self.low.shape[axis])

    def minus_log_complement(self) -> "Intervals":
        """-ln(1 - x). The upper end is not finite unless x is proved below 1."""
        return _outwards(-np.log1p(-self.low), -np.log1p(-self.high), _LIBRARY)

    def balls(self) -> Balls:
        mid = (self.low + self.high) / 2
        return Balls(mid, np.maximum(self.high - mid, mid - self.low) * (1 + rounding(1)))


def _outwards(low: Floats, high: Floats, operations: int = 1) -> Intervals:
    """A lower end that overflowed is at least half the largest double."""
    error, floor = rounding(operations), UNDERFLOW**2
    lowered = np.clip(low * (1 - error) - floor, 0, np.finfo(float).max / 2)
    return Intervals(lowered, high * (1 + error) + floor)
