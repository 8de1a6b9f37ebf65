"""Enclose V(U) at many values of a parameter, from one wiring that has it among its entries.

A Riccati solution is analytic in the parameter. So where a few Chebyshev points describe it, their
series guesses it at all other values. Only the guess is shared: each value has its own proof.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import Balls, Doubles
from mdexact.algebra.enclosures.lyapunov import symmetric
from mdexact.algebra.exact.scalars import Scalar, enclose
from mdexact.algebra.parameters.parametric import Parametric
from mdexact.arrays import Floats, Indices
from mdexact.model.realization import Wiring
from mdexact.spectral.riccati.doubling import Guess
from mdexact.spectral.riccati.innovations import (
    UNIT_BITS,
    balanced,
    enclose_innovations,
    guess_predictors,
)

BATCH_ENTRIES = 2**16
"""Matrix entries in one batch of equations, so that its arrays stay in the cache."""
HELD_ENTRIES = 2**23
"""Those in any table that is held whole."""
_POINTS = 17
"""Those of a series. With more, it would save too little on the 101 values of most sweeps."""
_LOSS = 16
"""A guess from a series may prove so many times the slack of an equation that is solved alone."""


class AtValues(Doubles):
    """Makes each matrix a stack, with one axis for the values and one to spare for the sets."""

    def __init__(self, values: Sequence[fmpq]) -> None:
        self.values = values
        self._enclosed = cache(lambda entry: np.array([enclose(entry(v)) for v in values]).T)

    def matrix(self, shape: tuple[int, ...], entries: Mapping[Any, Scalar]) -> Balls:
        moving = {at: entry for at, entry in entries.items() if isinstance(entry, Parametric)}
        fixed = super().matrix(shape, {at: entries[at] for at in entries.keys() - moving.keys()})
        mid, rad = (np.tile(part, (len(self.values), 1, 1, 1)) for part in (fixed.mid, fixed.rad))
        for (i, j), entry in moving.items():
            mid[:, 0, i, j], rad[:, 0, i, j] = self._enclosed(entry)
        return Balls(mid, rad)


def in_batches(wiring: Wiring, values: Any, sets: int) -> Iterator[Any]:
    """The values, in batches that suit so many sets of pasts."""
    step = max(1, BATCH_ENTRIES // (sets * wiring.order**2))
    return (values[start : start + step] for start in range(0, len(values), step))


def as_rational(value: float | Fraction) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def chebyshev_series(
    function: Callable[[list[fmpq]], Floats], low: fmpq, high: fmpq, count: int
) -> Floats:
    """The terms that interpolate a function of a list of values. Both run along the first axis."""
    points = chebyshev.chebpts2(count)
    found = function([low + (high - low) * as_rational((x + 1) / 2) for x in points])
    return np.tensordot(np.linalg.inv(chebyshev.chebvander(points, count - 1)), found, 1)


@np.errstate(all="ignore")
def enclose_along(
    wiring: Wiring, values: Sequence[fmpq], given: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """[value, set]: V in the model's own units, and its slack. The values ascend in one region."""
    (sets, size), rows = given.shape, np.arange(len(values))
    V, slack = np.empty((len(values), sets, size, size)), np.full((len(values), sets), np.inf)

    def batches(rows: Indices) -> Iterator[tuple[Indices, AtValues]]:
        return ((b, AtValues([values[k] for k in b])) for b in in_batches(wiring, rows, sets))

    def solve_alone(rows: Indices) -> None:
        for batch, at in batches(rows):
            process, units = balanced(wiring, at)
            found = enclose_innovations(process, given)
            V[batch] = np.ldexp(found.V, units[..., :, None] + units[..., None, :])
            slack[batch] = np.where(abs(units).max(axis=-1) <= UNIT_BITS, found.slack, np.inf)

    entries = sets * wiring.order**2
    if len(values) > max(2 * _POINTS, BATCH_ENTRIES / entries) and _POINTS * entries < HELD_ENTRIES:
        solve_alone(rows[[middle := len(rows) // 2]])
        rows, allowed = np.delete(rows, middle), _LOSS * slack[middle].max()
        if guess := _interpolated(wiring, values[0], values[-1], given, allowed):
            for batch, at in batches(rows):
                found = enclose_innovations(wiring.close(at), given, guess(at))
                V[batch], slack[batch] = found.V, found.slack
            rows = rows[~(slack[rows] < allowed).all(axis=1)]
    solve_alone(rows)
    return V, slack


def _interpolated(
    wiring: Wiring, low: fmpq, high: fmpq, given: NDArray[np.bool_], error: float
) -> Callable[[AtValues], Guess] | None:
    """Guesses in the wiring's own coordinates. None if their series has not come within `error`."""

    def solved(points: list[fmpq]) -> Floats:
        batches = map(AtValues, in_batches(wiring, points, len(given)))
        guesses = (guess_predictors(wiring.close(at), given) for at in batches)
        return np.concatenate([np.concatenate([g.P, g.X, g.K], axis=-1) for g in guesses])

    def guess(at: AtValues) -> Guess:
        places = [float(2 * (value - low) / (high - low) - 1) for value in at.values]
        found = np.tensordot(chebyshev.chebvander(places, _POINTS - 1), series, 1)
        P, X, K = np.split(found, [wiring.states, 2 * wiring.states], axis=-1)
        return Guess(symmetric(P, at), K, symmetric(X, at))

    series = chebyshev_series(solved, low, high, _POINTS)
    return guess if abs(series[-2:, ..., : wiring.states]).max(initial=0) < error else None
