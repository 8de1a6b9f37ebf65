"""Find the zeros of a margin along one parameter, from changes of sign in the filter's weights.

A margin only touches zero, but the weights behind it cross it. Test 1 has one weight, so a proved
change of its sign proves a zero in between. Test 2 has a whole filter, which is sampled at two
points: where both cross together, that is a candidate and no more.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.polynomial import chebyshev

from mdexact.arrays import Floats
from mdexact.discovery.questions import Part
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import indicators, members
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


class Question(NamedTuple):
    """One test at one conditioning set. `pasts` and `presents` are masks of nodes."""

    part: Part
    source: int
    target: int
    pasts: int
    presents: int


class Weights:
    """For each question, two samples of its filter on the source. They vanish with its margin."""

    def __init__(self, questions: Sequence[Question], size: int) -> None:
        self.questions = questions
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

    @np.errstate(all="ignore")
    def at(self, model: LDIM) -> Floats:
        system = balanced(decorrelated(realize(model)))[0]
        guess = guess_predictors(system, self._observed)
        A, C, D = system.A.mid, system.C.mid, system.D.mid
        V = C @ guess.P @ C.T + D @ system.S.mid @ D.T
        deviation = np.sqrt(np.diagonal(V, axis1=1, axis2=2))[self._set]
        sets, targets, given = (a[self._first] for a in (self._set, self._target, self._given))
        rows, identity = np.arange(len(self._set)), np.eye(V.shape[-1])
        normal = np.where(given[:, :, None] & given[:, None, :], V[sets], identity)
        beta = np.linalg.solve(normal, (V[sets, targets] * given)[..., None])[self._kind, :, 0]
        error, weights = identity[self._target] - beta, []
        for z in _PROBES:
            response = C @ np.linalg.solve(z * np.eye(len(A)) - A + guess.K @ C, guess.K)
            past = (error * response[self._set, :, self._source]).sum(axis=1)
            weights.append(np.where(self._instant, beta[rows, self._source], past))
        units = deviation[rows, self._source] / deviation[rows, self._target]
        return np.asarray(np.stack(weights, axis=1) * units[:, None])


def as_rational(value: float | Fraction) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def may_cross(
    questions: list[Question], grid: Sequence[fmpq], model: Callable[[fmpq], LDIM]
) -> list[Question]:
    """The questions that are worth following at every value of a grid in one region.

    Weights are analytic there, so a few Chebyshev points mostly describe them. A question is left
    out if the series of one weight keeps its sign by far more than the size of its last terms.
    """
    count = max(_FEWEST_NODES, len(grid) // _VALUES_PER_NODE)
    nodes = chebyshev.chebpts2(count)
    models = [model(grid[0] + (grid[-1] - grid[0]) * as_rational((x + 1) / 2)) for x in nodes]
    if not all(isinstance(each, LDIM) for each in models):
        return questions
    weights = Weights(questions, len(models[0].observed))
    signed = np.array([weights.at(each) for each in models])
    series = np.linalg.inv(chebyshev.chebvander(nodes, count - 1)) @ signed.reshape(count, -1)
    doubt = _SAFETY * abs(series[-3:]).sum(axis=0) + _ROUNDING
    # Between angles h apart, a sum of cosines dips by at most h²/8 times its second derivative.
    doubt += (np.pi / (8 * count - 1)) ** 2 / 8 * np.arange(count) ** 2 @ abs(series)
    series *= np.sign(series[0])
    clear = np.ones(len(doubt), bool)
    for row in chebyshev.chebvander(chebyshev.chebpts2(8 * count), count - 1):
        clear &= row @ series > doubt
    kept = np.flatnonzero(~clear.reshape(-1, len(_PROBES)).any(axis=1))
    return [questions[k] for k in kept]


def locate(
    weights: Weights, grid: Sequence[fmpq], models: Sequence[LDIM], model: Callable[[fmpq], LDIM]
) -> Iterator[tuple[Question, float]]:
    """Each change of sign on the grid, refined in floats. The grid lies in one region."""
    from scipy.optimize import brentq

    signed = np.array([weights.at(each) for each in models])
    before, after = signed[:-1], signed[1:]
    with np.errstate(all="ignore"):
        # Where in its cell each weight would cross, if it were linear. The two must nearly agree.
        share = before / (before - after)
        crosses = (before * after <= 0) & (abs(before - after) > _ROUNDING)
        together = crosses.all(axis=2) & (abs(share[..., 0] - share[..., 1]) < 0.25)
    for cell, index in np.argwhere(together).tolist():
        asked = weights.questions[index]
        single = Weights([asked], len(models[0].observed))
        ends = {float(grid[cell]): before[cell, index], float(grid[cell + 1]): after[cell, index]}
        seen = dict(ends)

        def first(
            value: float, seen: dict[float, Floats] = seen, single: Weights = single
        ) -> float:
            if value not in seen:
                seen[value] = single.at(model(as_rational(value)))[0]
            return float(seen[value][0])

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
