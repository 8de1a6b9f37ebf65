"""A cache of whole covariances V(U), filled in batches, for sources that compute them that way."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from mdexact import progress
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Questions
from mdexact.model.nodesets import Masks, bits, indicators

Solver = Callable[[NDArray[np.bool_]], tuple[Floats, Floats]]
"""From one row of truth values for each U, to the stack of V(U) and their relative errors."""


class CovarianceTable:
    def __init__(self, size: int, solver: Solver, batch: int) -> None:
        self._size, self._solver, self._batch = size, solver, max(1, batch)
        self._pasts: Masks = np.zeros(0, bits(size).dtype)
        self._V, self._slack = np.zeros((0, size, size)), np.zeros(0)

    def prepare(self, batches: Sequence[Questions]) -> None:
        """Compute every covariance that these questions need, and that is not here yet."""
        needed = [pasts for asked in batches for pasts in (asked.pasts, asked.pasts_without)]
        missing = np.setdiff1d(np.concatenate([self._pasts, *needed]), self._pasts)
        if not len(missing):
            return
        starts = progress.track(range(0, len(missing), self._batch), "Factoring spectra")
        solved = [
            self._solver(indicators(missing[s : s + self._batch], self._size)) for s in starts
        ]
        pasts = np.concatenate([self._pasts, missing])
        order = np.argsort(pasts)
        self._pasts = pasts[order]
        self._V = np.concatenate([self._V, *(V for V, _ in solved)])[order]
        self._slack = np.concatenate([self._slack, *(slack for _, slack in solved)])[order]

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        row = np.searchsorted(self._pasts, pasts)
        return self._V[row[:, None, None], among[:, :, None], among[:, None, :]], self._slack[row]
