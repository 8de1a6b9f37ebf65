"""What is taken out of the data before robust tests: wild rows and the deterministic part."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact.sampled.chunks import CHUNK
from mdexact.sampled.preparation.deterministic import (
    has_evoked_response,
    less_evoked_response,
    without_cycles,
    without_evoked_response,
    without_trial_levels,
)
from mdexact.sampled.series import Series, found_once

LEAST_SPIKE = 4.5
"""In standard deviations of a column's steps. A Gaussian series has hardly any spike so high."""
OUTLIER_EXPONENT = 1.4
"""A row's spike is the lesser of its jumps to its two neighbours. Let q be the 99th percentile of
a column's spikes, and r its ratio to the 90th. An outlier exceeds q r^(1.4 r). For Gaussian noise
r is 1.75, which gives 11 standard deviations. Heavy tails have a larger r, and so keep their rows.
"""
MOST_OUTLIERS = 3, 1 / 8
"""Up to a + b √rows wild rows are accidents. More are a feature of the series, and stay."""


class Cleaning(NamedTuple):
    series: Series
    """What is tested and fitted: the data less only what no link explains."""
    carriers: NDArray[np.bool_]
    """The undeclared nodes that keep a deterministic part, because it explains other nodes'."""
    induced: Series
    """The data less their whole deterministic part; `series` itself if there is no carrier."""


def cleaned(series: Series) -> Cleaning:
    """The argument is left unchanged, and is itself returned if there is nothing to take out."""
    result = _revision(series) or series
    return Cleaning(result, np.zeros(len(series.nodes), bool), result)


def prepared(series: Series) -> Series:
    return cleaned(series).series


@found_once
def _revision(series: Series) -> Series | None:
    """None in place of the series itself, which would then keep its own memory from being freed."""
    tame = _without_outliers(series)
    result = _without_deterministic_part(tame)
    # A large deterministic part can hide a wild row.
    result = result if result is tame else _without_outliers(result)
    return None if result is series else result


def _without_deterministic_part(series: Series) -> Series:
    induced = without_evoked_response(series)
    result = without_cycles(without_trial_levels(induced))
    if induced is series and result is not series and has_evoked_response(result):
        # Line noise or levels hid the response, and were fitted to it. So it goes first after all.
        return without_cycles(without_trial_levels(less_evoked_response(series)))
    return result


def _without_outliers(series: Series) -> Series:
    """An outlier, or wild row, lies far from both its neighbours. It becomes a gap."""
    values, size = series.values[:, : len(series.nodes)], len(series.nodes)
    tallest, squares = np.zeros(size), np.zeros(size)
    for start in range(0, len(values) - 1, step := CHUNK // size + 1):
        jumps = np.diff(values[start : start + step + 2], axis=0)
        jumps *= jumps
        squares += np.ones(len(jumps)) @ jumps
        spikes = np.ascontiguousarray(np.minimum(jumps[1:], jumps[:-1]).T)
        np.maximum(tallest, spikes.max(axis=1, initial=0), out=tallest)
    tallest = np.maximum(tallest, ((values[[0, -1]] - values[[1, -2]]) ** 2).max(axis=0))
    spiky = np.flatnonzero(tallest > LEAST_SPIKE**2 * squares / len(values))
    if not len(spiky):
        return series
    rows = series.usable(0)
    few = int(MOST_OUTLIERS[0] + MOST_OUTLIERS[1] * len(rows) ** 0.5)
    wild = np.zeros(len(rows), bool)
    for column in spiky:
        jumps = abs(np.diff(values[rows, column]))
        spikes = np.minimum(np.append(jumps[0], jumps), np.append(jumps, jumps[-1]))
        rank = max(len(rows) // 100, 3)
        ranks = [-min(10 * rank, len(rows) // 2) - 1, -rank - 1]
        q90, q99 = np.partition(spikes, ranks)[ranks]
        # Equal percentiles mean counts, and distant ones rare events. Their spikes are signal.
        if 20 * q90 > q99 > 1.01 * q90:
            ratio = max(q99 / q90, 1.5)
            wild |= spikes > q99 * ratio ** (OUTLIER_EXPONENT * ratio)
    if not 0 < wild.sum() <= few:
        return series
    gaps = rows[wild]
    return series.revised(series.values.copy(), _outlier_note(series, gaps.tolist()), gaps=gaps)


def _outlier_note(series: Series, rows: list[int]) -> str:
    steps, trials = series.step_numbers(), series.trial_numbers()
    several = len(series.trial_starts) > 1
    places = [f"{steps[row]}" + f" of trial {trials[row] + 1}" * several for row in rows[:5]]
    count = "1 wild row was" if len(rows) == 1 else f"{len(rows)} wild rows were"
    return (
        f"{count} left out, far from the rows on both sides: step {', '.join(places)}"
        f"{', ...' * (len(rows) > 5)}, with the first step as 0."
    )
