"""Trials with levels of their own, and persistent trials without."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import mdexact as mx
from mdexact.sampled.preparation.trials import _hidden_levels

pytestmark = pytest.mark.filterwarnings("error")


def panel(trials, rows, pole, seed=0):
    """y1 -> y2 and a bystander, and a level for each trial."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(trials, rows + 100, 3))
    noise[:, :, 1] += lfilter([0, 0.5], [1, -pole], noise[:, :, 0], axis=1)
    return lfilter([1], [1, -pole], noise, axis=1)[:, 100:], rng.normal(size=(trials, 1, 1))


@pytest.mark.parametrize(("trials", "rows"), [(1000, 5), (400, 10)])
def test_levels_of_short_trials_are_refused_and_the_remedy_works(trials, rows):
    series, levels = panel(trials, rows, 0.3)
    with pytest.raises(mx.InputError, match=r"level of their own in each trial.*`covariates`"):
        mx.infer(series + 3 * levels)
    data = np.concatenate([series + 3 * levels, np.repeat(levels, rows, axis=1)], axis=2)
    assert mx.infer(data, covariates=["y4"], alpha=1e-3).skeleton == {frozenset(["y1", "y2"])}


@pytest.mark.parametrize(("trials", "rows"), [(40, 100), (200, 50)])
def test_taking_out_levels_reverses_no_link(trials, rows):
    right = 0
    for seed in range(10):
        series, levels = panel(trials, rows, 0.5, seed)
        result = mx.infer(series + 3 * levels)
        right += result.delayed == [("y1", "y2")] and "own mean" in result.notes[0]
    assert right >= 9


@pytest.mark.parametrize("pole", [0, 0.5, 0.9])
@pytest.mark.parametrize("rows", [4, 12])
def test_persistence_in_short_trials_is_no_level(pole, rows):
    assert not mx.infer(panel(1000, rows, pole)[0]).notes


def chain(trials, rows, pole, seed):
    """y1 -> ... -> y5, each slower and louder than the last, and a level for each trial."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(5, trials, rows + 100))
    for k in range(5):
        y[k] = lfilter([1], [1, -pole], y[k] + (k > 0) * lfilter([0, 0.5], [1], y[k - 1]))
    return np.moveaxis(y[:, :, 100:], 0, 2), rng.normal(size=(trials, 1, 1))


@pytest.mark.parametrize("seed", range(5))
def test_a_level_that_persistence_hides_is_found(seed):
    series, levels = chain(40, 100, 0.8, seed)
    assert "own mean" in mx.infer(series + levels).notes[0]
    assert not mx.infer(series).notes


@pytest.mark.parametrize("seed", range(5))
def test_smooth_trials_have_no_trend(seed):
    assert not mx.infer(chain(20, 200, 0.9, seed)[0]).notes


@pytest.mark.parametrize("lag", [9, 20, 50])
def test_a_late_link_is_no_hidden_level(lag):
    series = np.random.default_rng(0).normal(size=(300, 100 + lag, 3))
    series[:, lag:, 1] += series[:, :-lag, 0]
    assert not len(_hidden_levels(mx.Series(series[:, lag:]), np.arange(3), 6))


@pytest.mark.parametrize("pause", [20, 5000])
def test_a_pause_in_each_trial_changes_no_finding_of_levels(pause):
    series, levels = chain(40, 100, 0.8, seed=0)
    time = pd.Index(np.r_[0:30, pause + 30 : pause + 100], name="time")
    for size in 0, 3:
        trials = [pd.DataFrame(trial, time).add_prefix("y") for trial in series + size * levels]
        assert any("own mean" in note for note in mx.infer(trials).notes) == bool(size)
