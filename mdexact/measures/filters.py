"""The enclosed filters between a process and its innovations, in doubles or in Arb.

Given the past of a set of outputs, the best predictor is x(t+1) = A x(t) + K e(t) with
y(t) = C x(t) + e(t). Every measure by frequency is a formula in V = cov e and these responses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from mdexact.algebra.enclosures.arb import ArbMatrix, Precise
from mdexact.algebra.enclosures.arithmetic import Arithmetic, Bound, Enclosed
from mdexact.algebra.enclosures.balls import DOUBLES, UNPROVED, Balls, rounding
from mdexact.algebra.enclosures.complexes import ComplexBalls
from mdexact.algebra.enclosures.lyapunov import solve_lyapunov
from mdexact.algebra.enclosures.resolvent import response
from mdexact.algebra.enclosures.wide import WIDE, narrowed
from mdexact.algebra.precision import UNDERFLOW
from mdexact.model.process import Process
from mdexact.spectral.riccati.coordinates import UNCHANGED, Change, times, well_conditioned
from mdexact.spectral.riccati.corrected import corrected_guess
from mdexact.spectral.riccati.doubling import Guess, precise_guesses, solve_riccati
from mdexact.spectral.riccati.innovations import selection
from mdexact.spectral.riccati.sandwich import sandwich

Outputs = Sequence[int] | None


@dataclass(frozen=True)
class Filter:
    """I + C (zI - A)^-1 B, with enclosed matrices or stacks of them."""

    A: Enclosed
    B: Enclosed
    C: Enclosed

    def at(self, points: ComplexBalls, rows: Outputs = None, columns: Outputs = None) -> Any:
        """Complex balls [..., point, row, column]. Fewer rows and columns cost less."""
        every = range(self.C.shape[-2])
        rows, columns = (list(every if kept is None else kept) for kept in (rows, columns))
        strict = response(self.A, _rows(self.B.mT, columns).mT, _rows(self.C, rows), points)
        return strict + np.equal.outer(rows, columns).astype(int)


@dataclass(frozen=True)
class InnovationForm:
    """A process as its best predictor sees it. Where not `proved`, no radius is finite.

    If the spectrum has zeros on the circle, `process` is the one with those divided out. Its K, V
    and P are the true ones, and so is `whitening_of`: the states in question have no error.
    """

    process: Process[Any]
    K: Enclosed
    """The steady-state gain. The true one is zero in the columns whose past is not given."""
    V: Enclosed
    """The covariance of the errors in all outputs. Its block on the set is the innovations'."""
    proved: Any
    P: Enclosed
    """The covariance of the error in the predicted state."""
    change: Change = UNCHANGED
    """From the states of the process that was given, to those of `process`."""

    def restated(self, to_new: Any) -> tuple[Enclosed, Enclosed]:
        """P and K in the states that this matrix makes of those that were given."""
        M = times(to_new, self.change.to_old)
        return (self.P, self.K) if M is None else (M @ self.P @ M.mT, M @ self.K)

    @property
    def loop(self) -> Enclosed:
        """A - K C, which the error in the predicted state obeys."""
        return self.process.A - self.K @ self.process.C

    def colouring(self) -> Filter:
        """Ψ = I + C (zI - A)^-1 K, from errors to outputs: on the set, the canonical factor."""
        return Filter(self.process.A, self.K, self.process.C)

    def whitening(self) -> Filter:
        """The inverse of Ψ, I - C (zI - A + K C)^-1 K."""
        return Filter(self.loop, self.K * -1.0, self.process.C)

    def whitening_of(self, other: "InnovationForm") -> Filter:
        """The other's Ψ and then this inverse: it takes the other's errors to this one's.

        Both predict one process. The difference d of their states obeys
        d(t+1) = (A - K C) d(t) + (K_other - K) e_other(t), and e = e_other + C d. So the cascade
        needs no more states, and the poles of A cancel exactly.
        """
        return Filter(self.loop, other.K - self.K, self.process.C)


