"""Detect frequency bands that filtering has left empty.

No finite past predicts such a series as well as a longer one does, so tests at any number of lags
find links that are only the filter's memory.
"""

from functools import cache

import numpy as np
from scipy import fft
from scipy.special import chdtri

from mdexact.arrays import Floats
from mdexact.sampled.series import Series, found_once

SEGMENT, SEGMENTS = 256, 8
"""Rows of a segment and segments of Welch's estimate. A depth of many decades needs no more."""
LEAST_SEGMENT = 32
"""The taper of a shorter one blurs a quarter of all frequencies."""
EMPTY = (3e-7, 0.015), (1e-4, 0.15)
"""A band is empty if it has under the first share of the expected power, over the second share of
all frequencies. Zeros near the circle, even double ones at 0.95, dip less or more narrowly."""
STEEPEST = 6
"""The spectrum of a smooth series may fall like this power of the frequency: three slow poles."""
PLATEAU = 0.01
"""However it falls, it is expected to keep this share of the power that it holds in a wide band."""
INDEPENDENCE_LEVEL = 0.01
"""The chance that independent series, however many, fail to look so."""

REMEDY = (
    "Use the data as they were before filtering. Or, after a low-pass filter, keep only every "
    "k-th row, so that the band that remains fills the spectrum."
)


@found_once
def empty_band(series: Series) -> str | None:
    """If a column has an empty band, a message that names both, and the remedy."""
    length = SEGMENT
    while length >= LEAST_SEGMENT and series.windows(length - 1) < length:
        length //= 2
    if length < LEAST_SEGMENT:
        length = LEAST_SEGMENT
        if series.windows(length - 1) < SEGMENTS:
            return None
    power = _welch(series, length)
    if (power.min(axis=1) > EMPTY[-1][0] * power.max(axis=1)).all():
        return None
    # What a smooth series would have, given the power that it sustains at other frequencies.
    sustained = _running(np.minimum, power, 5)
    slope = np.sin(np.pi / length * np.maximum(np.arange(power.shape[1]), 2)) ** STEEPEST
    from_below = np.maximum.accumulate(sustained * slope, axis=1) / slope
    from_above = np.maximum.accumulate(sustained[:, ::-1], axis=1)[:, ::-1]
    wide_band = _running(np.minimum, power, max(round(EMPTY[-1][1] * length / 2), 5))
    plateau = PLATEAU * wide_band.max(axis=1, keepdims=True) + 1e-300
    share = power / np.maximum(np.maximum(from_below, from_above), plateau)
    wide, empty = np.zeros(power.shape, bool), share < EMPTY[-1][0]
    for depth, width in EMPTY:
        wide |= _running(np.maximum, share, max(round(width * length / 2), 1)) < depth
    (columns,) = np.nonzero(wide.any(axis=1))
    if not len(columns):
        return None
    edges = np.flatnonzero(np.diff(np.r_[False, empty[columns[0]], False])).reshape(-1, 2)
    low, high = edges[np.diff(edges).argmax()]
    others = f", and so do {len(columns) - 1} more" * (len(columns) > 1)
    return (
        f"Column {series.nodes[columns[0]]!r} looks filtered{others}: it has almost no power from "
        f"{low / length:.2g} to {min(high / length, 0.5):.2g} cycles a step. Filtering that leaves "
        f"a band empty hides links and makes false ones. {REMEDY}"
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


def _welch(series: Series, length: int) -> Floats:
    """[node, frequency], from segments spread evenly over the rows that have no gap."""
    ends = series.usable(length - 1)
    ends = ends[np.arange(SEGMENTS) * (len(ends) - 1) // (SEGMENTS - 1)]
    segments = series.values[ends[:, None] - np.arange(length), : len(series.nodes)]
    spectra = fft.rfft(segments.transpose(2, 0, 1) * _taper(length))
    return np.asarray((spectra.real**2 + spectra.imag**2).sum(axis=1))


@cache
def _taper(length: int) -> Floats:
    """Its side lobes lie 90 dB down, so that the pass band does not leak into the empty one."""
    return np.kaiser(length, 12)


def _running(operation: np.ufunc, rows: Floats, width: int) -> Floats:
    """A reduction over each `width` neighbouring frequencies."""
    result = rows[:, : rows.shape[1] - width + 1].copy()
    for shift in range(1, width):
        operation(result, rows[:, shift : shift + result.shape[1]], out=result)
    return np.pad(result, [(0, 0), (width // 2, (width - 1) // 2)], mode="edge")
