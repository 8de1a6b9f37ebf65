"""Each column's autoregression, against which a trend or a cycle is judged.

A persistent or resonant series resembles a trend or a cycle, but its own past predicts that
resemblance. A deterministic part still helps to predict when the past is given, as in the
Dickey-Fuller tests.
"""

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats, Indices
from mdexact.sampled.chunks import chunks, column_squares

DICKEY_FULLER = 3.3, 11.0, 12.0
"""At a unit root, the worst case, d needless terms give a likelihood ratio with a mean near 3 d and
a deviation near 2.7 √d. The critical value a d + b √d + c lies four deviations above the mean,
and more for small d."""


def whitened(values: Floats) -> NDArray[np.float32]:
    """Each column less its regression on the row before, which flattens a persistent spectrum."""
    power = column_squares(values)
    poles = np.einsum("ij,ij->j", values[1:], values[:-1]) / np.maximum(power, 1e-300)
    result = values.astype(np.float32)
    result[1:] -= result[:-1] * poles.astype(np.float32)
    return result


def log_errors(values: Floats, ends: Indices, lags: int) -> Floats:
    """Rows times the log of each column's squared error, given an intercept and its own lags.

    The difference between two of these is a likelihood ratio statistic.
    """
    size = values.shape[1]
    gram, sums = np.zeros((size, lags + 1, lags + 1)), np.zeros((size, lags + 1, 1))
    for chunk in chunks(len(ends), size, least=256):
        block = values.T[:, ends[chunk] - np.arange(lags, -1, -1)[:, None]]
        gram += block @ block.mT
        sums += block.sum(axis=2, keepdims=True)
    gram -= sums * sums.mT / len(ends)
    gram += np.eye(lags + 1) * (1e-13 * gram[:, -1:, -1:] + 1e-200)
    return np.asarray(-len(ends) * np.log(abs(np.linalg.inv(gram)[:, -1, -1])))


def critical_ratio(terms: int) -> float:
    """The likelihood ratio that so many deterministic terms do not reach by persistence alone."""
    return float(np.dot(DICKEY_FULLER, [terms, terms**0.5, 1]))
