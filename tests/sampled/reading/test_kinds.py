"""Columns and arrays that are easily taken for something else."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import mdexact as mx
from mdexact.sampled.table import read_table

RNG, T = np.random.default_rng(5), np.arange(600)
FRAME = pd.DataFrame(RNG.normal(size=(600, 3)).round(3), columns=list("abc"))
EPOCHS = FRAME.to_numpy().reshape(10, 60, 3)
MINUTES = pd.date_range("2024-03-01", periods=600, freq="min")


@pytest.fixture
def csv(tmp_path):
    def csv(frame, **options):
        frame.to_csv(tmp_path / "x.csv", index=False)
        return read_table(mx.read_data(tmp_path / "x.csv", **options))

    return csv


@pytest.mark.parametrize(
    "series",
    [
        np.repeat([1, 2, 3], 200),
        np.repeat([40, 30, 20, 10], 150),
        np.where(T % 17 == 0, 100, RNG.normal(2, 0.3, 600)),
        T + RNG.normal(0, 0.02, 600),
    ],
)
def test_staircases_valves_and_filling_tanks_are_series(csv, series):
    frame = FRAME.assign(u=series)
    for table in read_table(frame), csv(frame):
        np.testing.assert_array_equal(table.values, frame)


@pytest.mark.parametrize("noise", [0, 0.02, 0.2])
def test_a_falling_level_never_reverses_time(csv, noise):
    frame = FRAME.assign(tank=900 - T + noise * RNG.uniform(size=600))
    for read in read_table, csv:
        with pytest.raises(mx.InputError, match=r"'tank' only falls.*--index"):
            read(frame)
        np.testing.assert_array_equal(read(frame.assign(t=T / 10)).values[:, :3], FRAME)


@pytest.mark.parametrize(
    "times",
    [
        *((T / rate).round(3) for rate in (256, 300, 400, 512, 800)),
        *(MINUTES.strftime(form) for form in ("%d-%b-%y %H:%M:%S.0", "%d%b%Y:%H:%M:%S", "%c")),
        *(
            pd.date_range(day, periods=600, freq=step, tz=zone).strftime("%Y-%m-%d %H:%M")
            for day, zone in [("2023-10-28", "Europe/Paris"), ("2023-11-04", "America/Chicago")]
            for step in ("5min", "30min", "h")
        ),
    ],
)
def test_rounded_stamps_historians_and_clock_changes_leave_no_gap(csv, times):
    np.testing.assert_array_equal(csv(FRAME.assign(x=times)).values, FRAME)


def test_two_clocks_must_agree(csv):
    frame = FRAME.assign(x=MINUTES, z=MINUTES + pd.Timedelta("90s"))
    for read in read_table, csv:
        with pytest.raises(mx.InputError, match=r"'x' and 'z' disagree.*--index"):
            read(frame)
    for table in csv(frame, index="x"), csv(frame.assign(z=MINUTES)):
        np.testing.assert_array_equal(table.values, FRAME)


def test_the_advice_on_a_list_of_tags_works(csv):
    long = FRAME.assign(x=MINUTES.astype(str)).melt("x", var_name="tag")
    with pytest.raises(mx.InputError, match="index='x', columns='tag', values='value'"):
        csv(long)
    wide = long.pivot(index="x", columns="tag", values="value")
    np.testing.assert_array_equal(read_table(wide).values, FRAME)


def test_two_keys_tell_trials_apart(csv):
    table = csv(FRAME.assign(s=T // 300, run=T // 100 % 3), trial=["s", "run"])
    assert (table.nodes, len(table.trial_starts)) == (("a", "b", "c"), 6)


@pytest.mark.parametrize(("kind", "code"), [("f4", -3.402823e38), ("f8", -1.797693e308)])
def test_a_code_matches_as_it_is_printed(csv, kind, code):
    coded = FRAME.assign(a=FRAME.a.mask(T == 7, np.finfo(kind).min.item()))
    assert np.argwhere(np.isnan(csv(coded, missing=code).values)).tolist() == [[7, 0]]


def test_covariates_are_matched_by_their_index():
    data, u = FRAME.set_axis(MINUTES), pd.Series(T**2, MINUTES, name="u")
    assert read_table(data[6:], None, u[::-1]).values[:, 3].tolist() == (T[6:] ** 2).tolist()
    with pytest.raises(mx.InputError, match="no single row for 2024-03-01 00:00"):
        read_table(data[:-6], None, u[6:])


def test_the_axes_of_an_array_are_asked_for(tmp_path):
    np.save(tmp_path / "mne.npy", EPOCHS.swapaxes(1, 2))
    savemat(tmp_path / "eeglab.mat", {"data": EPOCHS.T, "rate": 128})
    for name, axes in ("mne.npy", "trials,nodes,samples"), ("eeglab.mat", "nodes,samples,trials"):
        with pytest.raises(mx.InputError, match="--axes"):
            mx.read_data(tmp_path / name)
        frame = mx.read_data(tmp_path / name, axes=axes)
        np.testing.assert_array_equal(read_table(frame).values, read_table(EPOCHS).values)
    assert frame.attrs["notes"] == [
        "Read 'data' (3, 60, 10) as 10 trials of 60 samples of 3 series.",
        "Variables that are no real arrays are left out: rate.",
    ]


def test_series_in_a_cell_array_are_not_passed_over(tmp_path):
    cells = np.empty(10, object)
    cells[:] = list(EPOCHS.mT)
    for name, value in ("trial", cells), ("data", {"trial": cells}):
        savemat(tmp_path / "x.mat", {name: value, "trialinfo": EPOCHS[:, 0]})
        with pytest.raises(mx.InputError, match=f"`{name}`"):
            mx.read_data(tmp_path / "x.mat")


def test_half_precision(tmp_path):
    np.save(tmp_path / "x.npy", FRAME.to_numpy("f2"))
    np.testing.assert_array_equal(mx.read_data(tmp_path / "x.npy"), FRAME.astype("f2"))


def test_parquet_gives_what_its_frame_gives(tmp_path):
    pytest.importorskip("pyarrow")
    for frame in FRAME[::-1].rename_axis("k"), FRAME.drop(9), pd.concat([FRAME] * 2, keys=[7, 3]):
        frame.to_parquet(tmp_path / "x.parquet")
        table = read_table(mx.read_data(tmp_path / "x.parquet"))
        np.testing.assert_array_equal(table.values, read_table(frame).values)


def test_a_coarse_clock_that_falls_and_a_code_in_several_columns_are_refused():
    frame = pd.DataFrame(20 + np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
    with pytest.raises(mx.InputError, match="'sec' only falls"):
        mx.Series(frame.assign(sec=np.arange(500)[::-1] // 4))
    frame.loc[::20, ["a", "c"]] = 500
    with pytest.raises(mx.InputError, match="--missing=500"):
        mx.Series(frame)
