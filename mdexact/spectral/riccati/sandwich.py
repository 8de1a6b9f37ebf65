"""Prove that the true Riccati solution lies between P - eX and P + eX, in any arithmetic.

With F = A - K C and N = B - K D, a predictor of gain K takes an error covariance P to
L(P) = F P F' + N S N'. The best gain gives L(P) - G V^-1 G', with G = F P C' + N S D' and
V = C P C' + D S D' on the outputs whose past is given.

Upper bound: X > 0 and X - F X F' > 0 make F stable. Then L(P + eX) <= P + eX bounds the error of
this predictor, and so that of the best one.

Lower bound: if even the best gain takes P - eX to something larger, then so does the gain of the
best predictor, whose own error, the limit of that iteration, is larger still.
"""

import math
from dataclasses import dataclass
from typing import Any

from mdexact.algebra.enclosures.arithmetic import Arithmetic
from mdexact.algebra.enclosures.wide import narrowed
from mdexact.model.process import Process
from mdexact.spectral.riccati.doubling import Guess


@dataclass(frozen=True)
class Sandwich:
    """Where `proved`, the true innovation covariance is within `spread` of a matrix in `V`."""

    V: Any
    """Balls round C P C' + D S D', over all outputs."""
    spread: Any
    """In the spectral norm."""
    floor: Any
    """A lower bound on the eigenvalues of V."""
    step: Any
    """The e of P - eX and P + eX."""
    proved: Any


def sandwich(process: Process[Any], given: Any, guess: Guess, arithmetic: Arithmetic) -> Sandwich:
    """Check a guess. Every product below has a ball in it, so all rounding is covered."""
    A, B, C, D, S = process
    P, K, X, norm = guess.P, guess.K, guess.X, arithmetic.norm
    F, N = A - K @ C, B - K @ D
    FP, NS = F @ P, N @ S
    V = C @ P @ C.mT + process.R

    residual = norm(FP @ F.mT + NS @ N.mT - P)
    gain_error = norm((FP @ C.mT + NS @ D.mT) @ given)
    floor = eigenvalue_floor(V, arithmetic)
    step = 2 * residual + 16 * gain_error**2 / floor
    F, C = narrowed(F), narrowed(C)  # What is left needs few digits.
    FX, spread = F @ X, 1.001 * step * norm(C @ X @ C.mT)

    # X - F X F' >= 3/4, so L(P - eX) - (P - eX) >= 3e/4 - residual >= e/4. There V >= floor/2, so
    # the best gain takes off less than e/5. The slack covers the rounding of these few scalars.
    contracts = norm(FX @ F.mT - X + arithmetic.identity(A.shape[-1])) < 0.24
    stable = contracts & arithmetic.exceeds(X, 0)
    definite = arithmetic.exceeds(V, floor) & (spread < floor / 2)
    excess = (gain_error + step * norm(FX) * norm(C)) ** 2
    optimal = (excess <= step * floor / 10) & (excess < math.inf)
    return Sandwich(V, spread, floor, step, stable & definite & optimal)


def eigenvalue_floor(V: Any, arithmetic: Arithmetic) -> Any:
    """A guess at a number just below every eigenvalue of V, for `exceeds` to prove."""
    return 0.9 / arithmetic.norm(arithmetic.approximate_inverse(arithmetic.approximate(V)))
