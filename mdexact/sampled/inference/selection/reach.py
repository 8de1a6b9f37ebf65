"""Choose the longest lag of the default search.

Whiten the series with a few lags, and scan the cross-correlations of what is left for a lag, or a
block of lags, that stands out (Haugh, 1976). The lags grow to cover it, and the scan is repeated.
So a long delay is found, and series with a short memory cost neither time nor rows.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import chdtri

from mdexact.arrays import Floats
from mdexact.sampled import regression
from mdexact.sampled.chunks import chunks
from mdexact.sampled.inference.robust import Sandwich
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.pilot import pilot
from mdexact.sampled.inference.selection.terms import blocks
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
        farthest = _farthest(series, lags, horizon, robust)
        wanted = max(
            farthest and farthest + tuning.SPARE_LAGS, 2 * lags * _cramped(series, lags, robust)
        )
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


def _cramped(series: Series, lags: int, robust: bool) -> bool:
    """Whether a slow series uses the oldest lag, and the rows could carry twice the lags. When
    sampling is fast, innovations are mostly sensor noise, in which the scan sees little."""
    terms = pilot(series, lags, robust).terms
    gram, size = terms.moments.gram, terms.size
    slow = gram[:size, -size:].diagonal() > tuning.SLOW * gram.diagonal()[:size]
    at_edge = terms.on_the_past.chosen[:, :-1] @ np.repeat(terms.oldest == lags, size)
    return 4 * len(gram) < terms.rows and bool((slow & at_edge & ~series.inputs).any())


def _farthest(series: Series, lags: int, horizon: int, robust: bool) -> int:
    """The last lag beyond `lags` that stands out alone or in the strongest block; 0 if none."""
    _, weights, errors = pilot(series, lags, robust)
    size, rows = len(errors), series.windows(lags)
    errors = np.pad(errors, [(0, 0), (0, horizon)])
    errors /= np.sqrt(np.vecdot(errors, errors) / rows + regression.COLLINEAR)[:, None]
    # Of two nearly collinear sources, only the part that is each one's own may show.
    correlation = errors @ errors.T.astype(float) / rows
    own = regression.inverse(correlation + (1e-6 if 2 * size < rows else 1) * np.eye(size))
    own /= np.sqrt(abs((own @ correlation * own).sum(axis=1)) + regression.COLLINEAR)[:, None]
    sources, (driven,) = np.vstack([np.eye(size), own]), np.nonzero(~series.inputs)
    targets, roots = errors[driven], np.ones((len(driven), 1), np.float32)
    variances = np.full((1, 1, size), rows)
    if not weights.steady:
        roots = np.zeros_like(targets)
        roots[:, ends] = np.sqrt(weights.at(driven, ends := series.usable(lags)))
        targets *= roots
        targets /= np.sqrt(np.vecdot(targets, targets) / rows + regression.COLLINEAR)[:, None]
        variances = _lagged_sums(roots**2, errors**2, horizon) + regression.COLLINEAR
    scores = _lagged_sums(targets * roots, errors, horizon) @ sources.T
    scores = (scores / np.sqrt(np.tile(variances, 2))).astype(np.float32).reshape(horizon + 1, -1)

    first, width, share, basis = blocks(horizon)
    (far,) = np.nonzero(first + width - 1 > lags)
    means = abs(basis[far].astype(np.float32) @ scores)
    levels = tuning.SCAN_LEVEL * share[far] / share[far].sum() / max(means.shape[1], 1)
    excess = means.max(axis=1, initial=0) ** 2 * width[far] - chdtri(1, levels)
    found = np.flatnonzero((excess > 0) & ((width[far] == 1) | (excess == excess.max())))
    last = (first + width - 1)[far]
    for k in found[np.argsort(-last[found])]:
        target, source = divmod(int(means[k].argmax()), len(sources))
        term = np.convolve(sources[source] @ errors, basis[far[k]])[: errors.shape[1]]
        if _robust_p_value(targets[target], term * roots[target], rows) <= levels[k]:
            return int(last[k])
    return 0


def _robust_p_value(target: Floats, term: Floats, rows: int) -> float:
    """Heavy tails raise many alarms, which this test dismisses."""
    term = term / np.linalg.norm(term)
    slope, test = term @ target, Sandwich(1, 1)
    test.add(slice(1), term[None, None], (target - slope * term)[None], term[None] ** 2)
    return float(test.p_values(np.array([[slope]]), rows)[0])


def _lagged_sums(later: Floats, earlier: Floats, horizon: int) -> Floats:
    """For each k up to the horizon, the sum of later(t + k) earlier(t)ᵀ."""
    sums = np.zeros((horizon + 1, len(later), len(earlier)))
    for rows in chunks(later.shape[1] - horizon, len(earlier), least=1024):
        shifted = sliding_window_view(
            later[:, rows.start : rows.stop + horizon], rows.stop - rows.start, axis=1
        )
        sums += shifted.swapaxes(0, 1) @ earlier[:, rows].T
    return sums
