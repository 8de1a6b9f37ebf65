"""The score test that keeps its level when variances change and tails are heavy.

Let e be the target and x the tested terms, both less their fit on what is given. Without a link,
the scores s = x e have mean zero and are uncorrelated in time, whatever their variance. Hotelling's
test of that mean is the F-test of regressing a column of ones on s, which removes the share

    (Σ s)ᵀ (Σ s sᵀ)⁻¹ (Σ s) / rows

of its square (Wooldridge, 1991). One wild row adds as much to Σ s sᵀ as to Σ s, so it cannot reject.
"""

import numpy as np
from scipy.sparse import csr_array

from mdexact.algebra.balls import Floats
from mdexact.sampled.moments import PREDICTABLE, p_values
from mdexact.sampled.series import Series

_BATCH_ENTRIES = 2**17
"""Scores held at once, so that they stay in the cache."""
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
    sums, products = np.zeros((tests, width)), np.zeros((tests, width, width))
    batches: list[tuple[slice, Floats | csr_array, Floats | csr_array]] = []
    for design in series.designs(lags):
        design, ones = np.ascontiguousarray(design), np.ones(design.shape[1])
        if not batches:
            step = max(_BATCH_ENTRIES // (width * len(ones)), 32)
            for at in range(0, tests, step):
                weights = _rows(errors, at, step), _rows(tested, at * width, step * width)
                batches.append((slice(at, at + step), *weights))
        for batch, to_errors, to_tested in batches:
            scores = (to_tested @ design).reshape(-1, width, len(ones))
            scores *= (to_errors @ design)[:, None]
            sums[batch] += scores @ ones
            products[batch] += _outer_sums(scores)
    added = np.maximum(np.count_nonzero(products.diagonal(axis1=1, axis2=2), axis=1), 1)
    given = np.diff(np.append(0, np.cumsum(errors.data != 0))[errors.indptr]) - 1
    spare = np.maximum(moments.rows - moments.spent - given - added, 1)
    return p_values(quadratic_forms(sums, products) / moments.rows, added, spare)


def quadratic_forms(vectors: Floats, matrices: Floats) -> Floats:
    """vᵀ M⁻¹ v for each of a stack. A direction in which M and v both vanish adds nothing."""
    scale = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
    scale[scale == 0] = 1
    unit = matrices / (scale[:, None] * scale[..., None]) + PREDICTABLE * np.eye(scale.shape[1])
    scaled = vectors / scale
    return np.asarray(np.vecdot(scaled, np.linalg.solve(unit, scaled[..., None])[..., 0]))


def _rows(weights: csr_array, start: int, count: int) -> Floats | csr_array:
    if count < weights.shape[0]:
        weights = weights[start : start + count]
    dense = weights.nnz > _DENSE_SHARE * weights.shape[0] * weights.shape[1]
    return weights.toarray() if dense else weights


def _outer_sums(scores: Floats) -> Floats:
    """Σ s sᵀ from [test, term, row]. For a few terms, dot products beat a matrix product."""
    if scores.shape[1] > 3:
        return scores @ scores.mT
    return np.asarray(np.vecdot(scores[:, None], scores[:, :, None]))
