"""Stepwise regression on a Gram matrix, for a batch of targets at once.

Each step adds or drops the one term that most lowers rows * log(error) + the penalties of the
terms in use. A step is Goodnight's sweep (1979), which is a change of rank one to the Gram matrix.
The changes are kept apart, so a step costs one row of the matrix and never a whole block.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.regression import COLLINEAR

Marks = NDArray[np.bool_]
"""[regression, term]."""

_ENTRIES = 2**13
"""Targets times candidates in one pass, so that its arrays stay in the cache."""
_SPARE_STEPS = 10


@dataclass(frozen=True)
class Regressions:
    """The end of each search. Arrays are [target, candidate], or [target]."""

    error: Floats
    covariance: Floats
    """With the target, given the chosen terms. For a chosen term, its coefficient."""
    variance: Floats
    """Given the chosen terms. For a chosen term, minus one over its variance given the others."""

    @cached_property
    def chosen(self) -> Marks:
        return self.variance < 0

    @cached_property
    def margin(self) -> Floats:
        """The share of the error that each term removes, beyond the other chosen ones."""
        change = self.covariance**2 / abs(self.variance)
        error = self.error[:, None] + change * self.chosen
        return np.asarray(change / error)


def marked_first(marks: Marks) -> tuple[Indices, Marks]:
    """A table of the columns that each row marks, and which of its cells are only padding."""
    count = marks.sum(axis=1)
    padding = np.arange(count.max(initial=0)) >= count[:, None]
    table = np.zeros(padding.shape, np.intp)
    table[~padding] = np.flatnonzero(marks) % marks.shape[1]
    return table, padding


def stepwise(
    gram: Floats, rows: int, targets: Indices, pools: Indices | None, penalty: Floats, start: Marks
) -> Regressions:
    """Each target draws on its row of `pools`, or on all terms, and begins with those of `start`.
    `penalty` is infinite for a term that may not enter."""
    start = start & np.isfinite(penalty)
    # Regressions of like size go together, which saves padding.
    by_size = np.argsort(start.sum(axis=1))
    ends = Regressions(np.empty(len(targets)), np.empty(start.shape), np.empty(start.shape))
    for part in np.array_split(by_size, 1 + start.size // _ENTRIES):
        sweeps = _Sweeps(gram, targets[part], None if pools is None else pools[part], start[part])
        _descend(sweeps, penalty[part] / rows, max(1, rows // tuning.ROWS_A_TERM), ends, part)
    return ends


def _descend(
    sweeps: "_Sweeps", price: Floats, most_terms: int, ends: Regressions, slots: Indices
) -> None:
    """Step until nothing pays, and leave each regression in its slot of `ends`."""
    # To first order, a term pays if it changes the error by more than the share `price`. An added
    # term is then worth keeping, since the error has fallen. For a drop, both sides are negative.
    while True:
        chosen = sweeps.variance < 0
        threshold = np.where(chosen, -price, price)
        if sweeps.count >= most_terms:
            threshold[~chosen & (chosen.sum(axis=1) >= most_terms)[:, None]] = np.inf
        gain = sweeps.covariance**2 / sweeps.variance - threshold * sweeps.error[:, None]
        best = gain.argmax(axis=1)
        moving = (gain[np.arange(len(best)), best] > 0) & (sweeps.count < 4 * gain.shape[1])
        if 2 * moving.sum() <= len(moving):
            ends.error[slots], ends.covariance[slots] = sweeps.error, sweeps.covariance
            ends.variance[slots] = sweeps.variance
            if not moving.any():
                return
            sweeps.keep(moving)
            price, slots, best = price[moving], slots[moving], best[moving]
            moving = moving[moving]
        sweeps.toggle(best, moving)


class _Sweeps:
    """The Gram matrix, swept on the chosen terms. Off its diagonal, that is the matrix less the
    sum of sign * change changeᵀ. A slight ridge keeps every variance away from zero."""

    def __init__(self, gram: Floats, targets: Indices, pools: Indices | None, start: Marks) -> None:
        self._gram, self._pools = gram, pools
        table, padding = marked_first(start)
        each, self.count = np.arange(len(table))[:, None], table.shape[1]
        terms, steps = table if pools is None else pools[each, table], np.arange(self.count)
        covariance, changes = self._rows(targets[:, None])[:, 0], self._rows(terms)
        changes[padding] = 0
        block = changes[each[..., None], steps[:, None], table[:, None]] * ~padding[:, None]
        changes[each, steps, table] += (COLLINEAR * gram[terms, terms] - 1) * ~padding
        whitening = regression.whitening(block)
        self._changes = changes = whitening @ changes
        self._signs: Floats = np.ones(table.shape)
        explained = whitening @ (covariance[each, table] * ~padding)[..., None]
        self.error = gram[targets, targets] + COLLINEAR - (explained**2).sum(axis=(1, 2))
        self.covariance = covariance - (explained.mT @ changes)[:, 0]
        diagonal = gram.diagonal() if pools is None else gram.diagonal()[pools]
        lost = np.einsum("bkm,bkm->bm", changes, changes)
        self.variance = diagonal * (1 + COLLINEAR) - lost - 2 * start

    def toggle(self, columns: Indices, moving: Marks) -> None:
        """Add or drop one term in each regression that is moving."""
        each, done = np.arange(len(columns)), self.count
        if done == self._signs.shape[1]:
            self._make_room(each)
        at = each, columns
        terms = columns if self._pools is None else self._pools[at]
        weights = self._changes[each, :done, columns] * self._signs[:, :done]
        change = (self._rows(terms[:, None]) - weights[:, None] @ self._changes[:, :done])[:, 0]
        pivot = self.variance[at]
        sign, scale = np.sign(pivot), moving / np.sqrt(abs(pivot))
        change[at] = pivot - sign
        change *= scale[:, None]
        self._changes[:, done], self._signs[:, done], self.count = change, sign, done + 1
        explained = self.covariance[at] * scale
        self.error -= sign * explained**2
        self.covariance -= (sign * explained)[:, None] * change
        self.variance -= sign[:, None] * change**2
        self.variance[at] = np.where(moving, -1 / pivot, pivot)

    def keep(self, kept: Marks) -> None:
        self.error, self.covariance = self.error[kept], self.covariance[kept]
        self.variance = self.variance[kept]
        self._make_room(np.flatnonzero(kept))
        self._pools = None if self._pools is None else self._pools[kept]

    def _make_room(self, kept: Indices) -> None:
        changes = np.empty((len(kept), self.count + _SPARE_STEPS, self.variance.shape[1]))
        signs = np.empty(changes.shape[:2])
        changes[:, : self.count] = self._changes[kept, : self.count]
        signs[:, : self.count] = self._signs[kept, : self.count]
        self._changes, self._signs = changes, signs

    def _rows(self, terms: Indices) -> Floats:
        """[regression, term, candidate] of the Gram matrix."""
        if self._pools is None:
            return self._gram.take(terms, axis=0)
        return self._gram.take((terms * len(self._gram))[..., None] + self._pools[:, None])
