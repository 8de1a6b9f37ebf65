"""Two mistakes that leave a table of valid numbers: swapped axes, and codes for missing values."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from mdexact.arrays import Floats
from mdexact.errors import InputError
from mdexact.sampled.chunks import by_column

_CODE = r"-9|-?(99+|888+|777+)(\.9+|8)?|-3276[78]|32767|65535|.*e\+.*"
"""Numbers that are customary as codes."""
_APART, _FAR, _ABSURD = 1, 4, 30
"""How far beyond all other values an extreme lies, in units of their own reach from the median.
A customary code is refused if far; a negative one even if only apart, provided that it repeats or
the rest are positive. Any other repeated value gets a note if far, and is refused if absurd.
Clipped values adjoin the rest, so they are none of these."""


def check_axes(trials: Sequence[Any], several: bool) -> None:
    """Refuse an unnamed array that looks transposed: it has far more columns than rows, or it has
    somewhat more and is smoother along its rows than down its columns."""
    rows, width = max(len(trial) for trial in trials), trials[0].shape[1]
    if not 0 < rows < width > 20:
        return
    if width < max(3 * rows, 50) and rows * len(trials) >= 20:
        cells = np.asarray(max(trials[:20], key=len))
        if cells.dtype.kind not in "fiu":
            return
        alike = np.array([t for t in trials[:20] if t.shape == cells.shape], float)
        if not _smoothness(alike) > _smoothness(alike.swapaxes(1, 2)) + 0.1:
            return
    layout, remedy = "(samples, nodes)", "transpose the array"
    if several:
        layout = "(trials, samples, nodes)"
        remedy = "transpose each trial: for MNE's (epochs, channels, times), data.swapaxes(1, 2)"
    raise InputError(
        f"The axes look swapped: data are {layout}, so these are {rows} samples of {width} nodes. "
        f"If the {width} columns are the samples, {remedy}. If they are nodes, name them in a "
        "DataFrame."
    )


def _smoothness(cells: Floats) -> float:
    """How much closer neighbours along the last axis are than distant entries: 0 if no closer."""
    with np.errstate(all="ignore"):
        near, far = (
            np.nansum((cells - np.roll(cells, k, 2)) ** 2) for k in (1, cells.shape[2] // 2)
        )
        return float(1 - near / far)


def check_codes(values: Floats, names: Sequence[str]) -> list[str]:
    """Refuse a column whose least or greatest value is a code. Returns notes on doubtful ones."""
    if len(values) < 20:
        return []
    ends = np.array([by_column(np.fmin, values), by_column(np.fmax, values)])
    # A quick screen. A code is a round number that lies far beyond the quartiles, or equals one.
    clipped = np.clip(ends, -1e9, 1e9)
    candidate = (abs(clipped - clipped.round(2)) <= 1e-7 * abs(clipped)) & (ends != 0)
    if candidate.any():
        sample = np.sort(values[:: max(len(values) // 64, 1)], axis=0)
        low, high = sample[len(sample) // 4], sample[-1 - len(sample) // 4]
        beyond = np.array([low / 4 - ends[0] / 4, ends[1] / 4 - high / 4])
        candidate &= ~(beyond < 3 * (high / 4 - low / 4)) | (beyond == 0)
    notes = []
    for side, column in np.argwhere(candidate):
        code, cells = ends[side, column], values[:, column].copy()
        rest, count = cells[(cells != code) & ~np.isnan(cells)], int((cells == code).sum())
        if len(rest) < 10 or rest.min() == rest.max() or abs(rest).max() > 1e100:
            continue
        nearest = rest.max() if side else rest.min()
        distance, text = abs(code - nearest), f"{code:.7g}"
        if distance <= (spread := rest.std()):
            continue
        reach = max(abs(nearest - np.median(rest)), spread)
        customary = re.fullmatch(_CODE, text) and (abs(code) < 1e7 or distance > 1e6 * reach)
        repeated = count > 2 and len(np.unique(rest)) >= 10
        if customary or (repeated and code < 0 <= nearest):
            refused = distance > reach * (
                _APART if code < 0 and (count > 1 or nearest >= 0) else _FAR
            )
        else:
            refused = repeated and distance > reach * _ABSURD
        remark = (
            f"Column {names[column]!r} holds {text} in {count} of its rows, far from all its other "
            f"values. If that is a code for a missing value, declare it with --missing={text} "
            f"(missing=[{text}] in read_data), or replace it by NaN."
        )
        if refused:
            raise InputError(f"{remark} If it is a measurement, subtract the column's mean.")
        if repeated and distance > reach * _FAR:
            notes.append(remark)
    return notes
