"""Which columns of a data file tell the time, and the order of rows that follows from them.

Each column comes as a Series of floats or of text, indexed by line.
"""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Indices
from mdexact.errors import InputError

_CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_CERTAIN = {"year", "date", "datetime", "timestamp"}
_LIKELY = {
    *_CERTAIN,
    *_CALENDAR,
    *("", "t", "k", "n", "time", "index", "idx", "id", "row", "sample", "step", "obs", "period"),
    *("unnamed", "yr", "sec", "epoch", "frame"),
}
_CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?"
_PERIODS = (
    r"(?P<year>\d{4})[ :-]?[QMWqmw](?P<part>\d\d?)",
    r"[Qq](?P<part>\d)[ /-]?(?P<year>\d{4})",
)
_OTHER_FORMATS = (
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%y",
    "%d-%b-%y",
    "%b-%y",
    "%b %Y",
    "%m/%Y",
)
_TIMES_OF_DAY = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE = r"\d+[-/.]\d+[-/.]\d+|\d{4}[-/]\d\d?$|\d\d?/\d{4}$|[A-Za-z]{3}\W+\d\d"
_DAY = 86_400


@dataclass(frozen=True)
class Clock:
    """A column that tells the time."""

    labels: pd.Series
    times: Floats | None
    """Numbers that grow with time, or None if the labels are not understood."""
    rank: int
    """Lowest for the column that is trusted first: dates, then years, then counters."""


def clock(column: pd.Series, heading: str | None, first: bool, named: bool) -> Clock | None:
    """The column as a clock, if it is one or the user has `named` it as one."""
    if column.dtype.kind != "f":
        found = _from_text(column)
        return found or (Clock(column, None, 20) if named else None)
    word = None if heading is None else re.sub(r"(?s)[\W_].*", "", heading.lower()) or heading
    values = column.to_numpy()
    if not (named or _counts_time(values[np.isfinite(values)], word, first)):
        return None
    whole = np.all(values == np.round(values)) and np.abs(values).max() < 2**53
    labels = column.astype(np.int64) if whole else column
    for form, scale in ("%Y%m%d", 10_000), ("%Y%m", 100):
        if whole and 1800 * scale <= values.min() <= values.max() < 2200 * scale:
            dates = pd.to_datetime(labels.astype(str), format=form, errors="coerce")
            values = values if dates.isna().any() else _seconds(dates)
    rank = 1 + _CALENDAR.index(word) if word in _CALENDAR else 0 if word in _CERTAIN else 15
    return Clock(labels, values, rank)


def is_calendar_part(column: pd.Series, heading: str | None) -> bool:
    """Whether this is a column such as the month, beside one of years."""
    if column.dtype.kind != "f" or (heading or "").lower() not in _CALENDAR:
        return False
    return bool(column.isin(range(367)).all())


def _counts_time(values: Floats, word: str | None, first: bool) -> bool:
    """Whether numbers are a time or a count of rows. A series that merely rises is neither."""
    if len(values) < 4 or not (first or word in _LIKELY):
        return False
    steps, whole = np.diff(values), bool(np.all(values == np.round(values)))
    if word in _CERTAIN and (whole or _direction(values)):
        return True
    if word in _LIKELY:
        if _direction(values) and np.all(steps != 0) and len(values) > 5:
            return True
        if word not in ("", "time", "unnamed") and np.all(values == values[0]):
            return False
        # Times out of order, or several runs of them, still lie on a grid.
        grid = np.diff(np.unique(values))
        return _evenness(grid) > 0.9 and _evenness(steps) > 0.8 * (len(grid) < len(steps))
    return _evenness(steps) == 1 or (whole and np.mean(steps == np.sign(steps.sum() or 1)) > 0.9)


def _evenness(steps: Floats) -> float:
    """The share of steps that equal the usual one, which must not be zero."""
    usual = np.median(steps) if len(steps) else 0
    return float(np.mean(np.abs(steps - usual) < 0.02 * abs(usual))) if usual else 0.0


def _gaps(times: Floats) -> NDArray[np.bool_]:
    """The steps that are far longer than usual. The lengths of months do not count."""
    steps = np.diff(times)
    return np.asarray(steps > 1.5 * (np.median(steps) if len(steps) else 0))


def _direction(times: Floats) -> int:
    """1 if times never fall, -1 if they never rise, and otherwise 0."""
    steps = np.diff(times[np.isfinite(times)])
    return 1 if np.all(steps >= 0) else -1 if np.all(steps <= 0) else 0


def _seconds(dates: pd.Series) -> Floats:
    return np.asarray((dates - dates.min()).dt.total_seconds())


