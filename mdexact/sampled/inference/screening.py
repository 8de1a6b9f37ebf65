"""Which lagged terms matter to each node, by forward selection on the Gram matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import log
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.linalg import lapack

from mdexact import progress
from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Indices
from mdexact.model.nodesets import mask_of
from mdexact.sampled.inference.lags import widest_reach
from mdexact.sampled.moments import PREDICTABLE, Moments
from mdexact.sampled.series import Series

# A term enters if its gain, the rows times the share of the error that it removes, clears a bar.
_FORCED = -1.0
"""For a term that enters whatever it gains."""
_OWN_BAR = 2.0
"""For a node's own first lag."""
_NEAR_BAR = 3.5
"""For the lag next to one that has entered: filters have tails."""
_STAND_IN_BAR = 8.0
"""The least for a term that replaces a source. A weaker one could not explain a link away."""
_GUARD_SHARE, _FAR_GUARD_SHARE = 0.02, 0.05
"""What a guard must explain of the rest of a source's lag, and what it must to widen the reach."""
_COLLINEAR, _WINDOW, _MASKED_BAR = 5.0, 3, 16.0
"""A node is nearly collinear if the other terms within so many lags leave less than one part in
so many of its variance. A lag of it is forced in if that part has this gain."""
JOINT_LAGS = 3
"""The first lags of a source, which Test 2 also tries together. They are always guarded."""
_SHARPER = 0.5
"""A prediction with presents counts if they cut the error to this share."""
_CLEAR_GAIN = 12.0
"""From this gain, a term counts as a sign of the delays that the network has."""
_PRIOR_LINKS = 3.0
"""The weight, in links, of the belief that delay k is as likely as 1/k²."""

ROWS_FOR_A_TERM = 6
MOST_SELECTED = 400
"""A node keeps at most so many terms, and at most one for every ROWS_FOR_A_TERM rows."""
_BATCH, _IDLE = 2**15, 2**11
"""Predictions times terms in one batch, and in its finished rows before they are taken out."""
_LAYERS = 64
"""Steps of selection for which there is room at first."""


