"""False links and power of `infer`, on untidy series and on networks that hide a parent.

The draws are those of the tests, with other seeds. The exit status is 1 if more than 1.5% of the
unlinked pairs of some kind are linked, at alpha = 0.01.
"""

import argparse
import warnings

import numpy as np

import mdexact as mx
from benchmarks.harness import print_table
from tests.sampled import test_pairs
from tests.sampled.inference import test_messy, test_weights

MOST_FALSE = 1.5


def rates(kind: str, seeds: range, search: str) -> list[float | str]:
    """The percentages of false pairs and of links found."""
    truth, draw = test_messy.CASES[kind]
    results = [mx.infer(draw(np.random.default_rng(seed)), search=search) for seed in seeds]
    found = [{tuple(sorted(link)) for link in test_messy.links(result)} for result in results]
    unlinked = len(results[0].nodes) * (len(results[0].nodes) - 1) // 2 - len(truth)
    false, true = np.mean([[len(each - truth), len(each & truth)] for each in found], axis=0)
    return [100 * false / unlinked if unlinked else 0.0, 100 * true / len(truth) if truth else ""]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="the traps get five times as many")
    parser.add_argument("--seed", type=int, default=50_000)
    parser.add_argument("--search", default="local")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds, more = (range(options.seed, options.seed + k * options.runs) for k in (1, 5))

    kinds = [kind for kind in test_messy.CASES if kind != "hub" or options.search == "local"]
    messy = [[kind, *rates(kind, seeds, options.search)] for kind in kinds]
    print_table(f"{len(seeds)} runs of each kind", ["kind", "false, %", "found, %"], messy)
    power = [
        [
            kind,
            *(100 * test_weights.found(kind, k, seeds, search=options.search) for k in (0, 1, 9)),
        ]
        for kind in test_weights.DEVIATIONS
    ]
    print_table("A weak link found, %", ["variance", "at lag 0", "at lag 1", "at lag 9"], power)
    traps = [
        [trap, 100 * test_pairs.false_links(trap, more) / len(more)]
        for trap in (test_pairs.TRAPS if options.search == "local" else ())
    ]
    print_table(f"{len(more)} runs of each trap", ["trap", "false, %"], traps)
    return int(any(row[1] > MOST_FALSE for row in messy + traps))


if __name__ == "__main__":
    raise SystemExit(main())
