"""Times as people write them, and the number of sampling steps between them."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from mdexact.arrays import Floats, Indices

DAY = 86_400
_DATE = r"\d\d[-/. ]?\w+\W\w|\d[-/.]\d|[A-Za-z]{3}\W*\d\d|\d\d\W*[A-Za-z]{3}"
_RESPELLED = {
    r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$": r"\1",
    r"(?i)^(\d{4})\W?M(\d\d?)$": r"\1-\2",
    r"(?i)^(\d{4})\W?W(\d\d?)$": r"\1-W\2-1",
    r"(?i)^(\d{4})\W?Q([1-4])$": lambda found: f"{found[1]}-{3 * int(found[2]) - 2:02}",
    r"(?i)^Q([1-4])\W?(\d{4})$": lambda found: f"{found[2]}-{3 * int(found[1]) - 2:02}",
    r"^(\d+:\d\d)$": r"\1:00",
    r"^(\d+:\d\d\.\d+)$": r"0:\1",
}
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = (
    *(day + hour for day in (*_DAYS, "%d-%b-%y", "%d %b %y", "%Y-%m-%d") for hour in _HOURS),
    *("%b-%y", "%b %y", "%B %y", "%y-%b", "%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%Y-%b", "%Y %B"),
    *("%m/%Y", "%m-%Y", "%Y/%m", "%d%b%Y", "%G-W%V-%u"),
)
"""Spellings that pandas does not guess."""
_PACKED = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def as_times(labels: pd.Index) -> pd.Index | None:
    """Dates, periods, durations or numbers, missing where unreadable. None if most are."""
    if isinstance(labels, pd.CategoricalIndex):
        labels = pd.Index(np.asarray(labels))
    if labels.dtype.kind in "iuf":
        return _unpacked(labels)
    if labels.dtype.kind in "mM" or isinstance(labels, pd.PeriodIndex):
        return labels
    codes, distinct = labels.factorize()
    times = _from_text(pd.Index(distinct).astype(str).str.strip()) if len(distinct) else None
    if times is None or 2 * times.notna().sum() <= len(times):
        return None
    times = times.take(codes).where(codes >= 0)
    if times.dtype.kind == "m" and not times.hasnans and times.max() < pd.Timedelta(days=1):
        midnights = np.cumsum(np.round(np.diff(ticks(times), prepend=ticks(times)[0]) / DAY))
        return times - pd.to_timedelta(midnights, unit="D")
    return times


def ticks(times: pd.Index) -> Floats:
    """Numbers that grow with time: seconds, for dates and durations."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if times.dtype.kind in "mM":
        return np.asarray((times - times.min()).total_seconds())
    return np.asarray(times.to_numpy(float, na_value=np.nan))


def steps_between(times: pd.Index, within: np.ndarray | slice = slice(None)) -> Indices:
    """The sampling steps from each time to the next, for the neighbours `within` one trial."""
    elapsed = np.diff(ticks(times))[within]
    if not (elapsed > 0).any():
        return np.ones(len(elapsed), np.intp)
    # The step is the centre of the shortest cluster of intervals, which jitter and gaps leave be.
    step = np.quantile(elapsed[elapsed > 0], 0.1, method="lower")
    for _ in range(3):
        step = elapsed[(elapsed > step / 2) & (elapsed < 1.5 * step)].mean()
    steps = np.rint(np.minimum(elapsed / step, 2**40))
    if isinstance(times, pd.DatetimeIndex) and abs(step / DAY - 1) < 0.1 and (steps > 1).sum() > 1:
        # If one or two days of the week never occur, they do not count.
        days = np.datetime64(times.min().date()) + np.rint(ticks(times) / DAY).astype(int)
        if (week := np.isin(range(7), pd.DatetimeIndex(days).day_of_week)).sum() >= 5:
            steps = np.busday_count(days[:-1], days[1:], week.tolist())[within]
    return np.asarray(np.maximum(steps, 1), np.intp)


def _unpacked(numbers: pd.Index) -> pd.Index:
    """Numbers such as 20240131 as dates, if all are."""
    least = numbers.min()
    for digits, form in _PACKED.items() if pd.notna(least) else ():
        if 1800 <= least / 10 ** (digits - 4) < 2200:
            text = numbers.astype(str).str.removesuffix(".0")
            dates = pd.to_datetime(text, format=form, errors="coerce")
            return dates if (dates.isna() == numbers.isna()).all() else numbers
    return numbers


def _from_text(text: pd.Index) -> pd.Index | None:
    middle = len(text) // 2
    for pattern, spelling in _RESPELLED.items():
        if re.search(pattern, text[middle]):
            text = text.str.replace(pattern, spelling, regex=True)
    example = text[middle]
    if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", example) and example.count(".") < 2:
        return _unpacked(pd.to_numeric(text, errors="coerce"))
    if re.fullmatch(r"(-?\d+ days?,? ?\+?)?(\d+:\d\d:[\d.]+)?|P[\dT][\dDTHMS.]+", example):
        return pd.to_timedelta(text, errors="coerce")
    if re.fullmatch(r"(?i)[\d:]+ [ap]m", example):
        clock = pd.to_datetime("2000-01-01 " + text, format="mixed", errors="coerce")
        return clock - pd.Timestamp("2000")
    if not re.search(_DATE, example):
        return None
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(example, dayfirst=first) or "" for first in (False, True)}
    formats = sorted(form for form in guesses if "%Y" in form and not re.match(r"%Y.?%d", form))
    iso = re.fullmatch(r"\d{4}-\d\d-\d\d[-+\d :.TZ]*", example)
    readings = [
        _dates(text, form)
        for form in (["ISO8601"] if iso else dict.fromkeys([*formats, *_FORMATS]))
        if pd.notna(pd.to_datetime(example, format=form, errors="coerce"))
    ]
    return min(readings, key=_disorder, default=None)


def _disorder(dates: pd.Index) -> tuple[int, int, int]:
    """Of day first and month first, the right one reads more dates, in order, with fewer gaps."""
    known = dates.dropna()
    turns = np.count_nonzero(np.diff(np.sign(np.diff(ticks(known)))))
    return -len(known), int(turns), int((steps_between(known.sort_values()) > 1).sum())


def _dates(text: pd.Index, form: str) -> pd.Index:
    dates = pd.to_datetime(text, format=form, errors="coerce", utc=True).tz_localize(None)
    if "%y" not in form or dates.hasnans:
        return dates
    # Two-digit years start after the longest run of years that do not occur.
    years = dates.year.to_numpy() % 100
    seen = np.unique(years)
    first = seen[np.argmax(np.diff(seen, prepend=seen[-1] - 100))]
    years = (years - first) % 100 + first
    years = years + (2050 - years.max()) // 100 * 100
    days = pd.DataFrame({"year": years, "month": dates.month, "day": dates.day})
    return pd.DatetimeIndex(pd.to_datetime(days, errors="coerce")) + (dates - dates.normalize())
