"""The enclosed response C (zI - A)^-1 B of a stable system at many points of the unit circle."""

from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, ctx

from mdexact.algebra.enclosures.arb import ArbMatrix, Precise
from mdexact.algebra.enclosures.arithmetic import Enclosed
from mdexact.algebra.enclosures.balls import DOUBLES, Balls, rounding
from mdexact.algebra.enclosures.complexes import (
    ComplexBalls,
    acb_array,
    complex_balls,
    real_balls,
)
from mdexact.algebra.enclosures.lyapunov import solve_lyapunov
from mdexact.algebra.precision import UNDERFLOW
from mdexact.arrays import Complexes, Floats

_ENTRIES_AT_ONCE = 2**19
_BITS_PER_STATE = 10
"""Refinement takes a product for each input and 50 bits; a solve, about one for each state."""
_LEAST_GAIN = 10
"""The bits that a step of refinement must add."""


def response(A: Enclosed, B: Enclosed, C: Enclosed, points: ComplexBalls) -> ComplexBalls:
    """C (zI - A)^-1 B as [..., point, output, input], for `Balls` (or stacks) or `ArbMatrix`.

    Each of the `points` is a ball round a number of modulus exactly 1, and the result holds the
    response at that number. Where nothing can be proved, the radius is not finite. Plain arrays
    give a plain array.
    """
    if isinstance(A, ArbMatrix):
        return _in_arb(A, B, C, points)
    with np.errstate(all="ignore"):
        if isinstance(A, Balls):
            return _in_doubles(A, B, C, points)
        return C[..., None, :, :] @ _by_point(_guess(B, *_schur(A), points), len(points))


def _in_arb(A: ArbMatrix, B: ArbMatrix, C: ArbMatrix, points: ComplexBalls) -> ComplexBalls:
    """From the narrower side: by refinement where that pays, else by Arb's solve at each point."""
    if C.shape[0] < B.shape[1]:
        return _in_arb(A.mT, C.mT, B.mT, points).mT
    if 0 < B.shape[1] * ctx.prec < _BITS_PER_STATE * A.shape[0] and len(points):
        with np.errstate(all="ignore"):
            if (refined := _by_refinement(A, B, C, points)) is not None:
                return refined
    a, b, c = (acb_mat(matrix.flint) for matrix in (A, B, C))
    identity = acb_mat(A.flint**0)
    values = np.empty((len(points), C.shape[0], B.shape[1]), object)
    for index, z in enumerate(points):
        values[index] = acb_array(c * (identity * z - a).solve(b, nonstop=True))
    return values


def _by_refinement(A: ArbMatrix, B: ArbMatrix, C: ArbMatrix, points: ComplexBalls) -> Any:
    """Correct X, a guess at (zI - A)^-1 B, in doubles. Only its residual R needs many bits.

    The response is C X + C (zI - A)^-1 R. None if doubles do not bound that inverse, or gain
    too little in a step.
    """
    rough = real_balls(complex_balls(A))
    if not np.isfinite(bound := float(resolvent_bound(rough))):
        return None
    (T, U), a, inputs = _schur(rough.mid), acb_mat(A.flint), B.shape[1]
    shifts, right = np.repeat(points, inputs), np.tile(complex_balls(B), len(points))
    X, R, last = np.full(right.shape, acb(0)), right, arb("inf")
    goal = Precise(ctx.prec).norm(B) * arb(2) ** -ctx.prec
    while True:
        size = max(abs(entry.mid()).mid() for entry in R.flat)
        blur = max(entry.rad() for entry in R.flat)
        if size <= 4 * blur or size < goal:
            break
        if not size * 2**_LEAST_GAIN < last:
            return None
        step = U.conj().T @ (R / size).astype(complex)
        _substitute(T, step, shifts.astype(complex))
        X, last = _midpoints(X + (U @ step).astype(object) * acb(size)), size
        R = right + acb_array(a * acb_mat(X.tolist())) - X * shifts
    reach = np.outer(_lengths(complex_balls(C).T) * arb(bound), _lengths(R))
    values = acb_array(acb_mat(C.flint) * acb_mat(X.tolist())) + reach * acb(arb(0, 1), arb(0, 1))
    return values.reshape(-1, len(points), inputs).swapaxes(0, 1)


_midpoints = np.frompyfunc(acb.mid, 1, 1)


def _lengths(x: ComplexBalls) -> Any:
    """An upper bound on the norm of each column."""
    squares = (sum((entry.abs_upper() ** 2 for entry in column), arb(0)) for column in x.T)
    return np.array([square.sqrt().upper() for square in squares], object)