@dataclass(frozen=True)
class Screening:
    terms: Indices
    """Lists of terms, padded with the side of the Gram matrix. The last is empty."""
    choice: Indices
    """At [i, k], the two lists that predict k without the past of i. Index n is no node."""
    tested: Indices
    """At [i, k], the lags of i that Test 2 adds, padded like `terms`."""
    guards: Indices
    """For each of those, the list that predicts it."""
    delays: Indices
    """At [i, k], the lag at which i clearly helps to predict k, or 0."""
    partners: list[int]
    """For each node, a mask of the presents that help to predict it."""
    lags: int
    """The longest lag that predicts a node. Guards may reach further."""

    @cached_property
    def weights(self) -> Floats:
        """The share of a test's level for each tested lag: as the delays of other pairs fall."""
        prior = 1 / np.arange(1, self.lags + 1) ** 2
        seen = np.bincount(self.delays.ravel(), minlength=self.lags + 1)[1:]
        weights = seen + _PRIOR_LINKS / prior.sum() * prior
        lags, own = np.minimum(self.tested // len(self.tested), self.lags), self.delays[..., None]
        return np.asarray((weights[lags - 1] - (own == lags)) / (weights.sum() - (own > 0)))


class _Selection(NamedTuple):
    """For each prediction, in the order of entry. Rows are padded with terms beyond the Gram."""

    terms: Indices
    gains: Floats
    excess: Floats
    """By how much each gain cleared its bar."""


def screen(series: Series, lags: int | None, own_pasts: bool) -> tuple[Moments, Screening]:
    """The terms of every node, within `lags` or within as many as the selection itself needs.

    Each node is predicted twice: from the past, and with the other presents too. A term that is
    lost in the first error can stand out in the second, as it would in a test. Unless
    `own_pasts`, no question may leave out the past of its own target or presents. Only
    orientation does that.
    """
    size = len(series.nodes)
    reach, most = (lags, lags) if lags else _reach(series)
    while True:
        moments = series.moments(reach)
        bars, masked = _bars(size, reach), _masked(moments)
        first = bars.copy()
        for row in (masked[0], masked[0] + size) if len(masked[0]) else ():
            first[row, masked[1]] = np.where(first[row, masked[1]] < np.inf, _FORCED, np.inf)
        (terms, gains, excess), partners = _predict(moments, first)
        # Among n targets, noise alone clears the bar of a far lag now and then.
        # A forced term has more excess than gain, and counts only by its gain.
        clear = (excess > 2 * log(size)) & ((excess < gains) | (gains > 2 * _MASKED_BAR))
        order = lags or max(1, int(terms[clear].max(initial=0)) // size)
        if 8 * order <= 7 * reach or reach == most:
            rows, steps = np.nonzero(terms < size * (order + 1))
            found = terms[rows, steps]
            lag, sources = np.divmod(found, size)
            tested = _tested(size, order, rows % size, found, gains[rows, steps])
            guarded = np.flatnonzero(np.bincount(tested.ravel())[size:]) + size
            guards, guard_gains, _ = _guards(moments, guarded, masked)
            far = guards[guard_gains > max(_FAR_GUARD_SHARE * moments.rows, 2 * _MASKED_BAR)]
            if 8 * (far.max(initial=0) // size) <= 7 * reach or reach == most:
                break
        del moments
        reach = min(most, 2 * reach)
    longest = max(order, int(guards[guard_gains > 0].max(initial=0)) // size)
    del moments  # two Gram matrices of a large network would take a gigabyte
    moments = series.moments(longest)
    side = len(moments.gram)

    delays = np.zeros((size, size), np.intp)
    signs = np.flatnonzero((gains[rows, steps] > _CLEAR_GAIN) & (rows < size) & (sources != rows))
    delays[sources[signs[::-1]], rows[signs[::-1]]] = lag[signs[::-1]]

    # A source may have entered in place of a term like it. So each prediction that uses a source
    # is made again without it.
    used = np.zeros((size, 2 * size), bool)
    used[sources[lag > 0], rows[lag > 0]] = True
    if not own_pasts:
        used[np.arange(2 * size) % size, np.arange(2 * size)] = False
    barred, users = used.nonzero()
    bars = np.maximum(bars[:, :side], _STAND_IN_BAR)
    bars[rows, found] = _FORCED
    bars = bars[users]
    bars.reshape(len(users), longest + 1, size)[np.arange(len(users)), :, barred] = np.inf
    others = _select(moments, users % size, bars, tails=False).terms

    start = 2 * size + len(users)
    width = max(terms.shape[1], others.shape[1], guards.shape[1])
    table = np.full((start + len(guards) + 1, width), side)
    table[rows, steps], table[2 * size : start, : others.shape[1]] = found, others
    table[start:-1, : guards.shape[1]] = np.minimum(guards, side)
    table[table < size] = side
    choice = np.full((size + 1, size + 1, 2), len(table) - 1)
    choice[:, :size] = np.arange(2 * size).reshape(2, size).T
    choice[barred, users % size, users // size] = 2 * size + np.arange(len(users))
    lists = np.where(tested > 0, start + guarded.searchsorted(tested), len(table) - 1)
    tested[tested == 0] = side
    return moments, Screening(table, choice, tested, lists, delays, partners, order)


def _tested(size: int, order: int, targets: Indices, found: Indices, gains: Floats) -> Indices:
    """At [i, k], the first lags of i, and the later one that gained most for k, or else term 0."""
    first = min(order, JOINT_LAGS)
    (late,) = ((found >= size * (first + 1)) & (gains > _CLEAR_GAIN)).nonzero()
    late = late[gains[late].argsort()]
    tested = np.zeros((size, size, first + bool(len(late))), np.intp)
    tested[..., :first] = np.arange(size, size * (first + 1)).reshape(first, size).T[:, None]
    tested[found[late] % size, targets[late], -1] = found[late]
    return tested


def _masked(moments: Moments) -> tuple[Indices, Indices]:
    """Nodes, each with a nearly collinear term that predicts it by the little that is its own.

    Forward selection would miss such a term: alone, neither it nor those like it gain anything.
    """
    size, none = len(moments.nodes), np.zeros(0, np.intp)
    width = size * min(_WINDOW, moments.lags, moments.rows // (2 * size))
    if not width:
        return none, none
    factor, sound = moments.partial_factor(np.arange(width))
    if sound < width:
        return none, none
    duals = lapack.dpotrs(factor, np.eye(width, size), lower=True)[0]
    inflation = duals.diagonal().copy()
    (collinear,) = (inflation > _COLLINEAR).nonzero()
    if not len(collinear):
        return none, none
    duals = duals[:, collinear] / np.sqrt(inflation[collinear])
    windows = sliding_window_view(moments.gram[:size], width, axis=1)[:, ::size]
    shares = (windows.swapaxes(0, 1) @ duals) ** 2
    shares[0] = duals[:size] ** 2 / inflation[:, None]
    alone = windows[:, :, collinear].swapaxes(0, 1) ** 2
    bar = np.maximum(_MASKED_BAR / (moments.rows - width), _COLLINEAR * alone)
    lag, nodes, which = (shares > bar).nonzero()
    return nodes, lag * size + collinear[which]


def _guards(moments: Moments, guarded: Indices, masked: tuple[Indices, Indices]) -> _Selection:
    """For some lagged terms, the pasts of other nodes that predict them.

    Parents too weak to be selected for a target can still add up in a source that they predict.
    """
    size, side = len(moments.nodes), len(moments.gram)
    lag, nodes = np.divmod(guarded, size)
    apart = abs(np.arange(moments.lags + 1) - lag[:, None])
    by_lag = np.maximum(_bar(size, apart + 1), _GUARD_SHARE * moments.rows)
    bars = by_lag.repeat(size, axis=1)
    rows, which = (nodes[:, None] == masked[0]).nonzero()
    terms = masked[1][which] + size * lag[rows]
    bars[rows[terms < side], terms[terms < side]] = _FORCED
    bars[:, :size] = np.inf
    bars.reshape(len(guarded), -1, size)[np.arange(len(guarded)), :, nodes] = np.inf
    return _select(moments, guarded, bars, tails=False)


def _bar(size: int, lags: Indices) -> Floats:
    return np.asarray(2 * log(max(size, 6)) + 4 * np.log(lags))


def _reach(series: Series) -> tuple[int, int]:
    """The lags examined at first, and the most that doubling may come to."""
    size, rows = len(series.nodes), series.windows(1)
    most = widest_reach(series, max(min(rows // 8, 26), rows // 20))
    return min(most, max(13, min(rows // 40, 700 // size - 1, 53))), most


def _bars(size: int, lags: int) -> Floats:
    """For both predictions of each node. Noise clears them about once in three predictions."""
    bars, nodes = np.empty((2, size, lags + 1, size)), np.arange(size)
    bars[:, :, 1:] = _bar(size, np.arange(1, lags + 1))[:, None]
    bars[0, :, 0], bars[1, :, 0] = np.inf, max(2 * log(size), _STAND_IN_BAR)
    bars[:, nodes, 0, nodes], bars[:, nodes, 1, nodes] = np.inf, _OWN_BAR
    return bars.reshape(2 * size, -1)


def _predict(moments: Moments, bars: Floats) -> tuple[_Selection, list[int]]:
    """Both predictions of each node, and the presents in the second."""
    size, side = len(moments.nodes), len(moments.gram)
    if moments.rows > 2 * size:
        moments.factor(np.arange(size))
    terms, gains, excess = chosen = _select(moments, np.arange(2 * size) % size, bars, tails=True)
    left = (1 - gains / (moments.rows - 2 - np.arange(gains.shape[1]))).prod(axis=1)
    for row in np.flatnonzero(left < 1000 * PREDICTABLE):
        moments.factor(np.append(terms[row, terms[row] < side], row % size))
    partners = [mask_of(term for term in row if term < size) for row in terms[size:].tolist()]
    alike = size + np.flatnonzero(left[size:] > _SHARPER * left[:size])
    terms[alike], excess[alike] = side, 0
    return chosen, partners


def _select(moments: Moments, targets: Indices, bars: Floats, tails: bool) -> _Selection:
    """Forward selection for each target, against its row of `bars`, which is overwritten."""
    side, step = len(moments.gram), max(1, _BATCH // len(moments.gram))
    entries = [
        (start + rows, place, *entry)
        for start in progress.track(range(0, len(targets), step), "Screening pasts")
        for place, (rows, entry) in enumerate(
            _steps(moments, targets[start : start + step], bars[start : start + step], tails)
        )
    ]
    table = np.zeros((3, len(targets), max((entry[1] + 1 for entry in entries), default=0)))
    if entries:
        rows, places, *values = zip(*entries, strict=True)
        at = np.concatenate(rows), np.array(places).repeat(list(map(len, rows)))
        table[:, *at] = list(map(np.concatenate, values))
    terms, gains, excess = table
    entered = excess > 0
    return _Selection(np.where(entered, terms, side).astype(np.intp), gains * entered, excess)


def _steps(
    moments: Moments, targets: Indices, bars: Floats, tails: bool
) -> Iterator[tuple[Indices, tuple[Indices, Floats, Floats]]]:
    """One pivoted Cholesky factorization for each target, all in step. Yields the rows that are
    left, with the best term of each, its gain, and its excess, which is positive if it enters."""
    gram, size = moments.gram, len(moments.nodes)
    side, live = len(gram), np.arange(len(targets))
    offsets = live * side
    aims = offsets + targets
    variance, covariance = gram.diagonal()[None].repeat(len(live), axis=0), gram[targets]
    floor = np.full(bars.shape, PREDICTABLE * gram.diagonal().max())
    # Layer 0 holds the Gram row of the entering term, and each later one a column of the
    # factor, up to its sign.
    basis = np.empty((_LAYERS, len(live), side))
    for step in range(1, 1 + min(moments.rows // ROWS_FOR_A_TERM, MOST_SELECTED)):
        np.maximum(variance, floor, out=variance)
        scores = np.square(covariance)
        scores /= variance
        scores *= ((moments.rows - 1.0 - step) / variance.take(aims))[:, None]
        best = (scores - bars).argmax(axis=1)
        at = offsets + best
        gain = scores.take(at)
        excess = gain - bars.take(at)
        enters = excess > 0.0
        if not (count := np.count_nonzero(enters)):
            return
        yield live, (best, gain, excess)
        if step == len(basis):
            basis = np.concatenate([basis, basis])
        layers, column = basis[:step, : len(live)], basis[step, : len(live)]
        gram.take(best, axis=0, out=layers[0], mode="clip")
        weights = basis[:step].reshape(step, -1).take(at, axis=1)
        weights[0] = -1
        weights *= enters / np.sqrt(variance.take(at))
        np.matmul(weights.T[:, None], layers.swapaxes(0, 1), out=column[:, None])
        covariance -= column * column.take(aims)[:, None]
        variance -= np.square(column)
        if tails:
            near = _beside(size, side).take(best, axis=1) + offsets
            bars.put(near, np.minimum(bars.take(near), np.where(enters, _NEAR_BAR, np.inf)))
            variance.put(at, np.inf)  # a term that is in gains nothing, whatever its bar
        bars.put(at, np.inf)
        if (len(live) - count) * side > _IDLE:
            # The last rows that go on take the places of those that have finished.
            holes, last = (~enters[:count]).nonzero()[0], count + enters[count:].nonzero()[0]
            state: list[NDArray] = [live.copy(), variance, covariance, bars]
            for array in *state, basis[1 : step + 1].swapaxes(0, 1):
                array[holes] = array[last]
            live, variance, covariance, bars = (array[:count] for array in state)
            offsets, floor = offsets[:count], floor[:count]
            aims = offsets + targets[live]


@lru_cache(1)
def _beside(size: int, side: int) -> Indices:
    """For each term, the lags before and after it, or itself where there is none."""
    beside = np.arange(side) + np.array([[-size], [size]])
    beside[0, : 2 * size], beside[1, -size:] = np.arange(2 * size), np.arange(side - size, side)
    return beside
