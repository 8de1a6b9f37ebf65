"""Find the zeros of a margin along one parameter, from changes of sign in the filter's weights.

A margin only touches zero, but the weights behind it cross it. Test 1 has one weight, so a proved
change of its sign proves a zero in between. Test 2 has a whole filter, which is sampled at two
points: where both cross together, that is a candidate and no more.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.polynomial import chebyshev

from mdexact.algebra.enclosures.balls import Balls
from mdexact.arrays import Floats
from mdexact.discovery.questions import Part
from mdexact.discovery.sweeps.stacks import as_rational, chebyshev_series
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import indicators, members
from mdexact.model.process import Process
from mdexact.model.realization import realize
from mdexact.spectral.riccati.conditioning import decorrelated
from mdexact.spectral.riccati.innovations import balanced, enclose_innovations, guess_predictors

_PROBES = (1.37, -1.19)
"""The two values of z at which the filter of Test 2 is sampled."""
_ROUNDING = 1e-13
"""Weights below this, in units of the innovations, are lost in rounding."""
_FEWEST_NODES, _VALUES_PER_NODE = 10, 12
"""The Chebyshev points of a first look at a grid: at least so many, and one for so many values."""
_SAFETY = 30
"""The error of a Chebyshev series is taken to be below so many times its last terms."""

Systems = Callable[[Sequence[fmpq], int], Iterator[Process[Balls]]]
"""From values and a number of sets, to stacks of the model at those values, in their order."""


class Question(NamedTuple):
    """One test at one conditioning set. `pasts` and `presents` are masks of nodes."""

    part: Part
    source: int
    target: int
    pasts: int
    presents: int

    @property
    def pasts_without(self) -> int:
        return self.pasts if self.part is Part.PRESENT else self.pasts & ~(1 << self.source)


class Weights:
    """For each question, two samples of its filter on the source. They vanish with its margin."""

    def __init__(self, questions: Sequence[Question], size: int, systems: Systems) -> None:
        self.questions, self._size, self._systems = questions, size, systems
        self._source = np.array([asked.source for asked in questions])
        self._target = np.array([asked.target for asked in questions])
        self._instant = np.array([asked.part is Part.PRESENT for asked in questions])
        sets = {pasts: row for row, pasts in enumerate({asked.pasts for asked in questions})}
        self._observed = indicators(sets, size)
        self._set = np.array([sets[asked.pasts] for asked in questions])
        self._given = indicators((asked.presents for asked in questions), size).copy()
        self._given[self._instant, self._source[self._instant]] = True
        # Questions that differ only in their source share one regression.
        kinds = np.column_stack([self._set, self._target, np.packbits(self._given, axis=1)])
        _, self._first, self._kind = np.unique(
            kinds, axis=0, return_index=True, return_inverse=True
        )

    def only(self, index: int) -> "Weights":
        return Weights([self.questions[index]], self._size, self._systems)

    def at(self, values: Sequence[fmpq]) -> Floats:
        """[value, question, sample]."""
        return np.concatenate(list(map(self._of, self._systems(values, len(self._observed)))))

    @np.errstate(all="ignore")
    def _of(self, system: Process[Balls]) -> Floats:
        guess = guess_predictors(system, self._observed)
        A, C, D = system.A.mid, system.C.mid, system.D.mid
        V = C @ guess.P @ C.mT + D @ system.S.mid @ D.mT
        deviation = np.sqrt(np.diagonal(V, axis1=-2, axis2=-1))
        sets, targets, given = (a[self._first] for a in (self._set, self._target, self._given))
        identity = np.eye(self._size)
        normal = np.where(given[:, :, None] & given[:, None, :], V[:, sets], identity)
        beta = np.linalg.solve(normal, (V[:, sets, targets] * given)[..., None])[..., 0]
        error, weights = (identity[targets] - beta)[..., None, :], []
        for z in _PROBES:
            response = C @ np.linalg.solve(z * np.eye(A.shape[-1]) - A + guess.K @ C, guess.K)
            past = (error @ response[:, sets])[:, self._kind, 0, self._source]
            weights.append(np.where(self._instant, beta[:, self._kind, self._source], past))
        units = deviation[:, self._set, self._source] / deviation[:, self._set, self._target]
        return np.asarray(np.stack(weights, axis=-1) * units[..., None])


def may_cross(weights: Weights, grid: Sequence[fmpq]) -> list[Question]:
    """The questions that are worth following at every value of a grid in one region.

    Weights are analytic there, so a few Chebyshev points mostly describe them. A question is left
    out if the series of one weight keeps its sign by far more than the size of its last terms.
    """
    count = max(_FEWEST_NODES, len(grid) // _VALUES_PER_NODE)
    series = chebyshev_series(weights.at, grid[0], grid[-1], count).reshape(count, -1)
    doubt = _SAFETY * abs(series[-3:]).sum(axis=0) + _ROUNDING
    # Between angles h apart, a sum of cosines dips by at most h²/8 times its second derivative.
    doubt += (np.pi / (8 * count - 1)) ** 2 / 8 * np.arange(count) ** 2 @ abs(series)
    series *= np.sign(series[0])
    clear = np.ones(len(doubt), bool)
    for row in chebyshev.chebvander(chebyshev.chebpts2(8 * count), count - 1):
        clear &= row @ series > doubt
    kept = np.flatnonzero(~clear.reshape(-1, len(_PROBES)).any(axis=1)).tolist()
    return [weights.questions[k] for k in kept]


def locate(weights: Weights, grid: Sequence[fmpq]) -> Iterator[tuple[Question, float]]:
    """Each change of sign on the grid, refined in floats. The grid lies in one region."""
    from scipy.optimize import brentq

    signed = weights.at(grid)
    before, after = signed[:-1], signed[1:]
    with np.errstate(all="ignore"):
        # Where in its cell each weight would cross, if it were linear. The two must nearly agree.
        share = before / (before - after)
        crosses = (before * after <= 0) & (abs(before - after) > _ROUNDING)
        together = crosses.all(axis=2) & (abs(share[..., 0] - share[..., 1]) < 0.25)
    for cell, index in np.argwhere(together).tolist():
        asked, single = weights.questions[index], weights.only(index)
        ends = {float(grid[cell]): before[cell, index], float(grid[cell + 1]): after[cell, index]}
        seen = dict(ends)

        def first(
            value: float, seen: dict[float, Floats] = seen, single: Weights = single
        ) -> float:
            if value not in seen:
                seen[value] = single.at([as_rational(value)])[0, 0]
            return float(np.nan_to_num(seen[value][0]))  # Where floats fail, the search ends.

        if len(ends) == 2:
            root = brentq(first, *ends, xtol=1e-14 * (max(ends) - min(ends)), disp=False)
            if abs(seen[root][1]) <= 1e-6 * abs(before[cell, index, 1] - after[cell, index, 1]):
                yield asked, root


def proved_sign(model: LDIM, asked: Question) -> int:
    """The sign of the partial correlation of Test 1, or 0 where its enclosure holds zero."""
    observed = indicators([asked.pasts], len(model.observed))
    found = enclose_innovations(balanced(decorrelated(realize(model)))[0], observed)
    order = [*members(asked.presents), asked.source, asked.target]
    shared, own = np.linalg.cholesky(found.V[0][np.ix_(order, order)])[-1, -2:]
    return int(np.sign(shared)) if abs(shared) / np.hypot(shared, own) > 3 * found.slack[0] else 0
