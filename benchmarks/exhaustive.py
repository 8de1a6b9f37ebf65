"""Proved exhaustive Mixed Delay against the unproved SciPy baseline.

mdexact is timed from the model's text. The baseline gets its coefficients as floats, off the clock.
Each network is solved once, so that nothing cached about it can help.
The exit status is 1 if the two graphs differ on a link that the baseline can see,
or a verdict is undecided.
"""

import argparse
import random
from collections.abc import Callable
from functools import partial
from statistics import median

import mdexact as mx
from benchmarks.harness import in_fresh_process, print_machine, print_table, timed
from tests import baseline
from tests.networks import measured_document, random_document


def proved(document: dict) -> dict:
    return mx.reconstruct(mx.LDIM(**document)).to_dict()


def dense_document(nodes: int, seed: int) -> dict:
    """A stable VAR(2) with every gain nonzero, and mostly too large for a small-gain argument."""
    rng, names = random.Random(seed), [f"y{k + 1}" for k in range(nodes)]
    while True:
        links = {
            f"{source} -> {target}": " + ".join(
                f"{rng.gauss(0, 0.4 / nodes**0.5):.3f}/z^{lag}" for lag in (1, 2)
            )
            for source in names
            for target in names
        }
        try:
            mx.LDIM(links=links)
        except mx.ModelError:
            continue
        return {"nodes": names, "links": links, "noise": {name: {"variance": 1} for name in names}}


def agree(proof: dict, guess: dict) -> bool:
    """Whether the graphs differ only on pairs with a link too weak for the baseline's threshold."""
    weak = {
        frozenset((test["source"], test["target"]))
        for test in proof["tests"]
        if 0 < test["margin"] < 2 * baseline.THRESHOLD
    }
    differences = {
        frozenset(pair)
        for kind, form in (("feedthrough", frozenset), ("delayed", tuple))
        for pair in set(map(form, proof[kind])) ^ set(map(form, guess[kind]))
    }
    return differences <= weak and not proof["undecided"]


def compare(nodes: int, seeds: int, draw: Callable = random_document) -> tuple[list, bool]:
    """A row of the table, and whether every answer was decided and equal to the baseline's."""
    ours, theirs, agreeing = [], [], 0
    for seed in range(seeds):
        document = draw(nodes, seed)
        proof = timed(partial(proved, document))
        guess = timed(partial(baseline.mixed_delay, baseline.float_model(document)))
        ours.append(1e3 * proof.seconds)
        theirs.append(1e3 * guess.seconds)
        agreeing += agree(proof.result, guess.result)
    ratios = [slow / fast for slow, fast in zip(theirs, ours, strict=True)]
    row = [nodes, median(ours), median(theirs), median(ratios), min(ratios), max(ratios)]
    return [*row, f"{agreeing} of {seeds}"], agreeing == seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="*", default=[4, 6, 8], help="sizes to compare")
    parser.add_argument("--large", type=int, nargs="*", default=[12], help="sizes for peak memory")
    parser.add_argument("--seeds", type=int, default=11, help="networks of each size")
    options = parser.parse_args()

    print_machine()
    compare(nodes=3, seeds=1)  # imports are not part of the comparison
    comparisons = [compare(nodes, options.seeds) for nodes in options.nodes]
    columns = ["nodes", "proved, ms", "baseline, ms", "speed-up", "least", "most", "same graph"]
    print_table(
        f"Medians over {options.seeds} random networks; speed-up is baseline time / proved time",
        columns,
        [row for row, _ in comparisons],
    )
    comparisons.append(compare(4, options.seeds, dense_document))
    print_table("A dense VAR(2)", columns, [comparisons[-1][0]])
    for sensors in 2, 4, 8:
        comparisons.append(
            compare(8, options.seeds, partial(measured_document, latent=2, sensors=sensors))
        )
        print_table(
            f"With 2 latent nodes more, and {sensors} noisy sensors", columns, [comparisons[-1][0]]
        )

    large = []
    for nodes in options.large:
        timing, megabytes = in_fresh_process(partial(proved, random_document(nodes, seed=0)))
        large.append([nodes, timing.seconds, megabytes, len(timing.result["undecided"])])
    print_table(
        "One network, in a fresh process, imports included",
        ["nodes", "seconds", "peak MB", "undecided"],
        large,
    )
    return int(not all(agreed for _, agreed in comparisons) or any(row[-1] for row in large))


if __name__ == "__main__":
    raise SystemExit(main())
