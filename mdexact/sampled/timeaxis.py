"""The time axis of a frame or a file: which column tells it, and its order, gaps and trials."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Indices
from mdexact.errors import InputError, unknown
from mdexact.sampled.dates import DAY, as_times, steps_between, ticks

SETTLED = "time_axis_settled"
"""The key in `attrs` of a frame whose columns need no further search for the time."""
_EVEN, _JITTER = 0.6, 0.05
"""Numbers are a clock if this share of their steps equal the usual one, to within the jitter.
Business days reach 0.75, and trials of three rows 0.67."""
_TRIAL = (
    "name the column that tells the trials apart with --trial (trial= in read_data, or a "
    "(trial, time) index for a frame)"
)
_KEEP = (
    "--keep-order (sort=False in read_data, or reset_index(drop=True) for a frame) takes the rows "
    "as they stand"
)
_ASK = (
    "If it is the time, name it with --index (index= in read_data, or set_index for a frame). If "
    "not, give --index none (index=False), or list it among the columns or covariates."
)


class Axis(NamedTuple):
    order: Indices
    """The rows, trial by trial and oldest first."""
    advance: Indices
    """For each row in that order, the steps since the last: 0 starts a trial, over 1 is a gap."""
    notes: list[str]


def axis_of(index: pd.Index) -> Axis:
    """The axis that a frame's index gives. The last of several levels is the time."""
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    times = as_times(levels[-1])
    if times is None and len(levels) > 1 and _is_dated(first := as_times(levels[0])):
        levels, times = levels[::-1], first
    if times is None and levels[-1].is_unique:
        times = pd.RangeIndex(len(index))
    labels = levels if times is None and len(levels) == 1 else levels[:-1]
    trials = np.zeros(len(index), np.intp)
    for level in labels:
        trials = pd.factorize(trials * len(index) + level.factorize(use_na_sentinel=False)[0])[0]
    times = pd.RangeIndex(len(index)) if times is None else times
    return _axis(times, trials, "the index", pd.RangeIndex(len(index)), sort=True, restarts=True)


def with_time_index(
    frame: pd.DataFrame,
    *,
    index: Hashable | None = None,
    trial: Hashable | None = None,
    sort: bool | None = None,
    columns: Sequence[Hashable] | None = None,
) -> pd.DataFrame:
    """The frame with its time column as the index, or (trial, time), and its rows in that order.

    `index` names the time column, or is False for none. `columns` are series, whatever they hold.
    `sort=True` sorts rows that are out of order; False takes them as they stand, evenly spaced.
    Remarks are added to `attrs["notes"]`. Messages name a row by its label and the index's name.
    """
    notes, wanted = list(frame.attrs.get("notes", ())), list(columns or ())
    for name in (name for name in (index, trial) if name is not None and name is not False):
        if name not in frame.columns:
            raise InputError(unknown("column", name, map(str, frame.columns)))
        if name in wanted or index == trial:
            raise InputError(f"Column {name!r} can be only one of the time, the trial and a node.")
    trials = np.zeros(len(frame), np.intp) if trial is None else frame[trial].factorize()[0]
    if (trials < 0).any():
        raise InputError(f"Column {trial!r} is empty at {_row(frame.index, trials < 0)}. Fill it.")
    if trial is not None:
        frame, trials = frame.iloc[np.argsort(trials, kind="stable")], np.sort(trials)
    names: list[Hashable] = []
    times = None
    if index is None:
        spare = {name: cells for name, cells in frame.items() if name not in (*wanted, trial)}
        names, times = _find_time(spare, trials, trial is None, sort, columns is None, notes)
    elif index is not False:
        names, times = [index], as_times(pd.Index(frame[index]))
        if times is None and sort is not False:
            raise InputError(
                f"The times in column {index!r}, such as {frame[index].iloc[0]!r}, cannot be read. "
                f"Write dates as 2024-01-31, or if the oldest comes first, {_KEEP}."
            )
    if names:
        beside = " with " + ", ".join(map(repr, names[1:])) if names[1:] else ""
        notes.append(f"Column {names[0]!r}{beside} is the time index, not a node.")
    elif sort:
        raise InputError("There is no column of times to sort by. Name it with --index.")
    if times is not None and sort is False:
        within = np.diff(trials) == 0
        rising = not times.hasnans and (np.diff(ticks(times))[within] > 0).all()
        times = times if rising and (steps_between(times, within) == 1).all() else None
    if times is None:
        times = pd.RangeIndex(len(frame))
        if trial is not None:
            times = pd.Index(times - np.searchsorted(trials, trials))
    else:
        axis = _axis(times, trials, f"column {names[0]!r}", frame.index, bool(sort), False)
        frame, times = frame.iloc[axis.order], times[axis.order].rename(names[0])
        notes += axis.notes
    labels = times if trial is None else pd.MultiIndex.from_arrays([frame[trial], times])
    frame = frame.loc[:, [name not in (*names, trial) for name in frame.columns]].set_axis(labels)
    frame.attrs = {**frame.attrs, "notes": notes, SETTLED: True}
    return frame


