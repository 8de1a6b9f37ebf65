"""Filters and margins on random IIR networks, against a long regression on autocovariances."""

import random
from functools import cache

import numpy as np
import pytest

import mdexact as mx
from tests.networks import random_document
from tests.reference import Reference

TAPS = 20

# Each takes the nodes in a random order, and gives a target and the signals to estimate it from.
QUESTIONS = {
    "all presents": lambda y: (y[0], [f"{y[0]}/z", *y[1:]]),
    "all pasts": lambda y: (y[0], [f"{node}/z" for node in y]),
    "hidden nodes": lambda y: (y[0], [y[1], f"{y[0]}/z"]),
    "own past left out": lambda y: (y[0], [*y[1::2], *(f"{node}/z" for node in y[2::2])]),
    "own past alone": lambda y: (y[0], [f"{y[0]}/z"]),
    "longer delays": lambda y: (y[0], [f"{y[0]}/z^2", f"{y[1]}/z^3", y[2]]),
    "only longer delays": lambda y: (y[0], [f"{y[1]}/z^2", f"{y[2]}/z^3"]),
    "delayed target": lambda y: (f"{y[0]}/z", [y[1], f"{y[2]}/z"]),
    "smoothing": lambda y: (f"{y[0]}/z^2", [f"{y[0]}/z^3", y[1], f"{y[2]}/z"]),
    "nothing given": lambda y: (y[0], []),
}


@cache
def network(nodes, seed):
    document = random_document(nodes, seed, iir=0.5, longest_delay=1 + seed % 2)
    return mx.LDIM(**document), Reference(document, lags=80)


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("nodes", range(3, 9))
def test_filters_agree_with_the_regression(nodes, question):
    for seed in range(2):
        net, reference = network(nodes, seed)
        target, given = QUESTIONS[question](random.Random(seed).sample(net.nodes, nodes))
        expected, error = reference.wiener(target, given)
        estimate = mx.wiener(net, target, given)
        assert estimate.error == pytest.approx(error, abs=1e-9)
        responses = estimate.impulse_response(TAPS)
        assert list(responses) == given
        for signal in given:
            np.testing.assert_allclose(responses[signal], expected[signal][:TAPS], 0, 1e-9)


@pytest.mark.parametrize("nodes", range(3, 9))
def test_verdicts_on_each_component_agree_with_the_regression(nodes):
    net, reference = network(nodes, seed=0)
    target, given = QUESTIONS["all presents"](net.nodes)
    expected, _ = reference.wiener(target, given)
    for source in given:
        others = [signal for signal in given if signal != source]
        vanishes = abs(expected[source][:TAPS]) < 1e-11
        assert mx.separated(net, target, source, others).value == vanishes.all()
        assert mx.strictly_causal(net, target, source, others).value == vanishes[0]


@pytest.mark.parametrize(
    ("nodes", "seed"), [(3, 0), (3, 1), (3, 2), (4, 0), (4, 1), (4, 2), (5, 0)]
)
def test_margins_agree_with_the_regression(nodes, seed):
    net, reference = network(nodes, seed)
    least = reference.least_margins()
    tests = mx.reconstruct(net).to_dict()["tests"]
    assert len(tests) == 3 * nodes * (nodes - 1) // 2
    for test in tests:
        key = test["test"], test["source"], test["target"]
        assert test["link"] == (least[key] > 1e-13)
        assert test["margin"] == pytest.approx(least[key], abs=1e-9)
        on_named_set = reference.margin(*key, test["present"], test["past"])
        assert test["margin"] == pytest.approx(on_named_set, abs=1e-9)


@pytest.mark.parametrize("nodes", range(3, 9))
def test_no_verdict_is_undecided_and_no_link_is_false(nodes):
    for seed in range(4):
        document = random_document(nodes, seed)
        answer = mx.reconstruct(mx.LDIM(**document)).to_dict()
        assert answer["undecided"] == []
        links = {tuple(key.split(" -> ")) for key in document["links"]}
        for i, j in answer["feedthrough"] + answer["delayed"]:
            assert {(i, j), (j, i)} & links
