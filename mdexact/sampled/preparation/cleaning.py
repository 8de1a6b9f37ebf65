"""What is taken out of the data before robust tests: wild rows and the deterministic part."""

import numpy as np

from mdexact.sampled.preparation.deterministic import (
    without_cycles,
    without_evoked_response,
    without_trial_levels,
)
from mdexact.sampled.series import Series

LEAST_SPIKE = 4.5
"""In standard deviations of a column's steps. A Gaussian series has hardly any spike so high."""
WILD_DECADES = 1.4
"""Let a column's highest hundredth of spikes start r times above its highest tenth. A wild spike
lies this many times r more such factors above. That is about 11 standard deviations of Gaussian
noise, where r is 1.75, and out of reach for heavy tails, which raise their own bar."""
FEW_ROWS = 3, 1 / 8
"""Up to a + b √rows wild rows are accidents. More are a feature of the series, and stay."""
_CHUNK = 2**16


def prepared(series: Series) -> Series:
    """The series less its wild rows and its deterministic part, with a note on each.

    The argument is left unchanged, and is itself returned if there is nothing to take out.
    """
    tame = _without_wild_rows(series)
    result = without_cycles(without_trial_levels(without_evoked_response(tame)))
    # A large deterministic part can hide a wild row.
    return result if result is tame else _without_wild_rows(result)


def _without_wild_rows(series: Series) -> Series:
    """A wild row lies far from both its neighbours. It becomes a gap."""
    values, size = series.values[:, : len(series.nodes)], len(series.nodes)
    tallest, squares = np.zeros(size), np.zeros(size)
    for start in range(0, len(values) - 1, step := _CHUNK // size + 1):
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
    few, wild = int(FEW_ROWS[0] + FEW_ROWS[1] * len(rows) ** 0.5), np.zeros(len(rows), bool)
    for column in spiky:
        jumps = abs(np.diff(values[rows, column]))
        spikes = np.minimum(np.append(jumps[0], jumps), np.append(jumps, jumps[-1]))
        rank = max(len(rows) // 100, 3)
        ranks = [-min(10 * rank, len(rows) // 2) - 1, -rank - 1]
        tenth, hundredth = np.partition(spikes, ranks)[ranks]
        # Ties and leaps mark counts and events, whose spikes are the signal.
        if 20 * tenth > hundredth > 1.01 * tenth:
            ratio = max(hundredth / tenth, 1.5)
            wild |= spikes > hundredth * ratio ** (WILD_DECADES * ratio)
    if not 0 < wild.sum() <= few:
        return series
    gaps = rows[wild]
    return series.revised(series.values.copy(), _wild_note(series, gaps.tolist()), gaps=gaps)


def _wild_note(series: Series, rows: list[int]) -> str:
    steps, trials = series.step_numbers(), series.trial_numbers()
    several = len(series.trial_starts) > 1
    places = [f"{steps[row]}" + f" of trial {trials[row] + 1}" * several for row in rows[:5]]
    count = "1 wild row was" if len(rows) == 1 else f"{len(rows)} wild rows were"
    return (
        f"{count} left out, far from the rows on both sides: step {', '.join(places)}"
        f"{', ...' * (len(rows) > 5)}, with the first step as 0."
    )
