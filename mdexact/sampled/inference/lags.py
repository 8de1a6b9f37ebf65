"""How many lags the data call for."""

import numpy as np

from mdexact.sampled.inference.selection.pilot import pilot, row_weights
from mdexact.sampled.inference.selection.reach import choose_reach, first_lags, widest_reach
from mdexact.sampled.inference.selection.tuning import SHORT_LAGS, SPARE_LAGS
from mdexact.sampled.inference.weights import Weights
from mdexact.sampled.series import Series, found_once

FIRST_REACH = 26
"""Lags examined at first, if the rows allow. The reach doubles while the choice lies near it."""
LOST_ROWS_EXPONENT = 2
"""Akaike's penalty is divided by this power of the share of the rows that an order keeps. Chance
then hardly ever buys lags that cost a tenth of the rows, and a real link still does."""


def choose_lags(series: Series, least: int = 1, robust: bool = False) -> int:
    """The largest order that Akaike's criterion picks for the network, or that a stricter one
    picks for any single node. Both grow with the rows if the true order is infinite.
    It is `least` or more, where the rows allow. It stops where conditioning gives out."""
    lags, most = _best_and_most(series, robust)
    return max(lags, min(least, most))


def covariate_lags(series: Series, robust: bool) -> int:
    """The longest lag of a covariate that any node's regression on the past selects."""
    if not series.covariates:
        return 0
    terms = pilot(series.with_covariates_as_inputs(), choose_reach(series, robust), robust).terms
    size, chosen = len(series.nodes), terms.on_the_past.chosen
    used = chosen[:size, :-1].reshape(size, -1, terms.size)[:, :, size:]
    return int(terms.oldest[used.any(axis=(0, 2))].max(initial=0))


@found_once
def _best_and_most(series: Series, robust: bool) -> tuple[int, int]:
    columns = series.values.shape[1]
    most = widest_reach(series, series.windows(1) // (3 * columns) - 1)
    while most > 1 and series.windows(most) - series.spent(most) < 2 * columns * (most + 1):
        most -= 1
    reach = min(most, FIRST_REACH)
    weights = row_weights(series, first_lags(series, most) * robust)
    while True:
        if reach > 1 and (sound := series.moments(reach).sound_lags()) < reach:
            most = reach = sound
        lags = _order(series, reach, weights)
        if 4 * lags <= 3 * reach or reach == most:
            break
        reach = min(most, 2 * reach)
    if any(own is not weights.common for own in weights.own):
        # A late link may show only under its target's own weights, which the scan uses.
        scanned = choose_reach(series, robust) - SPARE_LAGS
        lags = max(lags, min(scanned, most) * (scanned > SHORT_LAGS))
    return lags, most


def _order(series: Series, reach: int, weights: Weights) -> int:
    """The order up to `reach` with the best penalized likelihood, jointly or for any one node."""
    if reach == 1:
        return 1
    moments, size = series.design(reach, weights.common).moments, len(series.nodes)
    factor = moments.factor(moments.presents_last)
    blocks = factor[-size:].reshape(size, reach + 1, size).transpose(1, 0, 2)
    blocks = blocks[:, ~series.inputs]
    errors = np.cumsum((blocks @ blocks.mT)[::-1], axis=0)[::-1]
    added = size * np.arange(1, reach + 1)
    spare = moments.rows - moments.spent - added
    # In short trials each lag also costs a row of every trial, and must pay for those too.
    windows = np.array([series.windows(lags) for lags in range(1, reach + 1)])
    penalty = 2 * added * (windows[0] / windows) ** LOST_ROWS_EXPONENT
    inflation = weights.inflation(series.usable(reach))[~series.inputs]
    joint = np.cumsum(-np.diff(np.linalg.slogdet(errors)[1]) * (spare - 0.5))
    joint -= inflation.sum() * penalty
    falls = -np.diff(np.log(errors.diagonal(axis1=1, axis2=2)), axis=0) * spare[:, None] / inflation
    single = np.cumsum(falls, axis=0) - (penalty + 4 * (added > size))[:, None]
    return 1 + int(max(joint.argmax(), single.argmax(axis=0).max(initial=0)))
