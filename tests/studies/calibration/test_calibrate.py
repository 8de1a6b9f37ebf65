import json

import numpy as np
import pytest
from scipy import stats

import mdexact as mx
from mdexact.sampled.inference import source
from mdexact.studies.calibration.agreement import compare, too_often
from mdexact.studies.calibration.finitelag import FiniteLag
from mdexact.studies.calibration.power import Power

COLOURED = mx.LDIM(
    links={"a -> b": "0.8/z", "a -> c": "0.7/z^2"},
    noise={"b": {"filter": "1 + 4/z", "variance": 0.1}},
)


def test_the_benchmark_passes():
    result = mx.calibrate(mx.load("benchmark"), runs=200)
    assert result.passed
    assert result.p_values.shape == (200, 18 * 9)
    assert result.power_curves.shape == (len(result.links), len(result.sample_sizes))
    assert (np.diff(result.power_curves) > -1e-9).all()
    assert [(k.source, k.target) for k in result.links if k.in_graph and k.test == "delayed"] == [
        ("y2", "y3")
    ]
    one_lag, enough = result.lag_effects
    assert (one_lag.enough, enough.enough) == (False, True)
    assert one_lag.missed_links > 0.5 > enough.missed_links
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["status"] == "passed"


@pytest.mark.parametrize("fault", ["degrees-of-freedom", "own-past"])
def test_planted_faults_show_in_the_counts_of_separations_and_of_links(fault):
    result = mx.calibrate(mx.load("benchmark"), runs=150, fault=fault)
    assert result.status == "failed"
    assert {test.separated for test in result.tests if test.mismatch} == {True, False}


def test_the_default_procedure_is_checked_pair_by_pair_and_can_fail():
    # Without the present of b, the past of a helps to predict c.
    net = mx.LDIM(links={"a -> b": "0.8/z", "b -> c": "0.8"})
    result = mx.calibrate(net, runs=100)
    assert result.passed
    assert [(pair.first, pair.second) for pair in result.pairs if pair.unlinked] == [("a", "c")]
    assert [pair.observed for pair in result.pairs if not pair.unlinked] == [1, 1]
    faulty = mx.calibrate(net, runs=100, fault="no-presents")
    assert (faulty.status, faulty.mismatches) == ("failed", [])
    assert [(pair.first, pair.second) for pair in faulty.false_pairs] == [("a", "c")]
    assert [pair["mismatch"] for pair in faulty.to_dict()["pairs"]] == [False, True, False]
    assert ">a -- c</td>" in faulty._repr_html_()


def test_false_links_are_judged_by_the_binomial_law():
    # At a rate of 1%, 8 or more of 200 have a chance of 1.0e-3, and 9 or more of 2.1e-4.
    assert [too_often(np.array([count]), 200, 0.01)[0] for count in (0, 8, 9)] == [0, 0, 1]


def test_a_long_delay_is_refused_before_the_oracle_is_asked(monkeypatch):
    monkeypatch.delattr(FiniteLag, "verdicts")
    net = mx.LDIM(links={"a -> b": "0.5/z^168", "b -> c": "0.3/z", "c -> a": "0.3/z"})
    with pytest.raises(mx.LimitError, match=r"needs at least 168\. Give lags=168"):
        mx.calibrate(net)


def test_a_fault_too_small_for_the_counts_still_fails(monkeypatch):
    right = source.p_values
    monkeypatch.setattr(source, "p_values", lambda m, added, spare: right(m, added, spare + 5))
    result = mx.calibrate(mx.load("benchmark"), runs=100, search="local")
    assert result.status == "failed"
    assert not any(test.mismatch for test in result.tests)


def test_enough_lags_pass_and_too_few_are_reported():
    assert mx.calibrate(COLOURED, runs=100).passed
    result = mx.calibrate(COLOURED, runs=100, lags=1)
    assert (result.status, result.passed) == ("undecided", False)
    assert "lags=1 is too few" in result.doubts[0]
    (effect,) = result.lag_effects
    assert effect.predicted > 0.9 and effect.observed > 0.9


def test_a_series_too_short_for_its_slowest_pole_is_undecided():
    net = mx.LDIM(links={"a -> a": "0.999/z", "a -> b": "1/z"})
    assert "samples are too few" in mx.calibrate(net, 500, runs=100).doubts[0]


def test_a_network_without_links_passes():
    assert mx.calibrate(mx.LDIM(["a", "b"]), runs=100).passed


def test_finite_lag_margins_match_a_closed_form():
    # b = 0.5 a/z + e, with white a: the lag of a removes 0.25 of 1.25.
    finite = FiniteLag(mx.LDIM(links={"a -> b": "0.5/z"}))
    model = finite.power(3)
    (link,) = finite.tests["delayed", "a", "b"]
    np.testing.assert_allclose(model.margin, 0.2 * (np.arange(3) == link), atol=1e-12)
    assert (model.added[link], model.kept[link]) == (3, 4)


def test_the_samples_needed_give_that_power_to_infer():
    net = mx.LDIM(links={"a -> b": "0.2/z"})
    (samples,) = FiniteLag(net).samples_needed(lags=1, power=0.7).values()
    runs = (mx.infer(mx.simulate(net, samples, seed), "md", "full-past", 1) for seed in range(300))
    found = [result.test("delayed", "a", "b").link for result in runs]
    assert np.mean(found) == pytest.approx(0.7, abs=0.08)


def test_power_is_that_of_the_noncentral_f_law():
    margin = np.array([0, 1e-3, 0.05, 0.5, 1 - 1e-12])
    model = Power(margin, np.full(5, 4), np.full(5, 10))
    critical = stats.f.isf(0.01, 4, 186)
    expected = stats.ncf.sf(critical, 4, 186, 190 * (margin / (1 - margin))[1:4])
    np.testing.assert_allclose(model.at(200, 0.01), [0.01, *expected, 1], rtol=1e-7)
    assert model.take([0]).rows_needed(0.9, 0.01) is None


def test_many_right_tests_raise_no_alarm_and_one_wrong_test_does():
    model = Power(np.zeros(3000), np.ones(3000, int), np.ones(3000, int))
    p_values = np.random.default_rng(0).uniform(size=(1000, 3000))
    p_values[:, 7] **= 1.5
    wrong = compare(p_values, model, 10**6, 1, 0.01).mismatch.any(axis=0)
    assert np.flatnonzero(wrong).tolist() == [7]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"runs": 5}, "100 or more"),
        ({"runs": 10**9}, "Use fewer runs"),
        ({"samples": 10}, "at least 20"),
        ({"lags": 0}, "lags must be"),
        ({"lags": 1000}, "lags"),
        ({"power": 1}, "power must"),
        ({"search": "locale"}, "Did you mean 'local'"),
        ({"fault": "df"}, "Unknown fault"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(mx.Error, match=message):
        mx.calibrate(COLOURED, **keywords)
