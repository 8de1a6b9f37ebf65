"""Whether simulated p-values agree with their predicted law, at a stated rate of false alarms.

Runs are independent, so the number of p-values below a level is binomial. Its chance is the level
for a separation and the predicted power for a link, within an allowance for what the F laws
neglect. Each count is tested exactly, and Bonferroni's bound covers them all together. The links
that `infer` finds between unlinked nodes are counted likewise, against alpha and with no allowance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mdexact.arrays import Floats
from mdexact.studies.calibration.power import Power

FALSE_ALARM = 1e-3
"""The chance that a right implementation has any mismatch, if it stays within the allowance."""
_SHARE = FALSE_ALARM / 3
"""For each kind of alarm: too few rejections, too many, and too many false links."""
LEVELS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95)


class Counts(NamedTuple):
    """Each with one row for a level, and one column for an F-test."""

    levels: Floats
    predicted: Floats
    observed: Floats
    mismatch: NDArray[np.bool_]
    tail: Floats
    """The chance of so extreme a count, under the nearest rate that is allowed."""


def neglected_terms(model: Power, rows: int, memory: float) -> Floats:
    """The size of the terms that the F laws neglect: regressors and memory, against rows."""
    return np.asarray((model.kept + model.added + 10 * memory) / rows)


def compare(p_values: Floats, model: Power, rows: int, memory: float, level: float) -> Counts:
    """Count rejections at `level`, at `LEVELS`, and at the level where the power is a half.

    The last makes a test of links so strong that they never miss at any usual level. Allowances
    are in normal deviates: a shift for bias, and a stretch for the spread of random regressors.
    """
    halfway = model.typical_p_value(rows).clip(1e-250, 0.5)
    levels = np.array(np.broadcast_arrays(level, *LEVELS, halfway))
    predicted = model.at(rows, levels)
    deviate = special.ndtri(predicted).clip(-8, 8)
    shift = 0.02 + neglected_terms(model, rows, memory) * (1 + np.sqrt(model.noncentrality(rows)))
    stretch = np.sqrt(1 + 2 * memory * model.margin)
    low = special.ndtr(np.minimum(deviate * stretch, deviate / stretch) - shift)
    high = special.ndtr(np.maximum(deviate * stretch, deviate / stretch) + shift)
    runs, counts = len(p_values), np.array([(p_values <= row).sum(axis=0) for row in levels])
    tail = np.minimum(special.bdtr(counts, runs, low), special.bdtrc(counts - 1, runs, high))
    return Counts(levels, predicted, counts / runs, tail < _SHARE / counts.size, tail)


def too_often(counts: NDArray[np.intp], runs: int, alpha: float) -> NDArray[np.bool_]:
    """Which of some unlinked pairs were linked in more of the runs than alpha explains."""
    return np.asarray(special.bdtrc(counts - 1, runs, alpha) < _SHARE / max(len(counts), 1))
