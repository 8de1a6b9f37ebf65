"""Wilson's factorization on the unit circle, batched over subsets and refined until it settles.

Newton's step for A Φ Aᴴ = I is A ← (I + [A Φ Aᴴ - I]₊)⁻¹ A, where [.]₊ keeps the positive lags and
half of lag 0 (G. T. Wilson, SIAM J. Appl. Math. 23, 1972). Then w = A y_U is white and spans the
past of U. On too coarse a grid the step converges all the same, to nonsense. So a result counts
only if the grid resolves Φ, A and its inverse are causal, and half the points give the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdexact import limits
from mdexact.algebra.enclosures.balls import DOUBLES, ROUNDING
from mdexact.arrays import Complexes, Floats, Indices
from mdexact.model.signals import Signal
from mdexact.spectral.grid.samplers import Sampler, adjoint, frequencies, powers

FINEST_ERROR = 2e-13
"""Refinement stops at this relative error, and no smaller one is claimed."""
COARSEST_ERROR = 2e-10
"""A covariance whose error stays above this has not settled."""
_STEPS = 60
_BATCH_ENTRIES = 2**17


@dataclass(frozen=True)
class Settled:
    """For each subset U, the covariance of all channels given the past of U."""

    V: Floats
    """In the grid's `units`. The identity where it has not settled."""
    error: Floats
    """The estimated relative error of V, in every direction. Infinite if it has not settled."""
    points: Indices
    """The finest grid that was tried."""


