"""Samples of what is observed, against covariances and cumulants worked out by hand."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import solve_discrete_lyapunov

import mdexact as mx
from mdexact.model.realization import realize
from mdexact.sampled.simulation.equilibrium import Stationary
from mdexact.sampled.simulation.recursions import SideBySide
from mdexact.sampled.simulation.simulator import DISTRIBUTIONS
from tests.measured import KEYS, by_hand, measured

SILENT = {"variance": 0}


def lagged(values):
    """The covariance of two consecutive rows."""
    return np.cov(np.hstack([values[1:], values[:-1]]).T)


def expected(*keys):
    A, B, C, D, S = by_hand(*keys)
    P = solve_discrete_lyapunov(A, B @ S @ B.T)
    now, later = C @ P @ C.T + D @ S @ D.T, C @ (A @ P @ C.T + B @ S @ D.T)
    return np.block([[now, later], [later.T, now]])


@pytest.mark.parametrize("keys", list(product([False, True], repeat=len(KEYS))))
@pytest.mark.parametrize("distribution", ["gaussian", "uniform"])
def test_covariances_under_each_combination_of_keys(keys, distribution):
    frame = mx.simulate(measured(*keys), 100_000, 0, distribution)
    assert list(frame) == ["h", "x", "y"][int(keys[0]) :]
    np.testing.assert_allclose(lagged(frame.to_numpy()), expected(*keys), rtol=0.03, atol=0.06)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_a_long_series_thinned_by_hand_confirms_every(distribution):
    whole = mx.Simulator(measured(True, True, True, False), distribution).draw(600_000, 1)
    simulator = mx.Simulator(measured(True, True, True, True), distribution)
    kept = simulator.draw(200_000, 2)
    np.testing.assert_allclose(lagged(kept), lagged(whole[::3]), rtol=0.03, atol=0.06)
    np.testing.assert_allclose(simulator.draw(101, 2), kept[:101], atol=1e-12)


def test_noise_between_kept_samples_keeps_its_shape():
    """Uniform noise has the excess kurtosis -1.2, and a sum with weights w has Σw⁴/(Σw²)² of it."""
    net = mx.LDIM(links={"x -> x": "0.9/z"}, every=5)
    x = mx.Simulator(net, "uniform").draw(100_000, 0)[:, 0]
    w = 0.9 ** np.arange(5)
    share = (w**4).sum() / (w**2).sum() ** 2
    assert stats.kurtosis(x[1:] - 0.9**5 * x[:-1]) == pytest.approx(-1.2 * share, abs=0.04)


def test_the_first_rows_are_stationary():
    simulator = mx.Simulator(measured(True, True, True, True))
    rows = np.array([simulator.draw(2, seed)[::-1].ravel() for seed in range(4000)])
    np.testing.assert_allclose(np.cov(rows.T), expected(*[True] * 4), rtol=0.08, atol=0.3)


@pytest.mark.parametrize("gain", ["1", "1e12", "1e30"])
def test_a_singular_covariance_cancels_at_any_gain(gain):
    links = {"a -> y": f"{gain}/z", "b -> y": f"-{gain}/z", "a -> x": "1"}
    net = mx.LDIM(["a", "b", "x", "y"], links=links, latent=["a", "b"], covariance={"a <-> b": 1})
    values = mx.Simulator(net).draw(20_000, 0)
    np.testing.assert_allclose(lagged(values), np.diag([2, 1, 2, 1]), atol=0.08)


def test_a_latent_node_that_is_zero_for_ever():
    links = {"h -> h": "0.5/z", "h -> y": "1/z", "y -> y": "0.6/z"}
    net = mx.LDIM(links=links, latent=["h"], noise={"h": SILENT})
    system = Stationary.of(realize(net), net.observed)
    assert system.deviations == pytest.approx([1.25])
    assert system.autocorrelations(2).ravel() == pytest.approx([1, 0.6, 0.36])


@pytest.mark.parametrize(("nodes", "pole"), [(100, 0.5), (200, 0.9999)])
def test_large_networks_with_nodes_free_of_noise(nodes, pole):
    """Each y is the last h exactly, and is seen in noise of variance 2."""
    links = {f"h{k} -> h{k}": f"{pole if k == 0 else 0.5}/z" for k in range(nodes)}
    links |= {f"h{k} -> y{k}": "1/z" for k in range(nodes)}
    seen = [f"y{k}" for k in range(nodes)]
    net = mx.LDIM(
        links=links,
        latent=[f"h{k}" for k in range(nodes)],
        noise=dict.fromkeys(seen, SILENT),
        sensors={name: {"variance": 2} for name in seen},
    )
    simulator = mx.Simulator(net)
    assert isinstance(simulator._recursion, SideBySide) == (pole == 0.5)
    values = simulator.draw(2000, 0)[:, 1:]
    assert np.mean(values**2) == pytest.approx(2 + 4 / 3, rel=0.02)
    assert np.mean(values[1:] * values[:-1]) == pytest.approx(2 / 3, abs=0.04)
