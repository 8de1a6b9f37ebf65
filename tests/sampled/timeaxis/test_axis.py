import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mdexact as mx
from mdexact.errors import InputError
from mdexact.sampled.table import read_table

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 120
RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(ROWS, 2)).round(3)
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])
COUNT = np.arange(ROWS)


def dates(freq, start="2020-01-01", **options):
    return pd.date_range(start, periods=ROWS, freq=freq, **options)


def saved(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


def from_file(frame, **options):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*holds only text")
        frame.to_csv(Path(folder, "data.csv"), index=False)
        return mx.read_data(Path(folder, "data.csv"), **options)


def breaks(table):
    """The rows given that follow a gap or start a later trial."""
    empty = np.flatnonzero(np.isnan(table.values).all(axis=1))
    return (empty - np.arange(len(empty))).tolist()


DAYS, WORKDAYS, MONTHS, HOURS = dates("D"), dates("B"), dates("MS", "1964"), dates("h")
INDEXES = {
    "hours": HOURS,
    "nanoseconds": dates("100ns"),
    "hours over a change of clocks": dates("h", "2020-10-23", tz="Europe/Paris"),
    "days over a change of clocks": dates("D", tz="America/New_York"),
    "business days": WORKDAYS,
    "business days in a zone": dates("B", tz="Europe/London"),
    "Sunday to Thursday": dates(pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")),
    "months": MONTHS,
    "last business days": dates("BME"),
    "half months": dates("SMS"),
    "quarters": pd.period_range("1959", periods=ROWS, freq="Q"),
    "weeks": pd.period_range("2000", periods=ROWS, freq="W"),
    "durations": pd.to_timedelta(COUNT, unit="h"),
    "milliseconds": pd.to_timedelta(4 * COUNT, unit="ms"),
    "date objects": pd.Index(DAYS.date),
    "seconds": pd.Index(COUNT / 250 - 0.2),
    "rounded seconds": pd.Index((COUNT / 128).round(4)),
    "years": pd.Index(1900 + COUNT),
    "decimal years": pd.Index((2000 + COUNT / 12).round(3)),
    "yyyymmdd": WORKDAYS.strftime("%Y%m%d").astype(int),
    "yyyymm": MONTHS.strftime("%Y%m").astype(int),
    "yyyymmddhhmm": HOURS.strftime("%Y%m%d%H%M").astype(np.int64),
    "quarter first": pd.period_range("1959", periods=ROWS, freq="Q").strftime("Q%q %Y"),
    "ISO weeks": dates("W-MON").strftime("%G-W%V"),
    "two centuries in two digits": dates("2QS", "1950").strftime("%d/%m/%y"),
    **{form: MONTHS.strftime(form) for form in ("%b-%y", "%B %Y", "%YM%m", "%Y-%m", "%m/%Y")},
    **{form: MONTHS.strftime(form) for form in ("%d.%m.%Y", "%m/%d/%y", "%Y %b")},
    **{form: DAYS.strftime(form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", "%b %d, %Y")},
    **{form: DAYS.strftime(form) for form in ("%Y/%m/%d", "%d %B %Y", "%A, %B %d, %Y", "%d%b%Y")},
    **{form: HOURS.strftime(form) for form in ("%H:%M", "%I:%M %p", "%m/%d/%Y %I:%M %p")},
    **{form: HOURS.strftime(form) for form in ("%d.%m.%y %H:%M", "%Y-%m-%dT%H:%M:%SZ")},
}
COLUMNS = {name: {"x": times} for name, times in INDEXES.items() if name != "nanoseconds"} | {
    "serial business days": {"x": (WORKDAYS - pd.Timestamp("1899-12-30")).days},
    "Unix business days": {"x": (WORKDAYS - pd.Timestamp("1970")).days * 86_400},
    "year and month": {"x": MONTHS.year, "z": MONTHS.month},
    "year and quarter": {"x": 1990 + COUNT // 4, "Quartal": 1 + COUNT % 4},
    "year, month and day": dict(
        zip(
            "xzw",
            dates("D", "2019-11-01")
            .strftime("%Y %m %d")
            .str.split(expand=True)
            .to_frame()
            .astype(int)
            .to_numpy()
            .T,
            strict=True,
        )
    ),
    "parts within a year": {"x": DAYS.year, "z": DAYS.month, "w": DAYS.day},
    "date and clock": {"x": HOURS.date, "z": HOURS.time},
    "date and hour": {"x": HOURS.date, "z": HOURS.hour},
    "date, hour and minute": {"x": DAYS[COUNT // 48], "z": COUNT // 2 % 24, "w": COUNT % 2 * 30},
    "year and every third month": {"x": 1990 + COUNT // 4, "z": 3 + COUNT % 4 * 3},
    "parts of weeks": {part: getattr(dates("W"), part) for part in ("day", "month", "year")},
    "parts within a month": {p: getattr(HOURS, p) for p in ("year", "month", "day", "hour")},
    "date and its month": {"x": DAYS, "z": DAYS.month},
}


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("name", INDEXES)
def test_a_regular_index_has_no_gaps_whichever_way_it_runs(name, way):
    table = read_table(FRAME.set_axis(INDEXES[name])[::way])
    np.testing.assert_array_equal(table.values, VALUES)
    assert bool(table.notes) == (way < 0)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_time_column_is_known_by_its_values(name, way):
    frame = FRAME.assign(**COLUMNS[name])[::way].reset_index(drop=True)
    if way < 0 and len(COLUMNS[name]) == 1:
        frame = frame.rename(columns={"x": "time"})  # numbers that fall need their heading
    for data in frame, from_file(saved(frame)), from_file(frame, columns=["a", "b"]):
        np.testing.assert_array_equal(read_table(data).values, VALUES)


@pytest.mark.parametrize("name", INDEXES)
def test_dropped_rows_are_gaps_that_keep_the_phase(name):
    kept = np.delete(COUNT, [29, 71, 72, 73])
    table = read_table(FRAME.set_axis(INDEXES[name]).iloc[kept])
    assert breaks(table) == [29, 70]
    assert table.steps[~np.isnan(table.values[:, 0])].tolist() == kept.tolist()


def test_holes_in_row_numbers_are_gaps_even_if_most_rows_are_gone():
    kept = np.flatnonzero(np.random.default_rng(1).random(ROWS) < 0.4)
    expected = 1 + np.flatnonzero(np.diff(kept) > 1)
    assert breaks(read_table(FRAME.iloc[kept])) == expected.tolist()


def test_a_holiday_is_a_gap_and_a_weekend_is_not():
    table = read_table(FRAME.set_axis(WORKDAYS).drop("2020-01-20"))
    assert breaks(table) == [13] and "2020-01-21" in table.notes[0]


def test_row_numbers_that_fall_are_asked_about():
    for data in FRAME[::-1], FRAME[::-1].drop([0, 7]), [FRAME[:60][::-1], FRAME[60:][::-1]]:
        with pytest.raises(InputError, match=r"row numbers that fall.*reset_index"):
            read_table(data)
    named = read_table(FRAME[::-1].rename_axis("time"))
    assert "reordered" in named.notes[0]
    dated = FRAME.assign(x=DAYS)[::-1].reset_index(drop=True)[::-1]
    for table in named, read_table(dated):
        np.testing.assert_array_equal(table.values, VALUES)


def test_short_random_series_are_not_clocks():
    for series in [0.1, 0.61, 1.1, 1.62, 2.11, 2.6], [3, 1, 2, 6, 4, 5], [2, 3, 4, 3, 4, 5]:
        frame = FRAME[:6].assign(a=series)
        assert from_file(frame).equals(frame.astype(float))
    frame = FRAME[:12].assign(a=np.cumsum([1, 1, -1, 1] * 3))
    assert from_file(frame).equals(frame.astype(float))
    assert list(from_file(FRAME[:6].assign(t=COUNT[:6] / 10))) == ["a", "b"]


def test_jitter_is_no_gap_and_nights_are():
    times = COUNT + np.random.default_rng(1).uniform(-0.2, 0.2, ROWS) + 2 * (COUNT >= 50)
    assert breaks(read_table(FRAME.set_axis(times))) == [50]
    open_hours = dates(pd.offsets.BusinessHour(), "2020-01-06 09:00")
    assert breaks(read_table(FRAME.set_axis(open_hours))) == list(range(8, ROWS, 8))


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("times", [pd.RangeIndex(ROWS, name="t"), DAYS])
def test_an_index_that_restarts_gives_trials(times, way):
    pieces = [FRAME[k : k + 40].set_axis(times[:40])[::way] for k in (0, 40, 80)]
    labelled = [piece.assign(subject=k) for k, piece in enumerate(pieces)]
    for data in pd.concat(pieces), pd.concat(pieces, keys=list("uvw")), pd.concat(labelled):
        table = read_table(data)
        assert table.trial_starts.tolist() == [0, 41, 82]
        np.testing.assert_array_equal(np.delete(table.values, [40, 81], 0), VALUES)


PANEL = FRAME.assign(subject=COUNT // 4, time=COUNT % 4)
PANELS = {
    "by subject": PANEL,
    "by time": PANEL.sort_values(["time", "subject"]),
    "newest first": PANEL.sort_values(["subject", "time"], ascending=[True, False]),
    "with row numbers": PANEL.assign(row=COUNT),
    "names and years": PANEL.assign(
        subject="s" + PANEL.subject.astype(str), time=PANEL.time + 1999
    ),
    "by date": PANEL.assign(time=DAYS[PANEL.time]).sort_values(["time", "subject"]),
}


@pytest.mark.parametrize("name", PANELS)
def test_a_long_panel_needs_its_trial_column(name):
    frame = saved(PANELS[name])
    for read in from_file, read_table, lambda data: read_table(data, ["a", "b"]):
        with pytest.raises(InputError, match="--trial"):
            read(frame)
    table = read_table(from_file(frame, trial="subject"))
    assert breaks(table) == list(range(4, ROWS, 4))
    np.testing.assert_array_equal(table.values[~np.isnan(table.values[:, 0])], VALUES)


def test_ten_sites_in_each_year_are_not_months():
    with pytest.raises(InputError, match="--trial"):
        from_file(FRAME.assign(year=2000 + COUNT // 10, site=1 + COUNT % 10))


def test_dates_may_be_the_first_level():
    frame = FRAME.set_axis(pd.MultiIndex.from_product([DAYS[:60], ["north", "south"]]))
    np.testing.assert_array_equal(read_table(frame).values[61:], VALUES[1::2])
    numbered = FRAME.set_axis(pd.MultiIndex.from_product([DAYS[:60], [1, 2]]))
    assert "swaplevel" in read_table(numbered).notes[0]


@pytest.mark.parametrize("heading", ["year_sales", "t", "date"])
def test_series_are_not_taken_for_time(heading):
    rng = np.random.default_rng(2)
    for series in (
        rng.poisson(5, ROWS),
        rng.integers(1990, 2020, ROWS),
        rng.integers(200_001, 200_013, ROWS),
        rng.random(ROWS) < 0.03,
        rng.choice([-1, 1], ROWS).cumsum(),
        np.sin(COUNT / 30),
        COUNT % 2,
    ):
        frame = pd.concat([pd.Series(series, name=heading), FRAME], axis=1)
        timed = from_file(frame)
        assert timed.equals(frame.astype(float)) and not timed.attrs["notes"]


def test_a_column_that_could_be_either_is_asked_about():
    frame = FRAME.assign(k=np.random.default_rng(1).integers(1, 6, ROWS).cumsum())
    table = read_table(frame)
    assert table.nodes == ("a", "b", "k") and "'k' only rises" in table.notes[0]
    falling = saved(frame[::-1])
    for columns in None, ["a", "b"]:
        with pytest.raises(InputError, match=r"'k' only falls.*--index"):
            from_file(falling, columns=columns)
    assert from_file(falling, index="k").a.tolist() == FRAME.a.tolist()
    for settled in from_file(falling, index=False), from_file(falling, columns=["a", "b", "k"]):
        np.testing.assert_array_equal(read_table(settled).values, falling)
    with pytest.raises(InputError, match="'left' only falls"):
        from_file(FRAME.assign(row=COUNT, left=500 - COUNT))


def test_sort_settles_rows_out_of_order():
    for times in MONTHS.strftime("%b-%y"), DAYS.strftime("%d/%m/%Y"), COUNT / 10:
        frame = saved(FRAME.assign(t=times)[["t", "a", "b"]].sample(frac=1, random_state=0))
        with pytest.raises(InputError, match=r"out of order at line \d.*--sort"):
            from_file(frame)
        np.testing.assert_array_equal(read_table(from_file(frame, sort=True)).values, VALUES)
        kept = read_table(from_file(frame, sort=False))
        np.testing.assert_array_equal(kept.values, frame[["a", "b"]])


def test_two_digit_years_get_their_century():
    assert from_file(FRAME.assign(x=MONTHS.strftime("%b-%y"))).index.tolist() == list(MONTHS)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([*DAYS[:-1].astype(str), "Total"], {}, "Line 121 has no valid time"),
        ([*map(str, COUNT[:-1]), "Total"], {}, "Line 121 has no valid time"),
        ([f"{k}. März" for k in COUNT], {"index": "x"}, "cannot be read"),
        (COUNT, {"index": "X"}, "Did you mean 'x'"),
        (COUNT, {"index": "x", "columns": ["x"]}, "only one of"),
        (VALUES[:, 0], {"sort": True}, "no column of times"),
        ([*COUNT[:-1] // 4, None], {"trial": "x"}, "empty at line 121"),
    ],
)
def test_refusals_name_the_cause(times, options, message):
    with pytest.raises(InputError, match=message):
        from_file(FRAME.assign(x=times), **options)


def test_among_short_trials_only_a_column_that_counts_in_all_is_the_time():
    counts = np.random.default_rng(0).poisson(2, (30, 4))
    counts[7] = 4, 3, 2, 1
    trials = [pd.DataFrame({"a": row, "time": [9, 8, 7, 6]}) for row in counts]
    values = read_table(trials).values
    assert values[~np.isnan(values)].tolist() == counts[:, ::-1].ravel().tolist()


def test_labels_that_are_not_understood_get_a_note():
    labels = [f"März {1900 + k}" for k in COUNT]
    for frame in FRAME.set_axis(labels), FRAME.assign(x=labels):
        assert "'März 1900'" in read_table(frame, ["a", "b"]).notes[0]


def test_trials_share_one_step():
    trials = [FRAME[:4].set_axis(DAYS[:4]), FRAME[4:7].set_axis(DAYS[:6:2])]
    assert breaks(read_table(trials)) == [4, 5, 6]


def test_an_unbalanced_panel_with_row_numbers_is_refused():
    sizes = [5, 60, 15, 40]
    frame = FRAME.assign(row=COUNT, s=np.repeat(range(4), sizes), t=np.hstack([*map(range, sizes)]))
    with pytest.raises(InputError, match=r"'s'.*--trial"):
        from_file(frame)


def test_a_sensor_that_holds_its_reading_is_a_series_and_no_panel():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"fast": rng.normal(size=300), "slow": rng.normal(size=60).repeat(5)})
    assert mx.Series(frame).nodes == ("fast", "slow")
    assert "--trial" in read_table(frame.assign(slow=np.arange(60).repeat(5))).notes[0]
