"""One time from several columns: dates beside hours, or years beside months."""

import numpy as np
import pandas as pd

from mdexact.errors import InputError
from mdexact.sampled.timeaxis.steps import Pairs, repeats

_PARTS = [
    ("Y", 1700, 2199, 0),
    ("M", 1, 12, 12),
    ("D", 1, 31, 28),
    ("h", 0, 24, 24),
    ("m", 0, 59, 60),
]
"""For each part of a date: NumPy's unit, its least and greatest value, and its shortest cycle."""
Times = dict[str, pd.Index]


def calendar(dated: Times, numbers: Times, within: Pairs) -> tuple[list[str], pd.Index | None]:
    """The time from dates or years, and the columns that tell it. While it repeats, the next
    smaller unit is looked for among the `numbers`."""
    names = sorted(dated, key=lambda name: -dated[name].nunique())
    times = pd.DatetimeIndex(np.full(len(within) + 1, np.datetime64("1700")))
    times, parts = (_agreed(dated, names, within), _PARTS[3:]) if dated else (times, _PARTS)
    for unit, *limits in parts if isinstance(times, pd.DatetimeIndex) else ():
        tied = within & (times[1:] == times[:-1])
        for name in numbers if repeats(times, within) else ():
            count = None if name in names else _part(numbers[name], name, tied, within, *limits)
            if count is not None:
                names.append(name)
                times = pd.DatetimeIndex(times.to_numpy(f"M8[{unit}]") + count)
                break
        else:
            break
    if not (dated or names[1:]) or times.nunique() < 2:
        return [], None
    if isinstance(times, pd.DatetimeIndex):
        fields = times.year, times.quarter, times.month, times.day, times.hour
        names += [n for n, c in numbers.items() if any(np.array_equal(c, f) for f in fields)]
    return list(dict.fromkeys(names)), times


def _agreed(dated: Times, names: list[str], within: Pairs) -> pd.Index:
    """The first of several columns of times, or a day with its hour. Two clocks must agree."""
    days, hours = ([n for n in names if (dated[n].dtype.kind == "m") == k] for k in (False, True))
    for one, other in ((kind[0], name) for kind in (days, hours) for name in kind[1:]):
        differ = (dated[one] != dated[other]) & dated[other].notna()
        if differ.any() and not repeats(dated[other], within):
            raise InputError(
                f"The times in columns {one!r} and {other!r} disagree: {dated[one][differ][0]} and "
                f"{dated[other][differ][0]}. If each series has its own, align them first. If one "
                "dates the whole row, name it with --index (index=; in a frame, drop the other)."
            )
    if days and hours and repeats(dated[days[0]], within):
        return dated[days[0]] + dated[hours[0]] % pd.Timedelta(days=1)
    return dated[names[0]]


def _part(
    cells: pd.Index, name: str, tied: Pairs, within: Pairs, first: int, last: int, cycle: int
) -> np.ndarray | None:
    """Whole numbers in this range, counted from 0, if they order the rows that are `tied` so far
    and turn over after a full cycle. Months of many rows may skip a season."""
    if cells.hasnans or not first <= cells.min() <= cells.max() <= last or (cells % 1).any():
        return None
    count, months = cells.to_numpy(int) - first, cycle == 12
    # Four sites in each year look like four quarters, so here the heading must agree.
    if months and cells.max() == 4 and name.lower().startswith(("q", "trim")):
        count = 3 * count
    fewer, more = sorted((sign * np.diff(count)[tied] > 0).sum() for sign in (1, -1))
    full = np.ptp(count) + np.gcd.reduce(np.diff(count)) >= cycle or (within & ~tied).sum() < 2
    return count if 5 * fewer <= more and (full or (months and repeats(count, tied))) else None
