"""What trials have in common, an evoked response, and what sets them apart, their levels."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.special import chdtrc, ndtri

from mdexact.arrays import Floats, Indices
from mdexact.errors import InputError, abridged
from mdexact.sampled import regression
from mdexact.sampled.chunks import chunks, column_squares
from mdexact.sampled.preparation.ownpast import affordable, lag_terms, whitened
from mdexact.sampled.series import Series

FALSE_PART = 1e-3
"""The chance of finding an evoked response, or levels, where there is none."""
MOST_BIAS = 0.5
"""In standard errors: what may be left of Nickell's bias."""


def group_indicators(labels: Indices, present: NDArray[np.bool_]) -> sparse.csc_array:
    """[group, row]: 1 where a row that is no gap belongs to a group."""
    shape = labels.max() + 1, len(labels)
    return sparse.csc_array((present * 1.0, labels, np.arange(len(labels) + 1)), shape)


def less_means(values: Floats, members: sparse.csc_array) -> Floats:
    means = members @ values / np.maximum(members.sum(axis=1), 1)[:, None]
    return np.asarray(values - members.T @ means)


def trials_agree(values: Floats, members: sparse.csc_array, size: int) -> bool:
    """A one-way analysis of variance by step, with Satterthwaite's degrees of freedom, which allow
    for unequal variances and for autocorrelation."""
    white, counts = whitened(values).astype(float), np.maximum(members.sum(axis=1), 1)[:, None]
    squared = white**2
    squares = members @ squared
    between, mean = ((members @ white) ** 2 / counts).sum(axis=0), (squares / counts).sum(axis=0)
    variance = 2 * ((squares**2 - members @ squared**2) / counts**2).sum(axis=0) + 1e-12

    def significant(variance: Floats) -> bool:
        scale = 2 * mean / variance
        return bool((chdtrc(scale * mean, scale * between) < FALSE_PART / size).any())

    if not significant(variance):
        return False
    power = abs(fft.rfft(less_means(white, members), axis=0)) ** 2
    products = fft.irfft(power, axis=0)[: len(counts) // 4 + 1]
    return significant(variance * (1 + 2 * ((products[1:] / (products[0] + 1e-12)) ** 2).sum(0)))


def with_levels(series: Series, nodes: Indices) -> Indices:
    """Those of the nodes that have a level of their own in each trial.

    A score test: given a few lags of all columns, the mean of the trial's earlier rows still
    predicts such a node. Persistence alone, even a unit root, leaves it nothing to predict.
    """
    trials, width = series.trial_numbers(), series.values.shape[1]
    lags = affordable(series, min(series.windows(0) // len(series.trial_starts) // 2, 6))
    ends = series.usable(lags + 1)
    if lags < 1 or len(ends) < 10 * lags:
        return np.zeros(0, np.intp)
    span = series.trial_starts[trials[ends]], ends - lags
    scores, common = np.zeros((len(ends), width)), np.zeros(len(ends))
    for part in chunks(width, lags, entries=min(len(ends) // 10, 128)):
        errors, earlier = _beyond_lags(series, part, ends, lags, [span])
        scores[:, part] = errors * earlier
        # A level that the columns share shows best in their precision-weighted mean.
        shared = np.linalg.norm(series.scales[part]) / series.scales[part]
        weights = regression.slopes(errors.T @ errors, shared)
        common += (errors @ weights) * (earlier @ weights) / (weights @ shared)
    scores = scores[:, nodes] / np.sqrt(column_squares(scores[:, nodes]) + 1e-300)
    each, pooled = scores.sum(axis=0), scores.sum() / (np.linalg.norm(scores.sum(axis=1)) + 1e-300)
    # A late link also shows in that mean, but not in the nodes' own scores.
    together = common.sum() / (np.linalg.norm(common) + 1e-300) * (pooled > 1)
    found = max(each.max(initial=0), pooled) > -ndtri(FALSE_PART / 10 / width)
    found |= together > -ndtri(FALSE_PART)
    return nodes[each > each.max(initial=0) / 2] if found else _hidden_levels(series, nodes, lags)


def _hidden_levels(series: Series, nodes: Indices, lags: int) -> Indices:
    """Where nodes persist, a level shows only in combinations of them. So their errors are tested
    against all their earlier means at once, over two spans of lags: a late link fills only one."""
    first, width = series.trial_starts[series.trial_numbers()], series.values.shape[1]
    half, ends = series.windows(0) // len(series.trial_starts) // 2, series.usable(lags + 1)
    ends, middle = ends[ends - first[ends] >= half], (lags + half) // 2
    if middle <= lags or len(ends) < 10 * lags:
        return nodes[:0]
    spans = [(ends - middle, ends - lags), (first[ends], ends - middle)]
    for part in chunks(width, lags, entries=min(len(ends) // 10, 128)):
        columns = np.arange(width)[part]
        tested = np.isin(columns, nodes)
        left = _beyond_lags(series, part, ends, lags, spans)
        errors, *earlier = (np.linalg.qr(x[:, tested])[0] for x in left)
        scores = [((errors.T @ x) ** 2 / (errors.T**2 @ x**2 + 1e-300)).sum() for x in earlier]
        if tested.any() and chdtrc(tested.sum() ** 2, min(scores)) < FALSE_PART:
            return np.asarray(columns[tested])
    return nodes[:0]


def _beyond_lags(
    series: Series, part: slice, ends: Indices, lags: int, spans: list[tuple[Indices, Indices]]
) -> list[Floats]:
    """Some columns at the rows `ends`, and their means over each span of rows, less what the last
    lags of all these columns predict."""
    own = np.ascontiguousarray(series.values[:, part])
    sums, counts = np.cumsum(own, axis=0) - own, np.append(0, series.present().cumsum())
    means = [(sums[b] - sums[a]) / (counts[b] - counts[a]).clip(1)[:, None] for a, b in spans]
    size = own.shape[1]
    past = own.take(lag_terms(size, np.arange(size), lags)[:, 1:].ravel() + size * ends[:, None])
    past, both = np.c_[past, np.ones(len(ends))], np.hstack([own[ends], *means])
    both -= past @ regression.slopes(past.T @ past, past.T @ both)
    return np.hsplit(both, 1 + len(means))


def borrowed_levels(series: Series, values: Floats, turns: int = 1) -> Floats:
    """Levels to put back in trials whose own means were taken out.

    A mean holds some of the trial's later shocks, so taking it out ties each row to its future
    (Nickell's bias). The slowest cosine of another trial has nearly the law of that mean, and is
    free of levels. In its place it leaves a bias of second order.
    """
    trials, steps = series.trial_numbers(), series.step_numbers()
    members = group_indicators(trials, series.present())
    lengths, counts = np.maximum.reduceat(steps, series.trial_starts) + 1, members.sum(axis=1)
    cosine = np.sqrt(2) * np.cos(np.pi * turns * (steps + 0.5) / lengths[trials])
    slow = members @ (cosine[:, None] * values) / np.sqrt(np.maximum(counts, 1))[:, None]
    return np.asarray(members.T @ (np.roll(slow, 1, 0) / np.sqrt(np.maximum(counts, 1))[:, None]))


def refuse_bias(series: Series, centred: Floats, levelled: Indices) -> None:
    """With N trials of T rows and a memory of m steps, the bias left is near √(N/T) m / T."""
    count = len(series.trial_starts)
    rows, nodes = series.windows(0) / count, centred[:, np.flatnonzero(~series.inputs)]
    products = np.einsum("ij,ij->j", nodes[1:], nodes[:-1]) / (column_squares(nodes) + 1e-300)
    memory = min(1 / max(1 - products.max() - 2 / rows, 1 / rows), rows)
    most = int(rows * (MOST_BIAS * rows / memory) ** 2)
    if count > max(most, rows / 2):
        names = abridged([repr(series.nodes[node]) for node in levelled], 8)
        raise InputError(
            f"These columns have a level of their own in each trial: {names}. Left in, levels give "
            f"false links, and so does taking out the means of {count} trials of {rows:.0f} rows "
            "(Nickell's bias). Subtract from each trial a baseline measured over a long stretch "
            "outside it, name what sets the levels in `covariates`, or use longer trials."
        )
