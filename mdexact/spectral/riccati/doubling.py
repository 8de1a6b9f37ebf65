"""Approximate solutions of Riccati equations by doubling, in doubles or in Arb.

Nothing here is trusted: these are the guesses that `sandwich` then proves or rejects.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdexact import progress
from mdexact.algebra.enclosures.arb import Precise
from mdexact.algebra.enclosures.arithmetic import Arithmetic
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.enclosures.lyapunov import solve_lyapunov, still_moving, symmetric
from mdexact.model.process import Process

_SLOW_STATES, _USUAL_ROUNDS = 1000, 10
_WARM_STATES = 6
_LEAST_GAIN = 20
"""The bits that a step of refinement must add."""
_LAST_STEP_BITS = 64
"""A step from this near the precision is the last. It adds some 50 bits, and needs no check."""


@dataclass(frozen=True)
class Guess:
    P: Any
    """The covariance of the error in the predicted state; exactly symmetric."""
    K: Any
    """The predictor's gain; exactly zero on outputs whose past is not given."""
    X: Any
    """The solution of X - F X F' = I for F = A - K C; exactly symmetric."""


def solve_riccati(process: Process[Any], given: Any, arithmetic: Arithmetic) -> Guess:
    """Solve P = A P A' + B S B' - K V K' for the outputs that the diagonal 0-1 `given` keeps.

    Iterating from P = 0 finds the wrong solution when noise is not minimum phase, and needs an
    invertible direct term. So the equation is shifted to one in P - I, which doubling (Anderson,
    1978) then solves: after k rounds it has taken 2^k steps from P = I. No step
    inverts D S D', only C P C' + D S D', which is positive wherever the spectrum is.
    """
    rough = process.map(arithmetic.approximate)
    A, C = rough.A, rough.C
    invert, identity = arithmetic.approximate_inverse, arithmetic.identity(A.shape[-1])
    weight, lead = _precision(rough, given, identity, arithmetic), A @ C.mT + rough.N
    gain = lead @ weight
    F, G = A - gain @ C, C.mT @ weight @ C
    H = A @ A.mT + rough.Q - identity - gain @ lead.mT
    for done in range(arithmetic.bits if still_moving(F, arithmetic) else 0):
        if A.shape[-1] > _SLOW_STATES:
            progress.report("Solving a large Riccati equation", done, max(done + 1, _USUAL_ROUNDS))
        W = invert(identity + H @ G)
        FW = F @ W
        H, squared = arithmetic.approximate(H + FW @ H @ F.mT), arithmetic.approximate(FW @ F)
        if not still_moving(squared, arithmetic):
            break
        F, G = squared, arithmetic.approximate(G + F.mT @ (G @ W) @ F)
    if A.shape[-1] > _SLOW_STATES:
        progress.report("Solving a large Riccati equation", 1, 1)
    P = symmetric(identity + H, arithmetic)
    K = best_gain(rough, given, P, arithmetic)
    return Guess(P, K, solve_lyapunov(A - K @ C, identity, arithmetic, tolerance=1e-3))


def best_gain(rough: Process[Any], given: Any, P: Any, arithmetic: Arithmetic) -> Any:
    """For a predicted state whose error has the covariance P."""
    lead = rough.A @ P @ rough.C.mT + rough.N
    return arithmetic.approximate(lead @ _precision(rough, given, P, arithmetic))


def _precision(rough: Process[Any], given: Any, P: Any, arithmetic: Arithmetic) -> Any:
    """The inverse of the covariance of the given outputs' errors, with zeros for the others."""
    V, hidden = rough.C @ P @ rough.C.mT + rough.R, arithmetic.identity(given.shape[-1]) - given
    return given @ arithmetic.approximate_inverse(given @ V @ given + hidden) @ given


def refine(rough: Process[Any], given: Any, start: Guess, arithmetic: Precise) -> Guess | None:
    """Bring a guess in doubles near full precision by Newton's method. None if that is slow.

    Only the residuals need many bits: each correction solves a Lyapunov equation in doubles.
    """
    A, C = rough.A, rough.C
    seen, cross = given @ C, rough.N @ given
    direct = given @ rough.R @ given + (arithmetic.identity(C.shape[0]) - given)
    F, P = np.asarray(A) - start.K @ np.asarray(C), arithmetic.exactly(start.P)
    goal, last = arithmetic.norm(P) * arithmetic.resolution * 2**_LAST_STEP_BITS, None
    while True:
        AP = A @ P
        lead = AP @ seen.mT + cross
        K = arithmetic.approximate(
            lead @ arithmetic.approximate_inverse(seen @ P @ seen.mT + direct) @ given
        )
        residual = arithmetic.approximate(AP @ A.mT + rough.Q - K @ lead.mT - P)
        size = arithmetic.norm(residual)
        if not size.is_finite() or (last is not None and not size * 2**_LEAST_GAIN < last):
            return None
        if size > 0:
            step = solve_lyapunov(F, np.asarray(residual * (1 / size)), DOUBLES)
            P, last = symmetric(P + arithmetic.exactly(step) * size, arithmetic), size
        if size <= goal:
            return Guess(P, K, arithmetic.exactly(start.X))


def precise_guesses(
    process: Process[Any],
    given: Any,
    arithmetic: Precise,
    rough: tuple[Process[Any], Process[Any]] | None = None,
) -> Iterator[Guess]:
    """One that starts in doubles, where the equation is large enough; then one from scratch.

    `rough` is the process's midpoints in Arb and in doubles, from a caller that keeps them.
    """
    if process.A.shape[0] >= _WARM_STATES:
        midpoints, doubles = rough or (process.map(arithmetic.approximate), process.map(np.asarray))
        with np.errstate(all="ignore"):
            start = solve_riccati(doubles, np.asarray(given), DOUBLES)
            refined = refine(midpoints, given, start, arithmetic)
        if refined:
            yield refined
    yield solve_riccati(process, given, arithmetic)
