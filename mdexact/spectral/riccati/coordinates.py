"""States in which a predictor's errors are uncorrelated, so that its loop is a contraction.

In a companion form, or under fast sampling, the states are nearly collinear. Their covariance P has
a large condition number κ, and the rounding of a proof grows as κ. With x = T x' and T T' near P,
it grows as √κ, through the change itself. Floats only choose T: balls invert and apply it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures.arithmetic import Arithmetic
from mdexact.algebra.enclosures.balls import DOUBLES, UNPROVED
from mdexact.arrays import Floats
from mdexact.model.process import Process
from mdexact.spectral.riccati.doubling import Guess, solve_riccati
from mdexact.spectral.riccati.innovations import selection

_HARMLESS = {True: 500, False: 1e8}
"""A proof, or else an estimate, that magnifies rounding less gains nothing from other states."""
_FLOOR = 1e-12
"""Smaller variances, beside the largest, are lost in the guess."""
_CHANGES = 2


class Change(NamedTuple):
    """Enclosures of T and of its inverse. None stands for the identity."""

    to_old: Any = None
    to_new: Any = None


UNCHANGED = Change()


def well_conditioned(
    process: Process[Any], given: NDArray[np.bool_], arithmetic: Arithmetic
) -> tuple[Process[Any], Guess, Change]:
    """For each set of pasts, the process in states that suit it, and a guess at its predictor."""
    (guess, growth), change = _guessed(process, given, arithmetic), UNCHANGED
    for _ in range(1 if arithmetic is DOUBLES else _CHANGES):
        if not np.isfinite(guess.P).all() or growth < _HARMLESS[arithmetic is not UNPROVED]:
            break
        variances, axes = np.linalg.eigh(guess.P)
        floor = max(_FLOOR, 1 / growth)  # A known state would magnify the change's own rounding.
        variances = np.maximum(abs(variances), floor * variances.max(axis=-1, keepdims=True))
        T = axes * np.sqrt(variances)[..., None, :]
        inverse = arithmetic.inverse(arithmetic.exactly(T))
        moved = _changed(process, T, inverse)
        better, less = _guessed(moved, given, arithmetic)
        if not less < growth:
            break
        process, guess, growth = moved, better, less
        change = Change(times(change.to_old, arithmetic.exactly(T)), times(inverse, change.to_new))
    return process, guess, change


def times(left: Any, right: Any) -> Any:
    """The product of two matrices, of which None is the identity."""
    return left if right is None else right if left is None else left @ right


def _guessed(
    process: Process[Any], given: NDArray[np.bool_], arithmetic: Arithmetic
) -> tuple[Guess, float]:
    """With the factor by which a proof of it would magnify rounding, roughly, at the worst."""
    rough, norm = process.given(given).map(arithmetic.approximate), DOUBLES.norm
    guess = solve_riccati(rough, selection(given), DOUBLES)
    C, F = rough.C, rough.A - guess.K @ rough.C
    precision = DOUBLES.approximate_inverse(C @ guess.P @ C.mT + rough.R)
    residual = norm(abs(F) @ abs(guess.P) @ abs(F).mT)
    growth = residual * norm(precision @ C @ guess.X @ C.mT)
    return guess, float(np.nan_to_num(growth, nan=np.inf).max(initial=0))


def _changed(process: Process[Any], T: Floats, inverse: Any) -> Process[Any]:
    outer = process.outer
    return replace(
        process,
        A=inverse @ (process.A @ T),
        B=inverse @ process.B,
        C=process.C @ T,
        outer=outer and (lambda pasts: outer(pasts) @ T),
    )
