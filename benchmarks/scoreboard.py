"""Other tools through the conformance kit, on data and on the skeleton.

Each is told the true lag order, and shares alpha among the tests that it makes of a pair.
"""

import argparse
import warnings
from collections import Counter
from importlib.metadata import version
from importlib.util import find_spec
from itertools import permutations
from statistics import fmean

import numpy as np

import mdexact as mx
from benchmarks.harness import print_table

ALPHA = 0.01
LAGS = 1
PEERS = ("tigramite", "lingam", "statsmodels")


def mixed_delay(data):
    return mx.infer(data, lags=LAGS, alpha=ALPHA)


def pcmci_plus(data):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    method = PCMCI(DataFrame(data.to_numpy()), ParCorr())
    results = method.run_pcmciplus(tau_max=LAGS, pc_alpha=ALPHA / (2 * LAGS + 1))
    return mx.interop.from_tigramite_graph(results, nodes=data.columns)


def var_lingam(data):
    """It prunes by an adaptive lasso, and has no level to set."""
    from lingam import VARLiNGAM

    model = VARLiNGAM(LAGS, criterion=None, random_state=0).fit(data.to_numpy())
    linked = model.adjacency_matrices_ != 0

    def pairs(chosen):
        return [data.columns[[i, j]] for j, i in np.argwhere(chosen) if i != j]

    return {"feedthrough": pairs(linked[0]), "delayed": pairs(linked[1:].any(axis=0))}


def granger(data):
    from statsmodels.tsa.api import VAR

    fit = VAR(data).fit(LAGS)
    delayed = [
        (source, target)
        for source, target in permutations(data.columns, 2)
        if fit.test_causality(target, source).pvalue <= ALPHA / 2
    ]
    return {"feedthrough": [], "delayed": delayed}


TOOLS = {"mdexact": mixed_delay, "PCMCI+": pcmci_plus, "VARLiNGAM": var_lingam, "Granger": granger}


def outside_assumptions(tool: str, noise: str, net: mx.LDIM) -> bool:
    """Granger's test assumes no feedthrough, and VARLiNGAM no feedthrough with Gaussian noise."""
    feedthrough = any(link.delay == 0 for link in net.links.values())
    return feedthrough and (tool == "Granger" or (tool == "VARLiNGAM" and noise == "gaussian"))


def score(tool: str, noise: str, seeds: int) -> tuple[list, list]:
    options = {"skeleton_only": True, "distribution": noise, "shrink": False}
    reports = [
        mx.testing.check_implementation(TOOLS[tool], "data", ALPHA, seed=seed, **options)
        for seed in range(seeds)
    ]
    outcomes = [outcome for report in reports for outcome in report.checks]
    failed = [outcome for outcome in outcomes if outcome.model and not outcome.passed]
    outside = sum(outside_assumptions(tool, noise, outcome.model) for outcome in failed)
    rates = [
        f"{fmean(outcome.rate for outcome in outcomes if outcome.name == name):.2%}"
        for name in ("false-link-rate", "missed-link-rate")
    ]
    counts = Counter(outcome.name for outcome in outcomes if not outcome.passed)
    networks = f"{len(failed)} of {sum(outcome.model is not None for outcome in outcomes)}"
    return (
        [tool, noise, f"{sum(map(bool, reports))} of {seeds}", networks, outside, *rates],
        [tool, noise, ", ".join(f"{name} ({count})" for name, count in counts.items())],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = parser.parse_args().seeds
    if missing := [name for name in PEERS if not find_spec(name)]:
        raise SystemExit(f"Install the other tools first: pip install {' '.join(missing)}")
    warnings.filterwarnings("ignore", "FastICA did not converge")

    print(", ".join(f"{name} {version(name)}" for name in PEERS))
    scores = [score(tool, noise, seeds) for tool in TOOLS for noise in ("gaussian", "uniform")]
    columns = ["Runs passed", "Networks failed", "Outside its assumptions", "False", "Missed"]
    print_table("Scores", ["Tool", "Noise", *columns], [row for row, _ in scores])
    failures = [row for _, row in scores if row[-1]]
    print_table("Failed checks, with the number of runs", ["Tool", "Noise", "Checks"], failures)


if __name__ == "__main__":
    main()
