"""The VARs on which a measure is checked. `mx.measure` supplies their answers at run time."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats
from mdexact.errors import InputError, require_known, whole_number
from mdexact.interop import from_var, to_var
from mdexact.measures.formulas import BY_FREQUENCY
from mdexact.measures.measure import NAMES, checked_frequencies, measure
from mdexact.measures.result import Measure
from mdexact.model.ldim import LDIM

TOLERANCES = (1e-10, 0.01)
"""Above the error of the exact values, and below the effect of the usual mistakes."""
_FREQUENCIES = tuple(k / 32 for k in range(17))
_RANDOM = ((4, 2), (3, 1), (3, 3), (5, 2), (2, 2))
"""The nodes and the lags of each random VAR."""
_RANDOM_POLES = 0.8

_FIXED: dict[str, tuple[Any, Any]] = {
    # In these five, leaving out a node leaves a VAR of order 1 at most.
    "one-link": ([[[0, 0], [0.8, 0.3]]], np.diag([2, 0.5])),
    "later-lags": ([[[-0.4, 0], [0, 0]], [[0, 0], [0, 0]], [[0, -0.7], [0, 0]]], np.diag([1, 3])),
    "slow-target": ([[[0, 0], [0.5, 0.95]]], np.eye(2)),
    "correlated-noise": ([[[0.4, 0], [0.8, 0]]], [[1, 0.5], [0.5, 1]]),
    "collider": ([[[0, 0, 0], [0.9, 0.2, -0.6], [0, 0, 0]]], np.diag([1, 0.5, 2])),
    # Without its source, the target has a zero at 0.89.
    "slow-source": ([[[0.95, 0], [0.1, 0]]], np.eye(2)),
    "loop": ([[[0.5, -0.4], [0.6, 0.3]], [[-0.3, 0], [0.2, -0.2]]], np.diag([1.5, 0.6])),
    "chain": ([[[0.5, 0, 0], [0.8, -0.3, 0], [0, 0.7, 0.2]]], np.diag([1, 0.4, 2])),
    "common-driver": (
        [[[0, 0, 0], [0, 0, 0.8], [0, 0, 0.9]], [[0, 0, 0.7], [0, 0, 0], [0, 0, -0.5]]],
        [[1, 0.3, -0.2], [0.3, 0.8, 0.4], [-0.2, 0.4, 1.5]],
    ),
}
"""coefs[lag - 1][target][source], and the covariance."""


@dataclass(frozen=True)
class MeasureOptions:
    measure: str
    conditional: bool
    frequencies: tuple[float, ...] | None
    """In cycles a sample. None for a measure in time."""
    tolerance: float
    seed: int

    @classmethod
    def of(
        cls,
        name: str,
        conditional: bool = True,
        in_time: bool = False,
        tolerance: Any = 1e-6,
        seed: int | None = 0,
    ) -> "MeasureOptions":
        """Checked options, with the defaults filled in."""
        require_known("measure", name, NAMES)
        checked_frequencies(name, None, conditional, None)
        if in_time not in (True, False):
            raise InputError(f"in_time must be True or False, not {in_time!r}.")
        if in_time and name in BY_FREQUENCY:
            raise InputError(f"{name!r} exists only by frequency. Do not ask for it in time.")
        least, most = TOLERANCES
        if not isinstance(tolerance, Real) or not least <= float(tolerance) <= most:
            raise InputError(f"The tolerance must be from {least} to {most}, not {tolerance!r}.")
        seed = secrets.randbelow(10**9) if seed is None else whole_number("The seed", seed, 0)
        frequencies = None if in_time or name == "instantaneous" else _FREQUENCIES
        return cls(name, bool(conditional), frequencies, float(tolerance), seed)

    @property
    def group(self) -> str:
        return self.measure

    @property
    def summary(self) -> str:
        settings = ["pairwise"] * (not self.conditional) + ["in time"] * (not self.frequencies)
        settings += [f"tolerance {self.tolerance:g}", f"seed {self.seed}"]
        return f"{self.measure} ({', '.join(settings)})"


@dataclass(frozen=True, eq=False)
class MeasureCase:
    name: str
    net: LDIM
    options: MeasureOptions

    def arguments(self) -> tuple[Floats, Floats, Any]:
        """New arrays of the coefficients, the covariance and the frequencies, or None for those."""
        coefs, covariance = self._var
        frequencies = self.options.frequencies
        return coefs.copy(), covariance.copy(), frequencies and np.array(frequencies)

    @cached_property
    def _var(self) -> tuple[Floats, Floats]:
        coefs, covariance = to_var(self.net)
        return coefs if len(coefs) else np.zeros((1, *covariance.shape)), covariance

    @cached_property
    def exact(self) -> Measure:
        options = self.options
        return measure(self.net, options.measure, options.frequencies, options.conditional)

    @cached_property
    def judged(self) -> NDArray[np.bool_]:
        """All entries, but for a diagonal that has no meaning or is the same in every model."""
        formula = BY_FREQUENCY.get(self.options.measure)
        judged = np.ones(self.exact.values.shape, bool)
        judged[np.diag_indices(len(judged))] = bool(formula and formula.diagonal is None)
        return judged

    def excess(self, answer: NDArray[Any], expected: NDArray[Any]) -> Floats:
        """Each error over the error allowed. It is infinite for an answer that is not finite."""
        with np.errstate(all="ignore"):
            allowed = self.options.tolerance * np.maximum(1, abs(expected)) + self.exact.radius
            excess = abs(answer - expected) / allowed
        return np.where(self.judged, np.where(np.isnan(excess), np.inf, excess), 0)

    def agree(self, answer: NDArray[Any], expected: NDArray[Any]) -> bool:
        return bool(self.excess(answer, expected).max() <= 1)

    def as_code(self) -> str:
        """Python that defines the arguments."""
        names = "coefs", "covariance", "frequencies"
        texts = (it if it is None else f"np.array({it.tolist()})" for it in self.arguments())
        return "".join(f"{name} = {text}\n" for name, text in zip(names, texts, strict=True))


def build_cases(options: MeasureOptions) -> list[MeasureCase]:
    arrays = _FIXED | {f"random-{k}": it for k, it in enumerate(_random(options.seed), 1)}
    return [
        MeasureCase(name, from_var(np.array(coefs, float), np.array(covariance, float)), options)
        for name, (coefs, covariance) in arrays.items()
    ]


def companion(coefs: Floats) -> Floats:
    lags, nodes, _ = coefs.shape
    return np.vstack([np.hstack(list(coefs)), np.eye((lags - 1) * nodes, lags * nodes)])


def _random(seed: int) -> Iterator[tuple[Floats, Floats]]:
    """With correlated noises of unequal variances, and numbers of two decimals."""
    rng = np.random.default_rng(seed)
    for nodes, lags in _RANDOM:
        coefs = rng.uniform(-0.6, 0.6, (lags, nodes, nodes))
        while max(abs(np.linalg.eigvals(companion(coefs.round(2))))) > _RANDOM_POLES:
            coefs *= 0.9
        mixing = rng.uniform(-0.8, 0.8, (nodes, nodes))
        yield coefs.round(2), (mixing @ mixing.T + np.diag(rng.uniform(0.5, 1.5, nodes))).round(2)
