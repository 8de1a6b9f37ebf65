import numpy as np
import pandas as pd
import pytest

import mdexact as mx

pytestmark = pytest.mark.filterwarnings("error")

VALUES = (np.random.default_rng(0).normal(size=(30, 2)) * [2000, 3]).round(2)
DAYS = pd.date_range("2020-01-01", periods=len(VALUES))


def lines(separator=",", number="{:.2f}".format, times=None, heading="date"):
    rows = [["a", "b"], *([number(value) for value in row] for row in VALUES)]
    if times is not None:
        rows = [[str(time), *row] for time, row in zip([heading, *times], rows, strict=True)]
    return [separator.join(row) for row in rows]


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def changed(rows, line, text):
    return [*rows[: line - 1], text, *rows[line:]]


def newest_first(rows):
    return rows[:1] + rows[:0:-1]


@pytest.fixture
def read(tmp_path):
    def read(rows, *columns, **options):
        (tmp_path / "data.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
        return mx.read_data(tmp_path / "data.csv", columns or None, **options)

    return read


PLAIN, DATED = lines(), lines(times=DAYS.date)
SAME = {
    "tabs": lines("\t"),
    "bars": lines("|"),
    "aligned": ["  " + row for row in lines("   ")],
    "spaced": lines(", "),
    "mark and line ends": ["\ufeff" + PLAIN[0], *(row + "\r" for row in PLAIN[1:])],
    "decimal comma": lines(";", european),
    "quoted decimal comma": lines(",", lambda value: f'"{european(value)}"'),
    "thousands": lines(",", '"{:,.2f}"'.format),
    "thin spaces": lines(";", lambda value: european(value).replace(".", "\u202f")),
    "minus sign": [row.replace("-", "−") for row in PLAIN],
    "title": ["Rivers of 2020", "", *PLAIN],
    "title with a comma": ["Rivers, 2020", *PLAIN],
    "title of two cells": ["Rivers,Bavaria", "", *PLAIN],
    "units in brackets": [PLAIN[0], "(m3/s),[m]", *PLAIN[1:]],
    "wrapped title": ['"Rivers', "", 'of 2020",', *PLAIN[:5], "", *PLAIN[5:]],
    "twelve hours": newest_first(
        lines(times=pd.date_range("2020", periods=30, freq="h").strftime("%m/%d/%Y %I:%M %p"))
    ),
    "compact months": lines(times=[200001 + k // 12 * 100 + k % 12 for k in range(30)]),
    "decimal years": lines(times=[f"{2000 + k / 12:.3f}" for k in range(30)], heading="when"),
    "padded title": ["Rivers,", ",", *PLAIN],
    "details": ["Station,12,", "Exported by,me,", *DATED],
    "comments": ["# flow, level", "# made today", *PLAIN],
    "numpy header": ["# a b", *lines(" ")[1:]],
    "units": [DATED[0], ",m3/s,m", *DATED[1:]],
    "empty rows": [*PLAIN[:3], "", ",", "  ", *PLAIN[3:], "", ","],
    "trailing separator": [row + "," for row in PLAIN],
    "leading separator": ["," + row for row in PLAIN],
    "pandas index": lines(times=range(30), heading=""),
    "R row names": ["a b", *lines(" ", times=[f'"{k}"' for k in range(1, 31)])[1:]],
    "row numbers": lines(times=range(1, 31), heading="No."),
    "seconds": lines(times=[k / 10 for k in range(30)], heading="Time (s)"),
    "years, newest first": newest_first(lines(times=range(1990, 2020), heading="Year")),
    "dates, newest first": newest_first(DATED),
    "day first": newest_first(lines(times=DAYS.shift(20).strftime("%d/%m/%Y"))),
    "month first": newest_first(lines(times=DAYS.shift(20).strftime("%m/%d/%y"))),
    "months": lines(times=pd.date_range("2001", periods=30, freq="MS").strftime("%d.%m.%Y")),
    "month names": newest_first(
        lines(times=pd.period_range("2001", periods=30, freq="M").strftime("%b %Y"))
    ),
    "compact dates": newest_first(lines(times=DAYS.shift(20).strftime("%Y%m%d"))),
    "quarters": newest_first(lines(times=pd.period_range("1959", periods=30, freq="Q"))),
    "past midnight": lines(times=[f"{k % 24}:00" for k in range(10, 40)], heading="time"),
    "zones": lines(times=pd.date_range("2020-10-25", periods=30, freq="h", tz="Europe/Paris")),
    "year and month": newest_first(
        lines(times=[f"{2000 + k // 12},{1 + k % 12}" for k in range(30)], heading="year,month")
    ),
    "date and time": newest_first(
        lines(times=[f"2020-01-0{1 + k // 24},{k % 24}:00" for k in range(30)], heading="d,h")
    ),
    "counter before dates": [
        f"{k - 1 if k else ''},{row}" for k, row in enumerate(newest_first(DATED))
    ],
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them_give_the_same_table(read, name):
    frame = read(SAME[name])
    assert list(frame) == ["a", "b"]
    np.testing.assert_array_equal(frame, VALUES)


def test_the_time_index_and_a_new_order_are_reported(read):
    frame = read(newest_first(DATED))
    assert list(frame.index) == list(DAYS)
    assert frame.attrs["notes"] == [
        "Column 'date' is the time index, not a node.",
        "The rows were reordered to run from oldest to newest.",
    ]


@pytest.mark.parametrize("rows", [PLAIN[1:], DATED[1:], ["Rivers", *PLAIN[1:]]])
def test_no_header(read, rows):
    frame = read(rows)
    assert list(frame) == ["y1", "y2"]
    np.testing.assert_array_equal(frame, VALUES)
    np.testing.assert_array_equal(read(rows, "y2")["y2"], VALUES[:, 1])


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        (changed(PLAIN, 1, "0,1"), ["0", "1"]),
        (changed(PLAIN, 1, '"7","3.5"'), ["7", "3.5"]),
        (changed(DATED, 1, "date,101,205"), ["101", "205"]),
        (changed(DATED, 1, "date,flow,205"), ["flow", "205"]),
    ],
)
def test_names_that_are_numbers(read, rows, names):
    frame = read(rows)
    assert (list(frame), len(frame)) == (names, len(VALUES))


@pytest.mark.parametrize("heading", ["count", "t", "n", "day", "time"])
def test_a_first_column_of_integers_is_a_series(read, heading):
    counts = np.random.default_rng(1).poisson(3, 30)
    assert read(lines(times=counts, heading=heading))[heading].tolist() == counts.tolist()


def test_a_series_that_only_rises_is_kept_and_any_column_can_be_chosen(read):
    totals = np.random.default_rng(1).integers(1, 5, 30).cumsum()
    assert list(read(lines(times=totals, heading="cases"))) == ["cases", "a", "b"]
    numbered = lines(times=range(30), heading="year")
    assert list(read(numbered, "b", "year")) == ["b", "year"]
    assert list(read(numbered, index=False)) == ["year", "a", "b"]
    assert list(read(lines(times=totals, heading="cases"), index="cases", sort=False)) == ["a", "b"]


@pytest.mark.parametrize("missing", ["", " ", "NA", "n/a", "#N/A", "NaN", "-", " null "])
@pytest.mark.parametrize("line", [2, 9])
def test_a_missing_value_keeps_its_row(read, missing, line):
    expected = VALUES.copy()
    expected[line - 2] = 1.5, np.nan
    np.testing.assert_array_equal(read(changed(PLAIN, line, f"1.5,{missing}")), expected)


def test_a_row_of_missing_values_is_a_gap(read):
    assert np.flatnonzero(read(changed(PLAIN, 5, "NA,NA")).a.isna()).tolist() == [3]


def test_only_the_columns_in_use_are_checked(read):
    rows = changed(changed(PLAIN, 4, "1,inf"), 5, "2,oops")
    assert read(rows, "a").a.tolist()[2:4] == [1, 2]


def test_a_column_of_words_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="'site' holds only text"):
        assert list(read(lines(times=["north"] * 30, heading="site"))) == ["a", "b"]


def test_a_gap_in_time_stays_in_the_index(read):
    assert list(read(DATED[:5] + DATED[6:]).index) == list(DAYS.delete(4))


def test_options_settle_what_is_ambiguous(read):
    rows = ["a;b", "1,234;5", "2,345;6"]
    assert read(rows, decimal=",").a.tolist() == [1.234, 2.345]
    assert read(rows, decimal=".").a.tolist() == [1234, 2345]
    dotted = ["a;b", "468.491;3.581", "449.743;3.532"]
    assert "468.491 is read as a decimal" in read(dotted).attrs["notes"][0]
    assert read(dotted, decimal=",").b.tolist() == [3581, 3532]
    assert list(read(["flow,level", *PLAIN], header=2)) == ["a", "b"]
    shuffled = [DATED[0], *np.random.default_rng(0).permutation(DATED[1:])]
    np.testing.assert_array_equal(read(shuffled, sort=True), VALUES)
    np.testing.assert_array_equal(read(newest_first(DATED), sort=False), VALUES[::-1])


def test_the_decimal_mark_may_first_show_late_in_the_file(read):
    rows = ["a;b", *(f"{k**2 % 7};{k**3 % 11}" for k in range(500)), "1,5;2,250"]
    assert read(rows).iloc[-1].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "empty"),
        (["a,b"], "no rows of numbers"),
        (changed(PLAIN, 2, "oops,1.5"), "'a', row at line 2: 'oops'"),
        (changed(PLAIN, 7, "1,#DIV/0!"), "'b', row at line 7: '#DIV/0!'"),
        (lines(number=lambda value: f"({abs(value)})"), "'a', row at line 2.*not a number"),
        (["flow", "1,5", "-2,25", "0,75"], "One column with decimal commas"),
        (changed(PLAIN, 7, "error,error"), "'a', row at line 7"),
        (changed(PLAIN, 7, "-inf,1"), "'a', row at line 7: the value is infinite"),
        (changed(PLAIN, 7, '1,"2,5"'), "line 7: 2,5 does not have the file's decimal mark"),
        (changed(PLAIN, 7, "1,2,3"), "Line 7 has 3 cells"),
        (PLAIN + PLAIN[1:] * 20 + ["1,2,3"], "Line 632 has 3 cells"),
        (changed(DATED, 7, "2020-01-06,1"), "Line 7 has 2 cells"),
        (lines(",", lambda value: f"{value}".replace(".", ",")), "Line 2 has 4 cells"),
        (changed(PLAIN, 7, '"1,2'), "Line 7 .*open quote"),
        (changed(PLAIN, 1, "a,a"), "Two columns are named 'a'"),
        (changed(PLAIN, 1, "101,205"), "--header"),
        (["flow,level", *PLAIN], "Lines 1 and 2 could each be the header"),
        (["a;b", "1,234;5", "2,345;6"], "'a', line 2.*--decimal"),
        (["a;b", "987;5", "2.345;7", "1.200;6"], "'a', line 3.*--decimal"),
        ([*DATED, "Total,1,2"], "Line 32 has no valid time"),
        ([*DATED[:4], DATED[5], DATED[4], *DATED[6:]], "out of order at line 6.*--sort"),
        (lines(times=np.random.default_rng(0).permutation(30), heading="t"), "out of order"),
        (DATED + DATED[1:], "Line 32 repeats a time"),
        (lines(times=[*range(15)] * 2, heading="time"), "Line 17 repeats a time"),
        (lines(times=[f"{k}. März" for k in range(30)]), "--index"),
    ],
)
def test_refusals_name_the_cause(read, rows, message):
    with pytest.raises(mx.InputError, match=message):
        read(rows)


def test_a_column_without_a_heading_takes_no_other_columns_name(read):
    frame = read(changed(DATED, 1, ",y1,y2"))
    assert (list(frame), frame.index.name) == (["y1", "y2"], "#1")
    assert list(read(DATED[1:], index="y1")) == ["y2", "y3"]


def test_codes_for_missing_values(read):
    rows = changed(changed(PLAIN, 3, "-999.0,n.d."), 4, "-9990,-999")
    expected = VALUES.copy()
    expected[1:3] = [np.nan, np.nan], [-9990, np.nan]
    np.testing.assert_array_equal(read(rows, missing=[-999, "n.d."]), expected)


def test_a_code_leaves_times_and_trials_alone(read):
    rows = lines(times=[f"{k // 10},{k % 10}" for k in range(30)], heading="subject,time")
    frame = read(rows, missing=0, trial="subject")
    assert list(frame.index) == [(k // 10, k % 10) for k in range(30)]


def test_covariates_are_never_the_time_and_are_read_beside_the_columns(read):
    rows = lines(times=range(30), heading="trend")
    assert list(read(rows, covariates="trend")) == ["trend", "a", "b"]
    assert list(read(rows, "b", covariates="trend")) == ["b", "trend"]
