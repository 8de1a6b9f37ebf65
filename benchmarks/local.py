"""The proved local search: against PCMCI+ with its graph oracle, at scale, and its orientations.

mdexact is timed from the model's text. The exit status is 1 if any skeleton or arrow is wrong.
"""

import random
import signal
from contextlib import suppress
from functools import partial
from statistics import median

import numpy as np

import mdexact as mx
from benchmarks.harness import in_fresh_process, print_machine, print_table, timed
from tests.networks import measured_document, random_document

PATIENCE = 3.0
"""Seconds after which the peer is stopped, which makes its speed-up a lower bound."""


def structural_var(
    nodes: int, seed: int, feedback: bool = True
) -> dict[tuple[int, int, int], float]:
    """(source, target, lag) -> gain: own pasts, and 1.5 links a node of which half are instant."""
    rng = random.Random(seed)
    gains = {(node, node, 1): round(rng.uniform(0.1, 0.4), 2) for node in range(nodes)}
    while len(gains) < 2.5 * nodes:
        source, target = rng.sample(range(nodes), 2)
        lag = rng.randint(0, 1)
        link = (source, target, lag) if lag and feedback else (*sorted((source, target)), lag)
        gains[link] = rng.choice((-1, 1)) * round(rng.uniform(0.15, 0.4), 2)
    return gains


def as_document(nodes: int, gains: dict) -> dict:
    links: dict[str, str] = {}
    for (source, target, lag), gain in gains.items():
        key = f"y{source + 1} -> y{target + 1}"
        links[key] = f"{links.get(key, 0)} + ({gain})/z^{lag}"
    return {"nodes": [f"y{node + 1}" for node in range(nodes)], "links": links}


def proved(document: dict, orient: bool = False) -> bool:
    """Whether the local search gives the true skeleton, with nothing undecided."""
    net = mx.LDIM(**document)
    result = mx.reconstruct(net, search="local", orient=orient)
    truth = {frozenset((net.nodes[i], net.nodes[j])) for i, j in net.links if i != j}
    return result.skeleton == truth and not result.undecided


def oracle_pcmci(nodes: int, gains: dict) -> None:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.oracle_conditional_independence import OracleCI
    from tigramite.pcmci import PCMCI

    links = {j: [(i, -lag) for i, target, lag in gains if target == j] for j in range(nodes)}

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    with suppress(TimeoutError):
        peer = PCMCI(DataFrame(np.zeros((50, nodes))), OracleCI(links=links))
        peer.run_pcmciplus(tau_max=1, pc_alpha=0.01)
        signal.setitimer(signal.ITIMER_PROF, 0)


def against_the_graph_oracle(feedback: bool, nodes: int = 10, seeds: int = 11) -> bool:
    oracle_pcmci(3, structural_var(3, 0))  # imports are not part of the comparison
    proved(as_document(3, structural_var(3, 0)), orient=True)
    rows, right = [], True
    models = [structural_var(nodes, seed, feedback) for seed in range(seeds)]
    theirs = [timed(partial(oracle_pcmci, nodes, gains)).seconds for gains in models]
    for orient in False, True:
        ours = [timed(partial(proved, as_document(nodes, gains), orient)) for gains in models]
        ratios = [slow / fast.seconds for slow, fast in zip(theirs, ours, strict=True)]
        times = [1e3 * median(run.seconds for run in ours), 1e3 * median(theirs)]
        rows.append([orient, *times, median(ratios), min(ratios)])
        right &= all(run.result for run in ours)
    print_table(
        f"{nodes}-node structural VAR(1) {'with' if feedback else 'without'} feedback, "
        f"medians over {seeds}; "
        f"the peer was stopped on {sum(seconds >= PATIENCE - 0.05 for seconds in theirs)}",
        ["orient", "proved, ms", "PCMCI+ with OracleCI, ms", "speed-up", "least"],
        rows,
    )
    return right


def at_scale(seeds: int = 3) -> bool:
    rows, right = [], True
    proved(random_document(40, 0))
    for nodes in 250, 1000:
        documents = [random_document(nodes, 100 + seed) for seed in range(seeds)]
        runs = [timed(partial(proved, document)) for document in documents]
        megabytes = in_fresh_process(partial(proved, documents[0]))[1]
        true = sum(run.result for run in runs)
        rows.append([nodes, median(run.seconds for run in runs), megabytes, f"{true} of {seeds}"])
        right &= true == seeds
    print_table(
        f"Sparse IIR networks; 1,000 nodes take {rows[1][1] / rows[0][1]:.1f} times as long as 250",
        ["nodes", "median seconds", "peak MB", "true skeleton"],
        rows,
    )
    return right


def measured_at_scale(seeds: int = 3) -> bool:
    def undecided(document: dict) -> int:
        return len(mx.reconstruct(mx.LDIM(**document), search="local").undecided)

    rows = []
    for nodes in 250, 1000:
        documents = [measured_document(nodes, 100 + seed, 4, 4, 3) for seed in range(seeds)]
        runs = [timed(partial(undecided, document)) for document in documents]
        rows.append([nodes, median(run.seconds for run in runs), sum(run.result for run in runs)])
    print_table(
        "The same with 4 latent nodes, 4 noisy sensors and 3 correlated pairs",
        ["observed nodes", "median seconds", "undecided"],
        rows,
    )
    return not any(row[-1] for row in rows)


def orientations(seeds: int = 300) -> bool:
    found = oriented = wrong = 0
    for seed in range(1000, 1000 + seeds):
        net = mx.LDIM(**random_document(5, seed))
        result = mx.reconstruct(net, orient=True)
        found, oriented = found + len(result.feedthrough), oriented + len(result.oriented)
        wrong += len(mx.compare(net, result).of_kind("reversed"))
    print_table(
        f"Orientation on {seeds} random 5-node IIR models",
        ["feedthroughs", "oriented", "per cent", "wrong"],
        [[found, oriented, 100 * oriented / found, wrong]],
    )
    return not wrong


if __name__ == "__main__":
    print_machine()
    peers = [against_the_graph_oracle(feedback) for feedback in (False, True)]
    raise SystemExit(not all([*peers, at_scale(), measured_at_scale(), orientations()]))
