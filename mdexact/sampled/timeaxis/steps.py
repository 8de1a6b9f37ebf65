"""The number of sampling steps between times."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdexact.arrays import Floats, Indices

FEW = 10  # steps, below which a pattern may be chance
Pairs = NDArray[np.bool_]  # marks on pairs of neighbouring rows, such as those within one trial


def ticks(times: pd.Index) -> Floats:
    """Numbers that grow with time: seconds, for dates and durations."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if times.dtype.kind in "mM":
        return np.asarray((times - times.min()).total_seconds())
    return np.asarray(times.to_numpy(float, na_value=np.nan))


def unwound_ticks(times: pd.Index) -> Floats:
    """`ticks` that run on where local time is set back by an hour, early on a Sunday."""
    clock = ticks(times)
    if isinstance(times, pd.DatetimeIndex) and len(times) > FEW:
        usual = np.median(elapsed := np.diff(clock))
        hour = 3600 * np.sign(usual)
        for k in np.flatnonzero(
            (elapsed * usual < 0) & (abs((elapsed + hour) - usual) < abs(usual))
        ):
            if times[k].day_name() == "Sunday" and times[k].hour < 4:
                clock = clock + hour * (np.arange(len(clock)) > k)
    return clock


def repeats(times: pd.Index | np.ndarray, within: Pairs) -> bool:
    """Whether so many neighbours share a time that it cannot be all that tells them apart."""
    return bool(3 * (times[1:] == times[:-1])[within].sum() > within.sum())


def is_regular(elapsed: Floats, stretches: int = 1) -> bool:
    """Whether intervals are equal but for rounding, which moves no time off the line through the
    ends by more than one unit of its last digit. Errors of `stretches` add as in a random walk."""
    ratios = elapsed / elapsed.mean()
    unit = min(np.diff(np.unique(ratios.round(2))), default=0) + 0.01
    return bool(abs(np.cumsum(ratios - 1)).max() <= unit * stretches**0.5)


def steps_between(clock: Floats, within: Pairs | slice = slice(None)) -> Indices:
    """The sampling steps from each tick to the next, for the neighbours `within` one trial."""
    elapsed = np.diff(clock)[within]
    if not (elapsed > 0).any():
        return np.ones(len(elapsed), np.intp)
    # The step is the centre of the shortest cluster of intervals, which jitter and gaps leave be.
    step = np.quantile(elapsed[elapsed > 0], 0.1, method="lower")
    for _ in range(3):
        step = elapsed[(elapsed > step / 2) & (elapsed < 1.51 * step)].mean()
    counts = np.append(0, np.rint(np.diff(clock) / step).clip(-(2**40), 2**40)).astype(int).cumsum()
    gaps = np.count_nonzero(np.diff(counts)[within] > 1)
    # Steps of 1.25 ms, written in seconds to three digits, are 0.001 and 0.002 in regular turns.
    if step < 1 and gaps > FEW and is_regular(elapsed, len(clock) - len(elapsed)):
        return np.ones(len(elapsed), np.intp)
    # If one or two days of the week never occur, they do not count.
    if gaps > 1 and (week := np.isin(range(7), counts % 7)).sum() >= 5:
        counts = counts // 7 * week.sum() + np.cumsum(week)[counts % 7]
    return np.maximum(np.diff(counts)[within], 1)
