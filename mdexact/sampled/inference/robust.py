"""The score test that keeps its level when variances change and tails are heavy.

Let e be the target and x the q tested terms, both less their fit on what is given. Without a link,
the scores s = x e have mean zero and are uncorrelated in time, whatever their variance. The F-test
takes their covariance to be a multiple of C = Σ x xᵀ, and this test measures it, as Σ s sᵀ. Then

    (Σ s)ᵀ C⁻¹ (Σ s)

is a sum of q squared normals, weighted by the eigenvalues of C⁻¹ Σ s sᵀ, and is read against the
F law with the same mean and variance (Rao and Scott, 1984). For one term, that is Student's test
of the mean score. For several, it has more power on few rows than inverting Σ s sᵀ, and is not
misled by the scores of rare events, which hardly vary. One wild row adds as much to the weights
as to the statistic, so it cannot reject. Such a row also pulls the fit towards itself, which
shrinks its score, so in Σ s sᵀ that score is divided by one less its leverage, as in the jackknife.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mdexact.arrays import Floats, Indices
from mdexact.sampled.moments import PREDICTABLE, Moments, p_values
from mdexact.sampled.series import Series

BATCH_ENTRIES = 2**17
"""Scores held at once, so that they stay in the cache."""
_OUTLYING = 5
"""Standard deviations beyond which a value's leverage is worth counting."""
_DENSE_SHARE = 0.15
"""Weights that fill more than this share of their matrix multiply faster as a dense one."""


def score_p_values(series: Series, lags: int, errors: csr_array, tested: csr_array) -> Floats:
    """The p-values of many tests, from one pass over the rows.

    Applied to a window, row b of `errors` gives the e of test b, and rows b q to (b + 1) q of
    `tested` give its x. Rows of zeros there are padding. Each term that `errors` weighs beside
    the target counts as given, and costs a degree of freedom.
    """
    tests = errors.shape[0]
    if not tests:
        return np.zeros(0)
    width, moments = tested.shape[0] // tests, series.moments(lags)
    sums = np.zeros((tests, width))
    assumed, measured = np.zeros((2, tests, width, width))
    fitted = csr_array((errors.data != 0, errors.indices, errors.indptr), errors.shape)
    batches: list[tuple[slice, Floats | csr_array, Floats | csr_array]] = []
    for design, wild, distances in series.row_pass("leverage", lags, lambda: _pieces(series, lags)):
        ones = np.ones(design.shape[1])
        if len(wild):
            inflation = 1 + fitted @ distances
        if not batches:
            step = max(BATCH_ENTRIES // (width * len(ones)), 32)
            for at in range(0, tests, step):
                weights = _rows(errors, at, step), _rows(tested, at * width, step * width)
                batches.append((slice(at, at + step), *weights))
        for batch, to_errors, to_tested in batches:
            scores = (to_tested @ design).reshape(-1, width, len(ones))
            assumed[batch] += outer_sums(scores)
            scores *= (to_errors @ design)[:, None]
            sums[batch] += scores @ ones
            if len(wild):
                scores[..., wild] *= inflation[batch, None]
            measured[batch] += outer_sums(scores)
    added = np.count_nonzero(assumed.diagonal(axis1=1, axis2=2), axis=1).clip(1)
    given = np.diff(np.append(0, np.cumsum(fitted.data))[errors.indptr]) - 1
    spare = np.maximum(moments.rows - moments.spent - given - added, 1)
    statistic, freedom = rao_scott(sums, assumed, measured, added, spare)
    return p_values(statistic / moments.rows, freedom, spare)


def _pieces(series: Series, lags: int) -> Iterator[tuple[Floats, Indices, Floats]]:
    """Each piece of the design, with its wild rows and their distances."""
    leverage = _Leverage(series.moments(lags))
    for design in series.designs(lags):
        yield design, *leverage.find(design)


def rao_scott(
    values: Floats, assumed: Floats, measured: Floats, added: int | Indices, spare: int | Indices
) -> tuple[Floats, Floats]:
    """vᵀ assumed⁻¹ v for each of a stack, scaled to follow a chi-squared law when v has the
    `measured` covariance, and that law's degrees of freedom, which are at most `added`."""
    variances = assumed.diagonal(axis1=1, axis2=2)
    ridge = np.where(variances > 0, PREDICTABLE * variances, 1)
    inverse = np.linalg.inv(assumed + ridge[:, None] * np.eye(values.shape[1]))
    weights = inverse @ measured
    total = np.maximum(np.trace(weights, axis1=1, axis2=2), 1e-150)
    spread = np.einsum("bij,bji->b", weights, weights) / total**2
    # Sampling alone spreads equal weights by 2 / spare on Gaussian data (after Huynh and Feldt).
    freedom = 1 / np.maximum(spread - 2 / spare, 1 / added)
    return np.einsum("bi,bij,bj->b", values, inverse, values) * freedom / total, freedom


def outer_sums(scores: Floats) -> Floats:
    """Σ s sᵀ from [test, term, row]. For a few terms, dot products beat a matrix product."""
    if scores.shape[1] > 3:
        return scores @ scores.mT
    return np.asarray(np.vecdot(scores[:, None], scores[:, :, None]))


class _Leverage:
    """The leverage of windows that hold a wild value.

    Presents count by their jump from what their own past predicts. Terms are then taken as
    uncorrelated, so that 1 / (1 - leverage) is 1 plus a distance for each term of a regression.
    """

    def __init__(self, moments: Moments) -> None:
        nodes, span = np.arange(len(moments.nodes)), moments.lags + 1
        own = np.column_stack([nodes, moments.pasts(nodes[:, None])])
        inverse = np.linalg.inv(
            moments.gram[own[..., None], own[:, None]] + PREDICTABLE * np.eye(span)
        )
        self._whitening = (inverse[:, 0] / np.sqrt(abs(inverse[:, 0, :1]))).T
        self._rows = moments.rows
        self._variances = moments.gram.diagonal().clip(PREDICTABLE)[:, None]

    def find(self, design: Floats) -> tuple[Indices, Floats]:
        """Those rows, and the distances [term, row]: a square over its sum on all other rows."""
        jumps = np.einsum("an,ant->nt", self._whitening, design.reshape(*self._whitening.shape, -1))
        reach = np.max([abs(jumps).max(axis=0), design.max(axis=0), -design.min(axis=0)], axis=0)
        (wild,) = np.nonzero(reach > _OUTLYING)
        squares = design[:, wild] ** 2 / self._variances
        squares[: len(jumps)] = jumps[:, wild] ** 2
        return wild, squares / np.maximum(self._rows - squares, 1)


def _rows(weights: csr_array, start: int, count: int) -> Floats | csr_array:
    if count < weights.shape[0]:
        weights = weights[start : start + count]
    dense = weights.nnz > _DENSE_SHARE * weights.shape[0] * weights.shape[1]
    return weights.toarray() if dense else weights
