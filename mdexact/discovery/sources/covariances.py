"""The enclosures of V(U) on one model, each from the smallest Riccati equations that give it."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact import limits
from mdexact.algebra.enclosures import twofold
from mdexact.arrays import Floats, Indices
from mdexact.discovery.md import count_text, too_large
from mdexact.discovery.questions import Cost, Covariances, Part, Questions
from mdexact.discovery.sources.table import CovarianceTable, RiccatiTable
from mdexact.model.nodesets import Masks, bits
from mdexact.model.process import Process
from mdexact.model.realization import Wiring
from mdexact.spectral.riccati.corrected import enclose_corrected, finely_balanced
from mdexact.spectral.riccati.fullpast import FullPastCovariances
from mdexact.spectral.riccati.innovations import (
    UNIT_BITS,
    Innovations,
    balanced,
    enclose_blocks,
    enclose_innovations,
)

_ENTRIES_AN_EQUATION = 8
"""Wiring and closing so many exact entries costs what dropping states saves on one equation."""
_DENSE_ORDER = 24
"""Up to so many states, whole Riccati equations are quicker than those of neighbourhoods."""
_LONG_ORDER = 64
"""Above this, an equation gains more from shedding states than from sharing a batch."""


class ModelCovariances:
    """Keeps what it has solved, so that all who ask about one model share the work.

    `wire` gives the process, from the nodes whose past is known. `full_past`, where the model
    allows that shortcut, serves the questions that withhold at most one past.
    """

    _BATCH_ENTRIES = 2**15
    """Matrix entries in one batch of Riccati equations, so that its arrays stay in the cache."""
    _balance: Callable[[Wiring], tuple[Process[Any], Indices]] = staticmethod(balanced)
    _enclose: Callable[[Process[Any], NDArray[np.bool_]], Innovations] = staticmethod(
        enclose_innovations
    )

    def __init__(
        self,
        wire: Callable[[Collection[int]], Wiring],
        full_past: Callable[[], FullPastCovariances] | None,
    ) -> None:
        self.wire, self._full_past, self.wiring = wire, full_past, wire(())
        self._size, self._order = len(self.wiring.outputs), self.wiring.order
        self._batch = max(1, self._BATCH_ENTRIES // self._order**2)

    def afford(self, cost: Cost) -> None:
        work = cost.pasts * self._order**3
        if cost.sets and not (cost.full_past and self._full_past) and work > limits.SEARCH_WORK:
            raise too_large(
                f"solve {count_text(cost.pasts)} Riccati equations of order {self._order}, "
                f"which is {count_text(work)} units of work",
                limits.SEARCH_WORK,
            )

    def prepared(self, batches: Sequence[Questions]) -> Covariances:
        """The covariances that these questions need, in whichever form is the quicker."""
        by_stars = self._order > _DENSE_ORDER and all(asked.have_all_pasts for asked in batches)
        covariances: Covariances = (by_stars and self._stars) or self.table
        covariances.prepare(batches)
        return covariances

    @property
    def exponents(self) -> NDArray[np.intp]:
        """The units of `table`: a node is its entry there times two to its exponent."""
        return self._balanced[1]

    @cached_property
    def table(self) -> CovarianceTable:
        """V(U) for any U, from equations on the whole network."""
        if self.wiring.states > max(_LONG_ORDER, 2 * self._size):
            return CovarianceTable(self._size, self._solve_reduced, 1)
        group = max(self._batch, sum(map(len, self.wiring.tables)) // _ENTRIES_AN_EQUATION)
        return RiccatiTable(self.wire, self.wiring, self._solve, self._solve_reduced, group)

    @cached_property
    def _balanced(self) -> tuple[Process[Any], Indices]:
        return self._balance(self.wiring)

    def _solve(self, given: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        return self._in_batches(self._balanced[0], given)

    def _solve_reduced(self, given: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Without the states that the common pasts determine, in the units of the rest."""
        known = set(np.flatnonzero(given.all(axis=0)).tolist())
        process, exponents = self._balance(self.wire(known))
        (V, slack), units = self._in_batches(process, given), exponents - self.exponents
        V = twofold.ldexp(V, units[:, None] + units)
        return V, np.where(np.abs(units).max() <= UNIT_BITS, slack, np.inf)

    def _in_batches(self, process: Process[Any], given: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        batches = np.array_split(given, max(1, round(len(given) / self._batch)))
        solved = [self._enclose(process, batch) for batch in batches]
        return np.concatenate([s.V for s in solved]), np.concatenate([s.slack for s in solved])

    @cached_property
    def _stars(self) -> Covariances | None:
        return _StarCovariances(self._full_past()) if self._full_past else None


class FineCovariances(ModelCovariances):
    """The same equations in `Wide`. Its `table` is in twofold numbers."""

    _BATCH_ENTRIES = 2**14
    _balance, _enclose = staticmethod(finely_balanced), staticmethod(enclose_corrected)

    @property
    def has_all_at_hand(self) -> bool:
        """Whether a search has had its equations solved, or one batch holds all that there are."""
        return "_rounded" in vars(self) or 1 << self._size <= self._batch

    def prepared(self, batches: Sequence[Questions]) -> Covariances:
        """Rounded to doubles, in which an elimination is far quicker."""
        self.table.prepare(batches)
        self._rounded.prepare(batches)
        return self._rounded

    @cached_property
    def _rounded(self) -> CovarianceTable:
        @np.errstate(all="ignore")
        def solve(given: NDArray[np.bool_]) -> tuple[Floats, Floats]:
            pasts, nodes = (given * bits(self._size)).sum(axis=1), np.arange(self._size)
            found = enclose_blocks(Innovations(*self.table.blocks(pasts, nodes[None])).balls())
            return found.V, found.slack

        return CovarianceTable(self._size, solve, self._BATCH_ENTRIES // self._size)


class _StarCovariances:
    """Fits `FullPastCovariances` to `Covariances`. Its layer knows nothing of questions."""

    def __init__(self, full_past: FullPastCovariances) -> None:
        self._full_past = full_past

    def prepare(self, batches: Sequence[Questions]) -> None:
        asked = [batch.source for batch in batches if batch.part is not Part.PRESENT]
        self._full_past.withhold({node for sources in asked for node in sources.tolist()})

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        return self._full_past.blocks(pasts, among)
