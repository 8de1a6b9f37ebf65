"""The simulator: time and memory against samples, short draws, and tigramite's simulator.

Times include preparing the model, except for the short draws. tigramite is optional.
"""

import argparse
from functools import partial
from importlib.util import find_spec

import mdexact as mx
from benchmarks.harness import in_fresh_process, print_machine, print_table, timed
from mdexact.sampled.simulation.simulator import Simulator
from tests.networks import random_document

SHORT_DRAWS = 2000


def seconds_on_benchmark(samples: int) -> float:
    net = mx.load("benchmark")
    mx.simulate(net, 10)
    return timed(partial(mx.simulate, net, samples, seed=0)).seconds


def against_tigramite(nodes: int, samples: int) -> list:
    from tigramite.toymodels.structural_causal_processes import structural_causal_process

    net = mx.LDIM(**random_document(nodes, seed=0, iir=0))
    ours = timed(partial(mx.simulate, net, samples, seed=0)).seconds
    links = mx.interop.to_tigramite(net)
    theirs = timed(partial(structural_causal_process, links, samples, seed=0))
    return [nodes, samples, ours, theirs.seconds, theirs.seconds / ours]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="*", default=[10**5, 10**6, 10**7])
    parser.add_argument("--nodes", type=int, nargs="*", default=[4, 20, 100, 500, 1000])
    options = parser.parse_args()

    print_machine()
    rows = []
    for samples in options.samples:
        timing, peak = in_fresh_process(partial(seconds_on_benchmark, samples))
        rows.append([samples, timing.result, 1e9 * timing.result / samples, 32e-6 * samples, peak])
    print_table(
        "The benchmark network, in a fresh process; the peak includes Python and its imports",
        ["samples", "seconds", "ns a row", "data, MB", "peak MB"],
        rows,
    )

    simulator = Simulator(mx.load("benchmark"))

    def microseconds(samples: int) -> float:
        timing = timed(lambda: [len(simulator.draw(samples, seed)) for seed in range(SHORT_DRAWS)])
        return 1e6 * timing.seconds / SHORT_DRAWS

    draws = [[samples, microseconds(samples)] for samples in (1, 500, 1000)]
    print_table("One draw from a prepared simulator", ["samples", "microseconds"], draws)

    if find_spec("tigramite"):
        for nodes in 2, 200:  # imports are not part of the comparison
            against_tigramite(nodes, 10)
        print_table(
            "Random networks without poles, which both can simulate",
            ["nodes", "samples", "mdexact, s", "tigramite, s", "speed-up"],
            [against_tigramite(nodes, 10_000) for nodes in options.nodes],
        )


if __name__ == "__main__":
    main()
