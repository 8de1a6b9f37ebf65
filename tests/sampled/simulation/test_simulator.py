import math
import pickle

import numpy as np
import pytest
from scipy import signal, stats

import mdexact as mx
from mdexact.model.realization import wire
from mdexact.sampled.simulation.equilibrium import Stationary
from mdexact.sampled.simulation.recursions import Lifted, SideBySide
from mdexact.sampled.simulation.simulator import DISTRIBUTIONS, Simulator
from tests.networks import random_document


def first_rows(net, distribution="gaussian", rows=3, draws=1500):
    simulator = Simulator(net, distribution)
    return np.array([simulator.draw(rows, seed) for seed in range(draws)])


def test_a_seed_fixes_the_samples_and_a_longer_draw_extends_a_shorter():
    net = mx.load("benchmark")
    frame = mx.simulate(net, 100, seed=3)
    assert list(frame) == list(net.nodes)
    assert frame.equals(mx.simulate(net, 100, seed=3))
    assert not frame.equals(mx.simulate(net, 100, seed=4))
    copy = pickle.loads(pickle.dumps(Simulator(net)))
    np.testing.assert_allclose(copy.draw(70_001, 3)[:100], frame, atol=1e-12)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_the_noise_recovered_from_the_equations_has_the_law_asked_for(distribution):
    net = mx.LDIM(
        links={"a -> a": "0.999/z", "a -> b": "(1 + 2/z)/(1 - 0.5/z)"}, noise={"b": {"variance": 4}}
    )
    a, b = mx.simulate(net, 150_000, 0, distribution).to_numpy().T
    noises = (a[1:] - 0.999 * a[:-1])[99:], (b - signal.lfilter([1, 2], [1, -0.5], a))[100:] / 2
    law = {
        "gaussian": stats.norm(),
        "uniform": stats.uniform(-math.sqrt(3), math.sqrt(12)),
        "laplace": stats.laplace(scale=math.sqrt(0.5)),
        "student-t": stats.t(5, scale=math.sqrt(0.6)),
    }[distribution]
    for noise in noises:
        assert stats.kstest(noise, law.cdf).pvalue > 1e-3
        assert abs(noise).max() < law.isf(1e-9), "a state was lost between blocks"
    assert abs(np.corrcoef(*noises)[0, 1]) < 0.01


SLOW = 1e-9


@pytest.mark.parametrize(
    ("model", "deviations"),
    [
        ({"links": {"a -> b": "2"}}, [1, 5**0.5]),
        ({"links": {"a -> a": "(1 - 1e-9)/z", "a -> b": "1 - 1/z"}}, [(2 * SLOW) ** -0.5, 2**0.5]),
        ({"links": {"a -> a": "(1 - 1e-40)/z"}}, [2e-40**-0.5]),
        ({"links": {"a -> a": "1 - (1 - (1 - 1e-9)/z)^2"}}, [(4 * SLOW**3) ** -0.5]),
        # The loop closes to (z - 2)/z.
        ({"links": {"a -> a": "-2/(z - 2)"}}, [5**0.5]),
        (
            {"links": {"a -> b": "1e200/z"}, "noise": {"a": {"variance": "1e-400"}}},
            [1e-200, 2**0.5],
        ),
    ],
)
def test_every_row_has_the_stationary_variance(model, deviations):
    rows = first_rows(mx.LDIM(**model)) / deviations
    np.testing.assert_allclose(rows.std(axis=0), 1, rtol=0.07)


def test_the_first_row_is_not_gaussian_if_the_noise_is_not():
    first = first_rows(mx.LDIM(links={"a -> b": "100/z"}), "uniform", rows=1)[:, 0, 1]
    assert abs(first).max() < 101 * math.sqrt(3)


def test_autocorrelations_match_the_spectrum():
    links = {"a -> b": "(1 + 2/z)/(1 - 0.5/z)", "b -> a": "0.1/z"}
    z = np.exp(2j * np.pi * np.arange(2048) / 2048)
    H = np.array([[0 * z, 0.1 / z], [(1 + 2 / z) / (1 - 0.5 / z), 0 * z]]).transpose(2, 0, 1)
    closed = np.linalg.inv(np.eye(2) - H)
    expected = np.fft.ifft(closed @ closed.conj().mT, axis=0).real[:5]
    expected /= np.sqrt(np.outer(*[expected[0].diagonal()] * 2))
    found = Stationary.of(wire(net := mx.LDIM(links=links)), net.observed).autocorrelations(4)
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_sparse_and_dense_recursions_give_the_same_samples():
    net = mx.LDIM(**random_document(150, seed=1))
    sparse, dense = SideBySide.of(wire(net)), Lifted(Stationary.of(wire(net), net.observed))
    noise = np.random.default_rng(0).standard_normal((4 * sparse.length, 150))
    expected = dense.advance(np.zeros(dense.states), noise)[0]
    state, halves = np.zeros(sparse.states), []
    for half in noise.reshape(2, 2, -1):
        samples, state = sparse.advance(state, half)
        halves.append(samples)
    np.testing.assert_allclose(np.reshape(halves, expected.shape), expected, atol=1e-11)


@pytest.mark.parametrize(
    ("links", "variance"),
    [
        ({}, 1),
        ({"n0 -> n0": "0.9/z"}, 1 / 0.19),
        ({"n0 -> n0": "0.9999/z"}, 1 / (1 - 0.9999**2)),
        ({"n0 -> n1": "0.5", "n1 -> n0": "0.5"}, 1.25 / 0.75**2),
    ],
)
def test_large_networks_are_stationary_from_the_first_row(links, variance):
    net = mx.LDIM([f"n{k}" for k in range(150)], links=links)
    assert first_rows(net, rows=1, draws=60)[:, 0, 0].var() == pytest.approx(variance, rel=0.5)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"samples": 0}, "samples must be"),
        ({"samples": 2.5}, "samples must be"),
        ({"samples": 10**12}, "beyond the limit"),
        ({"seed": -1}, "seed must be"),
        ({"distribution": "laplas"}, "Did you mean 'laplace'"),
        ({"distribution": "t", "df": 2}, "above 2"),
        ({"net": 3}, "Expected a model"),
        ({"net": mx.LDIM(links={"a -> b": "1e400"})}, "values of b"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(mx.Error, match=message):
        mx.simulate(**{"net": mx.load("benchmark"), "samples": 10} | keywords)


def test_the_name_of_an_example_stands_for_it():
    assert mx.simulate("fig4", 5, seed=0).equals(mx.simulate(mx.load("fig4"), 5, seed=0))