def may_count(head: Floats) -> NDArray[np.bool_]:
    """A quick look at the first rows: which columns go one way, or often repeat their step."""
    steps = head[1:] - head[:-1]
    repeats = (abs(steps[1:] - steps[:-1]) <= _JITTER * abs(steps[1:])).sum(axis=0)
    return np.asarray((4 * repeats > len(steps)) | (abs(np.sign(steps).sum(axis=0)) == len(steps)))


def _axis(
    times: pd.Index, trials: Indices, place: str, rows: pd.Index, sort: bool, restarts: bool
) -> Axis:
    """Where times repeat and `restarts` is set, each return to an earlier time starts a trial."""
    clock, notes = ticks(times), []
    if (unread := ~np.isfinite(clock)).any():
        raise InputError(
            f"{_row(rows, unread).capitalize()} has no valid time in {place}. Give it one, or "
            "remove it if it is a total or a remark."
        )
    order = np.argsort(trials, kind="stable")
    within = np.diff(trials[order]) == 0
    moves = np.sign(np.diff(clock[order])) * within
    direction = -1 if moves.sum() < 0 else 1
    back = moves == -direction
    stalls = within & (moves == 0)
    if back.any() or direction < 0:
        ranked = np.lexsort((direction * np.arange(len(clock)), clock, trials))
        again = within & (np.diff(clock[ranked]) == 0)
    else:
        ranked, again = order, stalls
    restarting = back.any() and again.any()
    if 3 * stalls.sum() > within.sum() or (restarting and not (restarts and back.mean() < 0.4)):
        raise InputError(
            f"{_row(rows[ranked[1:]], again).capitalize()} repeats a time in {place}. If this is "
            f"a panel in long format, {_TRIAL}. Otherwise {_KEEP}."
        )
    if restarting:
        trials = np.append(0, np.cumsum(back | ~within))
        ranked, within = order[np.lexsort((direction * order, trials))], within & ~back
        notes.append(f"Time starts again in {place}, so the rows are {trials[-1] + 1} trials.")
    elif back.any() and not sort:
        raise InputError(
            f"The times in {place} are out of order at {_row(rows[order[1:]], back)}. "
            f"--sort (sort=True in read_data) sorts the rows by time, and {_KEEP}."
        )
    if direction < 0 or (back.any() and not restarting):
        notes.append("The rows were reordered to run from oldest to newest.")
        if restarts and times.dtype.kind in "iu":
            notes.append("If the index is not the time, drop it with reset_index(drop=True).")
    if stalls.any():
        notes.append(f"{stalls.sum()} rows repeat the time before them. Each counts as one step.")
    advance = np.zeros(len(clock), np.intp)
    advance[1:][within] = steps_between(times[ranked], within)
    if (gaps := advance > 1).any():
        notes.append(
            f"Time jumps at {gaps.sum()} of {within.sum()} steps, first to "
            f"{times[ranked][gaps][0]}. No lag spans these gaps."
        )
    return Axis(ranked, advance, notes)


def _find_time(
    spare: dict[Hashable, pd.Series],
    trials: Indices,
    pooled: bool,
    sort: bool | None,
    kept: bool,
    notes: list[str],
) -> tuple[list[Hashable], pd.Index | None]:
    """The columns that tell the time, and that time. The others are series if they are `kept`."""
    within = np.diff(trials) == 0
    dated: dict[Hashable, pd.Index] = {}
    clocks: dict[Hashable, pd.Index] = {}
    ways: dict[Hashable, int] = {}
    blocks = []
    for name, cells in spare.items():
        times = as_times(pd.Index(cells))
        if pooled and _in_blocks(cells):
            blocks.append(name)
        if times is None or 2 * times.notna().sum() <= len(times):
            continue
        steps = np.diff(ticks(times))[within]
        steps = steps[np.isfinite(steps)]
        ways[name] = int((steps >= 0).all()) - int((steps <= 0).all())
        if _is_dated(times) and (cells.dtype.kind not in "iuf" or ways[name] or _is_even(steps)):
            dated[name] = times
        elif _is_even(steps):
            clocks[name] = times
        elif _is_even(np.diff(np.sort(ticks(times))), 1) and (sort or name == next(iter(spare))):
            clocks[name] = times
        elif len(steps) < 10 or 2 * np.count_nonzero(steps) < len(steps):
            ways[name] = 0
    counters = [name for name in clocks if ways[name]]
    names, times = _calendar(spare, dated, within)
    if times is not None:
        return [*names, *(name for name in counters if name not in names)], times
    cycles = [name for name in clocks if not ways[name]]
    if blocks and (cycles or not counters) and sort is not False:
        raise InputError(
            f"Column {blocks[0]!r} repeats each value for a block of rows, as in a panel in long "
            f"format. If it is one, {_TRIAL}. Otherwise {_KEEP}."
        )
    # Beside a count of rows, a sawtooth is a series, and years or serial dates are the time.
    names = counters or cycles[:1]
    names.sort(key=lambda name: (clocks[name].min() < 1000, clocks[name].min() in (0, 1)))
    rivals = [name for name in names if clocks[name].min() >= 1000] or names
    agreed = bool(rivals) and all(ways[name] == ways[rivals[0]] for name in rivals)
    for name in () if agreed else rivals or ways:
        if ways[name] < 0 and sort is not False:
            raise InputError(
                f"Column {name!r} only falls, so it could be the time, newest first, or a series. "
                + _ASK
            )
        if not names and ways[name] > 0 and kept:
            notes.append(f"Column {name!r} only rises, and is taken as a series. {_ASK}")
    return names, _serial_dates(clocks[names[0]], within) if names else None


