"""The side of each claim that comes from Riccati equations, for many instances at once."""

from typing import Any, NamedTuple

import numpy as np
from flint import arb

from mdexact import limits
from mdexact.algebra.balls import DOUBLES, ROUNDING, Balls, Floats
from mdexact.algebra.scalars import Scalar, to_arb
from mdexact.discovery.exact import ExactSource
from mdexact.discovery.seam import Cost, Indices, Part, Questions
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, bits, members
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.structure import time_graph
from mdexact.spectral.innovations import Innovations
from mdexact.spectral.predictor import precisions
from mdexact.theorems.report import NO, OPEN, YES, Truths


class Sets(NamedTuple):
    """One prediction for each row: of a target, from some pasts and some presents."""

    target: Indices
    pasts: Masks
    presents: Masks

    @classmethod
    def of(cls, target: Any, pasts: Any, presents: Any) -> "Sets":
        """From arrays, or from numbers that hold for every row."""
        return cls(*np.broadcast_arrays(np.atleast_1d(target), pasts, presents))

    def prediction(self, row: int) -> Prediction:
        pasts = frozenset(Signal(node, 1) for node in members(self.pasts[row]))
        presents = frozenset(members(self.presents[row]))
        return Prediction(Signal(int(self.target[row])), pasts, presents)


class Projections:
    """Answers the claims' questions from the same Riccati solutions as the searches on `source`."""

    def __init__(self, net: LDIM) -> None:
        self.source, self._size, self._graph = ExactSource(net), len(net.nodes), time_graph(net)
        self._covariances = self.source.covariances
        self._hard: dict[tuple[Prediction, Prediction], bool | None] = {}
        self._by_algebra = self._open = 0

    def errors(self, sets: Sets) -> tuple[Floats, Floats]:
        """Bounds on each error variance, in its target's balanced units."""
        self.solve(sets.pasts)
        given = sets.presents[:, None] & bits(self._size) != 0
        counts = given.sum(axis=1)
        error, slack = np.empty((2, len(counts)))
        for count in np.unique(counts):
            (rows,) = np.nonzero(counts == count)
            presents = np.nonzero(given[rows])[1].reshape(len(rows), count)
            among = np.column_stack([presents, sets.target[rows]])
            V, slack[rows] = self._covariances.table.blocks(sets.pasts[rows], among)
            error[rows] = np.linalg.cholesky(V)[:, -1, -1] ** 2
        width = error * (1.01 * slack + 8 * ROUNDING)
        return error - width, error + width

    def refutes(self, sets: Sets, variance: Scalar) -> Truths:
        """Whether each enclosure excludes this error variance. All rows have one target."""
        low, high = self.errors(sets)
        claimed = to_arb(variance) / arb(4) ** int(self._covariances.exponents[sets.target[0]])
        return (high < float(claimed.lower())) | (low > float(claimed.upper()))

    def same_error(
        self, fewer: Sets, more: Sets, exact: Any = OPEN, first_failure: bool = False
    ) -> Truths:
        """Whether what `more` adds is of no use.

        Enclosures come first, so they can contradict every other proof. Where they hold zero,
        `exact` has the answers that an exact filter gives, and the ladder does the rest.
        With `first_failure`, it stops at a difference and leaves the other rows open.
        """
        low, high = self.errors(Sets(*map(np.concatenate, zip(fewer, more, strict=True))))
        count, size = len(fewer.target), self._size
        truths = np.where(high[count:] < low[:count], NO, exact)
        kept, given = (sets.presents | sets.pasts << size for sets in (fewer, more))
        (rows,) = np.nonzero(truths == OPEN)
        for row in rows[np.argsort(-given[rows], kind="stable")].tolist():
            if first_failure and (truths == NO).any():
                break
            if truths[row] != OPEN:
                continue
            target, least, most = int(more.target[row]), int(kept[row]), int(given[row])
            if not self._graph.reached(target, most) & most & ~least:
                zero: bool | None = True
            else:
                zero = self._climb(fewer.prediction(row), more.prediction(row))
            if zero:  # Every set between the two has the same error, so the widest go first.
                between = (more.target == target) & (least & ~kept | given & ~most == 0)
                truths[between & (truths == OPEN)] = YES
            elif zero is not None:
                truths[row] = NO
        return truths

    def positive(self, pasts: Masks) -> Truths:
        """Whether each Riccati equation is proved to have a stable predictor of full rank."""
        truths = np.where(np.isfinite(self.errors(Sets.of(0, pasts, 0))[1]), YES, OPEN)
        for row in np.flatnonzero(truths == OPEN).tolist():
            prediction = Sets.of(0, pasts, 0).prediction(row)
            if any(
                self.source.ladder.error(prediction, b) > 0
                for b in precisions(self._covariances.wiring)
            ):
                truths[row] = YES
        return truths

    def innovations(self) -> Balls:
        """The covariance of the presents given every past."""
        everyone, exponents = np.array([(1 << self._size) - 1]), self._covariances.exponents
        self.solve(everyone)
        V, slack = self._covariances.table.blocks(everyone, np.arange(self._size)[None])
        return DOUBLES.scaled(Innovations(V[0], slack[0]).balls(), exponents, exponents)

    def solve(self, pasts: Masks) -> None:
        """Solve these Riccati equations in batches, or refuse before the work."""
        pasts = np.unique(pasts)
        self._covariances.afford(Cost(len(pasts), len(pasts)))
        none = np.zeros((len(pasts), 0), np.intp)
        self._covariances.table.prepare(
            [Questions(Part.PRESENT, self._size, none, none, pasts, none, none)]
        )

    def _climb(self, fewer: Prediction, more: Prediction) -> bool | None:
        spent = self._by_algebra >= limits.ALGEBRA_INSTANCES or self._open >= limits.OPEN_INSTANCES
        if (fewer, more) not in self._hard and not spent:
            verdict = self.source.ladder.by_numbers(fewer, more, skip_doubles=True)
            self._hard[fewer, more] = verdict.value
            self._by_algebra += verdict.evidence.kind == "algebra"
            self._open += not verdict.decided
        return self._hard.get((fewer, more))
