"""Choose the longest lag of the default search.

Whiten the series with a few lags, and scan the cross-correlations of what is left for a lag, or a
block of lags, that stands out (Haugh, 1976). The lags grow to cover it, and the scan is repeated.
So a long delay is found, and series with a short memory cost neither time nor rows.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.special import chdtri

from mdexact.arrays import Floats
from mdexact.sampled.chunks import chunks
from mdexact.sampled.inference.lags import widest_reach
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.terms import blocks, fits_all_terms, ridged
from mdexact.sampled.series import MOST_TERMS, Series, found_once


@found_once
def choose_reach(series: Series) -> int:
    # Blocks double the terms, so lags get half of their limit.
    room = MOST_TERMS // (2 * series.values.shape[1]) - 1
    most = widest_reach(series, min(series.windows(1) // tuning.ROWS_A_LAG, room))
    lags, horizon = min(tuning.SHORT_LAGS, most), min(tuning.HORIZON, most)
    while True:
        moments = series.moments(lags)
        if 2 * len(moments.gram) < moments.rows and (sound := moments.sound_lags()) < lags:
            return sound
        if lags == most or not (farthest := _farthest(series, lags, horizon)):
            return max(lags, min(most, _with_spare(series, tuning.SHORT_LAGS)))
        lags = min(most, farthest + tuning.SPARE_LAGS)
        horizon = min(most, 2 * lags + tuning.BLOCKS[0])


def _with_spare(series: Series, lags: int) -> int:
    """In short trials, lags that nothing calls for may cost a tenth of the rows at most."""
    spares = range(tuning.SPARE_LAGS + 1)
    return lags + max(k for k in spares if series.windows(lags + k) >= 0.9 * series.windows(lags))


def _farthest(series: Series, lags: int, horizon: int) -> int:
    """The last lag beyond `lags` that stands out alone or in the strongest block; 0 if none."""
    sums, size = _lagged_sums(_innovations(series, lags, horizon), horizon), len(series.nodes)
    rows = series.windows(lags)
    scale = np.sqrt(sums[0].diagonal() / rows + tuning.COLLINEAR)
    scores = sums / (np.sqrt(rows) * scale * scale[:, None])
    # Of two nearly collinear sources, only the part that is each one's own may show.
    correlation = scores[0] / np.sqrt(rows)
    own = np.linalg.inv(correlation + (1e-6 if 2 * size < rows else 1) * np.eye(size))
    own /= np.sqrt(abs((own @ correlation * own).sum(axis=1)) + tuning.COLLINEAR)[:, None]
    scores = np.hstack([scores, scores @ own.T], dtype=np.float32).reshape(horizon + 1, -1)

    first, width, share, basis = blocks(horizon)
    far = first + width - 1 > lags
    last, width, share = (first + width - 1)[far], width[far], share[far]
    means = basis[far].astype(np.float32) @ scores
    peak = np.maximum(means.max(axis=1), -means.min(axis=1))
    excess = peak**2 * width - chdtri(1, tuning.SCAN_LEVEL * share / share.sum() / means.shape[1])
    found = (excess > 0) & ((width == 1) | (excess == excess.max()))
    return int(last[found].max(initial=0))


def _innovations(series: Series, lags: int, horizon: int) -> NDArray[np.float32]:
    """Scaled and clipped, with zeros at the gaps and for `horizon` rows after the end."""
    moments, size = series.moments(lags), len(series.nodes)
    if fits_all_terms(moments):
        pasts = ridged(moments)[size:, size:]
        slopes = cho_solve(cho_factor(pasts, check_finite=False), moments.gram[size:, :size])
    else:
        # With too few rows for all pasts, each takes its own. A ridge would leave them coloured.
        nodes = np.arange(size)[:, None]
        own, slopes = moments.pasts(nodes), np.zeros((size * lags, size))
        pasts = moments.gram[own[..., None], own[:, None]] + tuning.COLLINEAR * np.eye(lags)
        fits = np.linalg.solve(pasts, moments.gram[own, nodes][..., None])
        slopes[own - size, nodes] = fits[..., 0]
    whitening = np.hstack([np.eye(size), -slopes.T])
    whitening /= np.sqrt(abs((whitening @ moments.gram * whitening).sum(axis=1)))[:, None]
    errors = np.zeros((len(series.values) + horizon, size), np.float32)
    rows, done = series.usable(lags), 0
    for design in series.designs(lags):
        errors[rows[done : done + design.shape[1]]] = design.T @ whitening.T
        done += design.shape[1]
    errors.clip(-tuning.SCAN_CLIP, tuning.SCAN_CLIP, out=errors)
    return errors


def _lagged_sums(errors: NDArray[np.float32], horizon: int) -> Floats:
    """For each k up to the horizon, the sum of e(t + k) e(t)ᵀ."""
    size = errors.shape[1]
    sums = np.zeros((horizon + 1, size, size))
    for rows in chunks(len(errors) - horizon, size, least=1024):
        piece = errors[rows.start : rows.stop + horizon]
        sums += sliding_window_view(piece, rows.stop - rows.start, axis=0) @ errors[rows]
    return sums
