"""The conformance kit's own cost, in reconstructions of an 8-node network.

Each run builds a new suite. The implementation's time is left out, and so are imports.
"""

import argparse
from functools import partial
from statistics import median

import mdexact as mx
from benchmarks.harness import print_machine, print_table, timed
from tests.networks import random_document


def own_seconds(implementation, takes: str, seed: int) -> float:
    inside = []

    def clocked(given):
        seconds, answer = timed(partial(implementation, given))
        inside.append(seconds)
        return answer

    return timed(partial(mx.testing.check_implementation, clocked, takes, seed=seed))[0] - sum(
        inside
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds

    print_machine()
    networks = [mx.LDIM(**random_document(8, seed)) for seed in range(11)]
    unit = median(timed(partial(mx.reconstruct, net)).seconds for net in networks)
    rows = []
    for takes, right in ("model", mx.reconstruct), ("data", mx.infer):
        own_seconds(right, takes, 2 * seeds)
        for k, method in enumerate(["md", "granger"]):
            implementation = partial(right, method=method)
            times = [own_seconds(implementation, takes, k * seeds + seed) for seed in range(seeds)]
            run = "fails, and is shrunk" if k else "passes"
            rows.append([takes, run, median(times), median(times) / unit, max(times) / unit])
    print_table(
        f"The default suite on {seeds} seeds; one reconstruction takes {1000 * unit:.1f} ms",
        ["takes", "run", "median, s", "median, reconstructions", "most"],
        rows,
    )


if __name__ == "__main__":
    main()
