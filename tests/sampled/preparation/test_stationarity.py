import warnings

import numpy as np
import pytest
from scipy.signal import lfilter

import mdexact as mx


def panel(trials, rows, pole, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(trials, rows + 100, 3))
    return lfilter([1], [1, -pole], noise, axis=1)[:, 100:], rng.normal(size=(trials, 1, 1))


@pytest.mark.parametrize(("trials", "rows"), [(1000, 4), (200, 10)])
def test_levels_of_short_trials_are_named(trials, rows):
    series, levels = panel(trials, rows, 0.5)
    with pytest.warns(mx.NonStationaryWarning, match="level of their own in each trial"):
        result = mx.infer(series + 2 * levels)
    assert any("level of their own" in note for note in result.notes)


@pytest.mark.parametrize("pole", [0, 0.5, 0.9])
def test_persistence_in_short_trials_is_no_level(pole):
    with warnings.catch_warnings(action="error"):
        assert not mx.infer(panel(1000, 4, pole)[0]).notes
