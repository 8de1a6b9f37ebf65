"""Filters, factors, zeros and the grid on what is observed, against closed forms and SciPy."""

from itertools import product

import numpy as np
import pytest
import sympy
from scipy.linalg import solve_discrete_are

import mdexact as mx
from mdexact import z
from tests.measured import KEYS, by_hand, measured

HALF = sympy.Rational(1, 2)


def same(left, right):
    return sympy.simplify(left - right) == 0


def test_an_autoregression_in_white_noise():

    net = mx.LDIM(links={"x -> x": "0.5/z"}, sensors={"x": {"variance": 1}})
    # (1 - θ/z)(1 - θz) Σ = 1 + (1 - 1/2z)(1 - z/2), so Σ θ = 1/2 and Σ (1 + θ²) = 9/4.
    variance = (9 + sympy.sqrt(65)) / 8
    theta = HALF / variance
    found, own = mx.factor(net), mx.wiener(net, "x", "x/z")
    assert same(found.covariance[0], variance) and same(own.error_variance, variance)
    assert same(found.factor[0], (z - theta) / (z - HALF))
    assert same(own["x/z"], (HALF - theta) / (1 - theta / z))
    assert mx.Spectrum(net).factor().covariance[0, 0] == pytest.approx(float(variance))


@pytest.mark.parametrize("every", [2, 3, 50])
def test_a_subsampled_autoregression(every):
    net, pole = mx.LDIM(links={"x -> x": "0.9/z"}, every=every), sympy.Rational(9, 10)
    variance = (1 - pole ** (2 * every)) / (1 - pole**2)
    own, on_grid = mx.wiener(net, "x", "x/z"), mx.Spectrum(net).factor()
    assert (own["x/z"], own.error_variance) == (pole**every, variance)
    assert on_grid.covariance[0, 0] == pytest.approx(float(variance))
    assert on_grid.factor[:3, 0, 0] == pytest.approx(0.9 ** (every * np.arange(3)))


def test_a_latent_common_driver():
    """x = h + e and y = h/z + e, so x/z has half its variance in common with y."""
    net = mx.LDIM(links={"h -> x": "1", "h -> y": "1/z"}, latent=["h"])
    found = mx.wiener(net, "y", ["x/z", "y/z"])
    assert (found["x/z"], found["y/z"], found.error_variance) == (HALF, 0, 3 * HALF)
    assert mx.factor(net).factor == sympy.Matrix([[1, 0], [HALF / z, 1]])
    for ask in lambda: mx.wiener(net, "y", "h"), lambda: mx.factor(net, "h"):
        with pytest.raises(mx.InputError, match=r"\bh\b.*latent"):
            ask()
    with pytest.raises(mx.InputError, match=r"\bh\b.*latent"):
        mx.Spectrum(net, nodes=["x", "h"])


def test_outputs_that_no_present_noise_reaches():
    """D S Dᵀ is zero: x = (1 + 2/z) h/z has the innovation 2 h, after an all-pass."""
    net = mx.LDIM(links={"h -> x": "1/z + 2/z^2"}, noise={"x": {"variance": 0}}, latent=["h"])
    found = mx.factor(net)
    assert same(found.factor[0], 1 + HALF / z) and found.covariance[0] == 4
    assert mx.wiener(net, "x", "x/z").error == pytest.approx(4)
    assert mx.Spectrum(net).factor().covariance[0, 0] == pytest.approx(4)


def test_correlated_noise_that_cancels_a_link():
    net = mx.LDIM(links={"a -> b": "-0.5"}, covariance={"a <-> b": 0.5})
    verdict = mx.separated(net, "b", "a", ["b/z"])
    assert verdict and verdict.evidence.kind == "algebra"
    assert mx.factor(net).covariance == sympy.diag(1, sympy.Rational(3, 4))


@pytest.mark.parametrize("keys", list(product([False, True], repeat=len(KEYS))))
def test_each_engine_agrees_with_scipy(keys):
    net = measured(*keys)
    A, B, C, D, S = by_hand(*keys)
    P = solve_discrete_are(A.T, C.T, B @ S @ B.T, D @ S @ D.T, s=B @ S @ D.T)
    V = C @ P @ C.T + D @ S @ D.T
    np.testing.assert_allclose(mx.Spectrum(net).factor().covariance, V, atol=1e-9)
    found = mx.wiener(net, "y", [f"{name}/z" for name in net.observed])
    assert found.error == pytest.approx(V[-1, -1])
    assert float(found.rounded(12)["error_variance"]) == pytest.approx(V[-1, -1])


def test_a_spectrum_lists_observed_nodes_in_any_order():
    net = measured(True, True, True, True)
    turned = mx.Spectrum(net, nodes=["y", "x"])
    assert turned.model.observed == ("y", "x")
    expected = mx.Spectrum(net).factor().covariance[::-1, ::-1]
    for spectrum in turned, mx.Spectrum(turned.model):
        np.testing.assert_allclose(spectrum.factor().covariance, expected)


def test_closed_forms_in_a_sensors_variance_and_under_subsampling():
    a, v = sympy.symbols("a v")
    free = {"parameters": {"a": "free", "v": "free"}, "links": {"x -> x": "a/z"}}
    noisy = mx.LDIM(**free, sensors={"x": {"variance": "v"}})
    total = 1 + v * (1 + a**2)
    expected = (total + sympy.sqrt(total**2 - 4 * a**2 * v**2)) / 2
    found = mx.wiener(noisy, "x", "x/z").error_variance
    for point in {a: HALF, v: 3}, {a: -HALF / 2, v: HALF}:
        assert float(found.subs(point)) == pytest.approx(float(expected.subs(point)))
    thinned = mx.wiener(mx.LDIM(**free, every=2), "x", "x/z")
    assert same(thinned["x/z"], a**2) and same(thinned.error_variance, 1 + a**2)


def test_the_long_numbers_of_a_large_every_are_written_as_a_root():
    net = mx.LDIM(links={"x -> x": "0.999/z"}, sensors={"x": {"variance": 1}}, every=300)
    pole = 0.999**300
    total = (1 - pole**2) / (1 - 0.999**2) + 1 + pole**2
    expected = (total + np.sqrt(total**2 - 4 * pole**2)) / 2
    found = mx.wiener(net, "x", "x/z")
    assert float(found.error_variance) == pytest.approx(expected)
    assert f"{expected:.6g}" in str(mx.factor(net))
