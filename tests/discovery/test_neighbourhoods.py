"""The pools of `local` on networks with algebraic loops."""

import random
from itertools import combinations, permutations

import pytest

import mdexact as mx
from mdexact.certificates.checker.neighbours import Neighbours
from mdexact.discovery.neighbourhoods import neighbourhoods
from mdexact.model.nodesets import mask_of
from tests.helpers import graph

NODES = list("abcdef")
LOOP = {"a -> f": 0.5, "f -> b": 0.3, "b -> e": 0.4, "e -> f": 0.5}
IRRELEVANT = [{"sensors": {"x": {"filter": 2}}}, {"latent": ["x"]}]
RELEVANT = [
    {"latent": ["a"]},
    {"sensors": {"b": {"variance": 1}}},
    {"covariance": {"c <-> d": 0.3}},
]


def drawn(seed, loop, **measurement):
    """Feedthroughs lead forwards in a random order, but for those of the loop.

    The node x is isolated, and the gains are too uneven for paths to cancel.
    """
    rng = random.Random(seed)
    order = rng.sample(NODES, len(NODES))
    shapes = dict.fromkeys(rng.sample(list(permutations(NODES, 2)), 2), "1/z")
    for pair in rng.sample(list(combinations(order, 2)), 4):
        shapes[pair] = rng.choice(["1", "1", "1 + 0.3/z"])
    if loop:
        cycle = rng.sample(NODES, rng.randint(2, 4))
        shapes |= dict.fromkeys(zip(cycle, [*cycle[1:], cycle[0]], strict=True), "1")
    links = {f"{a} -> {b}": f"{rng.randint(101, 299)}/1009*({h})" for (a, b), h in shapes.items()}
    return mx.LDIM([*NODES, "x"], links=links, **measurement)


def linking_tests(net):
    tests = mx.reconstruct(net, search="local").tests
    return {(test.test, test.source, test.target) for test in tests if test.link is not False}


def test_a_loop_is_blocked_by_a_child_and_its_other_parent():
    net = mx.LDIM(list("abefx"), links=LOOP, **IRRELEVANT[0])
    assert mx.reconstruct(net, search="local").test("feedthrough", "a", "b").link is False


@pytest.mark.parametrize("seed", range(40))
def test_irrelevant_measurement_adds_no_link(seed):
    plain = linking_tests(drawn(seed, loop=True))
    for measurement in IRRELEVANT:
        assert linking_tests(drawn(seed, loop=True, **measurement)) <= plain


@pytest.mark.parametrize("measurement", IRRELEVANT[:1] + RELEVANT, ids=str)
def test_local_gives_the_graph_of_full_past_on_measured_loops(measurement):
    for seed in range(10):
        net = drawn(seed, loop=True, **measurement)
        local, full_past = (graph(mx.reconstruct(net, search=s)) for s in ("local", "full-past"))
        assert local == full_past, net


@pytest.mark.parametrize("measurement", IRRELEVANT + RELEVANT, ids=str)
@pytest.mark.parametrize(("loop", "version"), [(False, 2), (False, 3), (True, 3)])
def test_the_pools_are_the_checkers_and_only_loops_widen_them(measurement, loop, version):
    for seed in range(20):
        net = drawn(seed, loop, **measurement)
        listed = Neighbours(net, version)
        for pair in combinations(range(len(net.observed)), 2):
            assert neighbourhoods(net).presents(*pair) == mask_of(listed.of_pair(*pair) - {*pair})
