import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

import mdexact as mx
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.interop import from_var, to_var
from mdexact.model.realization import realize


def dense(size, lags, seed=0):
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((size, 2 * size))
    return 0.5 * rng.standard_normal((lags, size, size)) / (size * lags) ** 0.5, mixing @ mixing.T


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_arrays_mean_what_their_text_does(kind):
    coefs, covariance = (part.astype(kind) for part in dense(4, 3))
    coefs[:, 0, 1] = coefs[2, 1] = coefs[0, 2] = 0
    net, spelt = from_var(coefs, covariance), from_var(coefs.astype(str), covariance.astype(str))
    assert (net, hash(net)) == (spelt, hash(spelt))
    assert mx.LDIM(**net.to_dict()) == pickle.loads(pickle.dumps(net)) == spelt


def test_a_model_does_not_follow_changes_to_its_arrays():
    coefs = np.array([[[0.5]], [[0.0]]])
    net = from_var(coefs, [[1]])
    coefs[0] = 2
    assert net == mx.LDIM(links={"y1 -> y1": "0.5/z"})


def test_a_hundred_nodes_need_no_exact_links():
    coefs, covariance = dense(100, 5)
    net = from_var(coefs, covariance)
    assert np.array_equal(net.lag_arrays.coefs.mid, coefs)
    assert not {"links", "covariance", "_document"} & vars(net).keys()


def test_a_saved_model_has_the_same_arrays(tmp_path):
    coefs, covariance = dense(12, 5)
    mx.save(from_var(coefs, covariance), tmp_path / "var.toml")
    net = mx.load(tmp_path / "var.toml")
    assert np.array_equal(net.lag_arrays.coefs.mid, coefs)
    assert np.array_equal(net.lag_arrays.covariance.mid, covariance)
    assert all(map(np.array_equal, to_var(net), (coefs, covariance)))


def test_the_balls_hold_the_decimals_and_keep_zeros():
    values = [0.1, 1 / 3, 5e-324, 0.0]
    balls = from_var(np.reshape(values, (4, 1, 1))[::-1], [[1]]).lag_arrays.coefs[::-1, 0, 0]
    for value, mid, rad in zip(values, balls.mid, balls.rad, strict=True):
        assert abs(Fraction(repr(value)) - Fraction(mid)) <= Fraction(rad)
        assert (rad == 0) == (value == 0)


@pytest.mark.parametrize("lags", [0, 1, 3])
def test_the_companion_form_is_the_model_s_process(lags):
    net = from_var(*dense(3, lags))
    found = []
    for process in net.lag_arrays.process(), realize(net).close(DOUBLES):
        A, B, C, D, S = process.map(DOUBLES.approximate)
        X = solve_discrete_lyapunov(A, B @ S @ B.T) if lags else A
        found.append([C @ X @ C.T + D @ S @ D.T, C @ (A @ X @ C.T + B @ S @ D.T)])
    np.testing.assert_allclose(*found, atol=1e-12)


@pytest.mark.parametrize(
    "keys",
    [
        {"links": {"a -> b": 0.5}},
        {"links": {"a -> b": "1/(z - 0.5)"}},
        {"noise": {"a": {"filter": "1 + 0.5/z"}}},
        {"latent": ["a"]},
        {"sensors": {"a": {"variance": 1}}},
        {"every": 2},
    ],
)
def test_other_models_have_no_lag_arrays(keys):
    assert mx.LDIM(**{"links": {"a -> b": "1/z"}} | keys).lag_arrays is None


def test_stability_is_decided_for_the_decimals():
    """As doubles, 0.3 + 0.7 is below 1."""
    with pytest.raises(mx.ModelError, match="on the unit circle"):
        from_var([[[0.3]], [[0.7]]], [[1]])
    assert from_var([[[0.3]], [[0.6999999999999998]]], [[1]]).links
    coefs, covariance = dense(10, 5)
    with pytest.raises(mx.ModelError, match="not internally stable"):
        from_var(4 * coefs, covariance)
