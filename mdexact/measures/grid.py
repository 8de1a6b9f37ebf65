"""The same measures from a spectrum on a grid, by Wilson's factorization.

They are numerical evidence: each radius here spreads the factorization's estimate of its error.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from flint import arb

from mdexact import progress
from mdexact.algebra.enclosures.balls import Balls
from mdexact.algebra.enclosures.complexes import ComplexBalls
from mdexact.arrays import Complexes, Floats
from mdexact.measures.formulas import instantaneous
from mdexact.measures.fullfactor import FullFactor
from mdexact.measures.geweke import geweke
from mdexact.measures.tabulation import Tabulated, by_frequency, mirrored, tabulate
from mdexact.spectral.grid.spectrum import Spectrum

NUMERICAL = (
    "Numerical evidence from a spectrum on a grid, and not a proof: errors are estimates, and a "
    "value below its error is shown as 0."
)
_POWERS_AT_ONCE = 2**20
_PIECES = 100


class Sampled(FullFactor):
    """The factor of some signals of a spectrum."""

    def __init__(self, spectrum: Spectrum, signals: Sequence[int]) -> None:
        found = spectrum.factor([spectrum.nodes[k] for k in signals])
        self.lags, self.V, self.error = found.factor, found.covariance, found.error
        self.points, self._deviations = found.points, np.sqrt(self.V.diagonal())

    @cached_property
    def covariance(self) -> ComplexBalls:
        return Balls(
            self.V.astype(complex), self.error * np.outer(self._deviations, self._deviations)
        )

    def transfer(self, z: ComplexBalls) -> ComplexBalls:
        values = self.at(np.angle(z.mid) / (2 * np.pi))
        sizes = np.linalg.norm(self.lags * self._deviations, axis=(0, 2))
        error = self.error * np.outer(sizes, 1 / self._deviations)
        return Balls(values, np.broadcast_to(error, values.shape))

    def at(self, cycles: Floats) -> Complexes:
        """Ψ, at frequencies that need not lie on the grid."""
        delays = -2j * np.pi * np.arange(len(self.lags))
        parts = np.array_split(cycles, 1 + cycles.size * delays.size // _POWERS_AT_ONCE)
        return np.concatenate(
            [np.tensordot(np.exp(np.outer(f, delays)), self.lags, 1) for f in parts]
        )


class _Factorings:
    """Geweke's measure from the factors of some signals, with and without the sources."""

    def __init__(self, full: Sampled, reduced: Sampled, kept: Sequence[int]) -> None:
        """`kept` are the reduced factor's signals, as positions in the full one."""
        self._full, self._reduced, self._kept = full, reduced, np.array(kept)

    def in_time(self, targets: Sequence[Sequence[int]]) -> Balls:
        """ln(det W / det V) for each group of targets, as positions among the kept signals."""
        W, V = self._determinants(np.array(targets))
        return _resolved(Balls(np.log(W.mid / V.mid), W.rad / W.mid + V.rad / V.mid))

    def by_frequency(self, targets: Sequence[Sequence[int]], cycles: Floats) -> Balls:
        """[frequency, group]. G is the full factor, and then the reduced one's inverse."""
        rows, full, reduced = np.array(targets), self._full, self._reduced
        colouring, whitening = full.at(cycles)[:, self._kept], np.linalg.inv(reduced.at(cycles))
        V = full.V[:, self._kept]
        cross = np.linalg.det(_blocks(whitening @ colouring @ V, rows))
        uncancelled = (np.abs(whitening) @ np.abs(colouring) @ np.abs(V)).diagonal(0, 1, 2)
        error = rows.shape[1] * (full.error + reduced.error) * uncancelled[:, rows].prod(axis=-1)
        return _resolved(geweke(*self._determinants(rows), Balls(cross, error)))

    def _determinants(self, rows: np.ndarray) -> tuple[Balls, Balls]:
        def determinant(factor: Sampled, among: np.ndarray) -> Balls:
            value = np.linalg.det(_blocks(factor.V, among))
            return Balls(value, rows.shape[1] * factor.error * value)

        return determinant(self._reduced, rows), determinant(self._full, self._kept[rows])


