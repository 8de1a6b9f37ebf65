"""V(U), the covariance of all outputs given the past of a set U, enclosed in batched doubles."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures import twofold
from mdexact.algebra.enclosures.arithmetic import Arithmetic
from mdexact.algebra.enclosures.balls import DOUBLES, Balls, rounding
from mdexact.algebra.enclosures.lyapunov import doublings
from mdexact.algebra.enclosures.thin import THIN, is_thin, thinly
from mdexact.arrays import Floats
from mdexact.model.outer import OpenLoop
from mdexact.model.process import Process
from mdexact.model.realization import Wiring
from mdexact.spectral.riccati.doubling import Guess, solve_riccati
from mdexact.spectral.riccati.sandwich import eigenvalue_floor, sandwich

LOOSEST_SLACK = 1e-3
"""A wider enclosure is of no use, and the first-order bounds built on `slack` assume this much."""
UNIT_BITS = 100
"""A change of units up to this power of two is exact, and leaves no later step near underflow."""


@dataclass(frozen=True)
class Innovations:
    """A stack of covariances.

    The true matrix lies between (1 - slack) V and (1 + slack) V in the order of definite matrices.
    Schur complements keep that order, so every conditional variance is within the same factor. The
    slack also covers the rounding of a Cholesky elimination on any principal submatrix of V, and
    is infinite where nothing was proved.
    """

    V: NDArray[Any]
    """In doubles, or in `twofold` numbers. The elimination is in the same."""
    slack: Floats

    def balls(self) -> Balls:
        """The same enclosure, entry by entry."""
        V = twofold.rounded(self.V)
        slack = self.slack if V is self.V else self.slack + DOUBLES.resolution
        deviation = np.sqrt(np.diagonal(V, axis1=-2, axis2=-1))[..., None]
        return Balls(V, 1.001 * slack[..., None, None] * deviation * deviation.mT)


@np.errstate(all="ignore")
def balanced(
    wiring: Wiring, arithmetic: Arithmetic = DOUBLES, closed: Process[Any] | None = None
) -> tuple[Process[Any], NDArray[Any]]:
    """Close the loops, and rescale states and outputs by powers of two to about unit variance.

    The proofs bound norms, so they lose nothing to the units of the nodes afterwards. Also returns
    the exponents: an original output is the new one times two to its exponent. A caller may have
    `closed` the loops already.
    """
    process = closed or wiring.close(arithmetic)
    rough = process.map(arithmetic.significant)

    def reach(A: Any, Q: Any, arithmetic: Arithmetic = THIN) -> tuple[Any]:
        sums = chain([Q], (total for total, _ in doublings(A, Q, arithmetic)))
        return (next(islice(sums, wiring.states.bit_length(), None)),)

    A, Q = rough.A, rough.Q
    (reached,) = thinly(reach, A, Q) if is_thin(A) else reach(A, Q, arithmetic)
    state, noise = arithmetic.exponents(reached), arithmetic.exponents(rough.S)
    output = arithmetic.exponents(rough.C @ reached @ rough.C.mT + rough.R)
    part = None if wiring.noisy_rows is None else OpenLoop(wiring)

    def outer(given: NDArray[np.bool_]) -> Any:
        assert part is not None
        stack, entries = given.shape[:-1], {}
        for at in np.ndindex(stack):
            added = part.correction(np.flatnonzero(given[at]).tolist())
            entries.update({(*at, *place): value for place, value in added.items()})
        shape = stack + rough.C.shape[-2:]
        return arithmetic.scaled(arithmetic.matrix(shape, entries), -output, state)

    scaled = Process(
        arithmetic.scaled(process.A, -state, state),
        arithmetic.scaled(process.B, -state, noise),
        arithmetic.scaled(process.C, -output, state),
        arithmetic.scaled(process.D, -output, noise),
        arithmetic.scaled(process.S, -noise, -noise),
        outer=outer if part else None,
    )
    return scaled, output


def selection(given: NDArray[np.bool_]) -> Floats:
    """The diagonal 0-1 matrices that keep the outputs whose past is given."""
    return given[..., None] * np.eye(given.shape[-1])


def guess_predictors(process: Process[Balls], given: NDArray[np.bool_]) -> Guess:
    def solve(kept: Any, *matrices: Any) -> tuple[Any, ...]:
        guess = solve_riccati(Process(*matrices), kept, THIN)
        return guess.P, guess.K, guess.X

    with np.errstate(all="ignore"):
        process = process.given(given)
        if is_thin(process.A.mid):
            return Guess(*thinly(solve, selection(given), *process.map(DOUBLES.approximate)))
        return solve_riccati(process, selection(given), DOUBLES)


def enclose_innovations(
    process: Process[Balls], given: NDArray[np.bool_], guess: Guess | None = None
) -> Innovations:
    """V(U) for each row of `given`, whatever the quality of the guess."""
    process = process.given(given)
    guess = guess or guess_predictors(process, given)
    with np.errstate(all="ignore"):
        bounds = sandwich(process, selection(given), guess, DOUBLES)
        return _relative(bounds.V, bounds.spread, bounds.floor, bounds.proved)


def enclose_blocks(V: Balls) -> Innovations:
    """The slack of covariances that are known entry by entry. It does not depend on the units."""
    exponents = DOUBLES.exponents(V.mid)
    V = DOUBLES.scaled(V, -exponents, -exponents)
    floor = eigenvalue_floor(V, DOUBLES)
    scaled = _relative(V, 0.0, floor, DOUBLES.exceeds(V, floor))
    restored = np.ldexp(scaled.V, exponents[..., :, None] + exponents[..., None, :])
    return Innovations(restored, scaled.slack)


def _relative(
    V: Balls, spread: Floats | float, floor: Floats, proved: NDArray[np.bool_]
) -> Innovations:
    """Turn "within `spread` of a symmetric matrix in V, which exceeds `floor`" into a slack."""
    mid = (V.mid + V.mid.mT) / 2
    elimination = 2 * rounding(mid.shape[-1]) * np.trace(mid, axis1=-2, axis2=-1)
    slack = 1.01 * (spread + DOUBLES.norm(V.rad) + elimination) / floor
    usable = proved & (slack < LOOSEST_SLACK)
    return Innovations(
        np.where(usable[..., None, None], mid, np.eye(mid.shape[-1])),
        np.where(usable, slack, np.inf),
    )
