"""Which columns of a table tell the time, judged by their values."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdexact.arrays import Floats, Indices
from mdexact.errors import InputError
from mdexact.sampled.timeaxis.dates import DAY, as_times, ticks

NAME_THE_TRIAL = (
    "name the column that tells the trials apart with --trial (trial= in read_data; for a frame, "
    "set_index([trial, time]))"
)
KEEP_ORDER = (
    "--keep-order (sort=False in read_data; for a frame, drop that column or index) takes the rows "
    "as they stand"
)
_REMEDY = (
    "If it is the time, name it with --index (index= in read_data; for a frame, set_index). If "
    "not, list it among the columns or covariates, or give --index none (index=False)."
)
_EVEN, _JITTER = 0.6, 0.05
"""Numbers are a clock if this share of their steps equal the usual one, to within the jitter.
Business days reach 0.75, and trials of three rows 0.67."""
_FEW = 10  # steps, below which a series may look like a clock by chance
_PARTS = [("M", 1, 12, 12), ("D", 1, 31, 28), ("h", 0, 24, 24), ("m", 0, 59, 60)]
"""For each part of a date: NumPy's unit, its least and greatest value, and its shortest cycle."""

Columns = dict[Hashable, pd.Series]
Times = dict[Hashable, pd.Index]


def may_hold_time(frame: pd.DataFrame) -> bool:
    """A quick look at the first rows, for text, or numbers that go one way or repeat their step."""
    head = (frame if frame.size <= 2**16 else frame.iloc[:64]).to_numpy()[:64]
    if head.dtype.kind not in "fiub":
        return True
    with np.errstate(all="ignore"):
        steps = np.diff(np.ascontiguousarray(head.T, float))
        repeats = (abs(steps[:, 1:] - steps[:, :-1]) <= _JITTER * abs(steps[:, 1:])).sum(axis=1)
    one_way = abs(np.sign(steps).sum(axis=1)) == len(head) - 1
    if len(head) < _FEW:
        return len(head) > 3 and bool((repeats == len(head) - 2).any())
    return bool((one_way | (4 * repeats >= len(head))).any())


def find_time(
    columns: Columns, trials: Indices, sort: bool | None, notes: list[str]
) -> tuple[list[Hashable], pd.Index | None]:
    """The columns that tell the time, and that time. The rows come trial by trial."""
    within = np.diff(trials) == 0
    dated: Times = {}
    clocks: Times = {}
    text_columns: list[Hashable] = []
    directions: dict[Hashable, int] = {}  # 1 for a column that only rises, -1 if it only falls
    for name, cells in columns.items():
        times = as_times(pd.Index(cells))
        if times is None or 2 * times.notna().sum() <= len(times):
            text_columns += [name] if times is None else []
            continue
        values = np.where(np.isfinite(values := ticks(times)), values, np.nan)
        steps = np.diff(values)[within]
        steps = steps[np.isfinite(steps)]
        directions[name] = int((steps >= 0).all()) - int((steps <= 0).all())
        shuffled = sort or (name == next(iter(columns)) and len(steps) >= _FEW)
        even = _is_even(steps) or (shuffled and _is_even(np.diff(np.sort(values)), 1))
        packed = cells.dtype.kind in "iuf"
        if times.dtype.kind not in "iuf" and (not packed or times.nunique() > 12 or even):
            dated[name] = times
        elif even:
            clocks[name] = times
        elif len(steps) < _FEW or 2 * np.count_nonzero(steps) < len(steps):
            directions[name] = 0
    names, times = _calendar(columns, dated, within)
    counters = [name for name in clocks if directions[name] and name not in names]
    if times is None:
        # A count that restarts is a series if another column counts the rows. If another column
        # is constant in blocks, the two are a panel's time and trial.
        cycles = [name for name in clocks if not directions[name]]
        if within.all() and (cycles or not counters) and sort is not False:
            for name in (name for name in columns if _in_blocks(columns[name], bool(cycles))):
                raise InputError(
                    f"Column {name!r} repeats each value for a block of rows, as in a panel in "
                    f"long format. If it is one, {NAME_THE_TRIAL}. Otherwise {KEEP_ORDER}."
                )
        counters = counters or cycles[:1]
        # Years and serial dates are trusted first, and mere row numbers last.
        counters.sort(key=lambda name: (clocks[name].min() < 1000, clocks[name].min() in (0, 1)))
        candidates = [name for name in counters if clocks[name].min() >= 1000] or counters
        if len({directions[name] for name in candidates}) != 1 and sort is not False:
            _report_monotone({name: directions[name] for name in candidates or directions}, notes)
        times = _serial_dates(clocks[counters[0]], within) if counters else None
        for name in text_columns if times is None and sort is not False else ():
            notes += unreadable_note(pd.Index(columns[name]), f"column {name!r}")
    if names := names + counters:
        beside = " with " + ", ".join(map(repr, names[1:])) if names[1:] else ""
        notes.append(f"Column {names[0]!r}{beside} is the time index, not a node.")
    return names, times


def unreadable_note(labels: pd.Index, place: str) -> list[str]:
    """A note on labels that hold digits and never repeat, and so may be times of another form."""
    if labels.dtype.kind != "O" or not labels.is_unique or not len(labels):
        return []
    doubt = (
        f"Labels such as {labels[0]!r} in {place} cannot be read as times, so the rows are taken "
        "as oldest first, without gaps. If they are not, write dates as 2024-01-31."
    )
    return [doubt] if any(map(str.isdigit, str(labels[0]))) else []


