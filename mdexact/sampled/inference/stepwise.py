"""Stepwise regression on a Gram matrix, for a batch of targets at once.

Each step adds or drops the one term that most lowers rows * log(error) + the penalties of the
terms in use. A step is Goodnight's sweep (1979), which is a change of rank one to the Gram matrix.
The changes are kept apart, so a step costs one row of the matrix and never a whole block.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Indices
from mdexact.sampled.inference import tuning

_ENTRIES = 2**14
"""Targets times candidates in one pass, so that its arrays stay in the cache."""
_ROUNDING = 1e-12
_LEAST_PRECISION = 1e-3
"""Terms have about unit variance, so only rounding gives a negative entry this close to 0."""


@dataclass(frozen=True)
class Regressions:
    """The end of each search. Arrays are [target, candidate], or [target]."""

    error: Floats
    covariance: Floats
    """With the target, given the chosen terms. For a chosen term, its coefficient."""
    variance: Floats
    """Given the chosen terms. For a chosen term, minus one over its variance given the others."""

    @property
    def chosen(self) -> NDArray[np.bool_]:
        return self.variance < -_LEAST_PRECISION

    @property
    def margin(self) -> Floats:
        """The share of the error that each term removes, beyond the other chosen ones."""
        change = self.covariance**2 / np.maximum(abs(self.variance), tuning.COLLINEAR)
        error = self.error[:, None] + change * self.chosen
        return np.asarray(change / np.maximum(error, tuning.COLLINEAR))


def stepwise(
    gram: Floats,
    rows: int,
    targets: Indices,
    candidates: Indices,
    penalty: Floats,
    start: NDArray[np.bool_],
) -> Regressions:
    """`penalty` is infinite for a term that may not enter. The terms of `start` enter first."""
    first = start & np.isfinite(penalty)
    step = max(1, _ENTRIES // candidates.shape[1])
    parts = [
        _search(gram, rows, *(a[k : k + step] for a in (targets, candidates, penalty, first)))
        for k in range(0, max(len(targets), 1), step)
    ]
    return Regressions(*map(np.concatenate, zip(*parts, strict=True)))


def _search(
    gram: Floats,
    rows: int,
    targets: Indices,
    candidates: Indices,
    penalty: Floats,
    first: NDArray[np.bool_],
) -> tuple[Floats, Floats, Floats]:
    each, side = np.arange(len(targets)), len(gram)
    error, variance = gram[targets, targets], gram.diagonal()[candidates]
    covariance = gram.take(targets[:, None] * side + candidates)
    # A step pays if covariance² / (variance * error) exceeds its bar. Both are negative for a drop.
    # That ratio is at most 1, so a bar of 4 shuts a term out, and one of -4 lets it in first.
    add_bar = np.where(np.isfinite(penalty), -np.expm1(-penalty / rows), 4.0)
    bar = np.where(first, -4.0, add_bar)
    changes, pivots = np.empty((len(each), 8, candidates.shape[1])), np.empty((len(each), 8))
    room = np.full(len(each), max(1, rows // tuning.ROWS_A_TERM))
    for done in range(4 * candidates.shape[1]):
        usable = abs(variance) > tuning.COLLINEAR
        if not room.all():
            usable &= (room[:, None] > 0) | (variance < 0)
        gain = np.divide(covariance**2, variance, out=np.full(bar.shape, -np.inf), where=usable)
        gain -= bar * error[:, None]
        best = gain.argmax(axis=1)
        moving = (gain[each, best] > 0) & (error > tuning.COLLINEAR)
        if not moving.any():
            break
        if done == pivots.shape[1]:
            changes, pivots = np.hstack([changes, changes]), np.hstack([pivots, pivots])
        at = each, best
        pivot, sign = np.where(moving, variance[at], np.inf), np.sign(variance[at]) * moving
        change = gram.take(candidates[at][:, None] * side + candidates)
        weights = changes[each, :done, best] / pivots[:, :done]
        change -= (weights[:, None] @ changes[:, :done])[:, 0]
        change[at] = 0
        changes[:, done], pivots[:, done] = change, pivot
        changes[each, done, best] = variance[at] - sign
        slope = covariance[at] / pivot
        error = error - slope * covariance[at]
        covariance -= slope[:, None] * change
        variance -= change**2 / pivot[:, None]
        at = each[moving], best[moving]
        covariance[at], variance[at] = (sign * slope)[moving], -1 / pivot[moving]
        bar[at] = np.where(
            sign[moving] > 0, _ROUNDING - add_bar[at] / (1 - add_bar[at]), add_bar[at]
        )
        room -= sign.astype(int)
    return error, covariance, variance
