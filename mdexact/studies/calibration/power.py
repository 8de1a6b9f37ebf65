"""The power of an F-test, from the margin that its regressions have in the limit.

With `added` regressors under test and `kept` others, the intercept included, on `rows` windows,
the statistic is close to F(added, rows - kept - added) with noncentrality
(rows - kept) margin / (1 - margin). That is exact only for fixed regressors and Gaussian noise.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mdexact.arrays import Floats

MOST_ROWS = 1e15
"""A link that needs more rows than this is reported as never found."""


class Power(NamedTuple):
    """Some F-tests, along the last axis. `rows` and `level` broadcast against it."""

    margin: Floats
    added: NDArray[np.intp]
    kept: NDArray[np.intp]

    def take(self, tests: Any) -> "Power":
        return Power(self.margin[tests], self.added[tests], self.kept[tests])

    def spare(self, rows: Any) -> Floats:
        """The denominator's degrees of freedom."""
        return np.asarray(rows - self.kept - self.added, float)

    def noncentrality(self, rows: Any) -> Floats:
        return np.asarray((rows - self.kept) * self.margin / np.maximum(1 - self.margin, 1e-16))

    def at(self, rows: Any, level: Any) -> Floats:
        """The chance of a p-value of at most `level`; 0 where the rows allow no test."""
        spare = np.maximum(self.spare(rows), 1)
        share = special.betainccinv(self.added / 2, spare / 2, level)
        critical = share / np.maximum(1 - share, 1e-16) * spare / self.added
        noncentrality = np.maximum(self.noncentrality(rows), 0)
        # Far beyond the critical value the power is 1, and SciPy's series does not converge.
        certain = np.sqrt(noncentrality) > 10 + np.sqrt(critical * self.added * (1 + 200 / spare))
        missed = special.ncfdtr(self.added, spare, np.where(certain, 0, noncentrality), critical)
        return np.where(self.spare(rows) < 1, 0, np.where(certain, 1, 1 - np.nan_to_num(missed)))

    def typical_p_value(self, rows: Any) -> Floats:
        """The level at which the power is about a half."""
        statistic = 1 + self.noncentrality(rows) / self.added
        return np.asarray(special.fdtrc(self.added, self.spare(rows), statistic))

    def together(self, rows: Any, level: float) -> Floats:
        """A lower bound on the chance that all the tests reject, however they are related."""
        missed = 1 - self.at(np.asarray(rows, float)[..., None], level)
        return np.asarray(np.maximum(1 - missed.sum(axis=-1), 0))

    def rows_needed(self, power: float, level: float) -> int | None:
        """The fewest rows at which `together` reaches this power."""

        def enough(rows: int) -> bool:
            return bool(self.together(rows, level) >= power)

        low = high = int((self.kept + self.added).max())
        while not enough(high):
            if high > MOST_ROWS:
                return None
            low, high = high, 4 * high
        while high - low > 1 + high // 10_000:
            middle = (low + high) // 2
            low, high = (low, middle) if enough(middle) else (middle, high)
        return high
