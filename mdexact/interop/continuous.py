"""Sampling dx = A x dt + dV, where V has the covariance Q t, every dt: x(t+1) = F x(t) + v(t).

F = exp(A dt), and v has the covariance G = ∫ exp(A s) Q exp(A' s) ds over [0, dt]. Both are blocks
of one exponential (Van Loan, Computing integrals involving the matrix exponential, 1978). It is
taken in ball arithmetic, so that small entries are as accurate as large ones before rounding.
"""

import math

import numpy as np
from flint import arb, arb_mat

from mdexact import limits
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact.matrices import Matrix, beside, stacked
from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.algebra.precision import working_precision
from mdexact.errors import LimitError, ModelError
from mdexact.interop.shared.numbers import DIGITS, number
from mdexact.interop.shared.paths import nonzero, reached

STATES = 200
"""States of a plant in continuous time."""
_SPARE_DIGITS = 6
"""Those of a double that an ill-conditioned G may use up. Past that, G is written with more."""
_ACCURACY = 64


def sampled(A: Matrix, Q: Matrix, dt: Scalar) -> tuple[Matrix, Matrix]:
    """F and G, rounded. An entry that no path of nonzero entries reaches is exactly zero."""
    size = len(A.rows)
    if size > STATES:
        raise LimitError(
            f"The plant has {size} states, beyond the limit of {STATES} in continuous time. "
            "Reduce its order."
        )
    _require_stable(A)
    paths = reached(nonzero(A), np.eye(size))
    shared = paths @ nonzero(Q) @ paths.T
    for bits in limits.PRECISIONS[:-1]:
        with working_precision(bits):
            F, G = _van_loan(A * dt, Q * dt)
            steps = {(i, j): F[i, j] for i, j in np.argwhere(paths).tolist()}
            spread = {(i, j): G[i, j] for i, j in np.argwhere(np.triu(shared)).tolist()}
            lost = _lost_digits(G)
            balls = *steps.values(), *spread.values()
            if lost is None or (bits < limits.PRECISIONS[-2] and not _accurate(balls, lost)):
                continue
            digits = DIGITS + lost if lost > _SPARE_DIGITS else None
            upper = {at: _rounded(ball, digits) for at, ball in spread.items()}
            return (
                Matrix.matrix((size, size), {at: _rounded(ball) for at, ball in steps.items()}),
                Matrix.matrix((size, size), upper | {(j, i): c for (i, j), c in upper.items()}),
            )
    raise ModelError(
        "The noise leaves some combination of the states at rest, or all but so, and rounding "
        "would disturb it. Reduce the plant to a minimal realization, or give each state noise."
    )


def _require_stable(A: Matrix) -> None:
    """By some X > 0 with A X + X A' < 0. After rounding, an integrator could pass for stable."""
    from scipy.linalg import matrix_balance, schur
    from scipy.linalg.lapack import dtrsyl

    size = len(A.rows)
    rates = DOUBLES.matrix(
        (size, size), {at: A.rows[at[0]][at[1]] for at in np.ndindex(size, size)}
    )
    scale = np.frexp(matrix_balance(rates.mid, permute=False, separate=True)[1][0])[1]
    rates = DOUBLES.scaled(rates, -scale, scale)
    T, U = schur(rates.mid)
    with np.errstate(all="ignore"):
        X = U @ dtrsyl(T, T, -np.eye(size), tranb="T")[0] @ U.T
        X = (X + X.T) / 2
        if DOUBLES.exceeds(X, 0.0) and DOUBLES.exceeds(-(rates @ X + X @ rates.mT), 0.0):
            return
    raise ModelError(
        "The plant is unstable, or too near it for a proof: A has an eigenvalue with a real part "
        f"of about {np.linalg.eigvals(T).real.max():.3g}. All must be negative, so give an "
        "integrator a leak."
    )


def _van_loan(A: Matrix, Q: Matrix) -> tuple[arb_mat, arb_mat]:
    """F and G for dt = 1. The block exp(-A) may be huge, so a short step is taken, and doubled."""
    size = len(A.rows)
    norm = max(sum(abs(float(to_arb(c))) for c in row) for row in A.rows)
    halvings = max(math.frexp(norm)[1], 0)
    blocks = stacked(beside(A, Q), beside(Matrix.zeros(size, size), -A.mT))
    step = arb_mat([list(map(to_arb, row)) for row in blocks.rows]) / 2**halvings
    top = step.exp().tolist()[:size]
    F = arb_mat([row[:size] for row in top])
    G = arb_mat([row[size:] for row in top]) * F.transpose()
    for _ in range(halvings):
        F, G = F * F, G + F * G * F.transpose()
    return F, G


def _lost_digits(G: arb_mat) -> int | None:
    """How many digits smaller a state's variance can be, given the others. None if unknown."""
    try:
        inverse = G.inv()
    except ZeroDivisionError:
        return None
    inflation = sum((G[k, k] * inverse[k, k] for k in range(G.nrows())), arb(0))
    if inflation.rel_accuracy_bits() < _ACCURACY:
        return None
    return math.ceil(float(inflation.log()) / math.log(10))


def _accurate(balls: tuple[arb, ...], lost: int) -> bool:
    return all(ball.rel_accuracy_bits() >= _ACCURACY + 4 * lost for ball in balls)


def _rounded(ball: arb, digits: int | None = None) -> Scalar:
    """The nearest double, or so many digits. Terms that cancel as far as computed give 0."""
    if ball.contains(0):
        return number(0, "entry")
    return number(float(ball) if digits is None else ball.mid().str(digits, radius=False), "entry")
