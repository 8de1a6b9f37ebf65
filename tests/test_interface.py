"""The public calls take the keywords that the manual names, and refuse what they cannot use."""

import json

import numpy as np
import pytest

import mdexact as mx


def test_keywords():
    net = mx.load("fig4")
    assert mx.wiener(net=net, target="y2", given=None).impulse_response(n=3) == {}
    assert mx.separated(net=net, target="y2", source="y1/z", given=None, engine="exact")
    assert mx.factor(net=net, nodes=["y1"]).covariance[0, 0] == 1
    assert mx.factor(spectrum=5 - 2 * mx.z - 2 / mx.z).covariance[0, 0] == 4


def test_numpy_settings_reach_json():
    result = mx.infer(mx.simulate("fig4", 200, seed=0), threshold=np.float32(0.0625))
    assert json.loads(json.dumps(result.to_dict()))["threshold"] == 0.0625


@pytest.mark.parametrize(
    "call",
    [
        lambda net: mx.wiener(net, "y2", 3),
        lambda net: mx.separated(net, "y2", "y1", 3),
        lambda net: mx.factor(net, 3),
        lambda net: mx.factor(),
        lambda net: mx.save(net, 3),
        lambda net: mx.compare(net, 3),
        lambda net: mx.f_test(mx.simulate(net, 50, seed=0), "y2", "y1", 3),
    ],
)
def test_arguments_of_the_wrong_type_are_refusals(call):
    with pytest.raises(mx.Error):
        call(mx.load("fig4"))
