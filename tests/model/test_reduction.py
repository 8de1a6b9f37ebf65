import random

import pytest

import mdexact as mx
from mdexact.model.reduction import Reducer, restricted
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.exact import ExactOracle
from tests.helpers import awkward_network
from tests.networks import measured_document, random_document


@pytest.mark.parametrize("seed", range(4))
def test_the_small_network_has_the_same_errors(seed):
    rng, shrunk = random.Random(seed), 0
    documents = [random_document(9, seed), measured_document(7, seed, 1) | {"every": 2}]
    documents += [measured_document(9, 3 * seed + k, 2, 2, 2) for k in range(3)]
    networks = [mx.LDIM(**document) for document in documents]
    for net in [*networks, *(awkward_network(rng) for _ in range(12))]:
        size, reducer = len(net.observed), Reducer(net)
        for _ in range(10):
            delays = rng.choices([1, 2, None], [8, 1, 2], k=size)
            pasts = frozenset(Signal(node, delay) for node, delay in enumerate(delays) if delay)
            target, *presents = rng.sample(range(size), rng.randint(1, 3))
            asked = Prediction(Signal(target, rng.choice([0, 0, 1])), pasts, frozenset(presents))
            nodes, known = reducer.relevant(asked, asked)
            if asked.is_perfect or not (smaller := reducer.network(nodes, known)):
                continue
            shrunk += len(smaller.nodes) < len(net.nodes)
            error = ExactOracle(smaller).error(restricted(asked, reducer.signals(nodes)), 128)
            assert abs(error - ExactOracle(net).error(asked, 128)) < 1e-20, (net, asked)
    assert shrunk > 30


def test_weak_links_and_cancellations_are_proved_inside_a_large_network():
    document = random_document(300, 2)
    document["nodes"] += ["a", "b", "c"]
    document["links"] |= {"y1 -> y7": "1e-30/z", "y5 -> a": "0.5/z", "c -> y9": "0.01/z"}
    document["links"] |= {"a -> b": "1", "b -> c": "1", "a -> c": "-1"}
    result = mx.reconstruct(mx.LDIM(**document), search="local")
    assert not result.undecided
    assert 0 < result.test("delayed", "y1", "y7").margin < 1e-59
    assert result.test("feedthrough", "a", "c").evidence.kind == "algebra"


def test_faint_sensor_noise_gives_its_false_link_inside_a_large_network():
    """Noise v leaves b an error of s v / (s + v), and a lowers s from 2 to 1: a gain of v² / 2."""
    document = measured_document(200, 1, 3, 3, 2)
    document["nodes"] += ["a", "b", "c"]
    document["links"] |= {"a -> b": "1/z", "b -> c": "1/z", "c -> y9": "0.1/z"}
    document["sensors"]["b"] = {"variance": "1e-30"}
    result = mx.reconstruct(mx.LDIM(**document), search="local")
    assert not result.undecided
    assert result.test("delayed", "a", "c").margin == pytest.approx(0.5e-60, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_a_filter_is_the_same_in_its_part_of_a_measured_network(monkeypatch, seed):
    net = mx.LDIM(**measured_document(18, seed, 2, 2, 2))
    given = [f"{name}/z" for name in net.observed]
    for target in net.observed[:4]:
        in_part = mx.wiener(net, target, given).impulse_response(5)
        with monkeypatch.context() as patch:
            patch.setattr("mdexact.model.reduction.FEW_NODES", 100)
            whole = mx.wiener(net, target, given).impulse_response(5)
        for signal in given:
            assert in_part[signal] == pytest.approx(whole[signal], abs=1e-9)
