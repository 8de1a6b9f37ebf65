"""`infer` with its defaults against tigramite's PCMCI+ (ParCorr, 3 lags, pc_alpha=0.01).

Both get the same samples. An error is a pair that is wrongly linked or wrongly left unlinked.
"Weak" networks are those of `tests.networks`, where many links are too faint for 500 samples.
"Strong" ones have gains from 0.3 to 0.9, and more poles. The last table gives the rates of false
and found links on small networks, and the exit status is 1 if false links exceed alpha there.
"""

import argparse
import random
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import mdexact as mx
from benchmarks.harness import print_machine, print_table, timed
from tests.networks import random_document
from tests.sampled.inference.networks import skeleton

ALPHA = 0.01
Pairs = set[frozenset[str]]


def strong_document(nodes: int, seed: int) -> dict:
    """A recursive network with no bound on its loop gains, drawn until it is stable."""
    rng = random.Random(seed)
    names = [f"y{number}" for number in range(1, nodes + 1)]

    def signed(least: float, most: float) -> str:
        return f"({rng.choice((-1, 1)) * rng.uniform(least, most):.2f})"

    def shape(least: float, most: float) -> str:
        pole, zero = f"1/(1 - {signed(least, most)}/z)", f"(1 + {signed(least, most)}/z)"
        return rng.choice((pole, pole, zero, "1"))

    while True:
        order, links = rng.sample(names, nodes), {}
        while len(links) < round(1.3 * nodes):
            ends, delay = rng.sample(range(nodes), 2), rng.choice(("", "/z"))
            source, target = ends if delay else sorted(ends)
            link = f"{signed(0.3, 0.9)}*{shape(0.2, 0.7)}{delay}"
            links[f"{order[source]} -> {order[target]}"] = link
        links |= {f"{y} -> {y}": f"{signed(0.2, 0.7)}/z" for y in names if rng.random() < 0.5}
        noise = {
            y: {"filter": shape(0.3, 0.8), "variance": f"{rng.uniform(0.5, 2):.2f}"} for y in names
        }
        document = {"nodes": names, "links": links, "noise": noise}
        try:
            mx.simulate(mx.LDIM(**document), 1, seed=0)
        except mx.ModelError:
            continue
        return document


FAMILIES = {"weak": random_document, "strong": strong_document}


def ours(data: np.ndarray) -> Pairs:
    return mx.infer(data, alpha=ALPHA).skeleton


def pcmci_plus(data: np.ndarray) -> Pairs:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    graph = PCMCI(DataFrame(data), ParCorr()).run_pcmciplus(tau_max=3, pc_alpha=ALPHA)["graph"]
    return {frozenset((f"y{i + 1}", f"y{j + 1}")) for i, j, _ in np.argwhere(graph != "") if i != j}


def trials(family: str, nodes: int, samples: int, seeds: range) -> list[tuple[np.ndarray, Pairs]]:
    documents = {seed: FAMILIES[family](nodes, seed) for seed in seeds}
    return [
        (mx.simulate(mx.LDIM(**document), samples, seed=seed).to_numpy(), skeleton(document))
        for seed, document in documents.items()
    ]


def errors(method: Callable[[np.ndarray], Pairs], runs: list) -> tuple[int, int, float]:
    """The false links, the missed links, and the mean seconds of a run."""
    false = missed = seconds = 0
    for data, truth in runs:
        timing = timed(partial(method, data))
        false, missed = false + len(timing.result - truth), missed + len(truth - timing.result)
        seconds += timing.seconds
    return false, missed, seconds / len(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=40, help="of 10 nodes")
    parser.add_argument("--small", type=int, default=200, help="networks of 6 nodes")
    parser.add_argument("--large", type=int, default=3, help="networks of 50 nodes")
    parser.add_argument("--seed", type=int, default=1000, help="of the first network")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()

    def seeds(count: int) -> range:
        return range(options.seed, options.seed + count)

    for method in ours, pcmci_plus:  # imports are not part of the comparison
        errors(method, trials("weak", 4, 100, seeds(1)))
    rows = []
    for nodes, samples, count in (10, 500, options.networks), (50, 2000, options.large):
        for family in FAMILIES if count else ():
            runs = trials(family, nodes, samples, seeds(count))
            mine, peer = errors(ours, runs), errors(pcmci_plus, runs)
            counts = [f"{false} + {missed}" for false, missed, _ in (mine, peer)]
            ratios = sum(mine[:2]) / max(sum(peer[:2]), 1), peer[2] / mine[2]
            rows.append([family, count, nodes, samples, *counts, mine[2] * 1e3, *ratios])
    columns = ["networks", "count", "nodes", "samples", "ours", "PCMCI+", "ours, ms"]
    print_table("False + missed links", [*columns, "error ratio", "speed-up"], rows)

    rates = []
    for family in FAMILIES:
        for samples in 1000, 50_000:
            runs = trials(family, 6, samples, seeds(options.small))
            links = sum(len(truth) for _, truth in runs)
            false, missed, _ = errors(ours, runs)
            rates.append([family, samples, false / (15 * len(runs) - links), 1 - missed / links])
    print_table(f"6 nodes, alpha = {ALPHA}", ["networks", "samples", "false", "found"], rates)
    return int(any(false > ALPHA for _, _, false, _ in rates))


if __name__ == "__main__":
    raise SystemExit(main())
