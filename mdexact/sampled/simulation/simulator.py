"""Stationary samples of a network, from matrix products on blocks of time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mdexact.arrays import Floats
from mdexact.errors import InputError, LimitError, unknown, whole_number
from mdexact.model.files import Model, load
from mdexact.model.realization import realize
from mdexact.sampled.simulation.equilibrium import Stationary
from mdexact.sampled.simulation.recursions import Lifted, SideBySide

if TYPE_CHECKING:
    import pandas as pd

Seed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None

MAX_VALUES = 2_000_000_000
"""Samples times nodes of one simulation: 16 GB as doubles."""
DISTRIBUTIONS = ("gaussian", "uniform", "laplace", "student-t")
_ALIASES = {"normal": "gaussian", "t": "student-t", "student": "student-t"}
_LARGE = 150
"""Nodes from which sparse products are tried."""


def simulate(
    net: Any,
    samples: int,
    seed: Seed = None,
    distribution: str = "gaussian",
    *,
    df: float = 5,
) -> "pd.DataFrame":
    """Samples of a model, stationary from the first row.

    Args:
        net, samples, seed: The model, the number of rows, and a number or a NumPy generator.
        distribution, df: The shape of the white noises, whose variances stay the model's:
            "gaussian", "uniform", "laplace", or "student-t" with `df` degrees of freedom.
    Returns: A DataFrame with a column for each observed node.

    >>> mx.simulate(mx.LDIM(links={"a -> b": "1/z"}), 100, seed=1).shape
    (100, 2)
    """
    import pandas as pd

    net = load(net)
    values = Simulator(net, distribution, df=df).draw(samples, seed)
    return pd.DataFrame(values, columns=list(net.observed), copy=False)


class Simulator:
    """A model made ready for many draws. It pickles, and keeps no random state.

    Args:
        net, distribution, df: As for `simulate`.

    >>> mx.Simulator("fig4").draw(100, seed=0).shape
    (100, 2)
    """

    def __init__(self, net: Model, distribution: str = "gaussian", *, df: float = 5) -> None:
        net = load(net)
        self.distribution, self.df = _distribution(distribution, df), df
        wiring, self._thinning = realize(net), 1
        if wiring.fast and self.distribution != "gaussian":
            # Only Gaussian noises can be summed between kept samples and keep their shape.
            self._thinning = wiring.every
            wiring = replace(wiring, every=1, fast=0, noises=wiring.noises - wiring.fast)
        self.nodes, self._noises = net.observed, wiring.noises
        sparse = SideBySide.of(wiring) if wiring.size >= _LARGE else None
        self._recursion = sparse or Lifted(Stationary.of(wiring, self.nodes))

    def draw(self, samples: int, seed: Seed = None) -> Floats:
        """A (samples, nodes) array. A longer draw from the same seed extends a shorter one."""
        chunks = self.chunks(samples, seed)
        try:
            values = np.empty((samples, len(self.nodes)))
        except MemoryError:
            raise LimitError(f"{samples:,} samples do not fit in memory. Ask for fewer.") from None
        done = 0
        for chunk in chunks:
            values[done : done + len(chunk)] = chunk
            done += len(chunk)
        return values

    def chunks(self, samples: int, seed: Seed = None) -> Iterator[Floats]:
        """The rows of `draw`, a few at a time."""
        samples = whole_number("samples", samples)
        if samples * self._thinning * len(self.nodes) > MAX_VALUES:
            steps = f", of {self._thinning:,} steps each," * (self._thinning > 1)
            raise LimitError(
                f"{samples:,} samples of {len(self.nodes)} nodes{steps} are beyond the limit of "
                f"{MAX_VALUES:,} values. Ask for fewer."
            )
        return self._chunks(samples, generator(seed))

    def _chunks(self, samples: int, rng: np.random.Generator) -> Iterator[Floats]:
        recursion, size, every = self._recursion, len(self.nodes), self._thinning
        steps = (samples - 1) * every + 1
        state, row = np.zeros(recursion.states), -recursion.memory
        if recursion.root is not None:
            state = recursion.root @ rng.standard_normal(recursion.states)
            row = 0 if self.distribution == "gaussian" else row
        while row < steps:
            blocks = min(recursion.blocks, -((row - steps) // recursion.length))
            noise = self._noise(rng, (blocks, recursion.length * self._noises))
            chunk, state = recursion.advance(state, noise)
            yield chunk.reshape(-1, size)[max(-row, -row % every) : steps - row : every]
            row += blocks * recursion.length

    def _noise(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Independent draws of mean 0 and variance 1."""
        if self.distribution == "uniform":
            return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)
        if self.distribution == "laplace":
            return rng.laplace(0, math.sqrt(0.5), shape)
        if self.distribution == "student-t":
            return rng.standard_t(self.df, shape) * math.sqrt(1 - 2 / self.df)
        return rng.standard_normal(shape)


def generator(seed: Seed) -> np.random.Generator:
    """NumPy's generator for a seed. With None, each call differs."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.") from None


def _distribution(name: str, df: float) -> str:
    spelt = str(name).lower().replace("_", "-")
    spelt = _ALIASES.get(spelt, spelt)
    if spelt not in DISTRIBUTIONS:
        raise InputError(unknown("distribution", name, DISTRIBUTIONS))
    if not isinstance(df, int | float | np.number) or not 2 < df < math.inf:
        raise InputError(f"df must be a number above 2, for a finite variance, not {df!r}.")
    return spelt
