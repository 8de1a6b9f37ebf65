"""The rate of a campaign, drawing included.

The exit status is 1 if a corrected claim fails, or if 0.1% of the networks are undecided.
"""

import argparse

from benchmarks.harness import print_machine, print_table
from mdexact.studies.theorems.campaign import campaign


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--md", type=int, default=1000, help="networks for MD's guarantee")
    parser.add_argument("--all", type=int, default=100, help="networks for all claims")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="workers; -1 for all cores")
    options = parser.parse_args()

    print_machine()
    runs = {
        name: campaign(networks, options.seed, claims, jobs=options.jobs)
        for name, claims, networks in (("MD", ["MD"], options.md), ("all", None, options.all))
        if networks
    }
    columns = ["claims", "networks", "distinct", "workers", "networks/s a core", "slowest, s"]
    print_table(
        "Networks of 2 to 6 nodes, a quarter of them troublesome, by the wall clock",
        [*columns, "counterexamples", "undecided"],
        (
            [
                *(name, run.networks, run.distinct, run.jobs, run.rate / run.jobs),
                *(run.slowest["seconds"], len(run.counterexamples), len(run.undecided)),
            ]
            for name, run in runs.items()
        ),
    )
    return int(any(run.counterexamples or run.undecided_share >= 0.001 for run in runs.values()))


if __name__ == "__main__":
    raise SystemExit(main())
