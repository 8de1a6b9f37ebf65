"""The coverage of `fit`'s intervals, and its time and memory as the rows grow.

The exit status is 1 if the coverage of the true terms lies outside 92% to 98%, or a fit needs more
than 2 GB. That of the listed terms is lower: one that enters by chance hardly ever covers its zero.
"""

import argparse
from functools import partial

import mdexact as mx
from benchmarks.harness import in_fresh_process, print_machine, print_table, timed
from tests.networks import random_document
from tests.sampled.fitting.truth import VARIANCES, coverage

MOST_MEGABYTES = 2000


def seconds_of_fit(nodes: int, rows: int, graph: str | None) -> float:
    data = mx.simulate(mx.LDIM(**random_document(nodes, seed=1000)), rows, seed=0)
    return timed(partial(mx.fit, data, graph)).seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="*", default=[25_000, 50_000, 100_000])
    options = parser.parse_args()
    print_machine()

    covered = [
        [variance, graph or "inferred", *coverage(variance, graph, options.runs)]
        for variance in (VARIANCES if options.runs else ())
        for graph in (None, "full")
    ]
    print_table(
        f"95% intervals over {options.runs} runs of 1,000 rows; a term left out counts as missed",
        ["variance", "graph", "of true terms", "of listed terms"],
        covered,
    )
    costs = []
    for graph in None, "full":
        for rows in options.rows:
            timing, peak = in_fresh_process(partial(seconds_of_fit, options.nodes, rows, graph))
            costs.append([graph or "inferred", f"{rows:,}", timing.result, peak])
    print_table(
        f"{options.nodes} nodes; the peak is that of the whole process",
        ["graph", "rows", "seconds", "peak MB"],
        costs,
    )
    uncovered = any(not 0.92 <= row[2] <= 0.98 for row in covered)
    return int(uncovered or any(row[-1] > MOST_MEGABYTES for row in costs))


if __name__ == "__main__":
    raise SystemExit(main())