def _in_doubles(A: Balls, B: Balls, C: Balls, points: Balls) -> Balls:
    """One Schur form gives untrusted guesses X at M^-1 B and Y at C M^-1, for M = zI - A.

    With the enclosed residuals R = B - M X and L = C - Y M, the response is exactly
    C X + Y R + L M^-1 R. The last term is a product of two residuals, so a rough bound on M^-1
    costs nothing, and the radius follows the sensitivity at each point, however defective A is.
    """
    stack = np.broadcast_shapes(A.shape[:-2], B.shape[:-2], C.shape[:-2])
    states, inputs, outputs, count = A.shape[-1], B.shape[-1], C.shape[-2], points.shape[0]
    shape = (*stack, count, outputs, inputs)
    mid, rad = np.zeros(shape, complex), np.zeros(shape)
    if not states or not mid.size:
        return Balls(mid, rad)
    T, U = _schur(A.mid)
    flipped = np.ascontiguousarray(T.mT[..., ::-1, ::-1]), U.conj()[..., ::-1].copy()
    bound = resolvent_bound(A)[..., None, None, None]
    step = max(1, _ENTRIES_AT_ONCE // (int(np.prod(stack)) * states * max(inputs, outputs)))
    for start in range(0, count, step):
        z = points[start : start + step]
        X, R = _solution(A, B, T, U, z)
        Y, L = _solution(A.mT, C.mT, *flipped, z)
        value = C[..., None, :, :] @ X + Y.mT @ R
        rest = bound * _column_norms(L)[..., :, None] * _column_norms(R)[..., None, :]
        at = np.s_[..., start : start + step, :, :]
        mid[at], rad[at] = value.mid, (value.rad + rest) * (1 + rounding(4))
    return Balls(mid, np.where(np.isfinite(mid) & np.isfinite(rad), rad, np.inf))


def resolvent_bound(A: Balls) -> Floats:
    """A bound on the norm of (zI - A)^-1 all round the unit circle; infinite if none is proved.

    Let X be symmetric, with X - A X A' >= 3/4. If u (zI - A) = r for a row u, then u A = z u - r,
    so 3/4 |u|^2 <= u X u* - (z u - r) X (z u - r)* <= 2 |X| |u| |r|, provided that X >= 0.
    """
    identity = np.eye(A.shape[-1])
    X = solve_lyapunov(A.mid, identity, DOUBLES, tolerance=1e-3)
    proved = (DOUBLES.norm(A @ X @ A.mT - X + identity) < 0.24) & DOUBLES.exceeds(X, 0)
    return np.where(proved, 2.7 * DOUBLES.norm(X), np.inf)


def _schur(A: Floats) -> tuple[Complexes, Complexes]:
    """Triangular T and unitary U with A near U T U*, for each matrix of a stack."""
    from scipy.linalg import schur

    T, U = np.empty((2, *A.shape))
    finite = np.where(np.isfinite(A), A, 0)
    for index in np.ndindex(A.shape[:-2]):
        T[index], U[index] = schur(finite[index], check_finite=False)
    # The real form is several times as quick. Each of its 2 x 2 blocks has equal diagonal entries.
    *stack, k = np.nonzero(T.diagonal(-1, -2, -1))
    above, below = T[*stack, k, k + 1], T[*stack, k + 1, k]
    cosine, sine = (np.sqrt(np.abs(side / (above - below))) for side in (above, below))
    turn = np.zeros(A.shape, complex) + np.eye(A.shape[-1])
    turn[*stack, k, k] = turn[*stack, k + 1, k + 1] = cosine
    turn[*stack, k, k + 1] = turn[*stack, k + 1, k] = 1j * sine
    return np.triu(turn.conj() @ T @ turn), U @ turn


def _solution(A: Balls, B: Balls, T: Complexes, U: Complexes, z: Balls) -> tuple[Any, Balls]:
    """A guess X at (zI - A)^-1 B, and the enclosed B + A X - z X, as [..., point, state, input].

    Each real part of the residual is a sum of the nonzero terms in a row of A, and three more.
    Zero terms add no error in any order of summation, so a sparse A is charged only for the rest.
    """
    count, inputs = z.shape[0], B.shape[-1]
    shifts = np.repeat(z.mid, inputs)
    X = _guess(B.mid, T, U, z.mid)
    mid = np.tile(B.mid, count) + (A.mid @ X.view(float)).view(complex) - shifts * X
    terms = np.count_nonzero(A.mid, axis=-1)[..., None]
    error, size = rounding(6) + terms * (1.5 * rounding(0) / 4), np.abs(X)
    rad = (error * np.abs(A.mid) + A.rad) @ size
    rad += (rounding(6) * np.abs(shifts) + np.repeat(z.rad, inputs)) * size
    rad += np.tile(rounding(0) * np.abs(B.mid) + B.rad, count)
    rad = rad * (1 + rounding(A.shape[-1] + 24)) + UNDERFLOW * (1 + size.max(-2, keepdims=True))
    return _by_point(X, count), Balls(_by_point(mid, count), _by_point(rad, count))


def _guess(B: Floats, T: Complexes, U: Complexes, z: Complexes) -> Complexes:
    """(zI - U T U*)^-1 B, with the points side by side."""
    X = np.tile(U.conj().mT @ B, len(z))
    _substitute(T, X, np.repeat(z, B.shape[-1]))
    return U @ X


def _by_point(flat: Any, count: int) -> Any:
    return flat.reshape(*flat.shape[:-1], count, -1).swapaxes(-3, -2)


def _substitute(T: Complexes, X: Complexes, shifts: Complexes) -> None:
    """Overwrite each column x by (shift I - T)^-1 x, halving T so that the work is in products."""
    half = T.shape[-1] // 2
    if not half:
        X /= shifts - T
        return
    top, bottom = X[..., :half, :], X[..., half:, :]
    _substitute(T[..., half:, half:], bottom, shifts)
    top += T[..., :half, half:] @ bottom
    _substitute(T[..., :half, :half], top, shifts)


def _column_norms(x: Balls) -> Floats:
    squares = np.square(x.size_bound).sum(axis=-2)
    return np.asarray(np.sqrt(squares) * (1 + rounding(x.shape[-2])) + UNDERFLOW)
