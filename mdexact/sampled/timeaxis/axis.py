"""The time axis of a frame or a file: the order of its rows, its gaps and its trials."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdexact.arrays import Indices
from mdexact.errors import InputError, unknown
from mdexact.sampled.timeaxis.clocks import (
    KEEP_ORDER,
    NAME_THE_TRIAL,
    find_time,
    may_hold_time,
    unreadable_note,
)
from mdexact.sampled.timeaxis.dates import as_times, steps_between, ticks


class Axis(NamedTuple):
    order: Indices
    """The rows, trial by trial and oldest first."""
    advance: Indices
    """For each row in that order, the steps since the last: 0 starts a trial, over 1 is a gap."""


def axis_of(
    frame: pd.DataFrame, names: list[str], wanted: Sequence[str], search: bool, notes: list[str]
) -> tuple[list[Hashable], Axis | None]:
    """The columns, by their `names`, that are no series, and the axis, or None for a plain one.

    The index is the time, unless it only numbers the rows and a `search` finds a column of times.
    """
    index = frame.index
    last = index.get_level_values(-1)
    numbered = last.name is None and last.dtype.kind in "iu"
    search = search and numbered
    remarks: list[str] = []
    axis = None if is_plain(index) else _axis_of_index(index, remarks)
    trials = np.zeros(len(frame), np.intp)
    if axis is not None:
        trials[axis.order] = np.cumsum(axis.advance == 0) - 1
    dropped: list[Hashable] = []
    if search or (trials.any() and index.nlevels == 1):
        order = np.argsort(trials, kind="stable")
        candidates: dict[Hashable, pd.Series] = {
            name: frame.iloc[order, k] for k, name in enumerate(names) if name not in wanted
        }
        for name, cells in list(candidates.items()) if trials.any() else ():
            if np.array_equal(cells.factorize()[0], trials[order]):
                notes.append(f"Column {name!r} tells the trials apart, and is not a node.")
                dropped.append(name)
                del candidates[name]
        found, times = find_time(candidates, trials[order], None, notes) if search else ([], None)
        if times is not None:
            place, rows = f"column {found[0]!r}", index[order]
            ranked, advance = _axis_of_times(times, trials[order], place, rows, notes, sort=True)
            return dropped + found, Axis(order[ranked], advance)
    if numbered and axis and last.min() < len(last) and np.mean(np.diff(axis.order) == -1) > 0.5:
        raise InputError(
            "The index holds row numbers that fall, as after df[::-1], so either end could be the "
            "oldest. If the first row is, call reset_index(drop=True). If the last is, call "
            "sort_index(), or name the index as the time with rename_axis('time')."
        )
    notes += remarks
    return dropped, axis


def is_plain(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.step > 0


def _axis_of_index(index: pd.Index, notes: list[str]) -> Axis:
    """The last of several levels is the time. Repeated text names trials."""
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    times = as_times(levels[-1])
    first = as_times(levels[0]) if len(levels) == 2 else None
    if first is not None and first.dtype.kind not in "iuf":
        if times is None:
            levels, times = levels[::-1], first
        elif times.dtype.kind in "iu":
            notes.append("Each date is read as a trial. If dates are the time, call swaplevel().")
    if times is None and levels[-1].is_unique:
        times = pd.RangeIndex(len(index))
        notes += unreadable_note(levels[-1], "the index")
    labels = levels if times is None and len(levels) == 1 else levels[:-1]
    trials = np.zeros(len(index), np.intp)
    for level in labels:
        trials = pd.factorize(trials * len(index) + level.factorize(use_na_sentinel=False)[0])[0]
    times = pd.RangeIndex(len(index)) if times is None else times
    return _axis_of_times(times, trials, "the index", pd.RangeIndex(len(index)), notes, True, True)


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
        candidates = {name: cells for name, cells in frame.items() if name not in (*wanted, trial)}
        names, times = find_time(candidates, trials, sort, notes)
    elif index is not False:
        names, times = [index], as_times(pd.Index(frame[index]))
        if times is None and sort is not False:
            raise InputError(
                f"The times in column {index!r}, such as {frame[index].iloc[0]!r}, cannot be read. "
                f"Write dates as 2024-01-31, or if the oldest comes first, {KEEP_ORDER}."
            )
    if sort and not names:
        raise InputError("There is no column of times to sort by. Name it with --index.")
    if times is not None and sort is False:
        within = np.diff(trials) == 0
        rising = not times.hasnans and (np.diff(ticks(times))[within] > 0).all()
        times = times if rising and (steps_between(times, within) == 1).all() else None
    if times is None:
        times = pd.RangeIndex(len(frame))
        if trial is not None:
            times = pd.Index(times - np.searchsorted(trials, trials))
        if (index is False or sort is False or wanted) and may_hold_time(frame):
            times.name = "step"  # A named index is the time, so the user's choice stands.
    else:
        axis = _axis_of_times(times, trials, f"column {names[0]!r}", frame.index, notes, bool(sort))
        frame, times = frame.iloc[axis.order], times[axis.order].rename(names[0])
    labels = times if trial is None else pd.MultiIndex.from_arrays([frame[trial], times])
    frame = frame.loc[:, [name not in (*names, trial) for name in frame.columns]].set_axis(labels)
    frame.attrs = {**frame.attrs, "notes": notes}
    return frame


def _axis_of_times(
    times: pd.Index,
    trials: Indices,
    place: str,
    rows: pd.Index,
    notes: list[str],
    sort: bool,
    restarts: bool = False,
) -> Axis:
    """Where times repeat and `restarts` is set, each return to an earlier time starts a trial."""
    clock = ticks(times)
    if (invalid := ~np.isfinite(clock)).any():
        raise InputError(
            f"{_row(rows, invalid).capitalize()} has no valid time in {place}. Give it one, or "
            "remove it if it is a total or a remark."
        )
    order = np.argsort(trials, kind="stable")
    within = np.diff(trials[order]) == 0
    moves = np.sign(np.diff(clock[order])) * within
    direction = -1 if moves.sum() < 0 else 1
    back = moves == -direction
    ties = within & (moves == 0)
    ranked = np.lexsort((direction * np.arange(len(clock)), clock, trials))
    again = within & (np.diff(clock[ranked]) == 0)
    restarting = back.any() and again.any()
    if 3 * ties.sum() > within.sum() or (restarting and not (restarts and back.mean() < 0.4)):
        raise InputError(
            f"{_row(rows[ranked[1:]], again).capitalize()} repeats a time in {place}. If this is "
            f"a panel in long format, {NAME_THE_TRIAL}. Otherwise {KEEP_ORDER}."
        )
    if restarting:
        trials = np.append(0, np.cumsum(back | ~within))
        ranked, within = order[np.lexsort((direction * order, trials))], within & ~back
        notes.append(f"Time starts again in {place}, so the rows are {trials[-1] + 1} trials.")
    elif back.any() and not sort:
        raise InputError(
            f"The times in {place} are out of order at {_row(rows[order[1:]], back)}. "
            f"--sort (sort=True in read_data) sorts the rows by time, and {KEEP_ORDER}."
        )
    if direction < 0 or (back.any() and not restarting):
        notes.append("The rows were reordered to run from oldest to newest.")
        if restarts and times.dtype.kind in "iu":
            notes.append("If the index is not the time, drop it with reset_index(drop=True).")
    if ties.any():
        notes.append(f"{ties.sum()} rows repeat the time before them. Each counts as one step.")
    advance = np.zeros(len(clock), np.intp)
    advance[1:][within] = steps_between(times[ranked], within)
    if (gaps := advance > 1).any():
        notes.append(
            f"Time jumps at {gaps.sum()} of {within.sum()} steps, first to "
            f"{times[ranked][gaps][0]}. No lag spans these gaps."
        )
    return Axis(ranked, advance)


def _row(rows: pd.Index, marked: NDArray[np.bool_]) -> str:
    return f"{rows.name or 'row'} {rows[marked][0]}"