class GridContrast:
    """A `Contrast` between groups of a spectrum's signals. Its balls hold estimates, not bounds."""

    states = 0

    def __init__(
        self, spectrum: Spectrum, source: list[int], target: list[int], given: list[int]
    ) -> None:
        kept = [*target, *given]
        full, reduced = Sampled(spectrum, [*kept, *source]), Sampled(spectrum, kept)
        self._factorings, self.points = _Factorings(full, reduced, range(len(kept))), full.points
        self._targets = [range(len(target))]

    def in_time(self) -> arb:
        return _first_group(self._factorings.in_time(self._targets)[None])[0]

    def by_frequency(self, cycles: Floats) -> list[arb]:
        return _first_group(self._factorings.by_frequency(self._targets, cycles))

    def band(self, low: float, high: float) -> arb:
        """The mean by adaptive quadrature. A sharper spectrum starts from more pieces."""
        from scipy.integrate import quad_vec

        def integrand(share: float) -> Floats:
            at = np.array([low + share * (high - low)])
            found = self._factorings.by_frequency(self._targets, at)
            return np.array([found.mid[0, 0], found.rad[0, 0]])

        breaks = np.linspace(0, 1, 2 + min(int(self.points * (high - low) / 8), _PIECES))
        (mean, radius), error = quad_vec(
            integrand, 0, 1, epsabs=1e-12, epsrel=1e-10, limit=4 * _PIECES, points=breaks
        )
        return arb(mean, radius + error)

    def shortfall(self) -> tuple[arb, list[complex]]:
        """A grid does not locate the zeros that cause it."""
        return self.in_time() - self.band(0, 0.5), []


def _first_group(found: Balls) -> list[arb]:
    return list(map(arb, found.mid[:, 0].tolist(), found.rad[:, 0].tolist()))


def grid_granger(spectrum: Spectrum, cycles: Floats | None, conditional: bool) -> Tabulated:
    """All pairs: one factorization for each source, or else for each pair."""
    size = len(spectrum.nodes)
    values, radius = np.full((2, size, size, *(() if cycles is None else cycles.shape)), np.nan)
    factor = lru_cache(maxsize=2 * size)(lambda signals: Sampled(spectrum, signals))
    if conditional and size > 1:
        jobs = [(source, tuple(range(size))) for source in range(size)]
    else:
        jobs = [(source, pair) for pair in combinations(range(size), 2) for source in pair]
    for source, among in progress.track(jobs, "Factoring spectra"):
        rest = [k for k in among if k != source]
        solved = _Factorings(factor(among), factor(tuple(rest)), [*map(among.index, rest)])
        each = [[k] for k in range(len(rest))]
        found = solved.in_time(each) if cycles is None else solved.by_frequency(each, cycles)
        values[source, rest], radius[source, rest] = found.mid.T, found.rad.T
    return Tabulated(values, radius, ())


def grid_instantaneous(spectrum: Spectrum, conditional: bool) -> Tabulated:
    """From the innovations of all signals, or else of each pair."""
    size = len(spectrum.nodes)
    values, radius = np.full((2, size, size), np.nan)
    groups = [tuple(range(size))] if conditional else list(combinations(range(size), 2))
    for among in progress.track(groups, "Factoring spectra"):
        covariance, every = Sampled(spectrum, among).covariance, np.ones((len(among),) * 2, bool)
        found = tabulate(lambda *_, V=covariance: instantaneous(V[None]), 1, every, None, np.nan)
        block = np.ix_(among, among)
        values[block], radius[block] = mirrored(found.values[0]), mirrored(found.radius[0])
    return Tabulated(values, radius, ())


def of_spectrum(spectrum: Spectrum, name: str, cycles: Floats) -> Tabulated:
    """A measure of the full factor by frequency."""
    size = len(spectrum.nodes)
    factor = Sampled(spectrum, range(size))
    return by_frequency(name, lambda _: factor, cycles, np.ones((size, size), bool), None)


def _blocks(matrices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(matrices[..., rows[:, :, None], rows[:, None, :]])


def _resolved(found: Balls) -> Balls:
    """Zero where the value cannot be told from it. An unbounded one stays as it was computed."""
    unseen = (found.mid <= found.rad) & np.isfinite(found.rad)
    return Balls(np.where(unseen, 0, found.mid), found.rad + np.where(unseen, np.abs(found.mid), 0))
