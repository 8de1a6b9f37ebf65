"""Bounds on margins, from covariances whose relative error is proved."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import rounding
from mdexact.arrays import Floats
from mdexact.discovery.questions import Covariances, Part, Questions, margins

_ROUNDED = rounding(8)
"""The relative error of forming a margin in doubles from its variances, and its bounds from it."""


class Bounds(NamedTuple):
    """For each row of some questions, the computed margins and a bound on their error.

    In Test 1 that is the error of their roots. Such a root is a correlation, which a slack s moves
    by at most 2s / (1 - s). Any other margin is 1 less a ratio below 1, of two variances whose
    slacks add up to s. No finite s is above 0.002.
    """

    part: Part
    margin: Floats
    error: Floats

    @classmethod
    @np.errstate(all="ignore")  # What overflows is not proved.
    def of(cls, covariances: Covariances, asked: Questions) -> "Bounds":
        margin, slack = margins(covariances, asked)
        return cls(
            asked.part, margin, (2.02 if asked.part is Part.PRESENT else 1.01) * slack[:, None]
        )

    def only(self, rows: NDArray[np.bool_]) -> "Bounds":
        return Bounds(self.part, self.margin[rows], self.error[rows])

    @np.errstate(all="ignore")
    def within(self, accuracy: float) -> NDArray[np.bool_]:
        """Which margins are positive, and within this relative distance of the true ones."""
        least = self.error / (accuracy - 4 * _ROUNDED)
        return self.margin > ((2.01 * least) ** 2 if self.part is Part.PRESENT else least)

    @np.errstate(all="ignore")
    def ends(self) -> tuple[Floats, Floats]:
        """The lower and the upper bounds. They may be NaN where nothing is proved."""
        size = np.sqrt(self.margin) if self.part is Part.PRESENT else self.margin
        error = self.error + _ROUNDED * abs(size)
        low, high = np.maximum(size - error, 0), size + error
        return (low**2, high**2) if self.part is Part.PRESENT else (low, high)
