"""Times as people write them."""

import re

import numpy as np
import pandas as pd

from mdexact.sampled.timeaxis.steps import steps_between, ticks

_CLOCK = re.compile(
    r"(?i)(?<!\d)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?"
    r"(?:z|utc|[a-z]{2,3}t)?(?:([+-])(\d\d):?(\d\d))?"
)
_RESPELLED = {
    r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$": r"\1",
    r"(?i)^(\d{4})\W?W(\d\d?)$": r"\1 W \2 1",
    r"(?i)^(\d{4})\W?Q([1-4])$": lambda found: f"{found[1]} {3 * int(found[2]) - 2}",
    r"(?i)^Q([1-4])\W?(\d{4})$": lambda found: f"{found[2]} {3 * int(found[1]) - 2}",
    r"^(\d+:\d\d)$": r"\1:00",
    r"^(\d+:\d\d\.\d+)$": r"0:\1",
}
_FORMATS = [
    form.replace("%m", month).replace("%Y", year)
    for year in ("%Y", "%y")
    for month in ("%m", "%b", "%B")
    for form in ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%m %Y", "%Y %m")
    if "%d" in form or (month, year) != ("%m", "%y")  # 12-24 could be anything
] + ["%Y M %m", "%G W %V %u", "%Y%m%d"]
"""The orders of a day's words and numbers. What stands between them does not matter."""


def as_times(labels: pd.Index | pd.Series) -> pd.Index | None:
    """Dates, periods, durations or numbers, missing where unreadable. None if most are."""
    if labels.dtype.kind == "f":
        labels = labels.to_numpy(float, na_value=np.nan)
    labels = pd.Index(np.asarray(labels) if labels.dtype == "category" else labels)
    if labels.dtype.kind in "iuf":
        return _unpacked(labels)
    if labels.dtype.kind in "mM" or isinstance(labels, pd.PeriodIndex):
        return labels
    codes, distinct = labels.factorize()
    times = _from_text(distinct.astype(str).str.strip()) if len(distinct) else None
    if times is None or times.isna().mean() >= 0.5:
        return None
    times = times.take(codes).where(codes >= 0)
    if times.dtype.kind == "m" and not times.hasnans and times.max() < pd.Timedelta(days=1):
        days = np.unwrap(share := times / pd.Timedelta(days=1), period=1) - share  # past midnight
        return times + pd.to_timedelta(np.rint(days), unit="D")
    return times


def _unpacked(numbers: pd.Index) -> pd.Index:
    """Numbers such as 202401 or 20240131 as dates, if all are, and they are not a year's months
    in any order, which a series that varies little could be."""
    found = re.fullmatch(r"(?:18|19|20|21)\d\d((?:\d\d){1,5})(?:\.0)?", str(numbers.min()))
    if not found:
        return numbers
    text, form = numbers.astype(str).str.removesuffix(".0"), "%Y" + "%m%d%H%M%S"[: len(found[1])]
    dates = pd.to_datetime(text, format=form, errors="coerce")
    ordered = dates.is_monotonic_increasing or dates.is_monotonic_decreasing
    valid = (dates.isna() == numbers.isna()).all()
    return dates if valid and (ordered or dates.nunique() > 12) else numbers


def _from_text(text: pd.Index) -> pd.Index | None:
    middle = len(text) // 2
    for pattern, spelling in _RESPELLED.items():
        if re.search(pattern, text[middle]):
            text = text.str.replace(pattern, spelling, regex=True)
    example = text[middle]
    if re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", example):
        return _unpacked(pd.to_numeric(text, errors="coerce"))
    if re.fullmatch(r"(-?\d+ days?,? ?\+?)?(\d+:\d\d:[\d.]+)?|P[\dT][\dDTHMS.]+", example):
        return pd.to_timedelta(text, errors="coerce")
    if re.fullmatch(r"(\d{4}-\d\d-\d\d|\d{8}T)[-+\d :.TZ]*", example):
        return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    day = _words(_split(example)[0])
    formats = [f for f in _FORMATS if pd.notna(pd.to_datetime(day, format=f, errors="coerce"))]
    if not formats and not _CLOCK.fullmatch(example):
        return None
    days, seconds = zip(*map(_split, text.tolist()), strict=True)
    codes, distinct = pd.Index(days, dtype=object).factorize()
    clock = pd.to_timedelta(np.rint(1e6 * np.array(seconds)), unit="us")
    if not formats:
        return clock.where(distinct[codes] == "")
    return min(
        (_days(distinct.map(_words), form)[codes] + clock for form in formats), key=_disorder
    )


def _split(stamp: str) -> tuple[str, float]:
    """The text without its time of day, and that time in seconds."""
    if not (found := _CLOCK.search(stamp)):
        return stamp, 0
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = found.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    zone = 60 * int(sign + zone_hours) + int(sign + zone_minutes) if sign else 0
    time = 60 * (60 * hour + int(minutes) - zone) + float(seconds.replace(",", ".") or 0)
    return stamp.replace(found[0], ""), time


def _words(day: str) -> str:
    """The numbers and words of a day, without its weekday or the T before a time."""
    day = re.sub(r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)T$", "", day)
    return " ".join(re.findall(r"\d+|[^\W\d_]+", day))


def _days(words: pd.Index, form: str) -> pd.Index:
    dates = pd.to_datetime(words, format=form, errors="coerce")
    if "%y" not in form or dates.hasnans:
        return dates
    # Two-digit years run on over the turn of a century, and end by 2050.
    years = np.unwrap(dates.year.to_numpy(int), period=100)
    years = years + (2050 - years.max()) // 100 * 100
    days = pd.DataFrame({"year": years, "month": dates.month, "day": dates.day})
    return pd.DatetimeIndex(pd.to_datetime(days, errors="coerce"))


def _disorder(dates: pd.Index) -> tuple[int, int, int]:
    """Of day first and month first, the right one reads more dates, in order, with fewer gaps."""
    clock = ticks(dates.dropna())
    turns = np.count_nonzero(np.diff(np.sign(np.diff(clock))))
    return -len(clock), int(turns), int((steps_between(np.sort(clock)) > 1).sum())