def _from_text(column: pd.Series) -> Clock | None:
    sample = column.dropna().iloc[:50].str.strip()

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, cell)) for cell in sample) > len(sample)

    if mostly(f"^{_CLOCK}$"):
        parts = column.str.strip().str.extract(f"^{_CLOCK}$").astype(float).fillna({2: 0})
        times = parts.to_numpy() @ [3600, 60, 1]
        midnights = np.cumsum(np.round(np.diff(times, prepend=times[0]) / _DAY))
        return Clock(column, times - _DAY * np.nan_to_num(midnights), 10)
    for pattern in _PERIODS:
        if mostly(f"^{pattern}$"):
            parts = column.str.strip().str.extract(f"^{pattern}$").astype(float)
            return Clock(column, np.asarray(parts.year * parts.part.max() + parts.part), 0)
    return _from_dates(column.str.strip(), sample) if mostly(_DATE) else None


def _from_dates(column: pd.Series, sample: pd.Series) -> Clock | None:
    """Of the ways to read the dates, the one that reads most of them, and then is in order."""
    example = sample.iloc[len(sample) // 2]
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(example, dayfirst=first) for first in (False, True)}
    formats = sorted(filter(None, guesses))
    if not formats or re.search("(?i)[ap]m$", example):
        formats = [date + time for date in _OTHER_FORMATS for time in _TIMES_OF_DAY]

    def parsed(cells: pd.Series, form: str) -> pd.Series:
        return pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)

    if re.match(r"\d{4}-\d\d-\d\d", example):
        formats = ["ISO8601"]
    readings = [parsed(column, form) for form in formats if parsed(sample, form).notna().any()]
    scores = [(dates.count(), abs(_direction(_seconds(dates)))) for dates in readings]
    best = [dates for dates, score in zip(readings, scores, strict=True) if score == max(scores)]
    if not best or 2 * best[0].count() <= len(column):
        return None
    times = [_seconds(dates) for dates in best]
    if not np.array_equal(times[0].argsort(kind="stable"), times[-1].argsort(kind="stable")):
        return Clock(column, None, 0)
    evenest = min(times, key=lambda t: _gaps(np.sort(t)).sum())
    return Clock(best[0] if best[0].equals(best[-1]) else column, evenest, 0)


def row_order(
    clocks: Sequence[Clock], sort: bool | None, notes: list[str], doubts: list[str]
) -> Indices | slice:
    """The rows from oldest to newest. Later clocks break the ties of the first."""
    labels, times = clocks[0].labels, clocks[0].times
    name, lines = labels.name, labels.index
    keep = "--keep-order (sort=False in Python) takes the rows as they stand"
    if sort is False:
        return slice(None)
    if times is None:
        raise InputError(
            f"The order of the times in column {name!r} cannot be told from values such as "
            f"{labels.iloc[0]!r}. Write dates as 2024-01-31, or if the oldest comes first, {keep}."
        )
    if (unread := ~np.isfinite(times)).any():
        raise InputError(
            f"Line {lines[unread][0]} has no valid time in column {name!r}. Give it one, or "
            "remove the line if it is a total or a remark."
        )
    keys = [c.times for c in clocks if c.times is not None and c.rank < 15]
    if len(keys) > 1 and pd.Series(times).duplicated().any():
        ranks = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1]
        times = ranks.ravel().astype(np.float64)
    direction, steps = _direction(times), np.diff(times)
    repeated = pd.Series(times).duplicated().to_numpy() if not direction or 0 in steps else None
    if repeated is not None and repeated.any():
        again = f"Line {lines[repeated][0]} repeats a time in column {name!r}."
        if direction < 1:
            raise InputError(f"{again} Put each trial or site in a file of its own, or {keep}.")
        doubts.append(f"{again} Each row is taken as one step after the row above it.")
        return slice(None)
    if not direction and not sort:
        line = lines[1:][steps * (np.sign(np.median(steps)) or 1) < 0][0]
        raise InputError(
            f"The times in column {name!r} are out of order at line {line}. "
            f"--sort (sort=True in Python) sorts the rows by time, and {keep}."
        )
    order = slice(None) if direction == 1 else np.argsort(times)
    if direction < 1:
        notes.append("The rows were reordered to run from oldest to newest.")
    if (gaps := _gaps(times[order])).any():
        doubts.append(
            f"The times in column {name!r} jump at {gaps.sum()} of {len(gaps)} steps, first at "
            f"line {lines[order][1:][gaps][0]}. Rows are taken as evenly spaced: to keep lags "
            "from spanning a gap, add a row with a time and no values."
        )
    return order
