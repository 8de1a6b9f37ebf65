"""A process in doubles with S = I, in coordinates where its state is known and well scaled.

Slow or clustered poles do not survive rounding in the model's own coordinates. Those models are
first moved, in Arb, to coordinates where A is a contraction, which rounding cannot spoil.

Correlated noises are mixed from independent ones by Cholesky's factor of S. Each variance is first
raised by a few roundings, so that a singular S has one too, and the effect of that is checked.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from flint import arb, arb_mat

from mdexact import limits
from mdexact.algebra.enclosures.arb import ArbMatrix, Precise, precision
from mdexact.algebra.enclosures.balls import DOUBLES, ROUNDING, UNDERFLOW
from mdexact.algebra.enclosures.lyapunov import doublings, solve_lyapunov
from mdexact.algebra.exact.matrices import Matrix
from mdexact.arrays import Floats
from mdexact.errors import LimitError
from mdexact.model.process import Process
from mdexact.model.realization import Wiring
from mdexact.spectral.closedforms.minimal import exact_process

ACCURACY = 1e-5
"""Doubles alone are used if a pessimistic estimate of their relative error is below this."""
MOST_STATES = 8000
"""States of a network that is simulated."""
_SQUARINGS = 40
_RAISED = 16
"""The roundings, for each noise, by which a variance is raised before S is factored."""
_TINY = 2.0**-200
"""Entries below this are dropped from well-scaled matrices, since subnormal numbers are slow."""


@dataclass(frozen=True)
class Stationary(Process[Floats]):
    covariance: Floats
    """Of the state; its diagonal is at most 1."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, wiring: Wiring, names: Sequence[str]) -> "Stationary":
        """The `names` are those of the outputs."""
        if (order := wiring.order) > MOST_STATES:
            raise LimitError(f"The model has {order:,} states, and the limit is {MOST_STATES:,}.")
        system = _in_doubles(wiring) or _precisely(wiring.close, order)
        if system is None:
            # Where nodes are free of noise, a state may be zero for ever, and so have no scale.
            with suppress(LimitError):
                system = _precisely(partial(_converted, exact_process(wiring)), order)
        if system is None:
            raise LimitError(
                f"This model is too ill-conditioned for its {order:,} states to be simulated. "
                "Move poles away from the unit circle, or bring the nodes' units closer together."
            )
        sizes = np.abs(np.hstack([system.C, system.D])).max(axis=1)
        for node in np.flatnonzero(~((sizes > 1e-290) & (sizes < 1e290))).tolist():
            raise LimitError(
                f"The values of {names[node]} are all zero, or lie beyond 1e±290, the range "
                "that can be simulated. Give it noise, or change its units."
            )
        return system

    @cached_property
    def root(self) -> Floats:
        """A matrix R with R Rᵀ equal to the state's covariance, which may be singular."""
        return _root(self.covariance)

    @cached_property
    def squarings(self) -> list[Floats]:
        """A, A², A⁴ and so on, for as long as they are above rounding."""
        powers: list[Floats] = []
        power = self.A
        while np.linalg.norm(power) > ROUNDING and len(powers) < _SQUARINGS:
            powers.append(power)
            power = power @ power
            power[np.abs(power) < _TINY] = 0
        return powers

    @cached_property
    def memory(self) -> float:
        """The steps over which the slowest mode decays: 1 / (1 - the largest pole)."""
        return 1 / max(1 - float(np.abs(np.linalg.eigvals(self.A)).max(initial=0)), ROUNDING)

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviation of each node."""
        return np.asarray(np.hypot.reduce(np.hstack([self.C @ self.root, self.D]), 1, initial=0))

    def autocorrelations(self, lags: int) -> Floats:
        """E y(t) y(t - k)ᵀ for k = 0, ..., lags, with each node scaled to variance 1."""
        C, D = self.C / self.deviations[:, None], self.D / self.deviations[:, None]
        moments = [C @ self.covariance @ C.T + D @ D.T]
        ahead = self.A @ self.covariance @ C.T + self.B @ D.T
        for _ in range(lags):
            moments.append(C @ ahead)
            ahead = self.A @ ahead
        return np.array(moments)


def _in_doubles(wiring: Wiring) -> Stationary | None:
    """The states are only rescaled. None if the result cannot be trusted."""
    system = wiring.close(DOUBLES)
    S, variances = system.S.mid, system.S.mid.diagonal()
    if any(S[at] == 0 and value != 0 for at, value in wiring.covariance.items()):
        return None
    deviations, leaks = np.sqrt(variances), np.zeros(len(S))
    A, B, D = system.A.mid, system.B.mid * deviations, system.D.mid * deviations
    if wiring.fast or np.count_nonzero(S) > np.count_nonzero(variances):
        units, raised = np.where(variances > 0, deviations, 1), _RAISED * len(S) * ROUNDING
        leaks = np.sqrt(raised * variances + system.S.rad.diagonal())
        try:
            mixing = np.linalg.cholesky(S / units / units[:, None] + raised * np.eye(len(S)))
        except np.linalg.LinAlgError:
            return None
        B, D = B @ mixing, D @ mixing
    largest, steps = np.abs(A), float(wiring.every)
    for P, F in doublings(A, B @ B.T, DOUBLES):
        steps *= 2
        largest = np.maximum(largest, np.abs(F))
        scale = np.sqrt(np.where(P.diagonal() > 0, P.diagonal(), 1))
        ratios = scale / scale[:, None]
        if ROUNDING * steps > ACCURACY or not np.linalg.norm(F * ratios) ** 2 > ROUNDING:
            break
    C = system.C.mid * scale
    sizes = np.abs(np.hstack([C, D])).max(axis=1, keepdims=True)
    rounded = [
        np.hstack([system.A.rad * scale, system.B.rad * deviations]) / scale[:, None],
        np.hstack([system.C.rad * scale, system.D.rad * deviations]) / sizes,
        np.abs(system.B.mid) * leaks / scale[:, None],
        np.abs(system.D.mid) * leaks / sizes,
    ]
    if leaks.any() or not variances.all():
        # States may then move as one, and an output be the small difference between two of them.
        joint = P / scale / scale[:, None]
        seen = np.sqrt((C / sizes @ joint * C / sizes).sum(axis=1) + ((D / sizes) ** 2).sum(axis=1))
        rounded.append(np.max([np.sqrt(ROUNDING), *(r.max(initial=0) for r in rounded)]) / seen)
    growth = (largest * ratios).max(initial=1)
    error = np.max([ROUNDING * steps * growth**2, *(part.max(initial=0) for part in rounded)])
    squares = np.append(P.diagonal(), variances[variances != 0])
    if not (error < ACCURACY and np.all((squares > UNDERFLOW) & (squares < 1 / UNDERFLOW))):
        return None
    return Stationary(
        A * ratios, B / scale[:, None], C, D, np.eye(len(S)), P / scale / scale[:, None]
    )


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)


def _precisely(close: Callable[[Precise], Process[ArbMatrix]], order: int) -> Stationary | None:
    """At the first precision that is enough, among those that this order affords."""
    for bits in limits.PRECISIONS[1:]:
        if order**3 * bits <= limits.PRECISE_WORK:
            with precision(bits) as arithmetic:
                if system := _in_arb(close(arithmetic), arithmetic):
                    return system
    return None


def _converted(process: Process[Matrix], arithmetic: Precise) -> Process[ArbMatrix]:
    def convert(matrix: Matrix) -> ArbMatrix:
        entries = {(i, j): x for i, row in enumerate(matrix.rows) for j, x in enumerate(row)}
        return arithmetic.matrix(matrix.shape, entries)

    return process.map(convert)


def _in_arb(process: Process[ArbMatrix], arithmetic: Precise) -> Stationary | None:
    """The state is whitened, as if a trace of further noise reached every part of it."""
    A, B, C, D, S = process.map(arithmetic.approximate)
    white, raised = arithmetic.identity(noises := S.shape[0]), arithmetic.matrix(S.shape, {})
    for k, variance in enumerate(_diagonal(S)):
        raised.flint[k, k] = abs(variance) * _RAISED * noises * arithmetic.resolution
    leaks = _diagonal(B @ raised @ B.mT) + _diagonal(D @ raised @ D.mT)
    root = _cholesky(S + raised, arithmetic)
    B, D = B @ root, D @ root
    P = solve_lyapunov(A, B @ B.mT, arithmetic) if A.shape[0] else A
    variances = _diagonal(P) + _diagonal(C @ P @ C.mT + D @ D.mT)
    if any(leak > 1e-12 * abs(variance) for leak, variance in zip(leaks, variances, strict=True)):
        return None
    if not A.shape[0]:
        return Stationary(*map(np.asarray, (A, B, C, D, white, A)))
    Q = B @ B.mT
    for k, variance in enumerate(_diagonal(P)):
        Q.flint[k, k] += variance * arithmetic.resolution.sqrt()
    padded = solve_lyapunov(A, Q, arithmetic)
    residuals = zip(_diagonal(padded - A @ padded @ A.mT - Q), _diagonal(Q), strict=True)
    if not all(abs(residual) < 1e-12 * drive for residual, drive in residuals):
        return None
    T = _cholesky(padded, arithmetic)
    W = arithmetic.approximate_inverse(T)
    system = Stationary(*map(np.asarray, (W @ A @ T, W @ B, C @ T, D, white, W @ P @ W.mT)))
    contracts = np.isfinite(system.A).all() and np.linalg.norm(system.A, 2) < 1 + 1e-12
    return system if contracts else None


def _diagonal(matrix: ArbMatrix) -> list[arb]:
    return [matrix.flint[k, k].mid() for k in range(matrix.shape[0])]


def _cholesky(matrix: ArbMatrix, arithmetic: Precise) -> ArbMatrix:
    size, columns = matrix.shape[0], []
    for k in range(size):
        pivot = matrix.flint[k, k]
        root = pivot.sqrt() if pivot > 0 else arb.pos_inf()  # Singular: the column is zero.
        columns.append([(matrix.flint[row, k] / root).mid() * (row >= k) for row in range(size)])
        row = ArbMatrix(arb_mat(columns[-1:]))
        matrix = arithmetic.approximate(matrix - row.mT @ row)
    return ArbMatrix(arb_mat(columns)).mT
