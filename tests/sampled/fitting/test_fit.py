import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter
from statsmodels.api import OLS
from statsmodels.tsa.api import VAR

import mdexact as mx
from tests.sampled.fitting.truth import NODES, coverage, simulate, truth


def terms(fitted):
    return set(fitted.coefficients[["source", "target", "lag"]].itertuples(index=False, name=None))


def test_the_full_var_agrees_with_statsmodels():
    data = simulate(400, 0)
    ours, theirs = mx.fit(data, "full", 3), VAR(data).fit(3)
    np.testing.assert_allclose(ours.estimate.coefs[1:], theirs.coefs, rtol=1e-7)
    np.testing.assert_allclose(ours.covariance, theirs.sigma_u, rtol=1e-9)
    assert ours.model == mx.interop.from_var(*ours.estimate.reduced(), nodes=NODES)


def test_errors_are_hc2_with_trials_gaps_and_covariates():
    trials = [simulate(150, seed, "burst") for seed in range(3)]
    for seed, trial in enumerate(trials):
        trial["u"] = np.random.default_rng(10 + seed).normal(size=150)
        trial["b"] += 500 * trial["u"]
    trials[1].loc[40, "c"] = np.nan
    fitted = mx.fit(trials, "full", 1, covariates=["u"])
    rows = pd.concat([t.join(t.shift().add_suffix("1")).dropna() for t in trials]).assign(one=1)
    pasts = ["a1", "b1", "c1", "d1", "u", "u1"]
    peer = OLS(rows["b"], rows[[*pasts, "one"]]).fit(cov_type="HC2")
    ours = fitted.coefficients.query("target == 'b'")
    assert fitted.rows == len(rows)
    np.testing.assert_allclose(ours.estimate, peer.params[pasts], rtol=1e-7)
    np.testing.assert_allclose(ours.error, peer.bse[pasts], rtol=2e-3)


@pytest.mark.parametrize("variance", ["steady", "burst"])
def test_intervals_cover(variance):
    assert all(0.91 <= share <= 0.99 for share in coverage(variance, None, 50))


def test_each_link_gets_its_own_lags_in_the_units_of_the_data():
    fitted = mx.fit(simulate(20_000, 0))
    assert (fitted.structure.terms == (truth() != 0)).all()
    np.testing.assert_allclose(fitted.estimate.coefs, truth(), rtol=0.08)
    assert json.loads(json.dumps(fitted.to_dict()))["lags"] == 2


def test_a_long_delay_is_one_term():
    data = mx.simulate(mx.LDIM(links={"a -> b": "0.5/z^17"}), 3000, seed=0)
    assert terms(mx.fit(data)) == {("a", "b", 17)}


def test_given_lags_are_all_kept_and_the_columns_may_stand_in_any_order():
    net = mx.LDIM(links={"a -> b": "0.5/z"})
    fitted = mx.fit(mx.simulate(net, 500, seed=0)[["b", "a"]], mx.reconstruct(net), lags=2)
    assert terms(fitted) == {(*pair, lag) for pair in ("aa", "ab", "bb") for lag in (1, 2)}


@pytest.mark.parametrize("rows", [5000, 50_000])
def test_the_fitted_benchmark_gives_fig_5b(rows):
    again = mx.reconstruct(mx.fit(mx.simulate("benchmark", rows, seed=1)).model)
    assert again.feedthrough == [("y1", "y3"), ("y1", "y4"), ("y2", "y4"), ("y3", "y4")]
    assert again.delayed == [("y2", "y3")] and not again.undecided


def test_feedthroughs_without_arrows_become_noise_and_keep_the_spectrum():
    net = mx.LDIM(links={"a -> b": "0.8", "b -> c": "0.7", "d -> a": "0.6/z", "a -> a": "0.5/z"})
    fitted = mx.fit(mx.simulate(net, 50_000, seed=0), mx.reconstruct(net))
    assert fitted.coefficients.lag.min() == 1 and ("d", "c", 1) in terms(fitted)
    assert set(fitted.model.to_dict()["covariance"]) == {"a <-> b", "a <-> c", "b <-> c"}
    ours, true = (mx.measure(m, "spectrum", [0, 0.2, 0.5]).values for m in (fitted.model, net))
    np.testing.assert_allclose(ours, true, rtol=0.06, atol=0.06)


def test_a_dense_network_of_weak_links_keeps_them_all():
    coefs = 0.07 * np.random.default_rng(0).choice([-1, 1], (1, 6, 6))
    data = mx.simulate(mx.interop.from_var(coefs, np.eye(6)), 1000, seed=0)
    fitted = mx.fit(data)
    assert fitted.structure.terms[1].all() and "looks dense" in str(fitted)
    assert not mx.fit(data, fitted.graph).structure.terms[1].all()


def test_more_nodes_than_rows_are_fitted_if_the_graph_is_sparse():
    fitted = mx.fit(np.random.default_rng(0).normal(size=(40, 60)))
    assert np.linalg.eigvalsh(fitted.covariance).min() > 0


def test_a_random_walk_is_flagged_though_its_fit_is_stable():
    with pytest.warns(mx.NonStationaryWarning):
        mx.fit(np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=0), "full")


def test_independent_noise_has_no_terms():
    fitted = mx.fit(np.random.default_rng(0).normal(size=(500, 3)))
    assert fitted.coefficients.empty and not fitted.model.links and str(fitted)


@pytest.mark.parametrize("graph", [None, "full"])
def test_an_unstable_fit_gives_coefficients_and_no_model(graph):
    y = np.random.default_rng(0).normal(size=(200, 2))
    for t in range(1, len(y)):
        y[t, 0] += 1.03 * y[t - 1, 0]
    fitted = mx.fit(y, graph, 1)
    assert fitted.coefficients.estimate[0] == pytest.approx(1.03, abs=0.01)
    assert "unstable" in str(fitted)
    with pytest.raises(mx.ModelError, match=r"unstable.*modulus 1\.0"):
        _ = fitted.model


