"""The graph's zeros are true zeros, also where the paper's hypotheses fail."""

import random

import pytest

import mdexact as mx
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.ladder import Ladder
from mdexact.oracle.structure import separated_by_structure

LINKS = ["1/2", "-1/3", "0.4/z", "0.5/z^2", "0.3 + 0.2/z^3", "0.3/(z - 0.4)", "0.4*z/(z + 0.3)"]
NOISES = ["1", "1", "1", "1 + 2/z", "1/(1 - 0.6/z)", "(1 - 2*z)/(z - 1/2)", "1 + 0.5/z^2"]
STABILISED = [
    {"a -> b": "1/(z - 2)", "b -> a": "-2"},
    {"a -> b": "1/(z - 1.5)", "b -> b": "0.1/z", "b -> a": "-1.3"},
    {"a -> a": "-2/(z - 2)"},
]


def awkward_network(rng):
    """Algebraic loops and unstable links are welcome."""
    while True:
        nodes = list("abcde")[: rng.randint(3, 5)]
        links = {f"{rng.choice(nodes)} -> {rng.choice(nodes)}": rng.choice(LINKS) for _ in nodes}
        links |= rng.choice([{}, {}, {}, *STABILISED])
        try:
            return mx.LDIM(
                nodes, links=links, noise={n: {"filter": rng.choice(NOISES)} for n in nodes}
            )
        except mx.Error:
            continue


def question(rng, size):
    source, *others = rng.sample(range(size), rng.randint(1, size))
    target = Signal(rng.randrange(size), rng.choice([0, 0, 0, 1, 2]))
    given = [Signal(node, rng.choice([0, 0, 1, 1, 1, 2, 3])) for node in others]
    delay = rng.choice([0, 1, 1, 2, 3])
    kept = rng.choice([[], [Signal(source, delay + 1)]])
    return Prediction.of(target, given + kept), Prediction.of(
        target, [*given, Signal(source, delay)]
    )


@pytest.mark.parametrize("seed", range(8))
def test_no_structural_zero_has_a_margin_and_most_zeros_are_found(seed):
    rng = random.Random(seed)
    found = missed = 0
    for _ in range(12):
        net = awkward_network(rng)
        ladder = Ladder(net)
        for _ in range(12):
            fewer, more = question(rng, len(net.nodes))
            if more.is_perfect:
                continue
            margin = ladder.margin(fewer, more, 128)
            assert margin.rad() < 1e-25
            if separated_by_structure(net, fewer, more):
                assert margin.contains(0), (net, fewer, more)
                found += 1
            else:
                missed += margin.contains(0)
    assert found > 3 * missed