def _report_monotone(directions: dict[Hashable, int], notes: list[str]) -> None:
    """A column that only falls would reverse every arrow if it were the time, so it is refused."""
    for name, sign in directions.items():
        doubt = f"Column {name!r} only {'falls' if sign < 0 else 'rises'}, so it could be the time"
        if sign < 0:
            raise InputError(f"{doubt}, newest first, or a series. {_REMEDY}")
        if sign > 0:
            notes.append(f"{doubt}, but is not taken for it, since its steps are uneven. {_REMEDY}")


def _calendar(
    columns: Columns, dated: Times, within: NDArray[np.bool_]
) -> tuple[list[Hashable], pd.Index | None]:
    """The time from dates or years. While it repeats, the next smaller unit is looked for."""
    names = sorted(dated, key=lambda name: -dated[name].nunique())
    numbers = {n: c for n, c in columns.items() if c.dtype.kind in "iuf" and n not in dated}

    tied = within  # neighbours that the parts found so far do not tell apart

    def part(unit: str, first: int, last: int, cycle: int) -> NDArray[np.int64] | None:
        """Whole numbers in this range that go one way, and turn over after a full cycle."""
        for name, cells in numbers.items():
            if name in names or cells.between(first, last).sum() < len(cells) or (cells % 1).any():
                continue
            values = np.asarray(cells, np.int64)
            # Four sites in each year look like four quarters, so here the heading must agree.
            if unit == "M" and values.max() == 4 and str(name).lower().startswith(("q", "trim")):
                values = 3 * values - 2
            steps = np.diff(values)
            fewer, more = sorted([(steps[tied] < 0).sum(), (steps[tied] > 0).sum()])
            full = np.ptp(values) + np.gcd.reduce(steps) >= cycle or (within & ~tied).sum() < 2
            if 5 * fewer <= more and (full or (unit == "M" and 2 * more < tied.sum())):
                names.append(name)
                return values - first
        return None

    def repeats(times: pd.Index) -> bool:
        return bool(3 * (times[1:] == times[:-1])[within].sum() > within.sum())

    if dated:
        times, parts = dated[names[0]], _PARTS[2:]
        days, hours = ([each for each in dated.values() if each.dtype.kind == k] for k in "Mm")
        if days and hours and repeats(days[0]):
            times = days[0] + hours[0] % pd.Timedelta(days=1)
    elif within.any() and (years := part("Y", 1700, 2199, 0)) is not None:
        times, parts = pd.DatetimeIndex(np.datetime64("1700") + years), _PARTS
    else:
        return [], None
    for unit, *limits in parts if isinstance(times, pd.DatetimeIndex) else ():
        tied = within & (times[1:] == times[:-1])
        if not repeats(times) or (count := part(unit, *limits)) is None:
            break
        times = pd.DatetimeIndex(times.to_numpy(f"M8[{unit}]") + count)
    if times.nunique() < 2 or not (dated or names[1:]):
        return [], None
    if isinstance(times, pd.DatetimeIndex):
        fields = times.year, times.quarter, times.month, times.day, times.hour
        names += [n for n, c in numbers.items() if any(np.array_equal(c, f) for f in fields)]
    return list(dict.fromkeys(names)), times


def _serial_dates(times: pd.Index, within: NDArray[np.bool_]) -> pd.Index:
    """Excel's days or Unix seconds as dates, so that the calendar can explain uneven steps."""
    values = ticks(times)
    steps = abs(np.diff(values)[within])
    for unit, origin, day in ("D", "1899-12-30", 1), ("s", "unix", DAY):
        if 3000 * day < values.min() < values.max() < 80_000 * day and day <= steps.min():
            return times if np.ptp(steps) == 0 else pd.to_datetime(times, unit=unit, origin=origin)
    return times


def _is_even(steps: Floats, share: float = _EVEN) -> bool:
    """Few steps must all be alike. Steps both ways must beat a fair coin by three sigma."""
    if len(steps) < 3 or not (usual := np.median(steps)):
        return False
    if len(steps) < _FEW:
        return bool(np.ptp(steps) <= 0.1 * _JITTER * abs(usual))
    if (np.sign(steps) == -np.sign(usual)).any():
        share = max(share, 0.5 + 1.5 / len(steps) ** 0.5)
    return bool(np.mean(abs(steps - usual) <= _JITTER * abs(usual)) >= share)


def _in_blocks(cells: pd.Series, restarts: bool) -> bool:
    """Whether each value fills one stretch of rows, as the labels of trials do.

    So do a step, a running count of events and a slow sensor that holds its reading. Unless a clock
    `restarts`, it therefore takes three stretches of like length, and values without a fraction.
    """
    starts = np.flatnonzero(cells.ne(cells.shift()).fillna(True))
    sizes = np.diff(starts, append=len(cells))
    if len(cells) < 2 * _FEW or np.median(sizes) <= 1 or not cells.iloc[starts].is_unique:
        return False
    alike = np.mean(abs(sizes / np.median(sizes) - 1) < 0.25) > _EVEN
    measured = cells.dtype.kind == "f" and (cells.iloc[starts] % 1 > 0).any()
    return bool(len(sizes) > 1 if restarts else len(sizes) > 2 and alike and not measured)
