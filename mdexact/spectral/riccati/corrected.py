"""V(U) to about 25 digits, in batches: one correction of the guess, and the same proof."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.enclosures.lyapunov import solve_lyapunov
from mdexact.algebra.enclosures.wide import WIDE, Wide
from mdexact.arrays import Floats, Indices
from mdexact.model.process import Process
from mdexact.spectral.riccati.doubling import Guess, solve_riccati
from mdexact.spectral.riccati.innovations import selection
from mdexact.spectral.riccati.sandwich import sandwich


@dataclass(frozen=True)
class Corrected:
    """A stack of covariances. Each true one is within `spread` of a symmetric matrix in `V`, whose
    eigenvalues exceed `floor`. The spread is infinite where nothing was proved."""

    V: Wide
    spread: Floats
    floor: Floats

    @np.errstate(all="ignore")
    def errors(self, rows: Indices, target: Indices, presents: NDArray[np.bool_]) -> Wide:
        """Balls round the error variance of each target, given presents, in these covariances.

        Let w be 1 on the target, anything on the presents S, and 0 elsewhere, and let g be V w on
        S. Then w' V w is the Schur complement plus g' V_SS^-1 g, which is at most |g|^2 / floor.
        So weights that are right in doubles give twice the digits. The true covariance is between
        (1 - s) V and (1 + s) V for s = spread / floor, and Schur complements keep that order.
        """
        V, floor = self.V[rows], self.floor[rows]
        identity, kept = np.eye(V.shape[-1]), presents[:, :, None]
        rough, wanted = WIDE.approximate(V), identity[target][:, :, None]
        inverse = DOUBLES.approximate_inverse(np.where(kept & kept.mT, rough, identity))
        weights = np.where(kept, -inverse @ (kept * (rough @ wanted)), wanted)
        image = V @ weights
        variance = weights.mT @ image
        excess = DOUBLES.norm(image.balls() * kept) ** 2
        doubt = (excess + self.spread[rows] * WIDE.norm(variance)) / floor
        head, tail = variance.head[:, 0, 0], variance.tail[:, 0, 0]
        return Wide(head, Balls(tail.mid, 1.001 * (tail.rad + doubt)))


@np.errstate(all="ignore")
def enclose_corrected(
    process: Process[Wide], given: NDArray[np.bool_], guess: Guess | None = None
) -> Corrected:
    """V(U) for each row of `given`, whatever the quality of the guess."""
    process, kept = process.given(given), selection(given)
    guess = guess or corrected_guess(process, solve_riccati(process, kept, WIDE))
    bounds = sandwich(process, kept, guess, WIDE)
    spread = np.where(bounds.proved, bounds.spread, np.inf)
    return Corrected(bounds.V, spread, np.where(bounds.proved, bounds.floor, 1))


def corrected_guess(process: Process[Wide], start: Guess) -> Guess:
    """One Newton step. The gain stays in doubles, since its error enters the proof squared."""
    A, B, C, D, S = process
    F, N = A - start.K @ C, B - start.K @ D
    residual = WIDE.approximate(F @ start.P @ F.mT + N @ S @ N.mT - start.P)
    step = solve_lyapunov(WIDE.approximate(F), residual, DOUBLES)
    return Guess(Wide(start.P, DOUBLES.exactly(step)), start.K, start.X)
