"""The checks of a fit's residuals: their level, their power, and what they name."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import mdexact as mx

LINKS = {"a -> a": "0.5/z", "a -> b": "0.5/z", "b -> c": "0.4/z"}
CHAIN = mx.LDIM(links=LINKS)


def chain(rng, kind):
    """The chain, simulated here so that its noise can change."""
    noise = rng.standard_normal((600, 3))
    if kind == "bursts":
        noise *= np.where(np.arange(600) % 200 < 50, 4, 1)[:, None]
    for t in range(1, 600):
        noise[t] += noise[t - 1, [0, 0, 1]] * [0.5, 0.5, 0.4]
    if kind == "gaps":
        noise[rng.random(600) < 0.03] = np.nan
    pieces = np.split(noise, 40 if kind == "trials" else 1)
    return [pd.DataFrame(piece, columns=list("abc")) for piece in pieces]


@pytest.mark.parametrize("kind", ["steady", "bursts", "gaps", "trials"])
def test_right_models_mostly_pass(kind):
    rng, graphs = np.random.default_rng(0), ["full", mx.reconstruct(CHAIN)]
    passed = [mx.fit(chain(rng, kind), g, 1).diagnostics.passed for g in graphs * 75]
    assert 0.9 <= np.mean(passed) < 1


def test_the_statistic_is_the_robust_score_test():
    data = mx.simulate(CHAIN, 20_000, seed=0)
    diagnostics = mx.fit(data, "full", 1).diagnostics
    assert diagnostics.whiteness.count == 3 * 3 * 12
    for term in diagnostics.whiteness.omissions[:3]:
        rows = slice(diagnostics.horizon, None)
        design = np.c_[np.ones(len(data)), data.shift(1), data[term.source].shift(term.lag)][rows]
        wider = sm.OLS(data[term.target].to_numpy()[rows], design)
        t = wider.fit().tvalues[-1]
        assert term.correlation == pytest.approx(t / np.sqrt(t**2 + wider.df_resid))
        smaller = min(t, wider.fit(cov_type="HC0").tvalues[-1], key=abs)
        assert term.z == pytest.approx(smaller, rel=0.01)


@pytest.mark.parametrize(
    ("link", "gain", "lag", "check", "remedy"),
    [
        ("c -> c", "0.2/z^2", 2, "whiteness", "lags=2"),
        ("b -> b", "0.2/z^12", 12, "whiteness", "lags=12"),
        ("c -> b", "0.2/z", 1, "whiteness", "that link"),
        ("a -> c", "0.2", 0, "correlation", "feedthrough"),
    ],
)
def test_what_is_left_out_is_named(link, gain, lag, check, remedy):
    data = mx.simulate(mx.LDIM(links=LINKS | {link: gain}), 2000, seed=1)
    fitted = mx.fit(data, mx.reconstruct(CHAIN), 1)
    worst = getattr(fitted.diagnostics, check).worst
    assert not fitted.diagnostics.passed
    assert (f"{worst.source} -> {worst.target}", worst.lag) == (link, lag)
    assert remedy in str(fitted)
    assert fitted.to_dict()["diagnostics"][check]["passed"] is False
    assert "failed" in fitted.plot().get_suptitle()


def test_one_link_shows_among_fifty_nodes():
    links = {f"n{k} -> n{k + 1}": "0.5/z" for k in range(49)}
    data = mx.simulate(mx.LDIM(links=links | {"n7 -> n31": "0.2/z"}), 2000, seed=0)
    graph = mx.infer(mx.simulate(mx.LDIM(links=links), 2000, seed=1), lags=1, alpha=1e-6)
    whiteness = mx.fit(data, graph, 1).diagnostics.whiteness
    assert (whiteness.passed, str(whiteness.worst)) == (False, "n7 -> n31 at lag 1")


def test_trials_too_short_for_a_further_lag_say_so():
    trials = np.split(np.random.default_rng(0).standard_normal((200, 2)), 100)
    fitted = mx.fit(trials, "full", 1)
    assert fitted.diagnostics.whiteness.count == 0
    assert "no test beyond lag 1" in str(fitted)
    assert len(fitted.plot().axes) == 3
