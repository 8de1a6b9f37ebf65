"""Filtered data: what is taken for them, what is not, and whether the advice works."""

import re

import numpy as np
import pytest
from scipy import signal

import mdexact as mx
from mdexact.sampled.preparation.bands import empty_band, look_independent
from mdexact.sampled.series import Series

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
T = np.arange(2000)


def noise(rng, poles=(0.4,), rows=800, zeros=()):
    white = rng.standard_normal((rows + 400, 5))
    return signal.lfilter(np.atleast_1d(np.poly(zeros)), np.poly(poles).real, white, axis=0)[400:]


def butterworth(data, *design, order=4, apply=signal.sosfilt):
    return apply(signal.butter(order, *design, output="sos"), data, axis=0)[400:-400]


def filtered(rng, *design, rows=3000):
    return butterworth(rng.standard_normal((rows + 800, 3)), *design)


def epochs(data):
    """1 to 40 Hz at 128 Hz, in epochs of 1.5 s."""
    passed = butterworth(data, [1 / 64, 40 / 64], "band", apply=signal.sosfiltfilt)
    return passed[: 15 * 192].reshape(15, 192, -1)


@pytest.mark.parametrize(
    ("design", "inside"),
    [([0.2], 0.45), ([0.7], 0.49), ([0.3, "high"], 0.01), ([[0.3, 0.6], "bandstop"], 0.22)],
)
def test_names_the_empty_band(design, inside):
    rng = np.random.default_rng(1)
    message = empty_band(Series(np.c_[rng.standard_normal(3000), filtered(rng, *design)]))
    low, high = message.split("from ")[1].split(" cycles")[0].split(" to ")
    assert "'y2' looks filtered, and so do 2 more" in message
    assert float(low) <= inside <= float(high) < float(low) + 0.4


FILTERS = {
    "low-pass": (True, lambda x: butterworth(x, 0.2)),
    "narrow": (True, lambda x: butterworth(x, 0.1, order=8, apply=signal.sosfiltfilt)),
    "FIR": (True, lambda x: signal.lfilter(signal.firwin(65, 0.3), 1, x, axis=0)[400:]),
    "epochs": (True, epochs),
    "band-pass": (False, lambda x: butterworth(x, [0.1, 0.3], "band")),
    "high-pass": (False, lambda x: butterworth(x, 0.3, "high")),
    "notch": (False, lambda x: butterworth(x, [0.35, 0.45], "stop", apply=signal.sosfiltfilt)),
}


@pytest.mark.parametrize("kind", FILTERS)
def test_the_advice_gives_back_the_link(kind):
    rng, (low_pass, apply) = np.random.default_rng(3), FILTERS[kind]
    data = noise(rng, rows=3800)[:, :3]
    data[1:, 1] += 0.8 * data[:-1, 0]
    data = apply(data)
    message = empty_band(Series(data))
    share = float(re.search(r"with (\S+) times its standard deviation", message)[1])
    mended = [data + share * data.reshape(-1, 3).std(axis=0) * rng.standard_normal(data.shape)]
    assert ("one row in" in message) == low_pass
    if low_pass:
        mended.append(data[..., :: int(re.search(r"one row in (\d+)", message)[1]), :])
    for series in map(Series, mended):
        assert empty_band(series) is None
        assert mx.infer(series, alpha=0.001).skeleton == {frozenset(("y1", "y2"))}


def resonance(radius):
    return radius * np.exp([0.7j, -0.7j])


ORDINARY = {
    "smooth": lambda r: noise(r, [0.9] * 4),
    "oversampled": lambda r: noise(r, [0.99] * 3),
    "walk": lambda r: noise(r).cumsum(axis=0),
    "resonant": lambda r: noise(r, resonance(0.99)),
    "zero on the circle": lambda r: noise(r, zeros=[-1]),
    "double zero": lambda r: noise(r, zeros=[0.9, 0.9]),
    "rare events": lambda r: 1.0 * (r.random((800, 5)) < 0.01),
    "resonant trials": lambda r: [noise(r, resonance(0.95), 100) for _ in range(8)],
    "smooth trials": lambda r: [noise(r, [0.9] * 3, 40) for _ in range(12)],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_unfiltered_series_have_no_empty_band(kind):
    for seed in range(20):
        assert empty_band(Series(ORDINARY[kind](np.random.default_rng(seed)))) is None


DESIGNED = {
    "held PRBS": np.resize(np.repeat(signal.max_len_seq(4)[0] * 2.0 - 1, 4), 2000),
    "square": np.sign(np.sin(np.pi * (T + 0.5) / 10)),
    "multisine": sum(np.sin(np.pi * k * T / 100 + k * k) for k in range(1, 40, 3)),
    "staircase": np.repeat([1.0, 2, 4, 3], 500),
    "ramps": np.interp(T, T[::250], [0, 1, 1, 3, 2, 0, 1, 2]),
}


@pytest.mark.parametrize("kind", DESIGNED)
@pytest.mark.parametrize("deviation", [0, 0.001, 0.02])
def test_a_designed_input_and_its_response_are_not_filtered(kind, deviation):
    data = np.c_[DESIGNED[kind], signal.lfilter([0, 0, 0.3], [1, -0.7], DESIGNED[kind])]
    data += deviation * np.random.default_rng(0).standard_normal(data.shape)
    assert empty_band(Series(data)) is None


def test_a_named_input_may_have_an_empty_band():
    data = np.c_[signal.chirp(T, 0.001, 2000, 0.15), np.random.default_rng(0).standard_normal(2000)]
    assert "'y1'" in empty_band(Series(data))
    assert empty_band(Series(data, inputs="y1")) is None
    assert empty_band(Series(data, inputs=["y1", "y2"])) is None
    assert "'y2'" in empty_band(Series(data[:, ::-1], inputs="y1"))


def test_a_filter_does_not_blind_the_test_of_independence():
    data = filtered(np.random.default_rng(0), 0.2)
    assert look_independent(Series(data))
    data[3:, 1] += 0.3 * data[:-3, 0]
    assert not look_independent(Series(data))


@pytest.mark.parametrize("design", [[0.02], [0.2], [[0.1, 0.3], "band"]])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_order_stops_where_conditioning_gives_out(design):
    data = filtered(np.random.default_rng(2), *design, rows=8000)
    assert mx.f_test(data, "y1", "y2/z", ["y1/z"]).p_value > 1e-3
    with pytest.raises(mx.InputError, match="looks filtered"):
        mx.f_test(data, "y1", "y2/z", ["y1/z"], lags=200)