def _calendar(
    spare: dict[Hashable, pd.Series], dated: dict[Hashable, pd.Index], within: NDArray[np.bool_]
) -> tuple[list[Hashable], pd.Index | None]:
    """The time from columns of dates, or from its parts, such as years and months."""
    numbers = {name: cells for name, cells in spare.items() if cells.dtype.kind in "iuf"}
    names = sorted(dated, key=lambda name: -dated[name].nunique())
    times = dated[names[0]] if names else None

    def part(lows: Any, highs: Any) -> NDArray[Any] | None:
        """A column of whole numbers in this range that mostly stays or moves by one."""
        for name, cells in numbers.items():
            if name not in names and cells.min() in lows and cells.max() in highs:
                if (cells % 1 == 0).all() and (cells.diff().abs() <= 1).mean() > _EVEN:
                    names.append(name)
                    return np.asarray(cells, np.int64)
        return None

    def repeating(values: Any) -> bool:
        return bool(3 * (values[1:] == values[:-1])[within].sum() > within.sum())

    if times is None and (years := part(range(1700, 2200), range(1700, 2200))) is not None:
        months = part([1], [12]) if repeating(years) else None
        quarters = part([1], [4]) if repeating(years) and months is None else None
        # Four sites in each year look the same as four quarters, so here the heading must agree.
        if quarters is not None and str(names[-1]).lower().startswith(("q", "trim")):
            months = 3 * quarters - 2
        if months is None:
            return [], None
        times = pd.DatetimeIndex((12 * (years - 1970) + months - 1).astype("M8[M]").astype("M8[s]"))
        if repeating(times) and (days := part([1], range(28, 32))) is not None:
            times += pd.to_timedelta(days - 1, unit="D")
    days = [dated[name] for name in dated if dated[name].dtype.kind == "M"]
    clock = [dated[name] for name in dated if dated[name].dtype.kind == "m"]
    if days and clock and repeating(days[0]):
        times = days[0] + clock[0] % pd.Timedelta(days=1)
    if isinstance(times, pd.DatetimeIndex):
        for unit, highs in ("h", [23, 24]), ("min", range(30, 60)):
            if not repeating(times) or (count := part([0, 1][: 1 + (unit == "h")], highs)) is None:
                break
            times += pd.to_timedelta(count, unit=unit)
        fields = times.year, times.quarter, times.month, times.day, times.hour
        names += [
            name
            for name, cells in numbers.items()
            if name not in names and any(np.array_equal(cells, field) for field in fields)
        ]
    return (names, times) if times is not None and times.nunique() > 1 else ([], None)


def _serial_dates(times: pd.Index, within: NDArray[np.bool_]) -> pd.Index:
    """Excel's days or Unix seconds as dates, where the calendar explains their uneven steps."""
    values = ticks(times)
    steps = abs(np.diff(values)[within])
    for unit, origin, day in ("D", "1899-12-30", 1), ("s", "unix", DAY):
        if 3000 * day < values.min() < values.max() < 80_000 * day and day <= steps.min():
            return times if np.ptp(steps) == 0 else pd.to_datetime(times, unit=unit, origin=origin)
    return times


def _is_dated(times: pd.Index | None) -> bool:
    return times is not None and times.dtype.kind not in "iuf"


def _is_even(steps: Floats, share: float = _EVEN) -> bool:
    usual = np.median(steps) if len(steps) >= 3 else 0
    return bool(usual and np.mean(abs(steps - usual) <= _JITTER * abs(usual)) >= share)


def _in_blocks(cells: pd.Series) -> bool:
    """Whether each value fills one stretch of rows, of like lengths, as labels of trials do."""
    codes, labels = cells.factorize()
    if not 2 <= len(labels) <= len(cells) / 2 or codes[0] < 0 or (np.diff(codes) < 0).any():
        return False
    sizes = np.bincount(codes)
    return bool(sizes.min() > 1 and np.mean(abs(sizes / np.median(sizes) - 1) < 0.25) > _EVEN)


def _row(rows: pd.Index, marked: NDArray[np.bool_]) -> str:
    return f"{rows.name or 'row'} {rows[marked][0]}"
