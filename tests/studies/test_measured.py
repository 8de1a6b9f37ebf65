"""Claims, calibration and the experiment, on models that are not seen as they are."""

from itertools import product

import pytest

import mdexact as mx
from tests.measured import KEYS, measured

CONTROLLED = mx.LDIM(
    links={"x -> u": "1/z", "u -> y": "0.5", "y -> x": "0.5/z"},
    noise={"u": {"variance": 0}},
    sensors={"u": {"variance": 1}},
)
DRIVEN = mx.LDIM(
    ["h", "a", "b", "c"], links={"h -> a": "1", "h -> b": "1/z", "b -> c": "0.5/z"}, latent=["h"]
)


@pytest.mark.parametrize(
    "net", [CONTROLLED, *(measured(*on) for on in product([0, 1], repeat=len(KEYS)) if any(on))]
)
def test_only_the_claims_on_any_spectrum_apply(net):
    report = mx.verify(net)
    assert report.passed and report.nodes == net.observed
    assert {each.claim: each.holds for each in report if each.applies} == {
        "II.2": True,
        "II.4": True,
    }
    reason = next(each.reason for each in report if each.claim == "MD")
    assert ("latent" in reason, "subsampling" in reason) == (bool(net.latent), net.every > 1)


def test_the_finite_lag_source_has_the_false_link_of_a_latent_driver():
    finite = mx.FiniteLag(DRIVEN, "exhaustive")
    assert sorted(finite.graph) == [("delayed", "a", "b"), ("delayed", "b", "c")]
    assert finite.unlinked == [(0, 2)]
    margins = finite.power(2).margin[finite.tests["delayed", "a", "b"]]
    assert margins.max() == pytest.approx(1 - 1.5 / 2)
    assert mx.FiniteLag(DRIVEN).graph == finite.graph


@pytest.mark.parametrize("net", [DRIVEN, measured(True, True, True, True)])
def test_f_tests_follow_their_laws_on_what_is_observed(net):
    result = mx.calibrate(net, runs=100, jobs=1)
    assert result.passed and result.settings["nodes"] == list(net.observed)


def test_the_truth_of_an_experiment_is_the_links_between_observed_nodes():
    result = mx.roc(DRIVEN, runs=3, samples=[2000], methods=["md"], jobs=1)
    assert result.nodes == ("a", "b", "c") and result.removed[3:] == ("b -> c",) * 3
    assert result.linked.tolist() == [[False, False, True]] * 3 + [[False] * 3] * 3
    assert (result.scores[0, 0, :, 0] > result.scores[0, 0, :, 1]).all()
