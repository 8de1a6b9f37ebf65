"""Stationary samples of a network, from matrix products alone.

Time is cut into blocks. A block's samples are linear in its noise and its first state, and the
first states follow x(k+1) = A^L x(k) + u(k), which odd-even reduction solves in linear work.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mdexact.algebra.balls import Floats
from mdexact.errors import InputError, LimitError, unknown
from mdexact.model.ldim import LDIM
from mdexact.sampled.stationary import Stationary

if TYPE_CHECKING:
    import pandas as pd

Seed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None

MAX_VALUES = 2_000_000_000
"""Samples times nodes of one simulation: 16 GB as doubles."""
RUN_IN = 4096
"""The most samples that are drawn and dropped so that non-Gaussian noise reaches the state."""
DISTRIBUTIONS = ("gaussian", "uniform", "laplace", "student-t")
_ALIASES = {"normal": "gaussian", "t": "student-t", "student": "student-t"}
_BLOCK_VALUES = 64
_CHUNK_VALUES = 1 << 17
_CHUNK_BLOCKS = 512


def simulate(
    net: LDIM,
    samples: int,
    seed: Seed = None,
    distribution: str = "gaussian",
    *,
    df: float = 5,
) -> "pd.DataFrame":
    """Samples of `net`, one column a node, stationary from the first row.

    `distribution` shapes the white noise that drives each node, and leaves its variance as the
    model has it: "gaussian", "uniform", "laplace", or "student-t" with `df` degrees of freedom.

    >>> simulate(LDIM(links={"y1 -> y2": "0.5/z"}), 100, seed=1).shape
    (100, 2)
    """
    import pandas as pd

    values = Simulator(net, distribution, df=df).draw(samples, seed)
    return pd.DataFrame(values, columns=list(net.nodes), copy=False)


class Simulator:
    """A model made ready for many draws. It pickles, and keeps no random state."""

    def __init__(self, net: LDIM, distribution: str = "gaussian", *, df: float = 5) -> None:
        if not isinstance(net, LDIM):
            raise InputError(f"Expected a model, not {type(net).__name__}. Get one from mx.load.")
        self.nodes = net.nodes
        self.distribution, self.df = _distribution(distribution, df), df
        system = Stationary.of(net)
        doublings = max(_BLOCK_VALUES // len(net.nodes), 1).bit_length() - 1
        self._length = 1 << doublings
        self._root = system.root
        self._steps = [power.T for power in system.squarings[doublings:]]
        self._noise_to_samples, self._noise_to_state, self._state_to_samples = _lifted(
            system, self._length
        )
        memory = min(1 << len(system.squarings), RUN_IN)
        self._run_in = 0 if self.distribution == "gaussian" else memory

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
        if whole_number("samples", samples) * len(self.nodes) > MAX_VALUES:
            raise LimitError(
                f"{samples:,} samples of {len(self.nodes)} nodes are beyond the limit of "
                f"{MAX_VALUES:,} values. Ask for fewer."
            )
        return self._chunks(samples, generator(seed))

    def _chunks(self, samples: int, rng: np.random.Generator) -> Iterator[Floats]:
        width = self._length * len(self.nodes)
        most = max(_CHUNK_VALUES // width, _CHUNK_BLOCKS)
        state = self._root @ rng.standard_normal(len(self._root))
        row = -self._run_in
        while row < samples:
            blocks = min(most, -((row - samples) // self._length))
            noise = self._noise(rng, (blocks, width))
            states = np.concatenate([state[None], noise @ self._noise_to_state])
            _accumulate(states, self._steps)
            chunk = noise @ self._noise_to_samples
            chunk += states[:-1] @ self._state_to_samples
            yield chunk.reshape(-1, len(self.nodes))[max(-row, 0) : samples - row]
            state, row = states[-1], row + blocks * self._length

    def _noise(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Independent draws of mean 0 and variance 1."""
        if self.distribution == "uniform":
            return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)
        if self.distribution == "laplace":
            return rng.laplace(0, math.sqrt(0.5), shape)
        if self.distribution == "student-t":
            return rng.standard_t(self.df, shape) * math.sqrt(1 - 2 / self.df)
        return rng.standard_normal(shape)


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int, refused unless it is a whole number of at least `least`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return operator.index(value)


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


def _lifted(system: Stationary, length: int) -> tuple[Floats, Floats, Floats]:
    """What a block's noise adds to its samples and to the next state, and what its state adds.

    Each multiplies a row from the right.
    """
    seen, reached = [system.C], [system.B]
    for _ in range(length - 1):
        seen.append(seen[-1] @ system.A)
        reached.append(system.A @ reached[-1])
    responses = np.array([system.D, *(rows @ system.B for rows in seen[:-1]), 0 * system.D])
    delays = np.subtract.outer(np.arange(length), np.arange(length)).clip(-1)
    width = length * len(system.D)
    toeplitz = responses[delays].transpose(1, 3, 0, 2).reshape(width, width)
    return toeplitz, np.hstack(reached[::-1]).T, np.vstack(seen).T


def _accumulate(rows: Floats, steps: Sequence[Floats]) -> None:
    """In place, rows[k] += rows[k - 1] @ F in turn, where `steps` are F, F^2, F^4 until 0."""
    if len(rows) < 2 or not steps:
        return
    odd, even = rows[1::2], rows[2::2]
    odd += rows[:-1:2] @ steps[0]
    _accumulate(odd, steps[1:])
    even += odd[: len(even)] @ steps[0]
