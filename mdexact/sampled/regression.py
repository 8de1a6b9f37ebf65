"""Least squares on Gram matrices: every solve under `sampled`. Leading axes are a batch.

A term is *collinear* with others if they leave less than `COLLINEAR` of its variance. Where that
must be known, `sound_root` and `independent` find it. Elsewhere a ridge of that size lets such a
term in, with nothing to add.
"""

import numpy as np
from scipy.linalg import lapack

from mdexact.arrays import Floats, Indices

COLLINEAR = 1e-11
"""Below this share, rounding reaches the fifth digit of a test."""


def ridged(gram: Floats) -> Floats:
    """A positive definite copy. A term that is all zeros, as padding is, gets variance 1."""
    gram = np.array(gram, float)
    variances = np.einsum("...ii->...i", gram)
    variances += np.where(variances > 0, COLLINEAR * variances, 1)
    return gram


def root(gram: Floats) -> Floats:
    """The lower Cholesky factor. Row k regresses term k on the innovations of those before it."""
    return np.asarray(np.linalg.cholesky(ridged(gram)))


def whitening(gram: Floats) -> Floats:
    """Row k gives term k less its fit on those before it, scaled to variance 1."""
    return inverse_root(root(gram))


def inverse_root(factor: Floats) -> Floats:
    if factor.ndim > 2 or not factor.size:
        return np.asarray(np.linalg.inv(factor))
    return np.asarray(lapack.dtrtri(factor.T)[0].T)


def inverse(gram: Floats) -> Floats:
    """Row k is term k less its fit on all the others, over the variance that is left."""
    rows = whitening(gram)
    return rows.mT @ rows


def slopes(gram: Floats, covariances: Floats) -> Floats:
    """[term, target], from the terms' Gram matrix and their covariances with the targets."""
    return np.asarray(np.linalg.solve(ridged(gram), covariances))


def block(gram: Floats, rows: Indices, columns: Indices | None = None) -> Floats:
    """The entries of one Gram matrix at some terms. Term -1 pads a table, and gives zeros."""
    down, across = rows[..., :, None], (rows if columns is None else columns)[..., None, :]
    return np.asarray(gram[down, across] * ((down >= 0) & (across >= 0)))


def less_fit(gram: Floats, targets: Indices, given: Indices) -> Floats:
    """[target, term]: the weights that give each target less its fit on the given terms."""
    weights = np.zeros((*targets.shape, len(gram) + 1))
    fit = slopes(block(gram, given), block(gram, given, targets))
    np.put_along_axis(weights, given[..., None, :], -fit.mT, -1)
    own = targets[..., None]
    np.put_along_axis(weights, own, 1 + np.take_along_axis(weights, own, -1), -1)
    return weights[..., :-1]


def sound_root(gram: Floats) -> tuple[Floats, int]:
    """The Cholesky factor without a ridge, and how many terms precede the first collinear one."""
    least = _least_variances(gram)
    factor, failed = lapack.dpotrf(gram.T, lower=True)
    done = failed - 1 if failed else len(gram)
    (weak,) = np.nonzero(factor.diagonal()[:done] ** 2 <= least[:done])
    return factor, int(weak[0]) if len(weak) else done


def independent(gram: Floats) -> Indices:
    """The terms that are not collinear with those before them."""
    left, least = np.array(gram), _least_variances(gram)
    kept = []
    for term in range(len(gram)):
        if left[term, term] > least[term]:
            kept.append(term)
            left[term:, term:] -= np.outer(left[term:, term], left[term, term:] / left[term, term])
    return np.array(kept, np.intp)


def _least_variances(gram: Floats) -> Floats:
    """Of a sound term. One that is constant up to rounding is collinear with the intercept."""
    return COLLINEAR * np.maximum(gram.diagonal(), 1e-3 * gram.diagonal().max(initial=0))
