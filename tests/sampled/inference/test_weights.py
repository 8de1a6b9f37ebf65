"""The weights of rows: how they are found, and the power that they win."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import mdexact as mx
from mdexact.sampled.inference.selection.pilot import row_weights
from mdexact.sampled.inference.weights import _around
from mdexact.sampled.series import Series
from tests.sampled.inference.test_messy import volatility

STEPS = np.arange(2000)[:, None]
DEVIATIONS = {
    "steady": lambda rng: 1,
    "a loud stretch": lambda rng: np.where(STEPS > 1850, 6, 1),
    "a loud stretch in the target": lambda rng: np.where(STEPS > 1850, [1, 6], 1),
    "shared volatility": lambda rng: volatility(rng, 2000),
    "a source that is mostly off": lambda rng: np.where(STEPS > 1800, [3.2, 1], [0.05, 1]),
}


def found(kind, lag, seeds, **options):
    """The share of runs that find a link which steady variance shows over 9 times in 10."""
    count = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        data = rng.standard_normal((2000, 2)) * DEVIATIONS[kind](rng)
        data[:, 1] += (0.11 if lag < 2 else 0.14) * np.roll(data[:, 0], lag)
        count += bool(mx.infer(data, **options).skeleton)
    return count / len(seeds)


@pytest.mark.parametrize("kind", DEVIATIONS)
@pytest.mark.parametrize(
    ("lag", "search"),
    [(0, "local"), (1, "local"), (9, "local"), (0, "full-past"), (9, "full-past")],
)
def test_changing_variance_costs_under_a_quarter_of_the_power(kind, lag, search):
    assert found(kind, lag, range(40), search=search) >= 0.75 * 0.9


def test_the_kernel_leaves_each_row_out():
    values = np.random.default_rng(0).uniform(size=(2, 50))
    kernel = np.exp(-abs(np.arange(50) - np.arange(50)[:, None]) / 7) - np.eye(50)
    np.testing.assert_allclose(_around(values, 7), values @ kernel)


def test_only_the_node_whose_variance_changes_gets_weights():
    runs = [np.random.default_rng(seed).standard_normal((2000, 4)) for seed in range(20)]
    assert sum(row_weights(Series(data), 2).steady for data in runs) >= 18
    own = row_weights(Series(runs[0] * np.where(STEPS > 1000, [1, 3, 1, 1], 1)), 2).own
    assert [each is None for each in own] == [True, False, True, True]
    assert own[1][:900].mean() / own[1][1100:].mean() == pytest.approx(9, rel=0.25)


@pytest.mark.parametrize("delay", [2, 12])
def test_ten_pulses_show_a_link(delay):
    rng = np.random.default_rng(delay)
    u = 0.1 * rng.standard_normal(2000) + 10 * np.isin(STEPS[:, 0], rng.choice(1900, 10))
    y = signal.lfilter([0] * delay + [0.5], [1, -0.7], u + rng.standard_normal(2000))
    assert mx.infer(pd.DataFrame({"u": u, "y": y}), clean=False).delayed == [("u", "y")]


def test_a_slow_link_shows_through_coarse_sensors():
    def gauges(rng):
        upper = signal.lfilter([1], np.poly([0.995, 0.95]), rng.standard_normal(3000))
        lower = np.roll(upper, 12) + signal.lfilter([20], [1, -0.995], rng.standard_normal(3000))
        return np.c_[upper, lower][50:] + 10 * rng.standard_normal((2950, 2))

    results = [mx.infer(Series(gauges(np.random.default_rng(seed)))) for seed in range(10)]
    assert sum(("y1", "y2") in result.delayed for result in results) >= 9


@pytest.mark.parametrize("search", ["local", "full-past", "exhaustive"])
def test_an_input_is_never_a_target_and_may_be_a_pure_sinusoid(search):
    u, noise = np.sin(0.3 * STEPS[:, 0]), np.random.default_rng(0).standard_normal((2, 2000))
    data = pd.DataFrame({"y": 0.5 * np.roll(u, 2) + noise[0], "u": u, "other": noise[1]})
    result = mx.infer(data, search=search, inputs=["u"], clean=False)
    assert result.skeleton == {frozenset("uy")} and result.settings["inputs"] == ["u"]
    assert result.test("delayed", "y", "u") is None
    with pytest.raises(mx.InputError, match=r"'u' is exactly predictable.*`inputs`"):
        mx.infer(data, search=search, clean=False)


@pytest.mark.parametrize("noise", [0.01, 0.3])
def test_one_step_of_an_input_shows_its_link(noise):
    u, count = 1.0 * (np.arange(500) >= 250), 0
    for seed in range(10):
        errors = noise * np.random.default_rng(seed).standard_normal(500)
        y = signal.lfilter([0, 1], [1, -0.5], u + errors)
        count += mx.infer(pd.DataFrame({"u": u, "y": y}), inputs="u").delayed == [("u", "y")]
    assert count >= 9


def test_inputs_that_are_copies_or_that_prior_knowledge_drives_are_refused():
    u, noise = np.random.default_rng(0).standard_normal((2, 500))
    data = pd.DataFrame({"u": u, "v": 2 * u, "y": u + noise})
    with pytest.raises(mx.InputError, match="'v' duplicates 'u'"):
        mx.infer(data, inputs=["u", "v"])
    with pytest.raises(mx.InputError, match="contradicts"):
        mx.infer(data[["u", "y"]], inputs="u", required=["y -> u"])
    assert not mx.infer(data[["u", "y"]], inputs="u", orient=True, order=["y", "u"]).oriented
    assert mx.fit(data[["u", "y"]], inputs=["u", "y"]).coefficients.empty
