"""Detect frequency bands that filtering has left empty.

No finite past predicts such a series as well as a longer one does. Each regression spends its lags
on undoing the filter, and links are lost.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import minimum_filter1d
from scipy.special import chdtri

from mdexact.arrays import Floats
from mdexact.sampled.regression import whitening
from mdexact.sampled.series import Series, found_once

LENGTHS, SEGMENTS = (256, 128, 64, 32), 8
"""Of Welch's estimate. The taper of a shorter segment would blur a quarter of all frequencies."""
EMPTY = 1e-4
"""Of the pass band's power, once whitened. Even a double zero at 0.95 dips less."""
INDEPENDENCE_LEVEL = 0.01
"""The chance that independent series, however many, fail to look so."""


@found_once
def empty_band(series: Series) -> str | None:
    """If a column that is no input has an empty band, a message that names both, and the remedy."""
    length = next((size for size in LENGTHS if series.windows(size - 1) >= size), 0)
    (columns,) = np.nonzero(~series.inputs)
    if not length or not len(columns):
        return None
    ends = series.usable(length - 1)
    ends = ends[np.arange(SEGMENTS) * (len(ends) - 1) // (SEGMENTS - 1)]
    segments = series.values[ends[:, None] - np.arange(length), columns[:, None, None]]
    ramp = np.arange(length) - (length - 1) / 2
    segments -= segments.mean(2, keepdims=True) + segments @ ramp[:, None] * ramp / (ramp @ ramp)
    lagged = np.stack([segments[..., lag : length - 2 + lag] for lag in range(3)], 1)
    lagged *= np.kaiser(length - 2, 14)  # Side lobes 100 dB down do not leak into an empty band.
    # Two poles take out the slope of a smooth series, or a resonance. They cannot fill a band.
    terms = lagged.reshape(len(columns), 3, -1)
    white = _power((whitening(terms @ terms.mT)[:, 2:] @ terms).reshape(lagged[:, 0].shape))
    dips = np.maximum(white[:, 1:-1], white[:, 2:])
    # A pass band holds its power over an eighth of the frequencies, and a line does not.
    held = minimum_filter1d(white, length // 16).max(axis=1)
    deep = dips.min(axis=1) < EMPTY * held
    found = [k for k in np.flatnonzero(deep) if not _repeats(series.values[:, columns[k]])]
    if not found:
        return None
    bands = [_band(lagged[k, 0], dips[k].argmin() + 1) for k in found]
    lows, highs, low_pass = zip(*bands, strict=True)
    name, others = series.nodes[columns[found[0]]], f", and so do {len(found) - 1} more"
    thinning = f", or keep one row in {int(0.5 / min(lows)) + 1}" if all(low_pass) else ""
    return (
        f"Column {name!r} looks filtered{others * (len(found) > 1)}: it has almost no power from "
        f"{lows[0]:.2g} to {highs[0]:.2g} cycles a step. An empty band hides links and makes false "
        "ones. Use the data as they were before filtering. Failing that, add independent white "
        f"noise to each filtered column, with 0.05 times its standard deviation{thinning}. Short "
        "delays then show as feedthroughs, and indirect links may look direct. If the column is a "
        "designed input, name it in `inputs`."
    )


def look_independent(series: Series) -> bool:
    """Whether all cross-correlations lie within Bartlett's variance. No past is given here, so a
    filter cannot blind the test. Lag k has a share of the level that falls as 1 / (1 + |k|)."""
    size, length = len(series.nodes), fft.next_fast_len(len(series.values), real=True)
    spectra = fft.rfft(series.values[:, :size].T, length)
    share = 1 / (1 + np.minimum(np.arange(length), np.arange(length, 0, -1)))
    critical = chdtri(1, INDEPENDENCE_LEVEL * share / share.sum() / (size * (size - 1) / 2))
    for node in range(1, size):
        squares = fft.irfft(spectra[:node] * spectra[node].conj(), length) ** 2
        # By Parseval's theorem, the mean over all lags is Bartlett's sum of autocovariances.
        if (squares > critical * squares.mean(axis=1, keepdims=True)).any():
            return False
    return True


def _power(tapered: Floats) -> Floats:
    """Welch's estimate, from segments that lack the two rows which whitening takes."""
    spectra = fft.rfft(tapered, tapered.shape[-1] + 2)
    return np.asarray((spectra.real**2 + spectra.imag**2).sum(axis=-2))


def _band(tapered: Floats, dip: int) -> tuple[float, float, bool]:
    """The frequencies around a dip that lie 30 dB below the peak, and whether the rest is a
    low-pass band. Dropping rows would then stretch it over the whole spectrum."""
    power = _power(tapered)
    (loud,), last = np.nonzero(power >= max(1e-3 * power.max(), power[dip])), len(power) - 1
    low, high = loud[loud < dip].max(initial=-1) + 1, loud[loud > dip].min(initial=last + 1) - 1
    return low / last / 2, high / last / 2, 0 < low <= high == last and power[1] > power.max() / 100


def _repeats(column: Floats) -> bool:
    """Whether a column comes back to within 1% of the most that it has strayed from itself. A
    periodic input and its response do, and are empty between their harmonics with no filter."""
    rows, lags = len(column), np.arange(1, len(column) // 2 + 1)
    size = fft.next_fast_len(2 * rows, real=True)
    products, squares = fft.irfft(abs(fft.rfft(column, size)) ** 2, size), np.cumsum(column**2)
    overlap = squares[-1] - squares[lags - 1] + squares[rows - lags - 1]
    distance = (overlap - 2 * products[lags]) / (rows - lags)
    return bool((distance < 0.01 * np.maximum.accumulate(distance)).any())
