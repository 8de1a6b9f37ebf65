"""A first regression of each node on the past, whose errors give the weights of the rows."""

from typing import NamedTuple

import numpy as np

from mdexact.arrays import Floats
from mdexact.sampled.inference.selection.terms import Terms
from mdexact.sampled.inference.weights import Weights, weigh
from mdexact.sampled.series import Series, found_once


class Pilot(NamedTuple):
    terms: Terms
    """Under the common weights."""
    weights: Weights
    errors: Floats
    """[node, row of values], and zero where no window ends."""


def pilot(series: Series, lags: int, robust: bool = True) -> Pilot:
    """Loud rows mislead an unweighted fit, so the weights that it gives are used to make another."""
    kept = _last(series)
    if (lags, robust) not in kept:
        kept.clear()
        found = _fit(series, lags, None, robust)
        if found.weights.common is not None:
            again = _fit(series, lags, found.weights.common, robust)
            found = again._replace(terms=Terms(series.design(lags, again.weights.common)))
        kept[lags, robust] = found
    return kept[lags, robust]


@found_once
def row_weights(series: Series, lags: int) -> Weights:
    return pilot(series, lags).weights


@found_once
def _last(series: Series) -> dict[tuple[int, bool], Pilot]:
    return {}


def _fit(series: Series, lags: int, common: Floats | None, robust: bool) -> Pilot:
    terms = Terms(series.design(lags, common))
    fit, size = terms.on_the_past, terms.size
    whitening = terms.on_lags(np.eye(size, len(terms.all)) - fit.covariance * fit.chosen)
    whitening /= np.sqrt(fit.error)[:, None]
    errors = np.zeros((size, len(series.values)), np.float32)
    for rows, piece in terms.design.pieces():
        errors[:, rows] = whitening @ piece
    return Pilot(terms, weigh(errors, series.usable(lags), ~series.inputs & robust), errors)
