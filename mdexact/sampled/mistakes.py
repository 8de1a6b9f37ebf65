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
_FAR = 4
"""How far beyond all other values a code lies, in units of their own reach from the median."""


def check_axes(trials: Sequence[Any] | np.ndarray, remedy: str) -> None:
    """Refuse unnamed columns that look transposed: they outnumber the rows threefold, or they
    outnumber them and follow one another as samples do."""
    rows, width = max(len(trial) for trial in trials), trials[0].shape[1]
    if not 0 < rows < width > 20:
        return
    if width < max(3 * rows, 50) and rows * len(trials) >= 20:
        cells = np.array([trial for trial in trials[:20] if trial.shape == trials[0].shape])
        if cells.dtype.kind not in "fiu" or not _smoothness(cells) > _smoothness(cells.mT) + 0.1:
            return
    layout = "(trials, samples, nodes)" if len(trials) > 1 else "(samples, nodes)"
    raise InputError(
        f"The axes look swapped: data are {layout}, so these are {rows} samples of {width} nodes. "
        + remedy
    )


@np.errstate(all="ignore")
def _smoothness(cells: np.ndarray) -> float:
    """How much closer neighbours along the last axis are than distant entries: 0 if no closer."""
    near, far = (
        np.nansum((1.0 * cells - np.roll(cells, k, 2)) ** 2) for k in (1, cells.shape[2] // 2)
    )
    return float(1 - near / far)


@np.errstate(all="ignore")
def check_codes(values: Floats, names: Sequence[str]) -> list[str]:
    """Refuse a column whose least or greatest value is a customary code, far from the rest.
    Any other such value that repeats gets a note: it may as well be a valve that is fully open."""
    if len(values) < 20:
        return []
    ends = np.array([by_column(np.fmin, values), by_column(np.fmax, values)])
    # A quick screen: a code lies far beyond the quartiles, or is one.
    sample = np.sort(values[:: max(len(values) // 64, 1)], axis=0)
    low, high = sample[len(sample) // 4], sample[-1 - len(sample) // 4]
    beyond = np.array([low - ends[0], ends[1] - high])
    notes = []
    for side, column in np.argwhere((~(beyond < 3 * (high - low)) | (beyond == 0)) & (ends != 0)):
        code, cells = ends[side, column], values[:, column]
        text, count = f"{code:.7g}", np.count_nonzero(cells == code)
        if count < 3 and not re.fullmatch(_CODE, text):
            continue
        rest = cells[(cells != code) & ~np.isnan(cells)]
        if len(rest) < 10 or rest.min() == rest.max():
            continue
        nearest = rest.max() if side else rest.min()
        reach, distance = max(abs(nearest - np.median(rest)), rest.std()), abs(code - nearest)
        if not distance > reach:
            continue
        repeated = count >= 3 and len(np.unique(rest)) >= 10
        customary = re.fullmatch(_CODE, text) and (abs(code) < 1e7 or distance > 1e6 * reach)
        far, negative = distance > _FAR * reach, code < 0 and (count > 1 or nearest >= 0)
        remark = (
            f"Column {names[column]!r} holds {text} in {count} of its rows, far from all its other "
            f"values. If that is a code for a missing value, declare it with --missing={text} "
            f"(missing=[{text}] in read_data), or replace it by NaN."
        )
        # No two valves open to the same value in just the same rows.
        shared = repeated and far and (values[cells == code] == code).all(axis=0).sum() > 1
        lone_negative = code == -1 and repeated and nearest >= 0
        if (customary and (far or negative)) or lone_negative or shared:
            raise InputError(f"{remark} If it is a measurement, subtract the column's mean.")
        if repeated and (far or code < 0 <= nearest):
            notes.append(remark)
    return notes
