"""A spectrum known by its values on the unit circle: all that the grid engine sees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from mdexact.arrays import Floats
from mdexact.errors import InputError, UndecidedError, listed, require_known
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.model.selection import positions, reordered
from mdexact.model.signals import (
    Prediction,
    Signal,
    read_signal,
    read_signals,
    refuse_latent,
    require_taps,
)
from mdexact.spectral.grid.samplers import (
    ChosenSignals,
    FunctionSampler,
    GivenSamples,
    ModelSampler,
    Sampler,
)
from mdexact.spectral.grid.wilson import Factored, Grid, Settled


@dataclass(frozen=True, eq=False)
class GridFactor:
    """Φ = Ψ(z) Σ Ψ(1/z)ᵀ in floats, with Ψ stable, stably invertible and Ψ(∞) = I."""

    nodes: tuple[str, ...]
    factor: Floats
    """Entry k is the coefficient of 1/z^k in Ψ. Later ones are below the error."""
    covariance: Floats
    error: float
    """An estimate of the relative error."""
    points: int


class Spectrum:
    """Φ(ω) = Σ R[k] exp(-iωk), where R[k] = E y(t) y(t-k)ᵀ and ω is in radians a step.

    Args:
        source: A model, a function from ω to a matrix, or (N, n, n) values at ω = 2πk/N.
        nodes: Names for the signals of a function or samples; a selection from a model or spectrum.
        vectorized: Whether the function takes an array of ω, and puts that axis first.

    >>> mx.reconstruct(mx.Spectrum(mx.LDIM(links={"a -> b": "1/z"})), engine="grid").delayed
    [('a', 'b')]
    """

    def __init__(
        self, source: Any, nodes: Iterable[str] | None = None, vectorized: bool = False
    ) -> None:
        self.model: LDIM | None = None
        self._sampler: Sampler
        self.nodes: tuple[str, ...]
        if isinstance(source, Spectrum):
            self.model, self._sampler, names = source.model, source._sampler, source.nodes
        elif is_numerical(source):
            with np.errstate(all="ignore"):
                self._sampler = (
                    FunctionSampler(source, vectorized)
                    if callable(source)
                    else GivenSamples(source)
                )
            size = self._sampler.size
            names = _names([f"y{k + 1}" for k in range(size)] if nodes is None else nodes, size)
            nodes = None
        else:
            self.model = load(source)
            self._sampler, names = ModelSampler(self.model), self.model.observed
        self.nodes = names if nodes is None else _names(nodes)
        for name in self.nodes:
            refuse_latent(name, names)
        chosen = positions(self.nodes, names)
        if chosen != list(range(len(names))):
            self._sampler = ChosenSignals(self._sampler, chosen)
            # With nodes left out, the model's hypotheses say nothing about the rest.
            whole = self.model if len(chosen) == len(names) else None
            self.model = None if whole is None else reordered(whole, chosen)

    @classmethod
    def of(cls, source: Any) -> "Spectrum":
        return source if isinstance(source, cls) else cls(source)

    def index(self, name: str) -> int:
        """The position of a node."""
        refuse_latent(name, self.nodes)
        require_known("node", name, self.nodes)
        return self.nodes.index(name)

    def grid(self, channels: Sequence[Signal]) -> Grid:
        return Grid(self._sampler, channels, self._resolved)

    def error(self, prediction: Prediction) -> tuple[float, Settled]:
        """The error variance of a prediction that is not perfect, and how well it has settled."""
        channels, grid, settled = self._settle(prediction)
        if np.isinf(settled.error[0]):
            return np.nan, settled
        weights = _error_weights(prediction, channels, settled.V[0])
        unit = grid.units[channels.index(prediction.target)]
        return float(weights @ settled.V[0] @ weights * unit**2), settled

    def factor(self, nodes: str | Iterable[str] | None = None) -> GridFactor:
        """The canonical factor and the innovation covariance of some nodes, by default of all."""
        names = self.nodes if nodes is None else _names(nodes)
        grid = self.grid([Signal(self.index(name)) for name in names])
        settled = grid.settle(np.arange(len(names))[None])
        points = int(settled.points[0])
        lags = (
            _factored(grid, settled, len(names)).responses[0, : points // 2] * grid.units[:, None]
        )
        factor = lags @ np.linalg.inv(lags[0])
        return GridFactor(names, factor, lags[0] @ lags[0].T, float(settled.error[0]), points)

    def impulse_response(
        self, target: str, given: str | Iterable[str], taps: int
    ) -> dict[str, list[float]]:
        """The Wiener filter's first weights on each signal, laid out as those of `mx.wiener`."""
        require_taps(taps)
        goal, signals = read_signal(self.nodes, target), read_signals(self.nodes, given)
        weights = self._weights(Prediction.of(goal, signals))
        return {
            signal.label(self.nodes): [
                weights.get(Signal(signal.node, signal.delay + lag), 0.0) for lag in range(taps)
            ]
            for signal in signals
        }

    def _weights(self, prediction: Prediction) -> dict[Signal, float]:
        """The weight of each single value in an estimate."""
        if prediction.is_perfect:
            return {prediction.target: 1.0}
        channels, grid, settled = self._settle(prediction)
        solved, points = _factored(grid, settled, len(prediction.pasts)), settled.points[0]
        error = _error_weights(prediction, channels, settled.V[0])
        scale = grid.units[channels.index(prediction.target)] / grid.units
        on_white = error @ solved.responses[0]
        on_white[0] = on_white[(points + 1) // 2 :] = 0
        on_pasts = np.fft.rfft(on_white, axis=0)[:, None] @ solved.whitening[0]
        lags = np.fft.irfft(on_pasts[:, 0], points, axis=0)[: points // 2]
        weights = {
            Signal(node, delay + lag): float(lags[lag, k] * scale[k])
            for k, (node, delay) in enumerate(channels[: len(prediction.pasts)])
            for lag in range(1, len(lags))
        }
        now = dict(zip(channels, (-error * scale).tolist(), strict=True))
        return weights | {Signal(node): now[Signal(node)] for node in prediction.presents}

    def _settle(self, prediction: Prediction) -> tuple[list[Signal], Grid, Settled]:
        """The channels whose past is given come first."""
        pasts = sorted(past.later() for past in prediction.pasts)
        channels = list(
            dict.fromkeys([*pasts, *map(Signal, prediction.presents), prediction.target])
        )
        grid = self.grid(channels)
        return channels, grid, grid.settle(np.arange(len(pasts))[None])

    @cached_property
    def _resolved(self) -> int | None:
        with np.errstate(all="ignore"):
            return next(filter(self._sampler.resolves, self._sampler.grids), None)

    def __repr__(self) -> str:
        return f"<Spectrum of {', '.join(self.nodes)}>"


def is_numerical(source: object) -> bool:
    """Whether this is a spectrum, a function or samples, as against a model or the name of one."""
    if isinstance(source, LDIM | str | PathLike | Mapping):
        return False
    return isinstance(source, Spectrum | np.ndarray | list | tuple) or callable(source)


def unsettled(points: int) -> str:
    return (
        f"the factorization did not settle on up to {points:,} points; the spectrum may be too "
        "sharp, too near singular or too noisy for them"
    )


def _factored(grid: Grid, settled: Settled, pasts: int) -> Factored:
    points = int(settled.points[0])
    if np.isinf(settled.error[0]):
        raise UndecidedError(f"The grid has no answer: {unsettled(points)}.")
    return Factored(grid.values(points), np.arange(pasts)[None], points)


def _error_weights(prediction: Prediction, channels: list[Signal], V: Floats) -> Floats:
    """The error of an estimate, as a combination of the channels' errors given the pasts alone."""
    target = channels.index(prediction.target)
    given = [channels.index(Signal(node)) for node in prediction.presents]
    weights = np.eye(len(channels))[target]
    weights[given] = -np.linalg.solve(V[np.ix_(given, given)], V[given, target])
    return np.asarray(weights)


def _names(nodes: str | Iterable[str], count: int | None = None) -> tuple[str, ...]:
    names = tuple(listed(nodes))
    texts = {name for name in names if isinstance(name, str) and name}
    if not names or not len(texts) == len(names) == (count or len(names)):
        raise InputError(f"Give {count or 'one or more'} different names of nodes, not {names!r}.")
    return names
