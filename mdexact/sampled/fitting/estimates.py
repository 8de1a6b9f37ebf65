"""Least squares for a given structure, in the data's own units."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from mdexact.arrays import Floats
from mdexact.sampled.fitting.structure import Structure
from mdexact.sampled.moments import Moments
from mdexact.sampled.series import Series


class Estimate(NamedTuple):
    """y(t) = Σ coefs[lag] y(t - lag) + e(t), for the data less their mean and covariates."""

    coefs: Floats
    """[lag, target, source], from lag 0."""
    covariance: Floats
    """Of e."""

    def reduced(self) -> tuple[Floats, Floats]:
        """The same process as a plain VAR, laid out as for `from_var`. Zeros stay exact."""
        total, paths = np.eye(len(self.covariance)), self.coefs[0]
        while paths.any():  # Feedthroughs have no loop, so their powers end.
            total, paths = total + paths @ total, paths @ paths
        covariance = total @ self.covariance @ total.T
        return total @ self.coefs[1:], (covariance + covariance.T) / 2


def estimate(series: Series, structure: Structure) -> Estimate:
    """From the Gram matrix alone. The covariance is positive definite, or the data are refused."""
    counts = structure.terms.sum(axis=(0, 2))
    # A block's residuals need a spare row each for their covariance to have full rank.
    widest = int((counts + structure.correlated.sum(axis=1)).max()) - 1
    series.require(structure.lags, widest, "Use fewer lags, or a graph with fewer links.")
    return least_squares(series.moments(structure.lags), structure, series.scales)


def least_squares(moments: Moments, structure: Structure, scales: Floats) -> Estimate:
    """The same from any Gram matrix of the standardized values, whose units are `scales`."""
    size, lags, counts = len(moments.nodes), structure.lags, structure.terms.sum(axis=(0, 2))
    weights = np.zeros((size, len(moments.gram)))
    for targets, regressors in structure.equations:
        factor = moments.factor(np.concatenate([regressors, targets]))
        if count := len(regressors):
            products = moments.gram[np.ix_(regressors, targets)]
            solved = cho_solve((factor[:count, :count], True), products, check_finite=False)
            weights[np.ix_(targets, regressors)] = solved.T
    errors = np.eye(*weights.shape) - weights
    scales = scales[:size]
    errors *= (scales * np.sqrt(moments.rows / (moments.rows - moments.spent - counts)))[:, None]
    covariance = errors @ moments.gram @ errors.T * structure.correlated
    coefs = weights.reshape(size, lags + 1, size).transpose(1, 0, 2) * (scales[:, None] / scales)
    return Estimate(coefs, (covariance + covariance.T) / 2)


def residuals(series: Series, found: Estimate) -> Iterator[tuple[Floats, Floats]]:
    """Each piece [term, row] of `series.designs`, with its residuals [node, row].

    Both are standardized as the series is: times `series.scales`, they have the data's units.
    """
    weights = np.concatenate(list(found.coefs / _units(series)), axis=1)
    errors = np.eye(*weights.shape) - weights
    for design in series.designs(len(found.coefs) - 1):
        yield design, errors @ design


def standard_errors(series: Series, structure: Structure, found: Estimate) -> tuple[Floats, Floats]:
    """Those that hold under changing variance, and those that assume it steady, laid out as coefs.

    The first are White's, with each squared residual divided by one less its row's leverage
    (HC2 of MacKinnon and White, 1985). They take one pass over the rows.
    """
    moments, size = series.moments(structure.lags), len(series.nodes)
    equations = [
        (targets, terms, cho_solve((moments.factor(terms), True), np.eye(len(terms))))
        for targets, terms in structure.equations
        if len(terms)
    ]
    robust, steady = np.zeros((2, size, len(moments.gram)))
    for design, errors in residuals(series, found):
        for targets, terms, inverse in equations:
            regressors = design[terms]
            influence = inverse @ regressors
            leverage = (np.einsum("ij,ij->j", influence, regressors) + moments.spent) / moments.rows
            squares = errors[targets] ** 2 / np.maximum(1 - leverage, 1 / moments.rows)
            robust[targets[:, None], terms] += squares @ (influence**2).T / moments.rows
    variances = found.covariance.diagonal() / series.scales[:size] ** 2
    for targets, terms, inverse in equations:
        steady[targets[:, None], terms] = np.outer(variances[targets], inverse.diagonal())
    both = np.sqrt(np.stack([robust, steady]) / moments.rows)
    both = both.reshape(2, size, -1, size).transpose(0, 2, 1, 3) * _units(series)
    return both[0], both[1]


def _units(series: Series) -> Floats:
    """[target, source]: takes a coefficient of the standardized values to the data's units."""
    scales = series.scales[: len(series.nodes)]
    return scales[:, None] / scales
