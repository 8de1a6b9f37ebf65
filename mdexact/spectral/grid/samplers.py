"""Sample a spectrum on grids of the unit circle, and tell which grids are fine enough.

Φ(ω) = Σ R[k] exp(-iωk), with R[k] = E y(t) y(t-k)ᵀ and ω in radians a step. A grid of N points has
ω = 2πk/N. Signals are real, so only the N // 2 + 1 values from 0 to π are kept.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mdexact import limits
from mdexact.algebra.enclosures.balls import ROUNDING, enclose
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.arrays import Complexes, Floats
from mdexact.errors import InputError, LimitError
from mdexact.model.ldim import LDIM
from mdexact.model.relations import require_full_rank

FEWEST_POINTS = 16

_MISFIT = 1e-11
"""How far a spectrum may lie from its interpolant, relative to its peak."""
_POLE_MISFIT = 1e-6
"""The same for the logarithm of a characteristic polynomial, which a hidden pole moves by 1."""
_ASYMMETRY = 1e-9
_MOST_ALIASES = 2**20
"""Points times `every`, above which a subsampled model's grid is not refined."""
_OFFSET = (5**0.5 - 1) / 2
"""An irrational part of a step: no delay looks the same on a grid and on the grid so moved."""


class Sampler(Protocol):
    size: int
    grids: list[int]
    """The numbers of points on offer, each twice the one before."""

    def values(self, points: int) -> Complexes:
        """Φ from 0 to π, as [frequency, node, node]."""

    def resolves(self, points: int) -> bool:
        """Whether this grid's interpolant is the spectrum, as far as can be told."""


