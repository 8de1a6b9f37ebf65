"""The true filters and errors to compare with the paper's formulas, from Riccati equations."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat

from mdexact import limits
from mdexact.algebra.enclosures.balls import ROUNDING
from mdexact.algebra.enclosures.ladder import has_digits, precisions
from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Cost, Part, Questions
from mdexact.discovery.sources.exact import ExactSource
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, all_nodes, bits, members
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.structure import time_graph
from mdexact.spectral.riccati.predictor import errors
from mdexact.studies.theorems.report import NO, OPEN, YES, Truths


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
        self.source = ExactSource(net, accuracy=0.5)  # No claim reads a margin.
        self._size, self._graph = len(net.observed), time_graph(net)
        self._covariances = self.source.covariances
        self._hard: dict[tuple[Prediction, Prediction], bool | None] = {}
        self._by_algebra = self._open = 0
        self._finer: dict[Prediction, arb] = {}
        self._finer_bits = precisions(self._covariances.wiring.order, wide=True)[1:]
        every_past = frozenset(Signal(node, 1) for node in range(self._size))
        self._given_every_past = cache(partial(errors, self._covariances.wiring, every_past))

    def errors(self, sets: Sets) -> tuple[Floats, Floats]:
        """Bounds on each error variance, in its target's balanced units."""
        self.solve(sets.pasts)
        given = sets.presents[:, None] & bits(self._size) != 0
        counts, rows = given.sum(axis=1), np.arange(len(given))
        # The presents, then the target. What follows it cannot change its pivot.
        rank = np.where(given, 0, 2)
        rank[rows, sets.target] = 1
        among = rank.argsort(axis=1, kind="stable")[:, : counts.max(initial=0) + 1]
        V, slack = self._covariances.table.blocks(sets.pasts, among)
        error = np.linalg.cholesky(V)[rows, counts, counts] ** 2
        width = error * (1.01 * slack + 8 * ROUNDING)
        return error - width, error + width

    def narrow_errors(self, sets: Sets, wanted: Any = True) -> tuple[Floats, Floats]:
        """The same, with more bits for the `wanted` rows that doubles leave wide."""
        low, high = self.errors(sets)
        (rows,) = np.nonzero(wanted & ~is_narrow(low, high))
        for row in rows[np.argsort(sets.pasts[rows], kind="stable")].tolist():
            if (prediction := sets.prediction(row)) not in self._finer:
                error = partial(self.source.ladder.error, prediction)
                self._finer[prediction] = _first_narrow(map(error, self._finer_bits))
            low[row], high[row] = self._balanced(self._finer[prediction], sets.target[row])
        return low, high

    def has_error(self, sets: Sets, variance: Scalar) -> Truths:
        """Whether each error is this variance: no if its enclosure excludes it, and yes only if a
        narrow one holds it. All rows have one target."""
        low, high = self.narrow_errors(sets)
        least, most = self._balanced(to_arb(variance), sets.target[0])
        return np.where(
            (high < least) | (low > most), NO, np.where(is_narrow(low, high), YES, OPEN)
        )

    def sum_has_error(self, weights: dict[int, Scalar], variance: Scalar) -> bool | None:
        """The same for a weighted sum of presents, given every past."""
        everyone, nodes = all_nodes(1, self._size), np.array([list(weights)])
        self.solve(everyone)
        ((V,), (slack,)) = self._covariances.table.blocks(everyone, nodes)
        units = self._covariances.exponents.tolist()
        row = arb_mat([[to_arb(weight) * arb(2) ** units[k] for k, weight in weights.items()]])
        first = (row * arb_mat(V.tolist()) * row.transpose())[0, 0] * arb(1, slack)
        finer = (self._given_every_past(bits).error_of_sum(weights) for bits in self._finer_bits)
        error = _first_narrow(chain([first], finer))
        return bool(error.overlaps(to_arb(variance))) if error.is_finite() else None

    def _balanced(self, variance: arb, node: int) -> tuple[float, float]:
        """Doubles on either side of a ball, in a node's balanced units."""
        if not variance.is_finite():
            return -np.inf, np.inf
        ball = variance / arb(4) ** int(self._covariances.exponents[node])
        return np.nextafter(float(ball.lower()), -np.inf), np.nextafter(float(ball.upper()), np.inf)

    def same_error(
        self, fewer: Sets, more: Sets, exact: Any = OPEN, first_failure: bool = False
    ) -> Truths:
        """Whether what `more` adds is of no use.

        Enclosures come first, so they can contradict every other proof. Where narrow ones hold
        zero, `exact` has the answers that an exact filter gives, and the ladder does the rest.
        With `first_failure`, it stops at a difference and leaves the other rows open.
        """
        count, size = len(fewer.target), self._size
        claimed = np.full(count, exact == YES)
        both = Sets(*map(np.concatenate, zip(fewer, more, strict=True)))
        low, high = self.narrow_errors(both, np.concatenate([claimed, claimed]))
        unseen = claimed & ~is_narrow(low, high).reshape(2, count).all(axis=0)
        truths = np.where(high[count:] < low[:count], NO, np.where(unseen, OPEN, exact))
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

    def solve(self, pasts: Masks) -> None:
        """Solve these Riccati equations in batches, or refuse before the work."""
        if self._covariances.table.is_complete:
            return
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


def is_narrow(low: Any, high: Any) -> Any:
    """Whether an enclosure can agree with a value: four times its width leaves six digits."""
    return has_digits(4 * (high - low), low)


def _first_narrow(balls: Iterable[arb]) -> arb:
    """Of those that the rungs of the ladder give. The whole line if none is."""
    return next((ball for ball in balls if is_narrow(ball.lower(), ball.upper())), arb(0, np.inf))
