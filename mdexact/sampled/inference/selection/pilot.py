"""A first regression of each node on the past, whose errors give the weights of the rows."""

from typing import NamedTuple

import numpy as np

from mdexact.arrays import Floats
from mdexact.sampled.inference.selection.stepwise import Regressions
from mdexact.sampled.inference.selection.terms import Terms
from mdexact.sampled.inference.selection.weighted import refitted
from mdexact.sampled.inference.weights import Weights, weigh
from mdexact.sampled.series import Series, found_once


class Pilot(NamedTuple):
    terms: Terms
    """Under the common weights."""
    weights: Weights
    errors: Floats
    """[node, row of values], and zero where no window ends."""


def pilot(series: Series, lags: int, robust: bool = True) -> Pilot:
    kept = _last(series)
    if (lags, robust) not in kept:
        kept.clear()
        kept[lags, robust] = _pilot(series, lags, robust)
    return kept[lags, robust]


@found_once
def row_weights(series: Series, lags: int) -> Weights:
    """Those of the pilot on so many lags. With 0 lags, all rows count alike."""
    return pilot(series, lags).weights if lags else Weights(None, [None] * len(series.nodes))


@found_once
def _last(series: Series) -> dict[tuple[int, bool], Pilot]:
    return {}


def _pilot(series: Series, lags: int, robust: bool) -> Pilot:
    terms, rows, driven = Terms(series.design(lags)), series.usable(lags), ~series.inputs & robust
    errors = _errors(terms, terms.on_the_past, len(series.values))
    if not (weights := weigh(errors, rows, driven)).steady:
        # Loud rows have misled the first fit, whose errors then blur the quiet ones.
        errors = _errors(terms, refitted(terms, weights, terms.on_the_past), len(series.values))
        weights = weigh(errors, rows, driven)
        terms = terms if weights.common is None else Terms(series.design(lags, weights.common))
        errors = _errors(terms, refitted(terms, weights, terms.on_the_past), len(series.values))
    return Pilot(terms, weights, errors)


def _errors(terms: Terms, fit: Regressions, length: int) -> Floats:
    whitening = np.eye(*fit.chosen.shape) - fit.covariance * fit.chosen
    whitening[:, -1] = -fit.covariance[:, -1]
    whitening /= np.sqrt(fit.error)[:, None]
    on_lags = terms.on_lags(whitening)
    errors: Floats = np.zeros((terms.size, length), np.float32)
    for rows, piece in terms.design.pieces():
        errors[:, rows] = on_lags @ piece + whitening[:, -1:]
    return errors
