"""A warning for series that look non-stationary, on which F-tests find false links."""

import numpy as np

from mdexact.errors import abridged
from mdexact.sampled.moments import Moments
from mdexact.sampled.preparation.deterministic import LEAST_TRIAL
from mdexact.sampled.series import Series

_UNIT_ROOT = 17.0
"""A random walk keeps rows * (1 - autocorrelation) below this about 97 times in 100."""
_STRETCHES, _DRIFT_RATIO, _LEAST_DRIFT = 8, 10.0, 0.1
"""The means of so many stretches drift if they vary this many times more than the autocorrelation
within them explains, and hold this share of the variance."""
_PERSISTING_DRIFT = 0.7
"""A real drift shows in long stretches with at least this share of its variance in short ones."""
_OWN_LAGS = 4
_LEVEL_SCORE, _FLAT = 5.0, 0.8
"""Short trials have levels of their own if a far lag adds to the first by so many standard errors,
and keeps this share of the correlation of the lag before it."""


class NonStationaryWarning(UserWarning):
    """A series seems to trend, wander or change its level.

    >>> import warnings
    >>> warnings.simplefilter("error", mx.NonStationaryWarning)
    >>> mx.infer(mx.simulate("fig4", 2000, seed=0).cumsum())
    Traceback (most recent call last):
    NonStationaryWarning: ...
    """


def _reversion(moments: Moments, node: int) -> float:
    """One minus a column's slowest pole, nearly, as in the augmented Dickey-Fuller test.

    Several moderate poles in a row bring the autocorrelation near 1 too, yet the column reverts.
    """
    lags = np.arange(min(moments.lags, _OWN_LAGS) + 1)
    terms = node + len(moments.nodes) * lags
    block = moments.gram[np.ix_(terms, terms)]
    weights = np.linalg.lstsq(block[1:, 1:], block[1:, 0])[0]
    return float((1 - weights.sum()) / max(1 + lags[:-1] @ weights, 1e-12))


def _with_trial_levels(series: Series) -> list[int]:
    """The columns whose autocorrelation levels off within trials too short to have their means
    taken out. That would bias the tests more than the levels do (Nickell, 1981)."""
    trials, size = len(series.trial_starts), len(series.nodes)
    lags = min(series.windows(0) // trials - 1, _OWN_LAGS)
    if trials < 2 or lags < 2 or series.windows(0) // trials >= LEAST_TRIAL:
        return []
    windows = series.values[series.usable(lags)[:, None] - np.arange(lags + 1), :size]
    windows -= windows.mean(axis=0)
    windows /= np.sqrt((windows**2).sum(axis=0)) + 1e-300
    r = np.einsum("tak,tbk->abk", windows, windows)
    spread = np.sqrt(np.maximum((1 - r[0, 1] ** 2) * (1 - r[1, lags] ** 2), 1e-12))
    score = (r[0, lags] - r[0, 1] * r[1, lags]) / spread * np.sqrt(len(windows))
    flat = (r[0, lags] > _FLAT * r[0, lags - 1]) & (r[0, 1:].min(axis=0) > 0)
    return np.flatnonzero((score > _LEVEL_SCORE) & flat).tolist()


def nonstationarity(series: Series, moments: Moments) -> str | None:
    """A message that names the columns that seem to trend, wander or change their level."""
    if names := [repr(series.nodes[node]) for node in _with_trial_levels(series)]:
        return (
            "These columns seem to have a level of their own in each trial, which can give false "
            f"links: {abridged(names, 8)}. Trials need {LEAST_TRIAL} rows for it to be taken out. "
            "Subtract a baseline from outside the trial, or name what sets it in `covariates`."
        )
    size, rows, variances = len(series.nodes), moments.rows, moments.gram.diagonal()
    scale = np.sqrt(np.maximum(variances[:size] * variances[size : 2 * size], 1e-300))
    correlation = moments.gram[:size, size:].diagonal() / scale
    wanders = (rows * (1 - correlation) < _UNIT_ROOT) & (correlation > 0.7)
    for node in np.flatnonzero(wanders).tolist() if moments.lags > 1 else ():
        wanders[node] = rows * _reversion(moments, node) < _UNIT_ROOT
    drift = series.drift(_STRETCHES)
    long_run = (1 - drift) * (1 + correlation - 2 * drift) / np.maximum(1 - correlation, 1e-12)
    drifts = drift > np.maximum(_DRIFT_RATIO * _STRETCHES / rows * long_run, _LEAST_DRIFT)
    if drifts.any():
        # Stationary means settle: short stretches then vary far more than long ones.
        drifts &= drift > _PERSISTING_DRIFT * series.drift(min(_STRETCHES**2, rows))
    if names := [repr(series.nodes[node]) for node in np.flatnonzero(wanders | drifts)]:
        return (
            "These columns look non-stationary, which can give false links: "
            f"{abridged(names, 8)}. Take differences (data.diff()), or name the trend or the "
            "change of level in `covariates`."
        )
    return None