def frequencies(points: int, offset: float = 0.0) -> Floats:
    return 2 * np.pi / points * (np.arange(points // 2 + (not offset)) + offset)


def adjoint(stack: Complexes) -> Complexes:
    return stack.conj().mT


def powers(values: Complexes) -> Floats:
    """The spectrum of each node on its own."""
    return np.abs(np.diagonal(values, axis1=-2, axis2=-1))


class ModelSampler:
    """The observed spectrum, straight from the links, the noises and the sensors.

    With G the sensors' filters and V their variances, it is G (I - H)⁻¹ Φₑ (I - H)⁻ᴴ Gᴴ + V. Of
    every k-th sample, the spectrum at ω is the mean of that one over the aliases (ω + 2πj) / k.
    """

    def __init__(self, net: LDIM) -> None:
        net = require_full_rank(net).sampled
        if net.singular == "at points":
            raise InputError(
                "The grid needs a spectrum that is positive on the whole circle, and no pole on "
                "it. An integrator, or a filter that blocks a frequency, breaks that here. "
                'Use engine="exact".'
            )
        self.size, self._rows = len(net.observed), list(net.observed_indices)
        self._every = net.every
        affordable = max(_MOST_ALIASES // net.every, 16 * FEWEST_POINTS)
        self.grids = _doublings(len(net.nodes), min(limits.GRID_POINTS, affordable))
        self._links = {ends: _coefficients(link) for ends, link in net.links.items()}
        self._noises = [(_coefficients(e.filter), enclose(e.variance)[0]) for e in net.noise]
        self._sensors = {
            self._rows.index(node): (_coefficients(sensor.filter), enclose(sensor.variance)[0])
            for node, sensor in net.sensors.items()
        }
        self._correlations = _correlations(net) if net.covariance else None

    def values(self, points: int) -> Complexes:
        return self._at(frequencies(points))[0]

    def resolves(self, points: int) -> bool:
        """A narrow resonance can hide from Φ's samples, but not from the polynomial's logarithm."""
        (on, poles_on), (off, poles_off) = (self._at(frequencies(points, s)) for s in (0, _OFFSET))
        return bool(_misfit(poles_on, poles_off) <= _POLE_MISFIT) and _fits(on, off)

    def _at(self, omega: Floats) -> tuple[Complexes, Floats]:
        """Φ, and log |χ| for the polynomial χ whose roots are all the poles of what is kept."""
        values, poles = self._before_subsampling(omega / self._every)
        for alias in range(1, self._every):
            more = self._before_subsampling((omega + 2 * np.pi * alias) / self._every)
            values += more[0]
            poles += more[1]
        values /= self._every
        return values, poles

    def _before_subsampling(self, omega: Floats) -> tuple[Complexes, Floats]:
        delay = np.exp(-1j * omega)
        poles = np.zeros(len(omega))

        def response(b: Floats, a: Floats) -> Complexes:
            below = np.polyval(a, delay)
            poles[:] += np.log(np.abs(below))
            return np.asarray(np.polyval(b, delay) / below)

        identity = np.eye(len(self._noises), dtype=complex)
        loop = np.tile(identity, (len(omega), 1, 1))
        for (source, target), link in self._links.items():
            loop[:, target, source] -= response(*link)
        noise = np.stack([response(*shape) * np.sqrt(power) for shape, power in self._noises], 1)
        poles += np.linalg.slogdet(loop).logabsdet
        loop[~np.isfinite(poles)] = identity * np.nan
        transfer = np.linalg.inv(loop).take(self._rows, axis=1) * noise[:, None, :]
        for row, (shape, _) in self._sensors.items():
            transfer[:, row] *= response(*shape)[:, None]
        mixed = transfer if self._correlations is None else transfer @ self._correlations
        values = mixed @ adjoint(transfer)
        for row, (_, power) in self._sensors.items():
            values[:, row, row] += power
        return values, poles


class FunctionSampler:
    """A function of ω. It is only called from 0 to π."""

    def __init__(self, function: Callable[[Any], Any], vectorized: bool) -> None:
        self._function, self._vectorized = function, vectorized
        self._shape: tuple[int, ...] | None = None
        first = self.values(256)
        self.size = first.shape[-1]
        self.grids = _doublings(
            self.size, limits.GRID_POINTS if vectorized else limits.GRID_CALLED_POINTS
        )
        self._inspect_lowest(frequencies(256), first)

    def values(self, points: int) -> Complexes:
        omega = frequencies(points)
        values = self._at(omega)
        require_spectrum(omega, values)
        _require_real_signals(omega[[0, -1]], values[[0, -1]], values[[0, -1]], _units(values))
        return values

    def resolves(self, points: int) -> bool:
        return _fits(self.values(points), self._at(frequencies(points, _OFFSET)))

    def _inspect_lowest(self, omega: Floats, values: Complexes) -> None:
        """Close in on the least eigenvalue, since a zero seldom falls on a point of the grid."""
        units = _units(values)
        for _ in range(16):
            lowest = int(require_spectrum(omega, values, units).argmin())
            omega = np.linspace(omega[max(lowest - 1, 0)], omega[: lowest + 2][-1], 9)
            values = self._at(omega)

    def _at(self, omega: Floats) -> Complexes:
        if self._vectorized:
            values = self._call(omega.copy(), f"on an array of {len(omega)} frequencies")
        else:
            values = np.stack([self._call(w, f"at ω = {w:.6g}") for w in omega])
        return _matrices(values)

    def _call(self, omega: Any, where: str) -> Complexes:
        try:
            value = np.asarray(self._function(omega), complex)
        except Exception as error:
            raise InputError(
                f"The spectrum's function failed {where}: {type(error).__name__}: {error}. It must "
                "map a frequency to a matrix of numbers, or, in mx.Spectrum(function, "
                "vectorized=True), an array of frequencies to a stack of them."
            ) from error
        stacked = np.shape(omega)
        shape = value.shape[len(stacked) :]
        if self._shape is None and _is_square(shape):
            self._shape = shape
        if value.shape[: len(stacked)] != stacked or shape != self._shape:
            wanted = ("(frequencies, n, n)" if stacked else "(n, n)") + " with the same n each time"
            raise InputError(
                f"The spectrum's function returned the shape {value.shape} {where}. "
                f"It must return {wanted}."
            )
        return value


class GivenSamples:
    """Φ on one whole grid. The coarser grids are every other sample, every fourth, and so on."""

    def __init__(self, samples: Any) -> None:
        try:
            values = np.array(samples, complex)
        except (TypeError, ValueError) as error:
            raise InputError(f"The samples of a spectrum must be numbers: {error}") from error
        if not values.ndim or not _is_square(values.shape[1:]):
            raise InputError(
                f"The samples of a spectrum have the shape {values.shape}. "
                "Give (points, n, n), with the frequency first."
            )
        values, points = _matrices(values), len(values)
        if points % 2 or points < FEWEST_POINTS:
            raise InputError(
                f"The spectrum has {points} samples. Give an even number N, at least "
                f"{FEWEST_POINTS}, at ω = 2πk/N for k from 0 to N - 1."
            )
        omega = np.linspace(0, 2 * np.pi, points, endpoint=False, dtype=np.float64)
        require_spectrum(omega, values)
        _require_real_signals(omega, values, values[-np.arange(points)], _units(values))
        self.size, self._points, self._half = values.shape[-1], points, values[: points // 2 + 1]
        finest = _doublings(self.size, limits.GRID_POINTS)[-1]
        steps = [2**k for k in range(points.bit_length(), -1, -1) if points % 2**k == 0]
        self.grids = [points // s for s in steps if FEWEST_POINTS <= 2 * points // s <= 2 * finest]

    def values(self, points: int) -> Complexes:
        return self._half[:: self._points // points]

    def resolves(self, points: int) -> bool:
        return bool(self._lag_sizes[3 * points // 8 :].max() <= _MISFIT)

    @cached_property
    def _lag_sizes(self) -> Floats:
        lags = np.fft.irfft(self._half / _peaks(self._half), self._points, axis=0)
        return np.asarray(np.abs(lags[: self._points // 2 + 1]).max(axis=(1, 2)))


class ChosenSignals:
    """Some of another sampler's signals, in any order."""

    def __init__(self, whole: Sampler, chosen: list[int]) -> None:
        self.size, self.grids = len(chosen), whole.grids
        self._whole, self._chosen = whole, chosen

    def values(self, points: int) -> Complexes:
        return self._whole.values(points)[:, self._chosen][:, :, self._chosen]

    def resolves(self, points: int) -> bool:
        return self._whole.resolves(points)


def require_spectrum(omega: Floats, values: Complexes, units: Floats | None = None) -> Floats:
    """Refuse values that are not Hermitian and positive. Returns their least eigenvalues."""
    finite = np.asarray(np.isfinite(values).all(axis=(1, 2)))
    _refuse(omega, ~finite, "is not finite", "It must have no NaN, and no pole on the circle.")
    scaled = values / (_units(values) if units is None else units)
    size = np.maximum(np.abs(scaled).max(axis=(1, 2)), 1)
    skew = np.abs(scaled - adjoint(scaled)).max(axis=(1, 2)) > _ASYMMETRY * size
    _refuse(omega, skew, "is not Hermitian", "Entry [j, i] must be the conjugate of entry [i, j].")
    least = np.linalg.eigvalsh(scaled)[:, 0]
    blur = 16 * ROUNDING * values.shape[-1] * size
    _refuse(omega, least < -100 * blur, "is indefinite", "It has a negative eigenvalue there.")
    _refuse(omega, least <= blur, "is singular", "It must be positive definite, beyond rounding.")
    return np.asarray(least)


def _require_real_signals(
    omega: Floats, values: Complexes, mirror: Complexes, units: Floats
) -> None:
    size = np.maximum(np.abs(values / units).max(axis=(1, 2)), 1)
    uneven = np.abs((values - mirror.conj()) / units).max(axis=(1, 2)) > 1e3 * _ASYMMETRY * size
    remedy = "Φ(2π - ω) must be the conjugate of Φ(ω). N samples lie at ω = 2πk/N, without 2π."
    _refuse(omega, uneven, "is not that of real signals", remedy)


def _refuse(omega: Floats, faulty: NDArray[np.bool_], fault: str, remedy: str) -> None:
    if faulty.any():
        raise InputError(f"The spectrum {fault} at ω = {omega[faulty.argmax()]:.6g}. {remedy}")


def _units(values: Complexes) -> Floats:
    """The usual size of each entry, which no single peak or zero moves."""
    typical = np.sqrt(np.median(powers(values), axis=0))
    typical[typical == 0] = 1
    return np.outer(typical, typical)


def _peaks(values: Complexes) -> Floats:
    peak = np.sqrt(powers(values).max(axis=0))
    return np.outer(peak, peak)


def _fits(on: Complexes, off: Complexes) -> bool:
    peaks = _peaks(on)
    return bool(_misfit(on / peaks, off / peaks) <= _MISFIT)


def _misfit(on: NDArray[Any], off: NDArray[Any]) -> float:
    """How far the values between the points of a grid are from its trigonometric interpolant."""
    points = 2 * len(off)
    lags = np.fft.irfft(on.T, points) * np.exp(-2j * np.pi * _OFFSET * np.fft.fftfreq(points))
    return float(np.abs(np.fft.fft(lags)[..., : len(off)] - off.T).max())


def _doublings(size: int, most: int) -> list[int]:
    finest = min(most, limits.GRID_ENTRIES // size**2)
    if finest < 4 * FEWEST_POINTS:
        most_nodes = int((limits.GRID_ENTRIES / 4 / FEWEST_POINTS) ** 0.5)
        raise LimitError(f"The grid takes at most {most_nodes} nodes, and this has {size}.")
    return [FEWEST_POINTS << k for k in range((finest // FEWEST_POINTS).bit_length())]


def _coefficients(function: RationalFunction) -> tuple[Floats, Floats]:
    """Numerator and denominator in descending powers of 1/z."""
    b, a = (np.array([enclose(c)[0] for c in part[::-1]]) for part in function.delay_form())
    return b, a


def _correlations(net: LDIM) -> Floats:
    """Of the white noises that enter the nodes' filters."""
    deviations = np.sqrt([enclose(noise.variance)[0] for noise in net.noise])
    matrix = np.eye(len(deviations))
    for (i, j), covariance in net.covariance.items():
        matrix[i, j] = matrix[j, i] = enclose(covariance)[0] / deviations[i] / deviations[j]
    return matrix


def _is_square(shape: tuple[int, ...]) -> bool:
    return not shape or (len(shape) == 2 and shape[0] == shape[1] > 0)


def _matrices(values: Complexes) -> Complexes:
    return values[:, None, None] if values.ndim == 1 else values
