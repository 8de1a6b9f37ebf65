"""The graph's zeros are true zeros, also where the paper's hypotheses fail."""

import random

import pytest

from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.structure import separated_by_structure
from tests.helpers import awkward_network


def question(rng, size):
    source, *others = rng.sample(range(size), rng.randint(1, size))
    target = Signal(rng.randrange(size), rng.choice([0, 0, 0, 1, 2]))
    given = [Signal(node, rng.choice([0, 0, 1, 1, 1, 2, 3])) for node in others]
    delay = rng.choice([0, 1, 1, 2, 3])
    kept = rng.choice([[], [Signal(source, delay + 1)]])
    return Prediction.of(target, given + kept), Prediction.of(
        target, [*given, Signal(source, delay)]
    )


def count_zeros(rng, networks, questions):
    """The zeros that the graph finds, each checked against its enclosure, and those it misses."""
    found = missed = 0
    for net in networks:
        ladder = ExactOracle(net)
        for _ in range(questions):
            fewer, more = question(rng, len(net.observed))
            if more.is_perfect:
                continue
            margin = ladder.margin(fewer, more, 320)
            assert margin.rad() < 1e-25
            if separated_by_structure(net, fewer, more):
                assert margin.contains(0), (net, fewer, more)
                found += 1
            else:
                missed += margin.contains(0)
    return found, missed


@pytest.mark.parametrize("seed", range(8))
def test_no_structural_zero_has_a_margin_and_most_zeros_are_found(seed):
    rng = random.Random(seed)
    found, missed = count_zeros(rng, (awkward_network(rng) for _ in range(12)), questions=12)
    assert found > 3 * missed
