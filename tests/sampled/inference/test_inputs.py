"""Designed inputs keep their links, and seasons that no series explains give none."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import mdexact as mx
from mdexact.sampled.preparation.cleaning import cleaned

T = np.arange(1500)
PRBS = np.resize(signal.max_len_seq(5)[0] * 2.0 - 1, len(T))
SQUARE = np.sign(np.sin(2 * np.pi * (T + 0.5) / 60))
MULTISINE = sum(np.sin(np.pi * k * T / 100 + k * k) for k in range(1, 40, 3))


def plant(rng, u, zeros=(0, 0, 0.5), poles=(1, -0.7), recording=0.02):
    """An input, its response, and a bystander."""
    noise = rng.normal(size=(len(u), 3)) * [recording, 0.1, 1]
    return pd.DataFrame({"u": u, "y": signal.lfilter(zeros, poles, u), "b": 0}) + noise


def hum(rng):
    return np.sin(2 * np.pi * T[:, None] / 7.3 + rng.uniform(0, 7, 3))


EXPERIMENTS = {
    "prbs": lambda r: plant(r, PRBS),
    "long prbs": lambda r: plant(r, np.tile(signal.max_len_seq(8)[0] * 2.0 - 1, 3)),
    "square": lambda r: plant(r, SQUARE),
    "multisine": lambda r: plant(r, MULTISINE),
    "replayed": lambda r: [plant(r, u) for u in [r.normal(size=200)] * 5],
    "noiseless": lambda r: plant(r, PRBS, recording=0),
    "noiseless triangle": lambda r: plant(r, signal.sawtooth(np.pi * T / 40, 0.5), recording=0),
    "late": lambda r: plant(r, PRBS, zeros=[0] * 12 + [0.5]),
    "resonant": lambda r: plant(r, PRBS, poles=(1, -1.6, 0.9)),
    "hum": lambda r: plant(r, PRBS) + hum(r),
    "trend": lambda r: plant(r, SQUARE) + T[:, None] / 500,
}


@pytest.mark.parametrize("inputs", [None, ["u"]])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_input_keeps_its_link(name, inputs):
    result = mx.infer(EXPERIMENTS[name](np.random.default_rng(1)), inputs=inputs, alpha=1e-3)
    assert ("u", "y") in result.delayed and len(result.skeleton) == 1
    assert any("taken out" in note for note in result.notes) == (name in ("hum", "trend"))


def test_a_declared_input_keeps_its_hum_and_a_bystander_does_not():
    rng = np.random.default_rng(0)
    series = mx.Series(plant(rng, PRBS) + hum(rng), inputs=["u"])
    left = cleaned(series).series.scales / series.scales
    assert left[0] == pytest.approx(1) and left[2] ** 2 == pytest.approx(2 / 3, abs=0.05)


def test_only_the_head_of_a_chain_is_a_carrier():
    rng = np.random.default_rng(0)
    data = plant(rng, PRBS)
    data["z"] = signal.lfilter([0, 0.6], [1, -0.4], data.y) + 0.1 * rng.normal(size=len(T))
    series = mx.Series(data)
    cleaning = cleaned(series)
    assert cleaning.carriers.tolist() == [True, False, False, False]
    assert np.array_equal(cleaning.series.values, series.values)
    assert cleaning.induced.scales[0] == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize("column", [np.sin(0.31 * T), PRBS, T // 400])
def test_a_column_without_noise_is_an_input(column):
    result = mx.infer(np.c_[np.random.default_rng(0).normal(size=(len(T), 2)), column])
    assert result.settings["inputs"] == ["y3"] and "no noise" in result.notes[-1]


def test_a_sinusoid_is_a_season_unless_it_is_declared():
    data = plant(np.random.default_rng(0), np.sin(T / 3))
    result = mx.infer(data)
    assert not result.skeleton and "name it in `inputs`" in result.notes[0]
    assert mx.infer(data, inputs=["u"]).skeleton == {frozenset("uy")}


def test_a_noisy_square_wave_shows_its_link_though_its_lags_act_together():
    runs = (plant(np.random.default_rng(seed), SQUARE, recording=0.1) for seed in range(30))
    assert all(("u", "y") in mx.infer(data, inputs="u").delayed for data in runs)


def test_a_noiseless_sinusoid_is_an_input():
    for seed in range(5):
        result = mx.infer(
            plant(np.random.default_rng(seed), np.sin(T / 7), recording=0), alpha=1e-3
        )
        assert result.skeleton == {frozenset("uy")} and result.settings["inputs"] == ["u"]


def test_a_response_that_has_a_near_copy_keeps_its_input():
    rng = np.random.default_rng(0)
    data = plant(rng, 1.0 * (T % 50 < 10), [0, 0, 0, 0.3, 0.2], [1, -1.1, 0.3], recording=0.03)
    data["z"] = signal.lfilter([0, 0.5], [1, -0.4], data.y) + 0.3 * rng.normal(size=len(T))
    assert mx.infer(data, alpha=1e-3).delayed == [("u", "y"), ("y", "z")]


@pytest.mark.parametrize("shapes", [1, 4])
def test_strong_seasons_are_no_inputs(shapes):
    rng = np.random.default_rng(0)
    seasons = 8 * rng.normal(size=(24, shapes))[T % 24] * rng.uniform(1, 2, 4)
    cleaning = cleaned(mx.Series(seasons + rng.normal(size=(len(T), 4))))
    assert not cleaning.carriers.any() and cleaning.series.scales.max() < 1.1


@pytest.mark.parametrize("period", [10, 10.001])
def test_a_period_may_divide_the_length(period):
    u = np.sin(2 * np.pi * np.arange(2500) / period)
    data = plant(np.random.default_rng(0), u, recording=0)
    assert mx.infer(data, alpha=1e-3).skeleton == {frozenset("uy")}


@pytest.mark.parametrize("decimals", [2, 3, 4, 6])
def test_a_sinusoid_saved_with_few_decimals_is_an_input(decimals):
    data = plant(np.random.default_rng(0), np.sin(T / 5.1), recording=0).round(decimals)
    assert mx.infer(data, alpha=1e-3).skeleton == {frozenset("uy")}


def test_whole_pasts_refuse_a_short_record_without_noise():
    t = np.arange(70)[:, None]
    sines = sum(np.sin(np.pi * k * t / 20 + k * k + np.arange(2)) for k in (1, 3, 7, 11))
    with pytest.raises(mx.InputError, match="looks filtered"):
        mx.infer(np.c_[sines, t % 50 < 25], search="full-past")
