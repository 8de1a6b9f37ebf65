import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from mdexact.errors import InputError
from mdexact.sampled.table import read_table

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan


def white(*shape):
    return np.random.default_rng(0).normal(size=shape)


def memory(*shape):
    return lfilter([1], [1, -0.6], white(*shape))


def test_an_array_is_copied_as_it_stands():
    data = white(70_000, 2)
    table = read_table(data)
    assert (table.nodes, table.steps, table.length) == (("y1", "y2"), None, 70_000)
    assert np.array_equal(table.values, data) and not np.shares_memory(table.values, data)


def test_every_layout_of_trials_gives_the_same_table():
    data = np.arange(12.0).reshape(2, 3, 2) ** 2
    frames = [pd.DataFrame(trial, columns=["y1", "y2"]) for trial in data]
    mixed = [frames[0], frames[1].iloc[:, ::-1]]
    for layout in data, list(data), data.tolist(), mixed, pd.concat(frames, keys=[7, 3]):
        table = read_table(layout)
        np.testing.assert_array_equal(table.values, [*data[0], [NAN, NAN], *data[1]])
        assert table.steps.tolist() == [0, 1, 2, 3, 0, 1, 2]
        assert (table.trial_starts.tolist(), table.length) == ([0, 4], 6)


def test_covariates_follow_their_rows():
    days = pd.to_datetime(["2020-01-05", "2020-01-03", "2020-01-02", "2020-01-01"])
    frame = pd.DataFrame({"a": [5, 3, 2, 1], "u": [50, 30, 20, 10]}, days)
    expected = [[1, 10], [2, 20], [3, 30], [NAN, NAN], [5, 50]]
    for given in frame.u, frame[["u"]].sort_index(), frame.u.to_numpy(), frame.u.tolist():
        np.testing.assert_array_equal(read_table(frame[["a"]], None, given).values, expected)
    for given in "u", ["u"]:
        table = read_table(frame, None, given)
        assert (table.nodes, table.covariates) == (("a",), ("u",))
        np.testing.assert_array_equal(table.values, expected)


def test_covariates_of_trials():
    data, own = white(2, 3, 1), np.array([[1, 2, 4], [1, 2, 4]])
    for given in own, own[..., None], list(own), own.ravel(), own[0]:
        np.testing.assert_array_equal(
            read_table(data, None, given).values[:, 1], [1, 2, 4, NAN, 1, 2, 4]
        )


def test_text_becomes_dummies_and_a_trend_stays_a_covariate():
    frame = pd.DataFrame({"a": white(12), "day": list("xyz") * 4, "trend": range(12)})
    frame.loc[5, "day"] = None
    table = read_table(frame, None, ["day", "trend"])
    assert table.covariates == ("day=y", "day=z", "trend")
    np.testing.assert_array_equal(table.values[3:6, 1:], [[0, 0, 3], [1, 0, 4], [NAN, NAN, 5]])


@pytest.mark.parametrize(
    ("given", "message"),
    [(white(29), "29 rows and the data 30"), ("y3", "Unknown column"), (3, "names of columns")],
)
def test_bad_covariates(given, message):
    with pytest.raises(InputError, match=message):
        read_table(white(30, 2), None, given)


RNG = np.random.default_rng(1)
NOISE = RNG.normal(size=1000)


@pytest.mark.parametrize("share", [0.001, 0.01, 0.3, 0.6])
@pytest.mark.parametrize(
    ("code", "series"),
    [
        (-999, NOISE),
        (-999, 1000 + 200 * NOISE),
        (-9999, RNG.poisson(3, 1000)),
        (9999, np.exp(NOISE)),
        (-99.99, 15 + 5 * NOISE),
        (999.9, (15 + 5 * NOISE).astype(np.float32)),
        (99, RNG.integers(1, 6, 1000)),
        (-32768, 100 * NOISE),
        (9.96921e36, NOISE),
    ],
)
def test_a_missing_value_code_is_named(code, series, share):
    coded = np.where(np.random.default_rng(2).permutation(1000) < 1000 * share, code, series)
    with pytest.raises(InputError) as refusal:
        read_table(np.c_[NOISE, coded])
    assert f"'y2' holds {code}" in str(refusal.value) and "missing=" in str(refusal.value)


def test_a_negative_code_among_positive_values():
    with pytest.raises(InputError, match="holds -1 in 10"):
        read_table(np.where(np.arange(1000) % 100, 20 + NOISE, -1)[:, None])


def test_odd_distributions_are_no_codes():
    rng, shape = np.random.default_rng(3), (300, 100)
    noise, rare = rng.normal(size=shape), rng.random(shape) < 0.02
    for data in (
        rare,
        99 * rare,
        rare * rng.exponential(50, shape).round(),
        ~rare * (100 + noise),
        rng.poisson(0.1, shape),
        rng.negative_binomial(0.3, 0.05, shape),
        noise.clip(-1, 1),
        np.exp(2 * noise).clip(max=99),
        (20_000 * noise).clip(-32768, 32767).round(),
        rng.standard_t(3, shape).round(),
        1e300 * noise,
    ):
        assert not read_table(data).notes


@pytest.mark.parametrize(
    "data",
    [
        white(40, 3, 200),
        white(32, 500),
        memory(300, 500),
        memory(20, 64, 100),
        list(memory(30, 6, 40)),
        pd.DataFrame(white(32, 500)),
        pd.DataFrame(white(500, 32), pd.date_range("2020", periods=500)).T,
    ],
)
def test_swapped_axes_are_refused(data):
    with pytest.raises(InputError, match=r"swapped.*transpose"):
        read_table(data)


def test_wide_data_stay_possible():
    named = pd.DataFrame(white(32, 500)).add_prefix("n")
    factor = white(400, 500) + white(400, 1)
    for data in white(200, 80), memory(500, 400).T, factor, named, white(200, 4, 30):
        assert len(read_table(data).nodes) == data.shape[-1]
