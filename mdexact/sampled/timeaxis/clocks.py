"""Which columns of a table tell the time.

Dates do. Numbers do if nothing else is plausible: they count upwards in equal steps, or their
heading says so. Other numbers that would reorder the rows if they were the time are asked about.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mdexact.arrays import Floats
from mdexact.errors import InputError
from mdexact.sampled.timeaxis.calendars import Times, calendar
from mdexact.sampled.timeaxis.dates import as_times
from mdexact.sampled.timeaxis.steps import FEW, Pairs, is_regular, ticks

NAME_THE_TRIAL = "name it with --trial (trial= in read_data; for a frame, set_index([trial, time]))"
KEEP_ORDER = (
    "--keep-order (sort=False in read_data; for a frame, drop that column or index) takes the rows "
    "as they stand"
)
_HEADING = re.compile(r"(t|(?i:time(stamp)?|date|year))(_m?s| ?[(\[].*)?")


class _Course(NamedTuple):
    way: int = 0  # 1 if the numbers only rise, and -1 if they only fall
    even: bool = False  # they count in equal steps, even if with gaps, restarts or disorder
    holds: bool = False  # most steps are zero, as in a staircase


def may_hold_time(frame: pd.DataFrame) -> bool:
    """A quick look at the first rows: for text, row numbers, or numbers that lean one way."""
    head = (frame if frame.size <= 2**16 else frame.iloc[:64]).to_numpy()[:64]
    if head.dtype.kind not in "fiub" or any(
        _HEADING.fullmatch(str(n)) for n in frame.columns.tolist()
    ):
        return True
    signs = (head[1:] > head[:-1]).astype(int) - (head[1:] < head[:-1])
    leaning = 4 * abs(signs.sum(axis=0)) >= abs(signs).sum(axis=0)
    return bool(leaning.any() or (head[:, :1] == np.floor(head[:, :1])).all())


def find_time(
    columns: dict[str, pd.Series],
    within: Pairs,
    index: str | bool | None,
    sort: bool | None,
    notes: list[str],
) -> tuple[list[str], pd.Index | None]:
    """The columns that tell the time, and that time. The rows come trial by trial."""
    read = {name: as_times(cells) for name, cells in columns.items() if index is not False}
    known = {n: t for n, t in read.items() if t is not None and t.isna().mean() < 0.5}
    numbers = {name: times for name, times in known.items() if times.dtype.kind in "iuf"}
    dated = {name: times for name, times in known.items() if name not in numbers}
    if isinstance(index, str):
        if read[index] is None and sort is not False:
            raise InputError(
                f"The times in column {index!r}, such as {columns[index].iloc[0]!r}, cannot be "
                f"read. Write dates as 2024-01-31, or if the oldest comes first, {KEEP_ORDER}."
            )
        return [index, *dated], read[index]
    names, times = calendar(dated, numbers, within)
    keys = [*columns] if sort else [*columns][:1] + [n for n in columns if _HEADING.fullmatch(n)]
    courses = {
        n: _course(ticks(c), within, n in keys) for n, c in numbers.items() if n not in names
    }
    if times is None and (names := _numeric_time(numbers, courses, sort, notes)):
        times = numbers[names[0]]
    names += [name for name, c in courses.items() if c.even and c.way and name not in names]
    if names:
        beside = " with " + ", ".join(map(repr, names[1:])) if names[1:] else ""
        notes.append(f"Column {names[0]!r}{beside} is the time index, not a node.")
    for name in (name for name in read if read[name] is None and not names and sort is None):
        notes += unreadable_note(pd.Index(columns[name]), f"column {name!r}")
    return names, times


def unreadable_note(labels: pd.Index, place: str) -> list[str]:
    """A note on labels that hold digits and never repeat, and so may be times of another form."""
    doubt = (
        f"Labels such as {labels[0]!r} in {place} cannot be read as times, so the rows are taken "
        "as oldest first, without gaps. If they are not, write dates as 2024-01-31."
    )
    return [doubt] if labels.is_unique and re.search(r"\d", str(labels[0])) else []


def _numeric_time(
    numbers: Times, courses: dict[str, _Course], sort: bool | None, notes: list[str]
) -> list[str]:
    """The one column of numbers that is the time, if any. Giving `sort` vouches for a count."""
    headed = [n for n, c in courses.items() if _HEADING.fullmatch(n) and (c.even or c.way > 0)]
    counts = [name for name, c in courses.items() if c.even]
    rising = [name for name in counts if courses[name].way > 0]
    if sure := headed or [name for name in counts if name not in rising and sort is not None]:
        return [max(sure, key=lambda name: numbers[name].nunique())]
    # Beside a count of the rows, one that restarts is a sawtooth, unless trials have labels.
    panel = not rising or any(course.holds for course in courses.values())
    for name, (way, even, holds) in courses.items() if sort is not False else ():
        course = ["counts, but starts again or is out of order", "only rises", "only falls"][way]
        remedy = (
            "If it is the time, name it with --index (index= in read_data; for a frame, "
            f"set_index). If a column tells trials apart, {NAME_THE_TRIAL}."
        )
        stepped = holds and numbers[name].nunique() ** 2 < len(numbers[name])
        if (way < 0 and not stepped) or (even and not way and panel):
            raise InputError(
                f"Column {name!r} {course}, so it could be the time or a series. {remedy} If it "
                "is a series, give --index none (index=False; for a frame, rename_axis('step'))."
            )
        if way and not even and (holds or not rising):
            notes.append(f"Column {name!r} {course}, in uneven steps, and is a series. {remedy}")
    # Mere row numbers show no gaps, so they come last.
    return sorted(rising, key=lambda name: np.ptp(numbers[name]) == len(numbers[name]) - 1)[:1]


@np.errstate(all="ignore")
def _course(values: Floats, within: Pairs, shuffled: bool) -> _Course:
    """How numbers move from row to row. If they may be `shuffled`, they count in any order."""
    steps = np.diff(values)[within]
    if len(steps := steps[np.isfinite(steps)]) < 3 or (
        len(steps) < FEW and np.ptp(steps) > abs(steps[0]) / 100
    ):
        return _Course()
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    way, even = (
        int(not falls) - int(not rises),
        _counts(steps := steps if rises > falls else -steps),
    )
    if not way and (even or shuffled):
        # A count starts again from afar, or repeats no value. A random walk does neither.
        restarts = even and steps[steps < 0].max() < -np.median(steps)
        ranked = np.diff(np.sort(values[np.isfinite(values)]))
        even = bool(restarts or (ranked.all() and _counts(ranked)))
    return _Course(way, even, bool(2 * (rises + falls) < len(steps)))


def _counts(steps: Floats) -> bool:
    """Whether most steps are one and the same step forwards. In trials of three rows, 67% are."""
    most, forward = 0.6 * len(steps), steps[steps > 0]
    if len(forward) < most:
        return False
    single = forward[abs(forward / np.median(forward) - 1) < 0.51]
    stretches = 1 + len(steps) - len(single)
    return is_regular(forward) or (len(single) >= most and is_regular(single, stretches))
