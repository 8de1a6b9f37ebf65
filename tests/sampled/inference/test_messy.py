"""Series as users have them, through the defaults of `infer`. The truth is how they are drawn."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from scipy.stats import binom

import mdexact as mx

pytestmark = pytest.mark.filterwarnings("error")

ROWS, NODES = 1000, 6
NONE, CHAIN = set(), {(k, k + 1) for k in range(NODES - 1)}
STEPS = np.arange(ROWS)[:, None]


def white(rng, rows=ROWS):
    return rng.standard_normal((rows, NODES))


def memory(noise, pole=0.5):
    return signal.lfilter([1], [1, -pole], noise, axis=0)


def chain(noise, pole=0.5):
    series = memory(noise, pole)
    for k in range(1, NODES):
        series[:, k] = memory(noise[:, k] + 0.5 * np.r_[0, series[:-1, k - 1]], pole)
    return series


def shared_garch(rng):
    noise, variance = white(rng), 1.0
    for row in noise:
        row *= np.sqrt(variance)
        variance = 0.02 + 0.28 * np.mean(row**2) + 0.7 * variance
    return noise


def volatility(rng, rows=ROWS, count=1):
    return np.exp(memory(0.25 * rng.standard_normal((rows, count)), 0.97))


def glitches(rng):
    series = memory(white(rng))
    series[rng.choice(ROWS, 5, replace=False)] += 15
    return series


def loud_children(rng):
    noise = white(rng)
    noise[400:600, 1:] *= 20
    return noise + noise[:, :1] * (np.arange(NODES) > 0)


def loud_parent(rng):
    noise = white(rng)
    noise[:, :1] *= np.where(STEPS // 200 == 2, 3, 0.05)
    return noise + 0.4 * noise[:, :1] * (np.arange(NODES) > 0)


def dated(series):
    return pd.DataFrame(
        series, pd.date_range("2020", periods=len(series), freq="h"), list("abcdef")
    )


def panel(rng):
    index = pd.MultiIndex.from_product([range(300), range(4)], names=["subject", "time"])
    return pd.DataFrame(
        np.vstack([chain(white(rng, 44))[40:] for _ in range(300)]), index, list("abcdef")
    )


def evoked(rng):
    response = 3 * np.exp(-(((STEPS[:100] - 30 - 3 * np.arange(NODES)) / 5) ** 2))
    return [memory(white(rng, 100)) + response for _ in range(20)]


def smooth_link(rng):
    source = rng.standard_normal(3000)
    return np.c_[
        source, signal.lfilter(*signal.butter(8, 0.05), source) + rng.standard_normal(3000)
    ]


def hub(rng, children=16):
    noise = rng.standard_normal((3000, children + 1))
    return noise + 0.5 * noise[:, :1] * (np.arange(children + 1) > 0)


def filtered(series, *design):
    return signal.sosfilt(signal.butter(4, *design, output="sos"), series, axis=0)[200:]


CASES = {
    "clean": (CHAIN, lambda r: chain(white(r))),
    "variance-break": (CHAIN, lambda r: chain(white(r) * np.where(STEPS >= 800, 3, 1))),
    "shared-garch": (CHAIN, lambda r: chain(shared_garch(r))),
    "shared-volatility": (CHAIN, lambda r: chain(white(r) * volatility(r))),
    "own-volatility": (CHAIN, lambda r: chain(white(r) * volatility(r, count=NODES))),
    "skewed-volatility": (
        CHAIN,
        lambda r: chain((r.exponential(size=(ROWS, NODES)) - 1) * volatility(r)),
    ),
    "burst": (NONE, lambda r: memory(white(r) * np.where(abs(STEPS - 500) < 8, 20, 1), 0.9)),
    "loud-children": ({(0, k) for k in range(1, NODES)}, loud_children),
    "loud-parent": ({(0, k) for k in range(1, NODES)}, loud_parent),
    "glitches": (NONE, glitches),
    "joint-t4": (CHAIN, lambda r: chain(white(r) / np.sqrt(r.chisquare(4, (ROWS, 1)) / 4))),
    "trial-gains": (
        NONE,
        lambda r: [memory(white(r, 100)) * np.exp(0.5 * r.normal()) for _ in range(10)],
    ),
    "one-wild-row": (NONE, lambda r: memory(white(r)) + 20 * white(r) * (STEPS == 500)),
    "lognormal": (NONE, lambda r: np.exp(white(r))),
    "rare-events": (NONE, lambda r: 1.0 * (r.random((ROWS, NODES)) < 0.01)),
    "seasonal": (NONE, lambda r: white(r) + 2 * np.sin(np.pi * STEPS / 6)),
    "evoked": (NONE, evoked),
    "newest-first": (CHAIN, lambda r: dated(chain(white(r)))[::-1]),
    "gaps": (
        CHAIN,
        lambda r: dated(chain(white(r, 1430), 0.7))[np.repeat(r.random(143) < 0.7, 10)],
    ),
    "panel": (CHAIN, panel),
    "smooth-link": ({(0, 1)}, smooth_link),
    "hub": ({(0, k) for k in range(1, 17)}, hub),
}


def links(result):
    number = result.nodes.index
    delayed = {(number(a), number(b)) for a, b in result.delayed}
    return delayed | {tuple(sorted(map(number, pair))) for pair in result.feedthrough}


def check(draw, truth, runs=8, **options):
    """False links are within sampling error of alpha, and nine links in ten are found."""
    results = [mx.infer(draw(np.random.default_rng(seed)), **options) for seed in range(runs)]
    size = len(results[0].nodes)
    false = sum(len(links(result) - truth) for result in results)
    assert false <= binom.isf(0.005, runs * (size * (size - 1) // 2 - len(truth)), 0.01)
    assert sum(len(links(result) & truth) for result in results) >= 0.9 * runs * len(truth)
    return results


@pytest.mark.parametrize("name", CASES)
def test_the_level_holds_and_the_links_are_found(name):
    truth, draw = CASES[name]
    results = check(draw, truth, runs=20 if name in ("shared-garch", "lognormal") else 8)
    if word := {"evoked": "evoked", "seasonal": "cycle", "one-wild-row": "wild"}.get(name):
        assert all(word in " ".join(result.notes) for result in results)


def test_a_code_for_missing_values_is_named():
    rng = np.random.default_rng(0)
    with pytest.raises(mx.InputError, match=r"-999.*missing"):
        mx.infer(np.where(rng.random((ROWS, NODES)) < 0.01, -999, chain(white(rng))))


@pytest.mark.parametrize("design", [(0.2,), ([0.1, 0.3], "band")])
@pytest.mark.parametrize("seed", range(4))
def test_filtered_series_have_no_link_only_if_they_are_independent(design, seed):
    noise = white(np.random.default_rng(seed), 2200)
    with pytest.raises(mx.InputError, match="looks filtered"):
        mx.infer(filtered(chain(noise), *design))
    result = mx.infer(filtered(noise[:, :3], *design))
    assert not result.skeleton and "looks filtered" in result.notes[-1]


@pytest.mark.parametrize("shape", [(40, 3, 200), (32, 500)])
def test_swapped_axes_are_refused(shape):
    noise = np.random.default_rng(0).standard_normal(shape)
    with pytest.raises(mx.InputError, match=r"transpose|swap"):
        mx.infer(signal.lfilter([1], [1, -0.5], noise))


def test_short_trials_keep_their_rows():
    results = check(lambda r: [chain(white(r, 61))[40:] for _ in range(46)], CHAIN)
    assert all(result.settings["rows"] >= 0.8 * 46 * 21 for result in results)


def test_hubs_of_forty():
    def sink(rng):
        noise = rng.standard_normal((3000, 41))
        noise[:, 0] += 0.5 * noise[:, 1:].sum(axis=1)
        return noise

    for draw in sink, lambda rng: hub(rng, 40):
        check(draw, {(0, k) for k in range(1, 41)}, runs=1)


def test_a_hidden_common_factor_joins_its_series_by_feedthroughs():
    rng = np.random.default_rng(0)
    result = mx.infer(rng.standard_normal((2000, 20)) + rng.standard_normal((2000, 1)))
    assert result.settings["complete"] and len(result.delayed) <= 4
    assert {node for pair in result.feedthrough for node in pair} == set(result.nodes)


def test_fdr_bounds_the_share_of_false_links():
    data = np.random.default_rng(0).standard_normal((600, 100))
    data[1:, 50:] += 0.4 * data[:-1, :50]
    truth, plain, bounded = (
        {(k, k + 50) for k in range(50)},
        mx.infer(data),
        mx.infer(data, fdr=0.05),
    )
    assert len(links(plain) - truth) > 10 and "4,950 pairs" in plain.notes[-1]
    assert truth <= links(bounded) and len(links(bounded) - truth) <= 6


COVARIATES = {
    "dummies": np.eye(7)[np.arange(ROWS) % 7],
    "trend": np.c_[STEPS / 300, (STEPS / 500) ** 2],
    "stimulus": 1.0 * (STEPS % 50 < 10),
    "driver": np.random.default_rng(99).standard_normal((ROWS, 1)),
}


@pytest.mark.parametrize("name", COVARIATES)
def test_covariates_are_given_and_are_no_nodes(name):
    table = COVARIATES[name]

    def draw(rng):
        return chain(white(rng)) + table @ rng.uniform(1, 3, (table.shape[1], NODES))

    assert len(check(draw, CHAIN, runs=4, covariates=table)[0].nodes) == NODES
