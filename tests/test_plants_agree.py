"""A few draws of `tests.plants_campaign`, and checks of the reference that it relies on."""

from collections import Counter
from math import exp, log, sqrt

import pytest

import mdexact as mx
from tests import plants_campaign as campaign
from tests.plants_reference import PlantReference
from tests.reference import Reference

MEASURED = {"latent": True, "covariance": True, "sensors": True, "every": True}
LOOP = {"nodes": ["u", "y"], "links": {"u -> y": "0.5/(z - 1)", "y -> u": "-1"}}


def cascade(sampling_time):
    return mx.LDIM(
        continuous=True,
        parameters={"sampling_time": sampling_time},
        links={"a -> b": "1.5/(s + 0.5)"},
        noise={"a": {"filter": "1/(s + 2)"}, "b": {"filter": "1/(s + 0.5)"}},
    )


@pytest.mark.parametrize("keys", [{}, {"latent": True}, MEASURED], ids=["plain", "latent", "all"])
@pytest.mark.parametrize("kind", campaign.KINDS)
def test_drawn_networks_agree_with_the_reference(kind, keys):
    for net in mx.strategies.sample(2, seed=1, min_nodes=3, max_nodes=4, **{kind: True}, **keys):
        assert not campaign.examine(net, Counter()), net


def test_the_reference_agrees_with_the_regression_on_measured_networks():
    for net in mx.strategies.sample(4, max_nodes=4, **MEASURED):
        reference = PlantReference(net.to_dict())
        for question, margin in Reference(net.to_dict()).least_margins().items():
            assert reference.least_margin(*question) == pytest.approx(margin, abs=1e-11)


def test_the_reference_has_the_closed_forms():
    loop, plant = PlantReference(LOOP), PlantReference(cascade(0.1).to_dict())
    assert loop.granger("u", "y", []) == pytest.approx(log((9 + sqrt(17)) / 8), rel=1e-15)
    assert abs(loop.granger("y", "u", [])) < 1e-29
    assert float(plant.error("a", ["a"])) == pytest.approx((1 - exp(-0.4)) / 4, rel=1e-14)
    assert abs(plant.granger("b", "a", [])) < 1e-90


def test_small_errors_would_be_noticed():
    net = cascade(0.1)
    assert campaign.disagreements(cascade(0.100001), campaign.reconstruct(net))
    leaky = mx.LDIM(links={"u -> y": "0.5/(z - 0.9999999)", "y -> u": "-1"})
    assert campaign.disagreements(mx.LDIM(**LOOP), campaign.granger(leaky))
    faint = net.to_dict()
    faint["links"]["b -> a"] = "1e-20/(s + 2)"
    wrong = campaign.disagreements(mx.LDIM(**faint), campaign.separated(net))
    assert [answer.zero for answer, _ in wrong] == [True]
