"""An import invents no link, and says where it had to round."""

import numpy as np
import pytest
from statsmodels.tsa.api import SVAR

import mdexact as mx
from mdexact.interop import from_state_space, from_statsmodels, from_var, to_var

CHAIN = [0.5 * np.eye(5) + 0.3 * np.eye(5, k=-1)]
ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 3)))[0]


def covariance(seed):
    mixing = np.random.default_rng(seed).standard_normal((5, 5))
    return mixing @ mixing.T + np.eye(5)


@pytest.mark.parametrize("seed", range(3))
def test_an_order_keeps_the_zeros_of_the_lags_and_says_what_it_rounded(seed):
    order = np.random.default_rng(seed).permutation(5).tolist()
    net = from_var(CHAIN, covariance(seed), order)
    result = mx.reconstruct(net, "granger")
    assert result.delayed == [(f"y{k}", f"y{k + 1}") for k in range(1, 5)]
    np.testing.assert_allclose(to_var(net)[1], covariance(seed), rtol=1e-13)
    for each in result, mx.measure(net, "pdc", 0.1), mx.granger(net, "y1", "y2"):
        assert "covariance was rounded" in each.notes[0]


def test_an_order_keeps_a_zero_of_the_covariance_that_needs_terms_to_cancel():
    spread = covariance(0) + 9 * np.eye(5)
    spread[3, 4] = spread[4, 3] = 0
    net = from_var(CHAIN, spread, range(5))
    assert mx.strictly_causal(net, "y4", "y5", [f"y{k}/z" for k in range(1, 5)]) and not net.notes


IMPORTS = {
    "doubles": lambda Q, **k: from_var([np.eye(3, k=-1)], 1e-12 * Q @ Q.T, **k),
    "an order": lambda Q, **k: from_var([np.eye(3, k=-1)], Q @ Q.T, range(3), **k),
    "a plant": lambda Q, **k: from_state_space(np.eye(3, k=-1), Q, np.eye(3), **k),
}


@pytest.mark.parametrize("kind", IMPORTS)
def test_traces_in_a_covariance_draw_a_warning_and_go_by_the_threshold(kind):
    with pytest.warns(UserWarning, match="rounding error"):
        assert mx.reconstruct(IMPORTS[kind](ROTATION)).feedthrough
    assert not mx.reconstruct(IMPORTS[kind](ROTATION, threshold=1e-12)).feedthrough


def test_a_real_correlation_in_small_units_stays():
    assert from_var(
        [np.zeros((2, 2))], [[2e-14, 1e-14], [1e-14, 2e-14]], threshold=1e-12
    ).covariance


def test_traces_among_the_rates_of_a_plant_do_not_spread():
    plant = ROTATION @ -ROTATION.T, np.eye(3), np.eye(3)
    with pytest.warns(UserWarning, match="rounding error"):
        assert from_state_space(*plant, dt=0.1, continuous=True).links
    net = from_state_space(*plant, dt=0.1, continuous=True, threshold=1e-12)
    assert not net.rounded.covariance and not net.links


def test_a_singular_covariance_keeps_the_trace_that_makes_it_semidefinite():
    B = [[1, 0], [1, 1], [1e-15, 1]]
    net = from_state_space(0.5 * np.eye(3), B, np.eye(3)[[0, 2]] + [0, 1, 0], threshold=1e-12)
    assert len(net.covariance) == 3


def test_an_svar_keeps_its_structure():
    truth = mx.LDIM(links={"a -> a": "0.5/z", "b -> a": "0.5", "b -> c": "0.4"})
    data = mx.simulate(truth, 2000, seed=0)
    A = np.array([[1, "E", 0], [0, 1, 0], [0, "E", 1]])
    B = np.where(np.eye(3), "E", "0")
    fitted = SVAR(data, "AB", A=A, B=B).fit(maxlags=1)
    net = from_statsmodels(fitted, nodes=["c", "b", "a"])
    assert {key for key, link in net.links.items() if not link.delay} == {(1, 0), (1, 2)}
    coefs, spread = to_var(net)
    shocks = np.linalg.solve(fitted.A, fitted.B)[::-1]
    np.testing.assert_allclose(spread, shocks @ shocks.T)
    np.testing.assert_array_equal(coefs, fitted.coefs[:, ::-1, ::-1])
