"""Weighted least squares for a given structure, in the data's own units."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.fitting.structure import Mask, Structure
from mdexact.sampled.inference.weights import Weights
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


class View(NamedTuple):
    """The data on which some nodes' equations are fitted. Covariates are inputs in them."""

    series: Series
    weights: Weights
    targets: Mask


class _Equation(NamedTuple):
    """Targets that share their regressors and their weights."""

    targets: Indices
    terms: Indices
    weights: Floats | None


class Solution:
    """The `estimate`, with `coefs` and `errors` [lag, target, column] that include the covariates.

    Errors are White's, with each squared residual divided by one less its row's leverage (HC2 of
    MacKinnon and White, 1985). So they hold whether or not the weights are right.
    """

    def __init__(self, views: list[View], structure: Structure) -> None:
        self.structure, self.views = structure, views
        span, size, width = structure.terms.shape
        counts = structure.terms.sum(axis=(0, 2))
        # A block's residuals need a spare row each for their covariance to have full rank.
        widest = int((counts + structure.correlated.sum(axis=1)).max()) - 1
        self._slopes, self.coefs = np.zeros((size, span * width)), np.zeros(structure.terms.shape)
        self._inverses: list[list[tuple[_Equation, Floats, Floats]]] = []
        for view in views:
            view.series.require(span - 1, widest, "Use fewer lags, or a graph with fewer links.")
            self._inverses.append(list(self._solve(view)))
        moments = views[0].series.moments(span - 1)
        self.rows, self._spare = moments.rows, moments.rows - moments.spent - counts
        variances, covariance = np.zeros(self._slopes.shape), np.zeros((size, size))
        for noises, influences in self._pieces():
            covariance += noises @ noises.T
            for at, influence, errors in influences:
                variances[at] += errors**2 @ (influence**2).T
        self.coefs, self.errors = self._in_units(self._slopes), self._in_units(np.sqrt(variances))
        self.estimate = Estimate(self.coefs[..., :size], covariance * structure.correlated)

    def by_blocks(self, count: int) -> tuple[Floats, Floats, Floats]:
        """For each of so many runs of rows: its pull on the free coefficients among the nodes, its
        part of the noises' covariance, and its share of the rows."""
        size, edges = len(self._slopes), np.arange(count + 1) * self.rows // count
        free = self.structure.terms[..., :size]
        pulls, parts, done = np.zeros((count, free.sum())), np.zeros((count, size, size)), 0
        for noises, influences in self._pieces():
            own = (edges - done).clip(0, noises.shape[1])
            for block in np.flatnonzero(np.diff(own)):
                rows, pull = slice(own[block], own[block + 1]), np.zeros(self._slopes.shape)
                for at, influence, errors in influences:
                    pull[at] = errors[:, rows] @ influence[:, rows].T
                pulls[block] += self._in_units(pull)[..., :size][free]
                parts[block] += noises[:, rows] @ noises[:, rows].T
            done += noises.shape[1]
        return pulls, parts * self.structure.correlated, np.diff(edges) / self.rows

    def _solve(self, view: View) -> Iterator[tuple[_Equation, Floats, Floats]]:
        """Each equation, with the inverse of its regressors' Gram matrix and its slopes."""
        design = view.series.design(self.structure.lags)
        equations = [
            _Equation(own, terms, weights)
            for weights, nodes in view.weights.groups()
            for targets, terms in self.structure.equations
            if len(own := targets[nodes[targets] & view.targets[targets]])
        ]
        grams = [
            np.zeros((len(each.terms) + 1, len(each.terms) + 1 + len(each.targets)))
            for each in equations
        ]
        for rows, piece in design.pieces():
            for equation, gram in zip(equations, grams, strict=True):
                both = _weighted(equation, rows, piece)
                gram += both[: len(gram)] @ both.T
        for equation, gram in zip(equations, grams, strict=True):
            targets, terms, _ = equation
            design.moments.factor(np.append(terms, targets))  # It refuses a dependence, by name.
            gram, products = np.split(gram, [len(gram)], axis=1)
            if design.inputs[targets].all():
                # Its own past may predict an input exactly. A row's worth of noise keeps it stable.
                gram += np.diag(gram.diagonal() / design.rows)
            inverse = regression.inverse(gram)
            slopes = (inverse @ products).T
            self._slopes[np.ix_(targets, terms)] = slopes[:, :-1]
            yield equation, inverse, slopes

    def _pieces(self) -> Iterator[tuple[Floats, list[tuple[tuple[Indices, ...], Floats, Floats]]]]:
        """For each piece of rows: the residuals, scaled so that their products add up to the noises'
        covariance; and for each equation its place, the rows' influence, and its inflated errors."""
        size, designs = (
            len(self._slopes),
            [view.series.design(self.structure.lags) for view in self.views],
        )
        for pieces in zip(*(design.pieces() for design in designs), strict=True):
            noises, influences = np.zeros((size, len(pieces[0][0]))), []
            for view, design, solved, (rows, piece) in zip(
                self.views, designs, self._inverses, pieces, strict=True
            ):
                (own,) = np.nonzero(view.targets)
                noises[own] = piece[own] - self._slopes[own] @ piece
                noises[own] *= (view.series.scales[own] / np.sqrt(self._spare[own]))[:, None]
                for equation, inverse, slopes in solved:
                    regressors, targets = np.split(_weighted(equation, rows, piece), [len(inverse)])
                    influence = inverse @ regressors
                    leverage = np.einsum("ij,ij->j", influence, regressors)
                    leverage += (design.moments.spent - 1) / design.rows
                    errors = (targets - slopes @ regressors) / np.sqrt(
                        np.maximum(1 - leverage, 1 / design.rows)
                    )
                    influences.append(
                        (np.ix_(equation.targets, equation.terms), influence[:-1], errors)
                    )
            yield noises, influences

    def _in_units(self, slopes: Floats) -> Floats:
        """From [target, term] for the standardized values, to [lag, target, column] for the data."""
        span, size, width = self.structure.terms.shape
        units = sum(
            view.targets[:, None] * view.series.scales[:size, None] / view.series.scales
            for view in self.views
        )
        return np.asarray(slopes.reshape(size, span, width).swapaxes(0, 1) * units)


def _weighted(equation: _Equation, rows: Indices, piece: Floats) -> Floats:
    """The regressors, the intercept and the targets, times the roots of the weights."""
    both = np.vstack([piece[equation.terms], np.ones(len(rows)), piece[equation.targets]])
    return both if equation.weights is None else both * np.sqrt(equation.weights[rows])
