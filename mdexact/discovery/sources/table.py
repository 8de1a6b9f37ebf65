"""A cache of whole covariances V(U), filled in batches, for sources that compute them that way."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from mdexact import progress
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Questions
from mdexact.model.independence import independent_outputs
from mdexact.model.nodesets import Masks, bits, indicators, members
from mdexact.model.realization import Wiring

Solver = Callable[[NDArray[np.bool_]], tuple[Floats, Floats]]
"""From one row of truth values for each U, to the stack of V(U) and their relative errors."""
_MANY_BATCHES = 4
_WORTH_COMPLETING = 4
"""Where one batch holds every set, a request for one set in so many gets them all."""


class CovarianceTable:
    def __init__(self, size: int, solver: Solver, batch: int) -> None:
        self._size, self._solver, self._batch = size, solver, max(1, batch)
        self._pasts: Masks = np.zeros(0, bits(size).dtype)
        self._V, self._slack = np.zeros((0, size, size)), np.zeros(0)

    @property
    def is_complete(self) -> bool:
        return len(self._pasts) == 1 << self._size

    def prepare(self, batches: Sequence[Questions]) -> None:
        """Compute every covariance that these questions need, and that is not here yet."""
        if self.is_complete:
            return
        needed = [pasts for asked in batches for pasts in (asked.pasts, asked.pasts_without)]
        missing = np.setdiff1d(np.concatenate([self._pasts, *needed]), self._pasts)
        if len(missing):
            self._fill(missing)

    def _fill(self, missing: Masks) -> None:
        starts = progress.track(range(0, len(missing), self._batch), "Factoring spectra")
        solved = [
            self._solver(indicators(missing[s : s + self._batch], self._size)) for s in starts
        ]
        self._store(missing, *zip(*solved, strict=True))

    def _store(self, added: Masks, V: Sequence[Floats], slack: Sequence[Floats]) -> None:
        pasts = np.concatenate([self._pasts, added])
        order = np.argsort(pasts)
        self._pasts = pasts[order]
        self._V = np.concatenate([self._V, *V] if len(self._V) else V)[order]
        self._slack = np.concatenate([self._slack, *slack])[order]

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        row = np.searchsorted(self._pasts, pasts)
        return self._V[row[:, None, None], among[:, :, None], among[:, None, :]], self._slack[row]


class RiccatiTable(CovarianceTable):
    """For the equations of a wiring, where a batch costs little more than one of them.

    Outputs that fall into independent groups have a block-diagonal V(U), and a group's block
    depends only on its own part of U. So the equations of the groups add, and do not multiply.
    Bounds in the order of definite matrices pass to principal blocks, and an elimination never
    mixes blocks, so the largest of their slacks holds for the whole.
    """

    def __init__(
        self,
        wire: Callable[[Collection[int]], Wiring],
        wiring: Wiring,
        solver: Solver,
        reduced: Solver,
        batch: int,
    ) -> None:
        """`reduced` first drops the states that the pasts common to a batch determine."""
        super().__init__(len(wiring.outputs), solver, batch)
        self._wire, self._wiring, self._reduced = wire, wiring, reduced

    def _solve(self, missing: Masks) -> None:
        """Many sets are split into batches that agree on the nodes whose past saves most states."""
        if len(missing) <= max(_MANY_BATCHES * self._batch, 4 * self._size**2):
            return super()._fill(missing)
        saved = np.array([self._wiring.states - self._wire({k}).states for k in range(self._size)])
        given, order = indicators(missing, self._size), np.argsort(-saved, kind="stable")
        batches, unsplit = [], [(np.arange(len(missing)), 0)]
        while unsplit:
            rows, depth = unsplit.pop()
            if len(rows) <= 1.5 * self._batch:
                batches.append(rows)
                continue
            has = given[rows, order[depth]]
            unsplit += [(half, depth + 1) for half in (rows[has], rows[~has]) if len(half)]
        solved = []
        for rows in progress.track(batches, "Factoring spectra"):
            solver = self._reduced if saved @ given[rows].all(axis=0) else self._solver
            solved.append(solver(given[rows]))
        self._store(missing[np.concatenate(batches)], *zip(*solved, strict=True))

    def _fill(self, missing: Masks) -> None:
        count = 1 << self._size
        if count <= min(self._batch, _WORTH_COMPLETING * len(missing)):
            absent = np.ones(count, bool)
            absent[self._pasts] = False
            super()._fill(np.flatnonzero(absent))
        elif len(missing) > self._batch and len(groups := independent_outputs(self._wiring)) > 1:
            self._fill_by_groups(missing, groups)
        else:
            self._solve(missing)

    def _fill_by_groups(self, missing: Masks, groups: list[int]) -> None:
        pieces = np.setdiff1d(np.concatenate([missing & group for group in groups]), self._pasts)
        if len(pieces) >= len(missing):
            return self._solve(missing)
        if len(pieces):
            self._solve(pieces)
        missing = np.setdiff1d(missing, pieces)
        V = np.zeros((len(missing), self._size, self._size), self._V.dtype)
        slack = np.zeros(len(missing))
        for group in groups:
            nodes = np.array(list(members(group)))
            V[:, nodes[:, None], nodes], error = self.blocks(missing & group, nodes[None])
            slack = np.maximum(slack, error)
        self._store(missing, [V], [slack])
