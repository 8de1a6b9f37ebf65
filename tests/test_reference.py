"""The independent methods are themselves held to closed forms, and to each other."""

import numpy as np
import pytest

from tests import baseline
from tests.networks import random_document
from tests.reference import Reference


def test_prediction_of_noise_that_is_not_minimum_phase():
    # 1 + 2/z has the spectrum of 2(1 + 1/(2z)), whose predictor is (1/2)/(1 + 1/(2z)).
    reference = Reference({"links": {}, "noise": {"y": {"filter": "1 + 2/z"}}})
    responses, error = reference.wiener("y", ["y/z"])
    np.testing.assert_allclose(responses["y/z"][:8], 0.5 * (-0.5) ** np.arange(8), atol=1e-12)
    assert error == pytest.approx(4)


def test_a_link_is_recovered_at_its_own_lags():
    reference = Reference({"parameters": {"a": 0.5}, "links": {"x -> y": "a/z^2/(1 - 0.2/z)"}})
    responses, error = reference.wiener("y", ["x/z"])
    np.testing.assert_allclose(responses["x/z"][:4], [0, 0.5, 0.1, 0.02], atol=1e-12)
    assert error == pytest.approx(1)


def test_a_latent_autoregression_through_a_sensor_and_subsampled():
    # y = h/z + e with h of variance 4/3, read as 2y + v. Its autocovariances are 4 (4/3) / 2^lag.
    document = {
        "links": {"h -> h": "0.5/z", "h -> y": "1/z"},
        "latent": ["h"],
        "sensors": {"y": {"filter": "2/z", "variance": 3}},
        "every": 3,
    }
    expected = [16 / 3 + 4 + 3, 16 / 3 / 8, 16 / 3 / 64]
    np.testing.assert_allclose(Reference(document).autocovariances[:3, 0, 0], expected)


def test_a_covariance_is_that_of_the_noises_before_their_filters():
    noise = {"a": {"filter": "2/z"}, "b": {"variance": 4}}
    reference = Reference({"links": {}, "noise": noise, "covariance": {"a <-> b": 1}})
    responses, error = reference.wiener("a", ["b"])
    np.testing.assert_allclose(responses["b"][:3], [0, 0.5, 0], atol=1e-12)
    assert error == pytest.approx(3)


@pytest.mark.parametrize("seed", range(3))
def test_the_baseline_of_the_benchmarks_finds_the_graph_of_the_regression(seed):
    document = random_document(4, seed)
    margins = Reference(document, lags=60).least_margins()
    linked = {test for test, margin in margins.items() if margin > 1e-10}
    feedthrough = {(i, j) for test, i, j in linked if test == "feedthrough"}
    delayed = {(i, j) for test, i, j in linked if test == "delayed"} - feedthrough
    answer = baseline.mixed_delay(baseline.float_model(document))
    assert set(map(frozenset, answer["feedthrough"])) == set(map(frozenset, feedthrough))
    assert set(map(tuple, answer["delayed"])) == delayed
