"""The same measures from a spectrum on a grid, by Wilson's factorization: numerical evidence."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mdexact import progress
from mdexact.arrays import Complexes, Floats
from mdexact.measures.formulas import BY_FREQUENCY, instantaneous
from mdexact.measures.fullfactor import FullFactor
from mdexact.measures.geweke import geweke_value
from mdexact.measures.tabulation import Tabulated, mirrored, real_where_known
from mdexact.spectral.grid.spectrum import Spectrum

NUMERICAL = (
    "Numerical evidence from a spectrum on a grid, and not a proof: errors are estimates, and a "
    "value below its error is shown as 0."
)
_POWERS_AT_ONCE = 2**20
_PIECES = 100
_TRIALS = 4


class Estimate(NamedTuple):
    """Values, and how far off the factorization's own estimate says they may be. It is no bound."""

    value: Any
    error: Any

    @property
    def interval(self) -> tuple[float, float]:
        return max(float(self.value - self.error), 0.0), float(self.value + self.error)

    def resolved(self) -> "Estimate":
        """Zero where the value cannot be told from it."""
        unseen = (self.value <= self.error) & np.isfinite(self.error)
        hidden = np.where(unseen, np.abs(self.value), 0)
        return Estimate(np.where(unseen, 0, self.value), self.error + hidden)


