"""The experiment of Section V: how well each method ranks the pairs of a network's skeleton."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mdexact import __version__, progress
from mdexact.algebra.parameters.parametric import values_needed
from mdexact.arrays import Floats
from mdexact.discovery.methods import METHODS
from mdexact.display import Description, Drawn, Table
from mdexact.errors import (
    InputError,
    LimitError,
    ModelError,
    listed,
    require_known,
    unknown,
    whole_number,
)
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.parallel import parallel_map, workers
from mdexact.sampled.series import LEAST_ROWS
from mdexact.studies.roc import auc
from mdexact.studies.roc.checkpoint import opened
from mdexact.studies.roc.runs import PAPER, Block, score_block, without

if TYPE_CHECKING:
    import pandas as pd

ROWS = ("md", "granger", "directed-information", "two-step", "extended-granger", "wiener", PAPER)
"""The six methods in the order of Fig. 6, and the paper's own procedure."""
SAMPLES = (500, 1000, 10_000, 100_000)
RESAMPLES = 200
"""Of the runs, for each standard error."""
MOST_SCORES = 250_000_000
"""Methods times sample sizes times runs times pairs: 2 GB as doubles."""
_BLOCK_PAIRS = 240
"""Runs times pairs in one job. Changing it changes the format of checkpoints."""


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(Drawn):
    nodes: tuple[str, ...]
    methods: tuple[str, ...]
    samples: tuple[int, ...]
    seed: int
    removed: tuple[str | None, ...]
    """For each run, the link that it lacks. The runs of the model as given come first."""
    linked: NDArray[np.bool_]
    """The true skeletons, as [run, pair]. Pairs are in the order of `itertools.combinations`."""
    scores: Floats
    """[method, sample size, run, pair]. Higher means a link."""
    notes: tuple[str, ...] = ()

    def auc(self, method: str, samples: int) -> float:
        """The area under one curve."""
        once = np.ones(len(self.linked), np.int64)
        return float(auc.areas(self._scores(method, samples), self.linked, [once])[0])

    def standard_error(self, method: str, samples: int) -> float | None:
        """Of that area, by resampling whole runs. One run of each kind gives none."""
        if self.removed.count(None) == 1:
            return None
        resampled = auc.areas(self._scores(method, samples), self.linked, self._resamples())
        return float(resampled.std(ddof=1))

    def curve(self, method: str, samples: int) -> tuple[Floats, Floats]:
        """The false and the true positive rates at every threshold."""
        return auc.curve(self._scores(method, samples), self.linked)

    @property
    def table(self) -> "pd.DataFrame":
        """One row for each method and sample size."""
        import pandas as pd

        return pd.DataFrame(self._areas)

    def to_dict(self) -> dict[str, Any]:
        as_given = self.removed.count(None)
        return {
            "version": 1,
            "nodes": list(self.nodes),
            "runs": {"as_given": as_given, "link_removed": len(self.removed) - as_given},
            "seed": self.seed,
            "auc": [dict(entry) for entry in self._areas],
            "notes": list(self.notes),
        }

    def describe(self) -> Description:
        return Description("Areas under the ROC curves", [self._area_table()], notes=self.notes)

    __repr__ = Drawn.__str__

    def to_markdown(self) -> str:
        """The areas with their standard errors, as a table."""
        return self._area_table().text(markdown=True)

    def _area_table(self) -> Table:
        rows = {method: [method] for method in self.methods}
        for entry in self._areas:
            error = "" if entry["standard_error"] is None else f" ± {entry['standard_error']:.5f}"
            rows[entry["method"]].append(f"{entry['auc']:.5f}{error}")
        return Table(["AUC", *(f"{n:,} samples" for n in self.samples)], list(rows.values()))

    @cached_property
    def _areas(self) -> list[dict[str, Any]]:
        cells = [(method, samples) for method in self.methods for samples in self.samples]
        return [
            {
                "method": method,
                "samples": samples,
                "auc": self.auc(method, samples),
                "standard_error": self.standard_error(method, samples),
            }
            for method, samples in progress.track(cells, "Resampling runs")
        ]

    def _scores(self, method: str, samples: int) -> Floats:
        require_known("method", method, self.methods)
        if samples not in self.samples:
            raise InputError(unknown("sample size", samples, map(str, self.samples)))
        return np.asarray(self.scores[self.methods.index(method), self.samples.index(samples)])

    def _resamples(self) -> Iterator[NDArray[np.intp]]:
        """How often each run is drawn, the two kinds apart. All areas get the same draws."""
        runs, rng = self.removed.count(None), np.random.default_rng(self.seed)
        starts = np.arange(len(self.removed)) // runs * runs
        for _ in range(RESAMPLES):
            yield np.bincount(starts + rng.integers(runs, size=len(starts)), minlength=len(starts))


