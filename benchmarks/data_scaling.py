"""Time and memory of `simulate` and `infer` as the rows grow, and `infer` on a large network.

The exit status is 1 if `infer` needs more than twice the data's memory on long series, or gives
more false links than alpha on the large network.
"""

import argparse
import tracemalloc
from collections.abc import Callable
from functools import partial

import mdexact as mx
from benchmarks.harness import in_fresh_process, print_machine, print_table, timed
from benchmarks.inference import ALPHA, errors, ours
from tests.networks import random_document
from tests.sampled.inference.networks import skeleton


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that `work` holds at once, beyond what was there before."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def long_series(rows: int) -> list:
    draw = partial(mx.simulate, mx.load("benchmark"), rows, seed=0)
    drawn = timed(draw)
    infer, size = partial(mx.infer, drawn.result), drawn.result.memory_usage(index=False).sum()
    per_row = [1e9 * seconds / rows for seconds in (drawn.seconds, timed(infer).seconds)]
    return [f"{rows:,}", *per_row, *(float(peak_bytes(work) / size) for work in (draw, infer))]


def large_network(nodes: int, samples: int) -> tuple[float, float, float]:
    """The seconds of `infer`, and the rates of false links and of links found."""
    document = random_document(nodes, seed=1000)
    truth, data = skeleton(document), mx.simulate(mx.LDIM(**document), samples, seed=0)
    false, missed, seconds = errors(ours, [(data, truth)])
    return seconds, false / (nodes * (nodes - 1) // 2 - len(truth)), 1 - missed / len(truth)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--samples", type=int, default=10_000)
    options = parser.parse_args()
    print_machine()

    long_series(1000)  # imports are not measured
    rows = [long_series(count) for count in options.rows]
    print_table(
        "The benchmark network; memory is the peak over the size of the data",
        ["rows", "simulate, ns a row", "infer, ns a row", "simulate, memory", "infer, memory"],
        rows,
    )
    timing, megabytes = in_fresh_process(partial(large_network, options.nodes, options.samples))
    seconds, false, found = timing.result
    print_table(
        f"One random network, alpha = {ALPHA}; the peak is that of the whole process",
        ["nodes", "samples", "seconds", "peak MB", "false", "found"],
        [[options.nodes, options.samples, seconds, megabytes, false, found]],
    )
    return int(false > ALPHA or any(row[-1] > 2 for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
