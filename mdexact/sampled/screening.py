"""Which lagged terms matter to each node, by forward selection on the Gram matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdexact import progress
from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Indices
from mdexact.sampled.lags import widest_reach
from mdexact.sampled.moments import PREDICTABLE, Moments
from mdexact.sampled.series import Series

# A term enters if its gain, the rows times the share of the error that it removes, clears a bar.
_OWN_BAR = 2.0
"""For a node's own first lag."""
_NEAR_BAR = 3.0
"""For the lag next to one that has entered: filters have tails."""
_STAND_IN_BAR = 8.0
"""The least for a term that replaces a source. A weaker one could not explain a link away."""
_SHARPER = 0.5
"""A prediction with presents counts if they cut the error to this share."""
_CLEAR_GAIN = 12.0
"""From this gain, a term counts as a sign of the delays that the network has."""
_PRIOR_LINKS = 3.0
"""The weight, in links, of the belief that delay k is as likely as 1/k²."""

ROWS_FOR_A_TERM = 6
MOST_SELECTED = 400
"""A node keeps at most so many terms, and at most one for every ROWS_FOR_A_TERM rows."""
_BATCH = 2**15


@dataclass(frozen=True)
class Screening:
    terms: Indices
    """Lists of terms, padded with the side of the Gram matrix. The last is empty."""
    choice: Indices
    """At [i, k], the two lists that predict k without the past of i. Index n is no node."""
    delays: Indices
    """At [i, k], the lag at which i clearly helps to predict k, or 0."""
    partners: list[set[int]]
    """The presents that help to predict each node."""
    lags: int

    def weights(self, source: Indices, target: Indices) -> Floats:
        """How a test shares its level among the lags: as the delays of all other pairs fall."""
        lags = np.arange(1, self.lags + 1)
        prior = 1 / lags**2
        seen = np.bincount(self.delays.ravel(), minlength=self.lags + 1)[1:]
        weights = seen + _PRIOR_LINKS / prior.sum() * prior
        weights = weights - (self.delays[source, target, None] == lags)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def screen(series: Series, lags: int | None) -> tuple[Moments, Screening]:
    """The terms of every node, within `lags` or within as many as the selection itself needs.

    Each node is predicted twice: from the past, and with the other presents too. A term that is
    lost in the first error can stand out in the second, as it would in a test.
    """
    size = len(series.nodes)
    targets = np.arange(2 * size) % size
    reach, most = (lags, lags) if lags else _reach(series)
    while True:
        moments, bars = series.moments(reach), _bars(size, reach)
        terms, gains, needed = _select(moments, targets, bars.copy(), _NEAR_BAR)
        left = (1 - gains / (moments.rows - 2 - np.arange(gains.shape[1]))).prod(axis=1)
        alike = size + np.flatnonzero(left[size:] > _SHARPER * left[:size])
        partners = [set(row[row < size].tolist()) for row in terms[size:]]
        terms[alike], gains[alike] = len(moments.gram), 0
        # Among n targets, noise alone clears the bar of a far lag now and then.
        sure = (needed <= _NEAR_BAR) | (gains > needed + 2 * np.log(size))
        order = lags or int((terms[sure & (gains > 0)] // size).max(initial=1)) or 1
        if 4 * order <= 3 * reach or reach == most:
            break
        reach = min(most, 2 * reach)
    moments = series.moments(order)
    side = len(moments.gram)
    rows, steps = np.nonzero(terms < side)
    found = terms[rows, steps]
    lag, sources = np.divmod(found, size)

    delays = np.zeros((size, size), np.intp)
    clear = (gains[rows, steps] > _CLEAR_GAIN) & (rows < size) & (sources != rows)
    delays[sources[clear][::-1], rows[clear][::-1]] = lag[clear][::-1]

    # A source may have entered in place of a term like it. So each prediction that uses a source
    # is made again without it.
    used = np.zeros((size, 2 * size), bool)
    used[sources[lag > 0], rows[lag > 0]] = True
    barred, users = used.nonzero()
    bars = np.maximum(bars[:, :side], _STAND_IN_BAR)
    bars[rows, found] = -1
    bars = bars[users]
    bars.reshape(len(users), order + 1, size)[np.arange(len(users)), :, barred] = np.inf
    others = _select(moments, targets[users], bars, None)[0]

    table = np.full((2 * size + len(users) + 1, max(terms.shape[1], others.shape[1])), side)
    table[rows, steps], table[2 * size : -1, : others.shape[1]] = found, others
    table[table < size] = side
    choice = np.full((size + 1, size + 1, 2), -1)
    choice[:, :size] = np.arange(2 * size).reshape(2, size).T
    choice[barred, targets[users], users // size] = 2 * size + np.arange(len(users))
    return moments, Screening(table, choice, delays, partners, order)


def _reach(series: Series) -> tuple[int, int]:
    """The lags examined at first, and the most that doubling may come to."""
    size, rows = len(series.nodes), series.windows(1)
    most = widest_reach(series, rows // 8)
    return min(most, max(13, min(rows // 40, 1400 // size - 1, 53))), most


def _bars(size: int, lags: int) -> Floats:
    """For both predictions of each node. Noise clears them about once in three predictions."""
    bars, nodes = np.empty((2, size, lags + 1, size)), np.arange(size)
    by_lag = 2 * np.log(size) + 4 * np.log(np.arange(1, lags + 1))
    bars[:, :, 1:] = np.maximum(by_lag, _NEAR_BAR + 0.5)[:, None]
    bars[0, :, 0], bars[1, :, 0] = np.inf, max(by_lag[0], _STAND_IN_BAR)
    bars[:, nodes, 0, nodes], bars[:, nodes, 1, nodes] = np.inf, _OWN_BAR
    return bars.reshape(2 * size, -1)


def _select(
    moments: Moments, targets: Indices, bars: Floats, near: float | None
) -> tuple[Indices, Floats, Floats]:
    """For each target, the terms that enter in turn, their gains, and the bars they cleared."""
    most = min(moments.rows // ROWS_FOR_A_TERM, MOST_SELECTED, len(moments.gram))
    terms = np.full((len(targets), most), len(moments.gram))
    gains, needed = np.zeros((2, *terms.shape))
    width, step = 0, max(1, _BATCH // len(moments.gram))
    for start in progress.track(range(0, len(targets), step), "Screening pasts"):
        part = slice(start, start + step)
        outputs = terms[part], gains[part], needed[part]
        width = max(width, _forward(moments, targets[part], bars[part], near, *outputs))
    return terms[:, :width], gains[:, :width], needed[:, :width]


def _forward(
    moments: Moments,
    targets: Indices,
    bars: Floats,
    near: float | None,
    terms: NDArray[np.intp],
    gains: Floats,
    needed: Floats,
) -> int:
    """One pivoted Cholesky factorization for each target, all in step. Returns the steps taken."""
    gram, size = moments.gram, len(moments.nodes)
    rows, side = np.arange(len(targets)), len(gram)
    floor = PREDICTABLE * gram.diagonal().max()
    variance, covariance = np.tile(gram.diagonal(), (len(rows), 1)), gram[targets]
    basis = np.empty((len(rows), terms.shape[1], side))
    beside = np.arange(side)[:, None] + (-size, size)
    beside[: 2 * size, 0], beside[-size:, 1] = np.arange(2 * size), np.arange(side - size, side)
    for step in range(terms.shape[1]):
        left = np.maximum(variance, floor)
        gain = covariance * covariance / left
        gain *= ((moments.rows - 2 - step) / left[rows, targets])[:, None]
        best = (gain - bars).argmax(axis=1)
        gain, bar, pivot = gain[rows, best], bars[rows, best], left[rows, best]
        enters = gain > bar
        if not enters.any():
            return step
        column = gram[best] - (basis[rows, None, :step, best] @ basis[:, :step])[:, 0]
        column *= (enters / np.sqrt(pivot))[:, None]
        basis[:, step] = column
        variance -= column * column
        covariance -= column * column[rows, targets, None]
        (went,) = enters.nonzero()
        best = best[went]
        terms[went, step], gains[:, step], needed[:, step] = best, gain * enters, bar
        bars[went, best] = np.inf
        if near:
            at = went[:, None], beside[best]
            bars[at] = np.where(bars[at] < np.inf, np.minimum(bars[at], near), np.inf)
    return int(terms.shape[1])