class Grid:
    """The joint spectrum of some channels, each the newest value of a signal."""

    def __init__(self, sampler: Sampler, channels: Sequence[Signal], resolved: int | None) -> None:
        """`resolved` is the first of the sampler's grids that resolves it, if any does."""
        self._sampler, self._resolved = sampler, resolved
        self._nodes, self._delays = np.array(channels, np.intp).T
        self._values: dict[int, Complexes] = {}
        # Delays move the lags of Φ outwards, and they must not wrap round on half the points.
        self._enough = max(resolved or 0, 8 * int(np.ptp(self._delays)))

    @cached_property
    def units(self) -> Floats:
        """Roughly the standard deviation of each channel."""
        assert self._resolved
        return np.asarray(
            np.sqrt(powers(self._sampler.values(self._resolved)).mean(0))[self._nodes]
        )

    def values(self, points: int) -> Complexes:
        if points not in self._values:
            shift = np.exp(-1j * np.outer(frequencies(points), self._delays)) / self.units
            among = self._sampler.values(points)[:, self._nodes[:, None], self._nodes]
            self._values[points] = among * shift[:, :, None] * shift.conj()[:, None, :]
        return self._values[points]

    @np.errstate(all="ignore")
    def settle(self, subsets: Indices, most_points: int = limits.GRID_POINTS) -> Settled:
        """Refine each row of `subsets` until it settles, or the grids run out."""
        count = len(subsets)
        offered = [points for points in self._sampler.grids if points <= most_points]
        result = Settled(
            np.tile(np.eye(len(self._nodes)), (count, 1, 1)),
            np.full(count, np.inf),
            np.full(count, max(offered, default=0)),
        )
        coarser_V, coarser_gap = np.full_like(result.V, np.nan), np.full(count, np.inf)

        def refine(rows: Indices, grids: list[int], coarser: Complexes | None) -> None:
            points, step = grids[0], max(1, _BATCH_ENTRIES // (grids[0] * result.V[0].size))
            for start in range(0, len(rows), step):
                at = rows[start : start + step]
                guess = None if coarser is None else _doubled(coarser[start : start + step], points)
                solved = Factored(self.values(points), subsets[at], points, guess)
                V, rounding = solved.covariance, solved.rounding
                gap = solved.relative(V - coarser_V[at]) + solved.acausal
                error = np.maximum(gap + rounding, FINEST_ERROR)
                good = (error <= COARSEST_ERROR) & (points >= self._enough)
                result.V[at[good]], result.error[at[good]] = V[good], error[good]
                result.points[at] = points
                floor = gap <= np.maximum(rounding, FINEST_ERROR)
                done = good & (floor | (gap > coarser_gap[at] / 4))
                done |= floor & (rounding > COARSEST_ERROR)
                coarser_V[at], coarser_gap[at] = V, gap
                if grids[1:] and not done.all():
                    refine(at[~done], grids[1:], solved.whitening[~done])

        if self._resolved and offered and offered[-1] >= self._enough:
            refine(np.arange(count), [n for n in offered if 4 * n >= self._enough], None)
        return result


class Factored:
    """The factors of some subsets, all of one size, on one grid. NaN marks those that failed."""

    def __init__(
        self, values: Complexes, subsets: Indices, points: int, guess: Complexes | None = None
    ) -> None:
        self._values, self._subsets, self._points = values, subsets, points
        self._rows = np.arange(len(subsets))[:, None]
        # From here on, arrays are [subset, frequency or lag, row, column].
        columns = np.moveaxis(values[:, :, subsets], 2, 0)
        self._own = np.take_along_axis(columns, subsets[:, None, :, None], axis=2)
        self.whitening = _whiten(self._own, points, guess)
        self._cross = columns @ adjoint(self.whitening)
        self.responses: Floats = np.fft.irfft(self._cross, points, axis=1)
        """E y(t) w(t - k)ᵀ for every channel. Negative lags k fill the second half."""

    @cached_property
    def covariance(self) -> Floats:
        """What w never explains of the channels outside U, plus what only its future does."""
        outside = np.ones((len(self._subsets), self._values.shape[-1]))
        outside[self._rows, self._subsets] = 0
        past, now = self.responses[:, 1 : (self._points + 1) // 2], self.responses[:, 0]
        variance = np.fft.irfft(self._values, self._points, axis=0)[0]
        flat = past.transpose(0, 2, 1, 3).reshape(*outside.shape, past.shape[1] * past.shape[3])
        # In U's rows the difference is known to be lag 0 alone, which has no cancellation.
        both = outside[:, :, None] * outside[:, None, :] > 0
        return np.where(both, variance - flat @ flat.mT, now @ now.mT)

    @cached_property
    def acausal(self) -> Floats:
        """The largest weight that A, or its inverse, puts on the future."""
        future = slice((self._points + 1) // 2, None)
        innovation = np.sqrt(self.covariance[self._rows, self._subsets, self._subsets])
        inverse = np.abs(self.responses[:, future]).max(axis=(1, 3), initial=0)
        direct = np.abs(np.fft.irfft(self.whitening, self._points, axis=1)[:, future])
        return np.asarray(
            (inverse[self._rows, self._subsets] / innovation).max(axis=1, initial=0)
            + direct.max(axis=(1, 2, 3), initial=0)
        )

    @cached_property
    def rounding(self) -> Floats:
        """What rounding can do to the covariance, given how much cancels in A Φ Aᴴ and in V."""
        gains = (np.abs(self.whitening) ** 2).sum(axis=2)
        condition = 1 + (gains * powers(self._own)).sum(axis=2).mean(axis=1)
        spread = np.abs(np.diagonal(self._precision, axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(4 * ROUNDING * (condition + spread * np.sqrt(condition)))

    def relative(self, change: Floats) -> Floats:
        """The Frobenius norm of a change in the covariance, where that is the identity."""
        ratio = self._precision @ change
        return np.asarray(np.sqrt(np.abs((ratio * ratio.mT).sum(axis=(1, 2)))))

    @cached_property
    def _precision(self) -> Floats:
        return DOUBLES.approximate_inverse(self.covariance)


def _whiten(spectra: Complexes, points: int, guess: Complexes | None) -> Complexes:
    if not spectra.shape[-1]:
        return spectra
    identity = np.eye(spectra.shape[-1])
    result = np.full(spectra.shape, np.nan, complex)
    (active,) = np.nonzero(_worth_factoring(spectra, points))
    spectra = spectra[active]
    A = identity / np.sqrt(powers(spectra).mean(axis=1))[:, None, None] + np.zeros_like(spectra)
    if guess is not None:
        warm = np.isfinite(guess[active]).all(axis=(1, 2, 3))
        A[warm] = guess[active[warm]]
    lag = np.arange(points)
    causal = np.where((lag == 0) | (2 * lag == points), 0.5, 2 * lag < points)[:, None, None]
    for _ in range(_STEPS):
        if not len(active):
            break
        residual = A @ spectra @ adjoint(A) - identity
        size = np.abs(residual).max(axis=(1, 2, 3))
        step = np.fft.rfft(np.fft.irfft(residual, points, axis=1) * causal, axis=1)
        if size.max() < 1e-3:
            A -= step @ A  # Newton's step for A itself: no inverse, but it needs a near start.
        else:
            A = DOUBLES.approximate_inverse(identity + step) @ A  # type: ignore[arg-type]
        done = size < 1e-8  # Convergence is quadratic, so that step reached rounding.
        result[active[done]] = A[done]
        if not (going := ~done & np.isfinite(size)).all():
            active, spectra, A = active[going], spectra[going], A[going]
    return result


def _worth_factoring(spectra: Complexes, points: int) -> NDArray[np.bool_]:
    """Whether the grid is near fine enough. A root r puts rᵏ / k at lag k of log det Φ."""
    cepstrum = np.fft.irfft(np.linalg.slogdet(spectra).logabsdet, points)
    lags = np.arange(3 * points // 8, points // 2 + 1)
    return np.asarray(np.abs(cepstrum[:, lags] * lags).max(axis=1) < 0.05)


def _doubled(whitening: Complexes, points: int) -> Complexes:
    """A causal filter on `points` points, from its values on half as many."""
    lags = np.fft.irfft(whitening, points // 2, axis=1)[:, : points // 4 + 1]
    return np.fft.rfft(lags, points, axis=1)
