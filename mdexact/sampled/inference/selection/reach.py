"""Choose the longest lag of the default search.

Whiten the series with a few lags, and scan what is left for a lag, or a block of lags, that stands
out. The lags grow to cover it, and the scan is repeated. So a long delay is found, and series with
a short memory cost neither time nor rows.
"""

import numpy as np

from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.pilot import pilot
from mdexact.sampled.inference.selection.scan import farthest
from mdexact.sampled.inference.selection.terms import Terms
from mdexact.sampled.series import MOST_TERMS, Series, found_once


@found_once
def choose_reach(series: Series, robust: bool = True) -> int:
    """Covariates are scanned as inputs are."""
    series = series.with_covariates_as_inputs()
    # Blocks double the terms, so lags get half of their limit.
    room = MOST_TERMS // (2 * len(series.nodes)) - 1
    most = widest_reach(series, min(series.windows(1) // tuning.ROWS_A_LAG, room))
    lags, horizon = first_lags(series, most), min(tuning.HORIZON, most)
    while True:
        moments = series.moments(lags)
        if 2 * len(moments.gram) < moments.rows and (sound := moments.sound_lags()) < lags:
            return sound
        if lags == most:
            return lags
        first = pilot(series, lags, robust)
        wanted = 2 * lags if _cramped(first.terms) else 0
        if last := farthest(first, series.usable(lags), horizon):
            wanted = max(wanted, last + tuning.SPARE_LAGS)
        if not wanted:
            return lags
        lags = min(most, wanted)
        horizon = min(most, 2 * lags + tuning.BLOCKS[0])


def widest_reach(series: Series, most: int) -> int:
    """Up to `most` lags, within the limits, and such that gaps cost under a third of the rows."""
    most = min(most, tuning.MOST_LAGS, MOST_TERMS // series.values.shape[1] - 1)
    while most > 1 and 3 * series.windows(most) < 2 * series.windows(1):
        most -= 1
    return max(most, 1)


def first_lags(series: Series, most: int) -> int:
    """In short trials, spare lags that nothing calls for may cost a tenth of the rows at most."""
    lags = tuning.SHORT_LAGS
    spares = range(tuning.SPARE_LAGS + 1)
    lags += max(k for k in spares if series.windows(lags + k) >= 0.9 * series.windows(lags))
    return min(lags, most)


def _cramped(terms: Terms) -> bool:
    """Whether a slow series uses the oldest lag, and the rows could carry twice the lags. When
    sampling is fast, innovations are mostly sensor noise, in which the scan sees little."""
    gram, size = terms.moments.gram, terms.size
    slow = gram[:size, -size:].diagonal() > tuning.SLOW * gram.diagonal()[:size]
    at_edge = terms.on_the_past.chosen[:, :-1] @ np.repeat(terms.oldest == terms.moments.lags, size)
    return 4 * len(gram) < terms.rows and bool((slow & at_edge & ~terms.design.inputs).any())
