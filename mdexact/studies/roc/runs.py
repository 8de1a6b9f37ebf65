"""The runs of an experiment. Each is fixed by the seed, its number and its sample size alone."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Findings
from mdexact.errors import Error, LimitError
from mdexact.model.ldim import LDIM
from mdexact.sampled.inference.infer import infer
from mdexact.sampled.series import Series
from mdexact.sampled.simulation.simulator import Simulator

PAPER = "paper"
"""The row of the paper's own procedure: exhaustive MD on 2 lags, scored by margins."""


@dataclass(frozen=True)
class Block:
    """Some runs at one sample size: one job for a worker, and one entry of a checkpoint."""

    model: str
    """As JSON."""
    methods: tuple[str, ...]
    seed: int
    samples: int
    first: int
    removed: tuple[str | None, ...]
    """For each run from `first` on, the link that it lacks."""


def score_block(block: Block) -> tuple[int, int, Floats]:
    """The block's sample size and first run, and its scores as [method, run, pair]."""
    runs = []
    for run, link in enumerate(block.removed, block.first):
        seed = np.random.SeedSequence(block.seed, spawn_key=(block.samples, run))
        series = _SharedSeries(_simulator(block.model, link).draw(block.samples, seed))
        runs.append([_scores(series, method, block.samples) for method in block.methods])
    return block.samples, block.first, np.array(runs).swapaxes(0, 1)


def without(document: dict[str, Any], link: str | None) -> LDIM:
    """The model of a document, less one link."""
    links: Any = {key: text for key, text in document["links"].items() if key != link}
    return LDIM(**document | {"links": links})


@lru_cache(maxsize=64)
def _simulator(model: str, link: str | None) -> Simulator:
    return Simulator(without(json.loads(model), link))


class _SharedSeries(Series):
    """Keeps its moments at every order, since the methods take turns."""

    def _reset(self, gaps: Indices) -> None:
        """A revised copy has other values, and so starts afresh."""
        self._by_lags: dict[int, Any] = {}
        super()._reset(gaps)

    def _regress(self, lags: int) -> Any:
        if lags not in self._by_lags:
            self._by_lags[lags] = super()._regress(lags)
        return self._by_lags[lags]


def _scores(series: Series, method: str, samples: int) -> Floats:
    """For each pair, minus the least p-value of its tests, or the largest of their margins."""
    try:
        if method == PAPER:
            result = infer(series, search="exhaustive", lags=2, threshold=0)
        else:
            result = infer(series, method)
    except Error as error:
        remedy = "Leave that method out." if isinstance(error, LimitError) else "Raise samples."
        raise type(error)(
            f"{method!r} cannot run on {samples:,} samples. {remedy} {error}"
        ) from None
    best = np.max(
        [
            np.where(
                found.verdict == Findings.UNTESTED,
                -np.inf,
                found.margin if method == PAPER else -abs(found.strength),
            )
            for found in result.findings.values()
        ],
        axis=0,
    )
    return np.asarray(np.maximum(best, best.T)[~np.tri(len(best), dtype=bool)])
