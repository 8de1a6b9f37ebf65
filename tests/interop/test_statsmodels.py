import numpy as np
import pytest

import mdexact as mx
from mdexact.interop import from_statsmodels, from_var, to_lags, to_var, variances
from tests.interop.peers import DELAYED, FEEDTHROUGH, NOISY, peer


@pytest.fixture(scope="module")
def var():
    return peer("statsmodels.tsa.vector_ar.var_model")


@pytest.fixture(scope="module")
def fitted(var):
    return var.VAR(mx.simulate(NOISY, 20_000, seed=0)).fit(2)


def test_a_fit_recovers_the_network(fitted):
    net = from_statsmodels(fitted, NOISY.nodes, threshold=0.1)
    np.testing.assert_allclose(to_lags(net), to_lags(NOISY), atol=0.06)
    np.testing.assert_allclose(variances(net), [4, 1, 0.25, 1], rtol=0.05)
    found = mx.reconstruct(net).to_dict()
    assert (found["feedthrough"], found["delayed"]) == (FEEDTHROUGH, DELAYED)


def test_any_order_keeps_the_process(fitted):
    order = [2, 0, 3, 1]
    net = from_statsmodels(fitted, order)
    assert not np.triu(to_lags(net)[0][np.ix_(order, order)]).any()
    coefs, covariance = to_var(net)
    np.testing.assert_allclose(coefs, fitted.coefs, atol=1e-14)
    np.testing.assert_allclose(covariance, fitted.sigma_u, atol=1e-14)
    assert not mx.reconstruct(net).undecided


def test_the_way_back_has_the_same_covariance(var):
    coefs, covariance = to_var(NOISY)
    process = var.VARProcess(coefs, None, covariance)
    assert process.acf()[0].diagonal() == pytest.approx(
        [mx.wiener(NOISY, node, []).error for node in NOISY.nodes]
    )
    assert from_statsmodels(process, NOISY.nodes) == NOISY


def test_columns_name_the_nodes(var):
    data = mx.simulate(NOISY, 200, seed=1).set_axis(["d", "c", "b", "a"], axis=1)
    net = from_statsmodels(var.VAR(data).fit(0), ["a", "b", "c", "d"])
    assert net.nodes == ("d", "c", "b", "a")
    assert all(source > target for source, target in net.links)
    with pytest.raises(mx.Error, match="fit"):
        from_statsmodels(var.VAR(data))


def test_without_an_order_the_noises_are_correlated(fitted):
    net = from_statsmodels(fitted)
    assert all(link.delay for link in net.links.values())
    coefs, covariance = to_var(net)
    assert np.array_equal(coefs, fitted.coefs)
    np.testing.assert_allclose(covariance, fitted.sigma_u, rtol=1e-14)
    net = from_var([[[0, 0.01], [0.5, 0]]], [[1, 0.3], [0.3, 1]], threshold=0.1)
    assert net == mx.LDIM(links={"y1 -> y2": "0.5/z"}, covariance={"y1 <-> y2": 0.3})


def test_uncorrelated_noise_needs_no_order():
    net = from_var([[[0, 0], [0.5, 0]]], [[2, 0], [0, 1]])
    assert net == mx.LDIM(links={"y1 -> y2": "0.5/z"}, noise={"y1": {"variance": 2}})


@pytest.mark.parametrize(
    ("covariance", "order", "cause"),
    [
        ([[1, 2], [2, 1]], None, "positive semidefinite"),
        ([[1, 0.5], [0.4, 1]], None, "not symmetric"),
        ([[1, 0], [0, np.inf]], None, r"covariance\[1\]\[1\]"),
        ([[1, 0.5], [0.4, 1]], [0, 1], "not symmetric"),
        ([[1, 1], [1, 1]], [0, 1], "leaves y2 no noise"),
        (np.eye(3), None, "shape"),
        (np.eye(2), ["y1"], "y2 0 times"),
        (np.eye(2), ["y1", "y3"], "Unknown node 'y3'"),
        (np.eye(2), {"y1", "y2"}, "list"),
    ],
)
def test_refusals(covariance, order, cause):
    with pytest.raises(mx.Error, match=cause):
        from_var(np.zeros((1, 2, 2)), covariance, order)


def test_a_singular_covariance_gives_a_model_that_says_so():
    assert from_var(np.zeros((1, 2, 2)), np.ones((2, 2))).singular == "everywhere"
