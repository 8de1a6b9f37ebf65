"""The graph's zeros are true zeros under every way of measuring, in any combination."""

import random
from itertools import combinations, product

import pytest

import mdexact as mx
from mdexact.oracle.structure import time_graph
from mdexact.oracle.timeline import Lags, Timeline
from tests.helpers import NOISES, awkward_network
from tests.oracle.test_structure import count_zeros
from tests.reference import Reference

ALL_PASS = "(2 - z)/(2*z - 1)"
SENSORS = ["1", "1", "2", "1/z", "1 + 0.5/z", "1 + 2/z", "z/(z - 0.5)", ALL_PASS]


def measured_network(rng, latent, covariance, sensors, every):
    """With noise-free nodes, singular covariances, and delayed or all-pass noise filters."""
    while True:
        document = awkward_network(rng).to_dict()
        nodes = document["nodes"]
        hidden = rng.sample(nodes, rng.randint(1, len(nodes) - 2) if latent else 0)
        noisy = [node for node in nodes if rng.random() > (0.4 if node in hidden else 0.1)]
        document["noise"] = {
            node: {"filter": rng.choice([*NOISES, "1/z", ALL_PASS])}
            if node in noisy
            else {"variance": 0}
            for node in nodes
        }
        if covariance:
            pairs = [pair for pair in combinations(noisy, 2) if rng.random() < 0.3]
            document["covariance"] = {f"{a} <-> {b}": rng.choice([0.4, -0.5, 1]) for a, b in pairs}
        if sensors:
            document["sensors"] = {
                node: {"filter": rng.choice(SENSORS), "variance": rng.choice([0, 0.5])}
                for node in nodes
                if node not in hidden and rng.random() < 0.5
            }
        try:
            net = mx.LDIM(**document, latent=hidden, every=rng.choice([2, 3, 9]) if every else 1)
        except mx.Error:
            continue
        if net.singular == "nowhere":
            return net


@pytest.mark.parametrize("keys", list(product((0, 1), repeat=4)), ids=str)
def test_no_structural_zero_has_a_margin_and_most_zeros_are_found(keys):
    rng = random.Random(str(keys))
    found, missed = count_zeros(rng, (measured_network(rng, *keys) for _ in range(5)), questions=10)
    assert found > missed


@pytest.mark.parametrize(("depth", "every"), [(1, 1), (3, 1), (2, 2), (2, 8), (2, 9), (3, 23)])
def test_the_slots_join_exactly_what_the_unrolled_steps_do(depth, every):
    phases = sorted({p if p < 4 or p > every - 4 else 4 for p in range(every)})

    def slot(lag):
        layer, phase = divmod(lag, every)
        return min(layer, depth) * len(phases) + phases.index(phase if phase in phases else 4)

    horizon = range((depth + 3) * every)
    for lag in 0, 1, 2, 5, 40:
        for lags, acting in (Lags((lag,)), [lag]), (Lags(onwards=lag), [lag + t for t in horizon]):
            steps = {(slot(t + d), slot(t)) for t in horizon for d in acting}
            assert set(Timeline(depth, every).steps(lags)) == steps


def test_a_long_stride_needs_no_larger_graph():
    small, large = (mx.LDIM(links={"a -> b": "1/z"}, every=k) for k in (9, 1000))
    assert time_graph(small).pasts(1) == time_graph(large).pasts(1)
    assert mx.separated(large, "b", "a").evidence.kind == "structure"


FORK = {"h -> a": "1/z", "h -> b": "1/z"}
CONTROLLER = {"y -> u": "0.5/(z - 0.3)", "u -> u": "0.5/z", "u -> a": "1/z", "u -> b": "1/z^2"}
CHAIN = {"a -> a": "0.5/z", "a -> b": "1/z", "b -> c": "1/z"}


@pytest.mark.parametrize(
    ("document", "asked", "spoilt"),
    [
        (
            {"links": FORK, "latent": ["h"]},
            ("b", "a/z", ["b/z"]),
            {"noise": {"h": {"filter": "1 + 0.5/z"}}},
        ),
        (
            {"links": CONTROLLER, "latent": ["u"], "noise": {"u": {"variance": 0}}},
            ("b", "a/z", ["b/z", "y/z"]),
            {"noise": {}},
        ),
        (
            {"links": CHAIN, "sensors": {"b": {"filter": "1 + 0.5/z"}}},
            ("c", "a/z", ["b/z", "c/z"]),
            {"sensors": {"b": {"filter": "1 + 2/z"}}},
        ),
        (
            {"nodes": ["a", "b"], "covariance": {"a <-> b": 0.5}},
            ("b", "a/z", ["b/z"]),
            {"noise": {"b": {"filter": ALL_PASS, "variance": 1}}},
        ),
        ({"links": {"a -> b": "1/z^3"}, "every": 2}, ("b", "a", []), {"every": 3}),
    ],
    ids=["white latent cause", "controller", "invertible sensor", "all-pass noise", "phases"],
)
def test_a_zero_is_found_by_structure_and_lost_with_its_reason(document, asked, spoilt):
    assert mx.separated(mx.LDIM(**document), *asked).evidence.kind == "structure"
    assert mx.separated(mx.LDIM(**document | spoilt), *asked).value is False


def test_the_skipped_samples_of_a_stable_recursion_need_not_follow_from_the_kept_ones():
    """The even lags of (1 + 0.6/z)^4 have a root at -2.1, so w tells of y's odd samples."""
    document = {
        "links": {"x -> y": "1/z", "y -> y": "1 - (1 + 0.6/z)^4", "y -> w": "1/z"},
        "noise": {"y": {"variance": 0}},
        "every": 2,
    }
    verdict = mx.separated(mx.LDIM(**document), "y", "w/z", ["y/z", "x/z"])
    assert verdict.value is False
    assert verdict.margin == pytest.approx(Reference(document).margin("delayed", "w", "y", [], "x"))
