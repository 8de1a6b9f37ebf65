"""The error and the time of estimators of Granger causality, against the exact values.

All get the same data. Each of the other tools runs with every setting of a grid, and is scored by
the one that turns out best on that kind of network.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from io import StringIO
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

import mdexact as mx
from benchmarks.estimators import ESTIMATORS, PACKAGES, QUANTITIES, Estimator
from benchmarks.harness import print_machine, print_table, timed

ORDER = 3
LARGEST_POLE = 0.95


def drawn(nodes: int, links: int | None, rng: np.random.Generator) -> mx.LDIM:
    """Damped oscillators with `links` links of one lag each, or with every link at every lag."""
    pairs = np.argwhere(~np.eye(nodes, dtype=bool))
    while True:
        if links is None:
            taps = rng.normal(0, 0.3 / np.sqrt(nodes), (ORDER, nodes, nodes))
        else:
            taps = np.zeros((ORDER, nodes, nodes))
            targets, sources = rng.choice(pairs, links, replace=False).T
            gains = rng.uniform(0.2, 0.5, links) * rng.choice([-1, 1], links)
            taps[rng.integers(ORDER, size=links), targets, sources] = gains
        radius, angle = rng.uniform(0.3, 0.8, nodes), rng.uniform(0, np.pi, nodes)
        np.fill_diagonal(taps[0], 2 * radius * np.cos(angle))
        np.fill_diagonal(taps[1], -(radius**2))
        taps = taps.round(3)
        companion = np.vstack([np.hstack(taps), np.eye((ORDER - 1) * nodes, ORDER * nodes)])
        if np.abs(np.linalg.eigvals(companion)).max() < LARGEST_POLE:
            return mx.interop.from_var(taps, np.eye(nodes))


NETWORKS: dict[str, Callable[[np.random.Generator], mx.LDIM]] = {
    "sparse-10": partial(drawn, 10, 10),
    "baccala2001": lambda _: mx.load("baccala2001"),
    "schelter2006": lambda _: mx.load("schelter2006"),
    "ding2006": lambda _: mx.load("ding2006"),
    "dense-5": partial(drawn, 5, None),
    "one-way-2": partial(drawn, 2, 1),
    "dense-2": partial(drawn, 2, None),
}


class Score(NamedTuple):
    rms: float
    absolute: float
    missing: int
    seconds: float
    setting: str


def score(estimator: Estimator, setting: dict, samples: Sequence, truths: Sequence) -> Score:
    """The errors over all pairs and frequencies, averaged over data sets, and the median time."""
    with redirect_stdout(StringIO()):
        runs = [timed(partial(estimator.estimate, data, **setting)) for data in samples]
    pairs = ~np.eye(samples[0].shape[1], dtype=bool)
    errors = [(run.result - truth)[pairs] for run, truth in zip(runs, truths, strict=True)]
    return Score(
        fmean(np.sqrt(np.nanmean(error**2)) for error in errors),
        fmean(np.nanmean(np.abs(error)) for error in errors),
        sum(np.isnan(error).reshape(len(error), -1).any(axis=1).sum() for error in errors),
        median(run.seconds for run in runs),
        " ".join(f"{name}={value}" for name, value in setting.items()),
    )


def compare(network: str, rows: int, seeds: range, estimators: Sequence[Estimator]) -> list[list]:
    generators = [np.random.default_rng(seed) for seed in seeds]
    nets = [NETWORKS[network](rng) for rng in generators]
    samples = [
        mx.simulate(net, rows, rng).to_numpy() for net, rng in zip(nets, generators, strict=True)
    ]
    table = []
    for quantity in QUANTITIES:
        truths = [quantity.of(net) for net in nets]
        for estimator in estimators:
            if estimator.quantity == quantity and estimator.nodes in (None, samples[0].shape[1]):
                scores = [score(estimator, each, samples, truths) for each in estimator.settings]
                best = scores[np.nanargmin([each.rms for each in scores])]
                table.append([quantity, estimator.tool, *best])
    return table


def main() -> None:
    tools = list(dict.fromkeys(estimator.tool for estimator in ESTIMATORS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools)
    parser.add_argument("--rows", type=int, default=2048, help="a multiple of 256")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    try:
        print(", ".join(f"{name} {version(name)}" for name in PACKAGES))
    except PackageNotFoundError as error:
        raise SystemExit(f"{error.name} is missing: pip install '.[scoreboard]'") from None

    warnings.simplefilter("ignore")
    print_machine()
    estimators = [estimator for estimator in ESTIMATORS if estimator.tool in options.tools]
    columns = ["Quantity", "Tool", "RMS error", "Mean error", "Pairs failed", "Seconds", "Setting"]
    for network in options.networks:
        table = compare(network, options.rows, range(options.seeds), estimators)
        print_table(network, columns, table)


if __name__ == "__main__":
    main()