@np.errstate(all="ignore")
def innovation_form(
    process: Process[Any],
    given: NDArray[np.bool_],
    arithmetic: Arithmetic = DOUBLES,
    guess: Guess | None = None,
) -> InnovationForm:
    """Enclose K and V for the outputs that `given` marks; in doubles, for each of a stack of sets.

    It is rigorous whatever the guess, and tightest on a `balanced` process. Let P and K be the
    guess, and F = A - K C. `sandwich` proves that the true solution is P + E with -eX <= E <= eX.
    The true gain is K + (G + F E C') W^-1 on the set, where G = F P C' + (B - K D) S D' and
    W = C P C' + D S D' + C E C'. Only W is inverted, so D S D' may be singular.
    """
    process = process.given(given)
    kept: Any = selection(given)
    guesses: Any = [guess]
    if isinstance(arithmetic, Precise):
        kept = arithmetic.exactly(kept)
        guesses = guesses if guess else precise_guesses(process, kept, arithmetic)
    elif not guess:
        guesses = [_polished(process, solve_riccati(process, kept, arithmetic), arithmetic)]
    if arithmetic is UNPROVED:
        P, K = guesses[0].P, guesses[0].K
        return InnovationForm(process, K, process.C @ P @ process.C.mT + process.R, False, P)
    for best in guesses:
        bounds = sandwich(process, kept, best, arithmetic)
        if np.all(bounds.proved):
            break
    A, B, C, D, S = process
    P, K, X = best.P, best.K, best.X
    F, identity = A - K @ C, arithmetic.exactly(np.eye(A.shape[-1]))
    own, moved, seen = (_lengths(rows, X) for rows in (identity, F, C))
    V = bounds.V + _deviation(bounds.step, seen, seen, bounds.proved)
    G = (
        F @ (P @ C.mT)
        + (B - K @ D) @ S @ D.mT
        + _deviation(bounds.step, moved, seen, bounds.proved)
    )
    inverse = arithmetic.inverse(kept @ V @ kept + (arithmetic.identity(C.shape[-2]) - kept))
    P = P + _deviation(bounds.step, own, own, bounds.proved)
    return InnovationForm(process, G @ kept @ inverse @ kept + K, V, bounds.proved, P)


def on_outputs(process: Process[Any], outputs: NDArray[np.intp]) -> Process[Any]:
    """For each row of `outputs`, the process of those alone, with all their pasts to be given."""
    A, B, C, D, S = process
    if process.outer is None:
        return Process(A, B, C[outputs], D[outputs], S)
    given = (outputs[:, :, None] == np.arange(C.shape[0])).any(axis=1)
    C = process.given(given).C[np.arange(len(outputs))[:, None], outputs]
    return Process(A, B, C, D[outputs], S)


def _polished(process: Process[Any], guess: Guess, arithmetic: Arithmetic) -> Guess:
    """A guess from doubling, with P as good as this arithmetic of stacks can use.

    Doubling errs by roundings of 1 however small P is, and P is 0 for many a full set. So P is
    recomputed as the error of the guessed gain, a sum of squares with no cancellation.
    """
    if arithmetic is UNPROVED:
        return guess
    if arithmetic is WIDE:
        return corrected_guess(process, guess)
    A, B, C, D, S = process.map(DOUBLES.approximate)
    N = B - guess.K @ D
    return replace(guess, P=solve_lyapunov(A - guess.K @ C, N @ S @ N.mT, DOUBLES))


def conditioned_form(
    process: Process[Any], given: NDArray[np.bool_], arithmetic: Arithmetic
) -> InnovationForm:
    """The predictors from these sets of pasts, in states that suit them."""
    if isinstance(arithmetic, Precise):
        return innovation_form(process, given, arithmetic)
    process, guess, change = well_conditioned(process, given, arithmetic)
    guess = _polished(process.given(given), guess, arithmetic)
    return replace(innovation_form(process, given, arithmetic, guess), change=change)


def _lengths(rows: Enclosed, X: Any) -> Any:
    """Upper bounds on √(l X l') for each row l. In doubles, a tiny row is not squared."""
    if isinstance(rows, ArbMatrix):
        squares = (rows @ X @ rows.mT).flint
        return [squares[k, k].abs_upper().sqrt() for k in range(rows.shape[0])]
    rows = narrowed(rows)
    squares, deviations = (rows @ X * rows).sum(-1), np.sqrt(np.abs(X.diagonal(0, -2, -1)))
    by_terms = (rows.size_bound @ deviations[..., None])[..., 0] * (1 + rounding(X.shape[-1]))
    return np.minimum(np.sqrt(squares.size_bound), by_terms + UNDERFLOW)


def _deviation(step: Bound, left: Any, right: Any, proved: Any) -> Enclosed:
    """Balls round L E R' for all -eX <= E <= eX, from e and the `_lengths` of L and R.

    X^-1/2 E X^-1/2 has norm at most e, so by Cauchy and Schwarz |l E r'|^2 <= e^2 (l X l')(r X r').
    """
    if isinstance(left, list):
        radii = [(step * a * b).abs_upper() if proved else np.inf for a in left for b in right]
        return ArbMatrix(arb_mat(len(left), len(right), [arb(0, radius) for radius in radii]))
    rad = np.asarray(step)[..., None, None] * left[..., :, None] * right[..., None, :]
    rad = rad * (1 + rounding(6)) + UNDERFLOW
    return Balls(np.zeros_like(rad), np.where(np.asarray(proved)[..., None, None], rad, np.inf))


def _rows(matrix: Enclosed, rows: list[int]) -> Enclosed:
    if isinstance(matrix, ArbMatrix):
        width = matrix.shape[1]
        entries = [matrix.flint[row, column] for row in rows for column in range(width)]
        return ArbMatrix(arb_mat(len(rows), width, entries))
    return matrix[..., rows, :]