def roc(
    net: Any = "benchmark",
    runs: int = 3000,
    samples: int | Iterable[int] = SAMPLES,
    methods: str | Iterable[str] = ROWS,
    seed: int = 0,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Experiment:
    """Score every pair of `runs` simulations of `net`, and of as many with one link removed.

    Args:
        net, runs, samples, seed: What to simulate, how often, and at which lengths.
        methods: The methods to score. All see the same data.
        jobs, scheduler: The number of workers, or a Dask cluster's address. No result changes.
        checkpoint: A file that keeps finished work, from which the same call resumes.
    Returns: An experiment, with `table`, `auc(method, samples)` and `curve(method, samples)`.

    >>> mx.roc(runs=2, samples=[500], methods=["md"], jobs=1).auc("md", 500) > 0.5
    True
    """
    net = load(net)
    if net.free_parameters:
        raise values_needed(net.free_parameters)
    runs, seed = whole_number("runs", runs), whole_number("seed", seed, 0)
    sizes = sorted({whole_number("samples", n, LEAST_ROWS) for n in _listed("samples", samples)})
    rows = _listed("methods", methods)
    for method in rows:
        require_known("method", method, (*METHODS, PAPER))
    rows = list(dict.fromkeys(rows))
    workers(jobs)
    pairs = len(net.observed) * (len(net.observed) - 1) // 2
    if (count := len(rows) * len(sizes) * 2 * runs * max(pairs, 1)) > MOST_SCORES:
        raise LimitError(
            f"This experiment would keep {count:,} scores, and the limit is {MOST_SCORES:,}. "
            "Use fewer runs, methods or sample sizes."
        )
    removed, linked, notes = _design(net, runs, seed)

    step, model = max(1, _BLOCK_PAIRS // pairs), json.dumps(net.to_dict())
    blocks = {
        (size, first): Block(model, tuple(rows), seed, size, first, removed[first : first + step])
        for first in range(0, len(removed), step)
        for size in sizes
    }
    score_block(replace(blocks[sizes[0], 0], removed=(None,)))  # Refusals come before any file.
    scores = np.empty((len(rows), len(sizes), *linked.shape))
    settings = {"mdexact": __version__, "runs": runs, "samples": sizes, "methods": rows}
    with opened(checkpoint, net, settings | {"seed": seed}) as kept:
        done = {(size, first) for size, first, _ in kept.blocks()}
        if left := [block for key, block in blocks.items() if key not in done]:
            work = "Scoring the remaining runs" if done else "Scoring runs"
            results = parallel_map(
                score_block, left, len(left), work, jobs=jobs, ordered=False, scheduler=scheduler
            )
            with closing(results):
                for result in results:
                    kept.add(*result)
        for size, first, flat in kept.blocks():
            scores[:, sizes.index(size), first : first + step] = flat.reshape(len(rows), -1, pairs)
    return Experiment(net.observed, tuple(rows), tuple(sizes), seed, removed, linked, scores, notes)


def _listed(name: str, values: Any) -> list[Any]:
    if not (entries := listed(values)):
        raise InputError(f"{name} is empty. Give one or more, or leave it out.")
    return entries


def _design(
    net: LDIM, runs: int, seed: int
) -> tuple[tuple[str | None, ...], NDArray[np.bool_], tuple[str, ...]]:
    """The link that each run lacks, each run's skeleton, and a note on each link that must stay."""
    document, notes = net.to_dict(), []
    skeletons: dict[str | None, NDArray[np.bool_]] = {None: _skeleton(net)}
    links = [f"{net.observed[i]} -> {net.observed[j]}" for i, j in _observed_links(net)]
    for link in progress.track(links, "Removing each link"):
        try:
            skeletons[link] = _skeleton(without(document, link))
        except ModelError as error:
            notes.append(f"{link} is never removed, since no usable model would be left. {error}")
    removed: list[str | None] = [None] * runs
    if removable := [link for link in links if link in skeletons]:
        draws = np.random.default_rng(seed).integers(len(removable), size=runs)
        removed += [removable[k] for k in draws]
    else:
        notes.append("No link can be removed, so all runs are of the model as given.")
    linked = np.array([skeletons[link] for link in removed])
    if linked.all() or not linked.any():
        raise InputError(
            f"{'Every' if linked.any() else 'No'} pair of nodes is linked in these runs, and an "
            "ROC curve needs both linked and unlinked pairs. Use another model."
        )
    return tuple(removed), linked, tuple(notes)


def _observed_links(net: LDIM) -> list[tuple[int, int]]:
    """The links between two observed nodes, by their positions among those."""
    at = {node: position for position, node in enumerate(net.observed_indices)}
    return sorted((at[i], at[j]) for i, j in net.links if i != j and i in at and j in at)


def _skeleton(net: LDIM) -> NDArray[np.bool_]:
    linked = np.zeros((len(net.observed),) * 2, bool)
    for link in _observed_links(net):
        linked[link] = True
    return np.asarray((linked | linked.T)[np.triu_indices(len(linked), 1)])
