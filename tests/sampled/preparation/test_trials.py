"""Trials with levels of their own, and persistent trials without."""

import numpy as np
import pytest
from scipy.signal import lfilter

import mdexact as mx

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
