"""V(U) to about 25 digits, in batches: one correction of the guess, and the same proof."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures import twofold
from mdexact.algebra.enclosures.arb import ArbMatrix, Precise, precision
from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.enclosures.lyapunov import solve_lyapunov
from mdexact.algebra.enclosures.wide import WIDE, Wide
from mdexact.algebra.precision import ROUNDING, UNDERFLOW
from mdexact.arrays import Floats, Indices
from mdexact.model.process import Process
from mdexact.model.realization import Wiring
from mdexact.spectral.riccati.coordinates import well_conditioned
from mdexact.spectral.riccati.doubling import Guess, best_gain, solve_riccati
from mdexact.spectral.riccati.innovations import LOOSEST_SLACK, Innovations, balanced, selection
from mdexact.spectral.riccati.sandwich import sandwich

_CLOSING_BITS = 128
_HARMLESS_BITS = 3
"""Errors so near a balanced signal's deviation gain nothing from other units."""
_UNIT_BITS = 24
"""A smaller deviation, beside that of a balanced signal, is lost in the first guess."""


def finely_balanced(wiring: Wiring) -> tuple[Process[Wide], Indices]:
    """`balanced`, with the loops closed in Arb: `Wide` would lose the digits of small entries."""
    with precision(_CLOSING_BITS) as precise:
        return balanced(wiring, WIDE, wiring.close(precise).map(partial(_widened, precise)))


def _widened(precise: Precise, matrix: ArbMatrix) -> Wide:
    head = np.asarray(matrix)
    rest = (matrix - precise.exactly(head)).flint.entries()
    tail = np.array([(float(ball), float(ball.rad())) for ball in rest]).reshape(*head.shape, 2)
    mid, rad = tail[..., 0], tail[..., 1]
    return Wide(head, Balls(mid, 2 * (ROUNDING * abs(mid) + rad) + UNDERFLOW))


@np.errstate(all="ignore")
def enclose_corrected(process: Process[Wide], given: NDArray[np.bool_]) -> Innovations:
    """V(U) for each row of `given`, in `twofold` numbers. Those that fail get other states."""
    found = _enclosed(process, given)
    if (lost := np.isinf(found.slack)).any():
        again = _enclosed(well_conditioned(process, given[lost], WIDE)[0], given[lost])
        found.V[lost], found.slack[lost] = again.V, again.slack
    return found


def _enclosed(process: Process[Wide], given: NDArray[np.bool_]) -> Innovations:
    """It holds whatever the quality of the guess.

    Each step of Cholesky's elimination in twofold numbers is exact for a matrix whose entries have
    moved by 3 roundings of sqrt(V_aa V_bb), and so in norm by 3 roundings of the trace. The slack
    allows for one step more than there are outputs, which covers a difference of two results.
    """
    kept = selection(given)
    process, start, exponents = _in_units_of_errors(process.given(given), kept)
    bounds = sandwich(process, kept, corrected_guess(process, start), WIDE)
    V, identity = bounds.V, np.eye(given.shape[-1])
    trace = np.trace(abs(WIDE.approximate(V)), axis1=-2, axis2=-1)
    elimination = 3 * (len(identity) + 1) * twofold.ROUNDING * trace
    slack = 1.01 * (bounds.spread + 2 * DOUBLES.norm(V.tail.rad) + elimination) / bounds.floor
    usable = bounds.proved & (slack < LOOSEST_SLACK)
    found, units = twofold.of(V.head, V.tail.mid), exponents[..., :, None] + exponents[..., None, :]
    found = twofold.ldexp(np.where(np.tri(len(identity), dtype=bool), found, found.mT), units)
    found = np.where(usable[..., None, None], found, twofold.exactly(identity))
    return Innovations(found, np.where(usable, slack, np.inf))


def _in_units_of_errors(
    process: Process[Wide], kept: Floats
) -> tuple[Process[Wide], Guess, Indices]:
    """Each equation in its own units, a guess in those, and the exponents of its outputs.

    Under fast sampling a signal whose past is given has a far smaller error than the others, and a
    proof that bounds norms would lose that ratio twice. A state may have no error at all, so its
    unit is the error that it has before the newest outputs are used, or the least of theirs.
    """
    rough = process.map(WIDE.approximate)
    first = solve_riccati(rough, kept, DOUBLES)
    P = first.P
    V, prior = rough.C @ P @ rough.C.mT + rough.R, rough.A @ P @ rough.A.mT + rough.Q
    output = np.clip(DOUBLES.exponents(V), -_UNIT_BITS, _UNIT_BITS)
    if abs(output).max(initial=0) <= _HARMLESS_BITS:
        return process, first, 0 * output
    least = np.ldexp(np.eye(P.shape[-1]), 2 * output.min(axis=-1)[..., None, None])
    state = np.clip(DOUBLES.exponents(np.maximum(prior, least)), -_UNIT_BITS, _UNIT_BITS)
    same = np.zeros(process.S.shape[-1], int)
    process = Process(
        WIDE.scaled(process.A, -state, state),
        WIDE.scaled(process.B, -state, same),
        WIDE.scaled(process.C, -output, state),
        WIDE.scaled(process.D, -output, same),
        process.S,
    )
    # A step of Newton's method gives the guess all the digits of doubles in the new units.
    A, B, C, D, S = rough = process.map(WIDE.approximate)
    K = best_gain(rough, kept, np.ldexp(P, -state[..., :, None] - state[..., None, :]), DOUBLES)
    F, N = A - K @ C, B - K @ D
    P, X = solve_lyapunov(
        F, np.stack(np.broadcast_arrays(N @ S @ N.mT, np.eye(F.shape[-1]))), DOUBLES
    )
    return process, Guess(P, best_gain(rough, kept, P, DOUBLES), X), output


def corrected_guess(process: Process[Wide], start: Guess) -> Guess:
    """One Newton step. The gain stays in doubles, since its error enters the proof squared."""
    A, B, C, D, S = process
    F, N = A - start.K @ C, B - start.K @ D
    residual = WIDE.approximate(F @ start.P @ F.mT + N @ S @ N.mT - start.P)
    step = solve_lyapunov(WIDE.approximate(F), residual, DOUBLES)
    return Guess(Wide(start.P, DOUBLES.exactly(step)), start.K, start.X)
