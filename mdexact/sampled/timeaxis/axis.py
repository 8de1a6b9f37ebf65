"""The time axis of a frame or a file: the order of its rows, its gaps and its trials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mdexact.arrays import Floats, Indices
from mdexact.errors import InputError
from mdexact.sampled.timeaxis.clocks import KEEP_ORDER, NAME_THE_TRIAL, find_time, unreadable_note
from mdexact.sampled.timeaxis.dates import as_times
from mdexact.sampled.timeaxis.steps import repeats, steps_between, unwound_ticks


class Axis(NamedTuple):
    order: Indices
    """The rows, trial by trial and oldest first."""
    advance: Indices
    """For each row in that order, the steps since the last: 0 starts a trial, over 1 is a gap."""
    times: pd.Index | None = None
    """The time of each row in that order, if anything tells it."""
    dropped: Sequence[str] = ()
    """The columns that tell the time or the trials."""


def axis_of(
    frame: pd.DataFrame,
    series: Sequence[str],
    notes: list[str],
    keys: Sequence[str] = (),
    index: str | bool | None = None,
    sort: bool | None = None,
    lines: pd.Index | None = None,
) -> Axis:
    """The index is the time, unless it only numbers the rows and a column beside `series` is.

    `keys` tell trials apart, and `index` and `sort` are `read_data`'s. Rows that have `lines` in
    a text file are not sorted unasked: there, disorder is as often a mistyped date.
    """
    remarks, trials = list[str](), np.zeros(len(frame), np.intp)
    labels, times = _levels(frame.index, remarks)
    for level in (*labels, *(frame[key] for key in keys)):
        trials = pd.factorize(trials * len(frame) + level.factorize(use_na_sentinel=False)[0])[0]
    axis, dropped = _arranged(times, trials, frame, remarks), list(keys)
    trials[axis.order] = np.cumsum(axis.advance == 0) - 1
    for name, cells in frame.items() if trials.any() and frame.index.nlevels == 1 else ():
        if not keys and name not in series and np.array_equal(cells.factorize()[0], trials):
            notes.append(f"Column {name!r} tells the trials apart, and is not a node.")
            dropped.append(name)
    if (last := frame.index.get_level_values(-1)).name is None and last.dtype.kind in "iu":
        order = np.argsort(trials, kind="stable")
        columns = {n: c.iloc[order] for n, c in frame.items() if n not in (*series, *dropped)}
        names, found = find_time(columns, np.diff(trials[order]) == 0, index, sort, notes)
        dropped += names
        if found is not None and sort is not False:
            frame = frame if lines is None else frame.set_axis(lines)
            found, sort = found[np.argsort(order)].rename(names[0]), sort or lines is None
            return _arranged(found, trials, frame, notes, names[0], sort)._replace(dropped=dropped)
        if times is not None and last.min() < len(last) < 2 * (np.diff(axis.order) == -1).sum():
            raise InputError(
                "The index holds row numbers that fall, as after df[::-1], so either end could be "
                "the oldest. If the first row is, call reset_index(drop=True). If the last is, "
                "call sort_index(), or name the index as the time with rename_axis('time')."
            )
    notes += remarks
    return axis._replace(dropped=dropped)


def is_plain(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.step > 0


def _levels(index: pd.Index, notes: list[str]) -> tuple[list[pd.Index], pd.Index | None]:
    """The levels that name trials, and the time, which is the last. Repeated text names trials."""
    if is_plain(index):
        return [], None
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    times, first = as_times(levels[-1]), as_times(levels[0]) if len(levels) == 2 else None
    if first is not None and first.dtype.kind not in "iuf":
        if times is None:
            return levels[1:], first
        if times.dtype.kind in "iu":
            notes.append("Each date is read as a trial. If dates are the time, call swaplevel().")
    if times is None:
        notes += unreadable_note(levels[-1], "the index")
    repeated = times is None and len(levels) == 1 and not index.is_unique
    return levels if repeated else levels[:-1], times


def _arranged(
    times: pd.Index | None,
    trials: Indices,
    frame: pd.DataFrame,
    notes: list[str],
    column: str | None = None,
    sort: bool = True,
) -> Axis:
    """By the times of a `column`, or of the index, where each return to a time starts a trial."""
    order = np.argsort(trials, kind="stable")
    within, advance = np.diff(trials[order]) == 0, np.zeros(len(order), np.intp)
    if times is None:
        advance[1:] = within
        return Axis(order, advance)
    place, row = f"column {column!r}" if column else "the index", frame.index.name or "row"
    rows, clock = frame.index[order], unwound_ticks(times[order])
    for label in rows[~np.isfinite(clock)]:
        raise InputError(
            f"{row.capitalize()} {label} has no valid time in {place}. Give it one, or remove it "
            "if it is a total or a remark."
        )
    moves = np.sign(np.diff(clock)) * within
    direction = -1 if moves.sum() < 0 else 1
    back, positions = moves == -direction, direction * np.arange(len(clock))
    ranked = np.lexsort((positions, clock, trials[order]))
    again = within & (np.diff(clock[ranked]) == 0)
    restarts = back.any() and again.any()
    if repeats(clock, within) or (restarts and (column or back.mean() >= 0.4)):
        raise InputError(
            f"{row.capitalize()} {rows[ranked[1:]][again][0]} repeats a time in {place}. "
            f"{_long_format(frame.iloc[order], clock, column)}. Otherwise {KEEP_ORDER}."
        )
    if restarts:
        within = within & ~back
        ranked = np.lexsort((positions, np.append(0, np.cumsum(~within))))
        notes.append(f"Time starts again in {place}, so the rows are {1 + sum(~within)} trials.")
    elif back.any() and not sort:
        raise InputError(
            f"The times in {place} are out of order at {row} {rows[1:][back][0]}. "
            f"--sort (sort=True in read_data) sorts the rows by time, and {KEEP_ORDER}."
        )
    if (np.diff(ranked) < 0).any():
        notes.append("The rows were reordered to run from oldest to newest.")
        if not column and times.dtype.kind in "iu":
            notes.append("If the index is not the time, drop it with reset_index(drop=True).")
    if ties := (within & (moves == 0)).sum():
        notes.append(f"{ties} rows repeat the time before them. Each counts as one step.")
    advance[1:][within], times = steps_between(clock[ranked], within), times[order[ranked]]
    if (gaps := advance > 1).any():
        notes.append(
            f"Time jumps at {gaps.sum()} of {within.sum()} steps, first to {times[gaps][0]}. "
            "No lag spans these gaps."
        )
    return Axis(order[ranked], advance, times)


def _long_format(frame: pd.DataFrame, clock: Floats, column: str | None) -> str:
    """Advice on rows that share a time, by the column that tells them apart."""
    sizes = frame.loc[:, ~frame.columns.duplicated() & (frame.columns != column)].nunique()
    for key in sizes[2 * sizes <= len(frame)].sort_values().index:
        if pd.MultiIndex.from_arrays([clock, frame[key]]).is_unique:
            index = f"index={column!r}, " if column else ""
            return (
                f"If {key!r} names series, give each a column: frame.pivot({index}columns={key!r}, "
                f"values={sizes.idxmax()!r}). If it names trials, {NAME_THE_TRIAL}"
            )
    return f"If a column tells trials apart, {NAME_THE_TRIAL}"