class Sampled:
    """The factor of some signals of a spectrum."""

    def __init__(self, spectrum: Spectrum, signals: Sequence[int]) -> None:
        found = spectrum.factor([spectrum.nodes[k] for k in signals])
        self.lags, self.V, self.error = found.factor, found.covariance, found.error
        self.points = found.points

    def at(self, cycles: Floats) -> Complexes:
        """Ψ, at frequencies that need not lie on the grid."""
        delays = -2j * np.pi * np.arange(len(self.lags))
        parts = np.array_split(cycles, 1 + cycles.size * delays.size // _POWERS_AT_ONCE)
        return np.concatenate(
            [np.tensordot(np.exp(np.outer(f, delays)), self.lags, 1) for f in parts]
        )

    @np.errstate(all="ignore")
    def estimate(self, formula: Callable[[FullFactor], Any], cycles: Floats) -> Estimate:
        """A formula's value, and how far it moves as the factor does within its error."""
        transfer, deviations = self.at(cycles), np.sqrt(self.V.diagonal())
        sizes = np.linalg.norm(self.lags * deviations, axis=(0, 2))
        value, moved = formula(_Values(transfer, self.V)), []
        for turn in np.random.default_rng(0).random((_TRIALS, *self.V.shape)):
            step = self.error * np.exp(2j * np.pi * turn)
            nearby = _Values(
                transfer + step * np.outer(sizes, 1 / deviations),
                self.V + (step + step.T).real * np.outer(deviations, deviations),
            )
            moved.append(np.abs(formula(nearby) - value))
        return Estimate(value, sum(moved) + np.spacing(np.abs(value)))


class _Values(FullFactor):
    """A factor in plain floats, at points already chosen."""

    def __init__(self, transfer: Complexes, covariance: Floats) -> None:
        self._transfer, self._covariance = transfer, covariance

    @property
    def covariance(self) -> Any:
        return self._covariance

    def transfer(self, z: Any) -> Any:
        return self._transfer


class _Factorings:
    """Geweke's measure from the factors of some signals, with and without the sources."""

    def __init__(self, full: Sampled, reduced: Sampled, kept: Sequence[int]) -> None:
        """`kept` are the reduced factor's signals, as positions in the full one."""
        self._full, self._reduced, self._kept = full, reduced, np.array(kept)

    def in_time(self, targets: Sequence[Sequence[int]]) -> Estimate:
        """ln(det W / det V) for each group of targets, as positions among the kept signals."""
        rows = np.array(targets)
        W, V = self._determinants(rows)
        return Estimate(np.log(W / V), np.full(len(rows), self._error(rows))).resolved()

    @np.errstate(all="ignore")
    def by_frequency(self, targets: Sequence[Sequence[int]], cycles: Floats) -> Estimate:
        """[frequency, group]. G is the full factor, and then the reduced one's inverse."""
        rows, full, reduced = np.array(targets), self._full, self._reduced
        colouring, whitening = full.at(cycles)[:, self._kept], np.linalg.inv(reduced.at(cycles))
        V = full.V[:, self._kept]
        cross = np.abs(np.linalg.det(_blocks(whitening @ colouring @ V, rows)))
        uncancelled = (np.abs(whitening) @ np.abs(colouring) @ np.abs(V)).diagonal(0, 1, 2)
        error = self._error(rows) * (1 + 2 * uncancelled[:, rows].prod(axis=-1) / cross)
        value = geweke_value(np.multiply(*self._determinants(rows)), cross)
        return Estimate(value, np.where(error < 1, error, np.inf)).resolved()

    def _determinants(self, rows: np.ndarray) -> tuple[Floats, Floats]:
        W, V = _blocks(self._reduced.V, rows), _blocks(self._full.V, self._kept[rows])
        return np.linalg.det(W), np.linalg.det(V)

    def _error(self, rows: np.ndarray) -> float:
        """Relative, in the product of the two determinants."""
        return float(rows.shape[1] * (self._full.error + self._reduced.error))


class GridContrast:
    """Geweke's measure between groups of a spectrum's signals."""

    def __init__(
        self, spectrum: Spectrum, source: list[int], target: list[int], given: list[int]
    ) -> None:
        kept = [*target, *given]
        full, reduced = Sampled(spectrum, [*kept, *source]), Sampled(spectrum, kept)
        self._factorings, self.points = _Factorings(full, reduced, range(len(kept))), full.points
        self._targets = [range(len(target))]

    def in_time(self) -> Estimate:
        return Estimate(*(float(part[0]) for part in self._factorings.in_time(self._targets)))

    def by_frequency(self, cycles: Floats) -> Estimate:
        return Estimate(*(x[:, 0] for x in self._factorings.by_frequency(self._targets, cycles)))

    def band(self, low: float, high: float) -> Estimate:
        """The mean by adaptive quadrature. A sharper spectrum starts from more pieces."""
        from scipy.integrate import quad_vec

        def integrand(share: float) -> Floats:
            return np.ravel(self.by_frequency(np.array([low + share * (high - low)])))

        breaks = np.linspace(0, 1, 2 + min(int(self.points * (high - low) / 8), _PIECES))
        (mean, spread), error = quad_vec(
            integrand, 0, 1, epsabs=1e-12, epsrel=1e-10, limit=4 * _PIECES, points=breaks
        )
        return Estimate(float(mean), float(spread + error))

    def shortfall(self) -> Estimate:
        whole, mean = self.in_time(), self.band(0, 0.5)
        return Estimate(whole.value - mean.value, whole.error + mean.error).resolved()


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
        values[source, rest], radius[source, rest] = found.value.T, found.error.T
    return Tabulated(values, radius, ())


def grid_instantaneous(spectrum: Spectrum, conditional: bool) -> Tabulated:
    """From the innovations of all signals, or else of each pair."""
    size = len(spectrum.nodes)
    values, radius = np.full((2, size, size), np.nan)
    groups = [tuple(range(size))] if conditional else list(combinations(range(size), 2))
    for among in progress.track(groups, "Factoring spectra"):
        found = Sampled(spectrum, among).estimate(
            lambda f: instantaneous(f.covariance), np.zeros(1)
        )
        block = np.ix_(among, among)
        values[block], radius[block] = map(mirrored, found.resolved())
    values[np.diag_indices(size)] = radius[np.diag_indices(size)] = np.nan
    return Tabulated(values, radius, ())


def of_spectrum(spectrum: Spectrum, name: str, cycles: Floats) -> Tabulated:
    """A measure of the full factor by frequency."""
    formula, nodes = BY_FREQUENCY[name], np.arange(len(spectrum.nodes))
    found = Sampled(spectrum, nodes.tolist()).estimate(lambda f: formula.of(f, cycles), cycles)
    values, error = found if name == "spectrum" else found.resolved()
    if formula.diagonal is not None:
        values[:, nodes, nodes], error[:, nodes, nodes] = formula.diagonal, 0
    return Tabulated(real_where_known(values, cycles).T, error.T, ())


def _blocks(matrices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(matrices[..., rows[:, :, None], rows[:, None, :]])
