"""The Riccati equations of a model at many values of its one free parameter, as one stack.

The model is wired once, with functions of the parameter among its entries. Inside an admissible
region, away from its borders, these are finite and no unstable pole cancels. So putting in a value
gives a realization of the model at that value, which needs no parsing and no proof of stability.

A link out of a node whose past is given keeps only its feedthrough. Where that leaves no parameter
in the wiring, the equation is the same at every value, and so is each margin that is read off it.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from mdexact import progress
from mdexact.algebra.enclosures.ladder import ACCURACY
from mdexact.algebra.parameters.parametric import names_in
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Part, Questions
from mdexact.discovery.sources.bounds import Bounds
from mdexact.discovery.sweeps.stacks import BATCH_ENTRIES, HELD_ENTRIES, enclose_along
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, bits, indicators, mask_of, members
from mdexact.model.noise import UnfactoredNoise
from mdexact.model.realization import Wiring, realize
from mdexact.spectral.riccati.conditioning import decorrelated
from mdexact.spectral.riccati.fullpast import has_small_districts

_STAR_ENTRIES = 2**15
"""Covariances with more entries, for one value, cost more than its reconstruction by stars."""


def _pasts_of(batches: Sequence[Questions]) -> Masks:
    sides = [pasts for asked in batches for pasts in (asked.pasts, asked.pasts_without)]
    return np.unique(np.concatenate(sides))


def _is_parametric(wiring: Wiring) -> bool:
    return any(names_in(table.values()) for table in wiring.tables)


class Family:
    """A model with one free parameter, in the regions where its spectrum is positive."""

    def __init__(self, net: LDIM) -> None:
        self._net, self._size = net.derived(net.to_dict, singular="nowhere"), len(net.observed)
        self.can_be_wired = not any(isinstance(noise, UnfactoredNoise) for noise in net.noise)
        self.wiring = cache(self._wiring)

    def _wiring(self, pasts: int) -> Wiring:
        """Without the states that these pasts determine."""
        return decorrelated(realize(self._net, None, set(members(pasts))))

    @cached_property
    def _shield(self) -> int:
        """The pasts that take the parameter out of an equation; -1 if none do."""
        net = self._net
        sources = {source for (source, _), link in net.links.items() if link.is_parametric}
        pasts = mask_of(k for k, node in enumerate(net.observed_indices) if node in sources)
        return pasts if self.can_be_wired and not _is_parametric(self.wiring(pasts)) else -1

    def moves(self, pasts: Any) -> Any:
        """Whether V may depend on the parameter, for a mask of pasts or for each of an array."""
        return self._shield & ~pasts != 0

    def least_margins(
        self, batches: Sequence[Questions], tests: NDArray[np.bool_], values: Sequence[fmpq]
    ) -> Floats:
        """The least margin of each of the `tests`, as [value, Test 1 or 2, source, target].

        It is NaN unless doubles prove six digits of the margin of every set, and where a stack
        would be slower than single reconstructions.
        """
        moving, fixed = [], []
        for asked in batches:
            wanted = tests[int(asked.part is Part.PAST), asked.source, asked.target]
            moves = self.moves(asked.pasts_without)
            moving.append(asked.only(wanted & moves))
            fixed.append(asked.only(wanted & ~moves))
        if self._suits_stars(moving):
            return np.full((len(values), *tests.shape), np.nan)
        return np.minimum(self._least(moving, values), self._least(fixed, values[:1]))

    def _suits_stars(self, batches: Sequence[Questions]) -> bool:
        """Whether neighbourhoods answer these quicker than equations on the whole network do."""
        if not (batches and all(asked.have_all_pasts for asked in batches)):
            return False
        entries = np.count_nonzero(self.moves(_pasts_of(batches))) * self._size**2
        return bool(entries > _STAR_ENTRIES) and has_small_districts(self._net)

    def _least(self, batches: Sequence[Questions], values: Sequence[fmpq]) -> Floats:
        least = np.full((len(values), 2, self._size, self._size), np.inf)
        if not (batches := [asked for asked in batches if len(asked.source)]):
            return least
        pasts = _pasts_of(batches)
        sets = max(len(asked.source) << asked.pool.shape[1] for asked in batches)
        step = max(1, HELD_ENTRIES // (len(pasts) * self._size**2 + sets))
        for start in range(0, len(values), step):
            table = self._table(pasts, values[start : start + step])
            for asked in batches:
                found = least[start : start + step, int(asked.part is Part.PAST)]
                table.lower(found.transpose(1, 2, 0), asked)
        return least

    def _table(self, pasts: Masks, values: Sequence[fmpq]) -> "_Table":
        table, moves = _Table(pasts, len(values), self._size), self.moves(pasts)
        groups = [
            (rows, at)
            for among, at in ((moves, values), (~moves, values[:1]))
            for rows in self._groups(pasts, np.flatnonzero(among), len(at))
        ]
        for rows, at in progress.track(groups, "Factoring spectra"):
            wiring = self.wiring(int(np.bitwise_and.reduce(pasts[rows])))
            given = indicators(pasts[rows], self._size)
            V, slack = enclose_along(wiring, at, given)
            table.V[rows], table.slack[rows] = np.moveaxis(V, 0, -1), slack.T
        return table

    def _groups(self, pasts: Masks, rows: Indices, values: int) -> Iterator[Indices]:
        """Batches of these rows, which agree on the nodes whose past saves most states."""
        if len(rows) > max(1, 4 * BATCH_ENTRIES // (values * self.wiring(0).order ** 2)):
            sides = (pasts[rows] & bit != 0 for bit in self._by_states)
            has = next(side for side in sides if side.any() and not side.all())
            yield from self._groups(pasts, rows[has], values)
            yield from self._groups(pasts, rows[~has], values)
        elif len(rows):
            yield rows

    @cached_property
    def _by_states(self) -> Masks:
        """The mask of each signal, those with the longest links out of them first."""
        states = np.zeros(len(self._net.nodes))
        for (source, _), link in self._net.links.items():
            states[source] += link.degree
        return bits(self._size)[np.argsort(-states[list(self._net.observed_indices)])]


class _Table:
    """`Covariances` in which each row of a question stands for one row at each value."""

    def __init__(self, pasts: Masks, values: int, size: int) -> None:
        self._pasts, self._values = pasts, values
        self.V = np.empty((len(pasts), size, size, values))
        self.slack = np.empty((len(pasts), values))

    def prepare(self, batches: Sequence[Questions]) -> None:
        """It is filled before any question."""

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        row, among = np.searchsorted(self._pasts, pasts), among.T
        V = self.V[row, among[:, None], among[None]].reshape(len(among), len(among), -1)
        return V.transpose(2, 0, 1), self.slack[row].ravel()

    @np.errstate(all="ignore")
    def lower(self, least: Floats, asked: Questions) -> None:
        """Bring `least[source, target, value]` down to the margins of these questions."""
        step = max(1, BATCH_ENTRIES // (self._values << asked.pool.shape[1]))
        for start in range(0, len(asked.source), step):
            some = asked.only(slice(start, start + step))
            bounds = Bounds.of(self, some)
            sharp = np.where(bounds.within(ACCURACY), bounds.margin, np.nan).min(axis=1)
            np.minimum.at(least, (some.source, some.target), sharp.reshape(-1, self._values))
