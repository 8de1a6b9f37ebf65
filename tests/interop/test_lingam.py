from fractions import Fraction

import numpy as np
import pytest

import mdexact as mx
from mdexact.interop import from_lags, from_lingam, to_lags, variances
from tests.interop.peers import DELAYED, FEEDTHROUGH, MATRICES, NET, peer


def test_numbers_stand_for_their_decimals():
    assert from_lags(np.array(MATRICES, np.float32)) == NET
    thirds = from_lags([[[0, "1/3"], [0, 0]], [[Fraction(1, 7), 0], [0, 0]]], nodes=["a", "b"])
    assert thirds == mx.LDIM(links={"a -> a": "1/(7*z)", "b -> a": "1/3"})


def test_a_pole_is_cut_off_only_on_request():
    net = mx.LDIM(links={"a -> b": "2/(z - 0.5)"})
    assert to_lags(net, 3)[:, 1, 0].tolist() == [0, 2, 1, 0.5]
    with pytest.raises(mx.Error, match=r"a -> b.*lags="):
        to_lags(net)


def test_rounding_errors_count_unless_dropped():
    matrices = [[[0, 0], [1e-17, 0]], [[0, 0], [0.5, 0]]]
    with pytest.warns(UserWarning, match="y1 -> y2.*threshold"):
        assert from_lags(matrices).links[0, 1].delay == 0
    assert from_lags(matrices, threshold=1e-12) == mx.LDIM(links={"y1 -> y2": "0.5/z"})


def test_variances_are_those_of_the_filtered_noise():
    noise = {"a": {"filter": "3*(1 - 0.5*z)/(z - 0.5)", "variance": 2}}
    assert variances(mx.LDIM(noise=noise)).tolist() == [18]
    with pytest.raises(mx.Error, match="a is coloured"):
        variances(mx.LDIM(noise={"a": {"filter": "1 + 0.5/z"}}))


@pytest.mark.parametrize(
    ("matrices", "options", "cause"),
    [
        (np.zeros((2, 2)), {}, r"shape \(2, 2\)"),
        (np.zeros((1, 2, 3)), {}, r"shape \(1, 2, 3\)"),
        ([], {}, "shape"),
        (None, {}, "NoneType"),
        ([np.zeros((2, 2)), np.zeros((3, 3))], {}, "differ in shape"),
        ([[[0, np.nan], [0, 0]]], {}, r"matrices\[0\]\[0\]\[1\]: It is nan"),
        ([[[0, None], [0, 0]]], {}, "nothing"),
        ([[[0.5j]]], {}, "complex"),
        ([[[0]], [[1.5]]], {}, "stable"),
        (MATRICES, {"nodes": ["a"]}, "1 names for 4"),
        (MATRICES, {"noise": np.eye(4)}, "from_var"),
        (MATRICES, {"threshold": -1}, "threshold"),
    ],
)
def test_refusals(matrices, options, cause):
    with pytest.raises(mx.Error, match=cause):
        from_lags(matrices, **options)


@pytest.mark.filterwarnings("ignore")
def test_lingam_recovers_the_network():
    lingam = peer("lingam")
    B, scales = np.array(MATRICES), np.array([2, 1, 0.5, 1])
    data = np.random.default_rng(0).uniform(-1, 1, (4000, 4)) * 3**0.5 * scales
    for t in range(2, len(data)):
        data[t] += B[1] @ data[t - 1] + B[2] @ data[t - 2]
        data[t] += B[0] @ data[t]
    model = lingam.VARLiNGAM(lags=2, criterion=None)
    with pytest.raises(mx.Error, match="fit"):
        from_lingam(model)
    net = from_lingam(model.fit(data), threshold=0.1)
    np.testing.assert_allclose(to_lags(net), B, atol=0.06)
    np.testing.assert_allclose(variances(net), scales**2, rtol=0.08)
    found = mx.reconstruct(net).to_dict()
    assert (found["feedthrough"], found["delayed"]) == (FEEDTHROUGH, DELAYED)
    assert (to_lags(from_lags(model.adjacency_matrices_)) == model.adjacency_matrices_).all()