def test_bad_input_names_its_cause():
    data, graph = simulate(100, 0), mx.reconstruct(mx.LDIM(links={"a -> x": "1/z"}))
    with pytest.raises(mx.InputError, match="'x' only in the graph; 'b', 'c', 'd' only in the"):
        mx.fit(data, graph)
    with pytest.raises(mx.InputError, match="Too few rows"):
        mx.fit(data, "full", 30)
    with pytest.raises(mx.InputError, match="Too few rows"):
        mx.fit(data[:10])
    with pytest.raises(mx.InputError, match="graph must be"):
        mx.fit(data, "sparse")


def test_quiet_rows_count_for_more():
    deviation = np.where(np.arange(2000) > 1850, 6.0, 1)[:, None]
    graph, found = mx.reconstruct(mx.LDIM(links={"y1 -> y2": "1/z"})), []
    for seed in range(100):
        data = np.random.default_rng(seed).normal(size=(2000, 2)) * deviation
        data[1:, 1] += 0.3 * data[:-1, 0]
        fits = (mx.fit(data, graph, 1, robust=robust) for robust in (True, False))
        found.append([fit.coefficients.loc[1, ["estimate", "error"]] for fit in fits])
    estimates, errors = np.array(found, float).T
    assert estimates[0].std() < 1.2 / 2000**0.5 < 0.5 * estimates[1].std()
    assert (abs(estimates[0] - 0.3) < 1.96 * errors[0]).mean() > 0.9


@pytest.mark.parametrize("graph", [None, "full"])
def test_a_covariate_gets_the_lags_that_it_needs(graph):
    u, a, b = np.random.default_rng(0).normal(size=(3, 2000))
    data = pd.DataFrame({"a": a + np.roll(u, 16), "b": b + 2 * np.roll(u, 17), "u": u})
    fitted = mx.fit(data, graph, covariates=["u"])
    table = fitted.coefficients
    clear = table[abs(table.estimate) > 4.5 * table.error].round(1).to_numpy()[:, :4]
    assert clear.tolist() == [["u", "a", 16, 1], ["u", "b", 17, 2]]
    assert fitted.model.nodes == ("a", "b") and (table.query("source != 'u'").lag < 4).all()
    for search in "local", "full-past":
        assert not mx.infer(data, search=search, covariates=["u"]).skeleton


@pytest.mark.parametrize("graph", [None, "full"])
def test_a_season_has_no_more_terms_than_it_can_tell_apart(graph):
    quarter = np.arange(2000) % 4
    data = np.random.default_rng(0).normal(size=(2000, 2)) + quarter[:, None]
    table = mx.fit(data, graph, 2, covariates=np.eye(4)[quarter]).coefficients
    assert table.source.str.startswith("covariate").sum() == 2 * 3


@pytest.mark.parametrize("graph", [None, "full"])
def test_a_noiseless_input_gives_its_plant_and_a_model(graph):
    u = np.sign(np.sin(np.pi * (np.arange(2000) + 0.5) / 7))
    y = lfilter([0, 0, 0.5], [1, -0.7], u + np.roll(np.random.default_rng(0).normal(size=2000), 2))
    fitted = mx.fit(pd.DataFrame({"u": u, "y": y}), graph, inputs=["u"])
    assert fitted.estimate.coefs[2, 1, 0] == pytest.approx(0.5, abs=0.06)
    assert not fitted.estimate.coefs[:, 0, 1].any()
    assert mx.reconstruct(fitted.model, "granger").delayed == [("u", "y")]


def test_a_lone_pulse_has_the_error_of_one_row():
    data = np.random.default_rng(0).normal(size=(500, 2))
    table = mx.fit(data, "full", 1, covariates=1.0 * (np.arange(500) == 250)).coefficients
    np.testing.assert_allclose(table.query("source == 'covariate1'").error, 1, rtol=0.1)


@pytest.mark.parametrize("graph", [None, "full"])
def test_a_fit_can_be_pickled(graph):
    fitted = mx.fit(simulate(500, 0, "burst"), graph)
    assert pickle.loads(pickle.dumps(fitted)).to_dict() == fitted.to_dict()


def test_a_few_omitted_terms_do_not_bring_in_thousands():
    rng = np.random.default_rng(0)
    drivers = lfilter([1], [1, -0.9], rng.normal(size=(600, 4)), axis=0)
    fitted = mx.fit(0.4 * drivers @ rng.normal(size=(4, 30)) + rng.normal(size=(600, 30)))
    assert len(fitted.coefficients) < 600 and len(fitted.model.nodes) == 30


def test_a_pole_that_is_unstable_only_by_chance_gives_a_model():
    walks = (np.random.default_rng(seed).normal(size=(300, 2)).cumsum(0) for seed in range(40))
    fits = [mx.fit(mx.Series(walk), clean=False) for walk in walks]
    damped = [fit for fit in fits if "moved in" in str(fit.notes)]
    assert damped and all(fit.model and "non-stationary" in str(fit.notes) for fit in damped)


def test_filtered_data_get_the_finding_of_infer_from_every_fit():
    data = lfilter(*butter(4, 0.2), simulate(2000, 0), axis=0)
    graph = mx.infer(data, lags=3)
    (finding,) = (note for note in graph.notes if "looks filtered" in note)
    for given in None, "full", graph:
        assert finding in mx.fit(data, given, 3).notes
    for given in None, "full":
        with pytest.raises(mx.InputError, match=re.escape(finding)):
            mx.fit(data, given)
