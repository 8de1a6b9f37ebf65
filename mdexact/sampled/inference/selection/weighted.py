"""Regressions on a few terms, each under its target's own weights, from passes over the rows."""

from collections.abc import Iterator

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.chunks import CHUNK
from mdexact.sampled.inference.robust import Sandwich
from mdexact.sampled.inference.selection.stepwise import Marks, Regressions, marked_first
from mdexact.sampled.inference.selection.terms import Terms
from mdexact.sampled.inference.weights import Weights
from mdexact.sampled.moments import p_values


def refitted(terms: Terms, weights: Weights, fit: Regressions) -> Regressions:
    """Each node's regression on the same terms, where its weights are not those of `terms`."""
    (nodes,) = np.nonzero([own is not terms.design.weights for own in weights.own])
    if not len(nodes):
        return fit
    tables = Tables(terms, fit.chosen[nodes], nodes[:, None])
    variances = np.zeros((len(nodes), len(terms.all)))
    sums = [np.zeros((*table.shape, len(terms.all))) for _, table in tables.batches]
    for rows, piece in terms.pieces():
        own = weights.at(nodes, rows) / terms.design.rows
        variances += own @ (piece**2).T
        for (batch, table), total in zip(tables.batches, sums, strict=True):
            weighted = piece[table] * own[batch, None]
            total += (weighted.reshape(table.size, -1) @ piece.T).reshape(total.shape)
    error, covariance, variance = fit.error.copy(), fit.covariance.copy(), fit.variance.copy()
    for (batch, table), total in zip(tables.batches, sums, strict=True):
        at, each, given = nodes[batch], np.arange(len(batch))[:, None], table[:, :-1]
        inverse = regression.inverse(np.take_along_axis(total[:, :-1], given[:, None], 2))
        slopes = inverse @ total[:, :-1]
        covariance[at] = total[:, -1] - (total[:, -1][each, given][:, None] @ slopes)[:, 0]
        left = variances[batch] - np.einsum("bkm,bkm->bm", slopes, total[:, :-1])
        variance[at] = np.maximum(left, 0) + regression.COLLINEAR * variances[batch] + 1e-300
        error[at] = np.maximum(covariance[at, at], regression.COLLINEAR * variances[batch, at])
        covariance[at[:, None], given] = fitted = slopes[each[:, 0], :, at]
        covariance[at, -1] = np.vecdot(fitted, given == terms.intercept)  # Its copies share it.
        variance[at[:, None], given] = -inverse.diagonal(axis1=1, axis2=2)
    variance[:, -1] = 1
    return Regressions(error, covariance, variance)


class Tables:
    """Regressions in batches of like size. Each row of a batch's table has the intercept, again as
    often as padding needs, then the `given` terms, and then the `last`, which end in the target."""

    def __init__(self, terms: Terms, given: Marks, last: Indices) -> None:
        self._terms, self._count, self._tested = terms, len(given), last[:, 0]
        table, padding = marked_first(given)
        table[padding] = terms.intercept
        table = np.c_[np.full(len(table), terms.intercept), table[:, ::-1], last]
        widths = given.sum(axis=1) + 1 + last.shape[1]
        self.batches: list[tuple[Indices, Indices]] = []
        left, rows = np.argsort(-widths), min(terms.design.rows, CHUNK // len(terms.all) + 256)
        while len(left):
            batch, left = np.split(left, [2 * CHUNK // (widths[left[0]] * rows) + 1])
            self.batches.append((batch, table[batch, -widths[batch[0]] :]))

    def test(self, weights: Weights | None, robust: bool) -> tuple[Floats, Floats]:
        """The share of the target's error that the term before it removes, and the p-value of its
        F-test. If `robust`, that of the robust test where it is larger."""
        terms = self._terms
        grams = [regression.block(terms.gram, table) for _, table in self.batches]
        if weights and not weights.steady:
            grams = [np.zeros_like(gram) for gram in grams]
            for k, rows in self._rows(weights):
                grams[k] += rows @ rows.mT / terms.design.rows
        roots = [regression.root(gram) for gram in grams]
        slope, spare = np.empty(self._count), np.empty(self._count, np.intp)
        for (batch, table), root in zip(self.batches, roots, strict=True):
            slope[batch] = root[:, -1, -2] / root[:, -1, -1]
            spare[batch] = terms.rows + 1 - (table != terms.intercept).sum(axis=1)
        margin = slope**2 / (1 + slope**2)
        plain = p_values(margin, 1, spare := spare.clip(1))
        if not (weights and robust):
            return margin, plain
        whitening, sandwich = list(map(regression.inverse_root, roots)), Sandwich(self._count, 1)
        moments = terms.design.moments
        for k, rows in self._rows(weights):
            white = whitening[k] @ rows
            squares = np.einsum("bkt,bkt->bt", white[:, :-1], white[:, :-1])
            leverage = (squares + moments.spent - 1) / moments.rows
            sandwich.add(self.batches[k][0], white[:, -2:-1], white[:, -1], leverage)
        of_input = terms.design.inputs[self._tested % terms.size]
        return margin, np.maximum(
            plain, sandwich.p_values(moments.rows * slope[:, None], spare, of_input)
        )

    def _rows(self, weights: Weights) -> Iterator[tuple[int, Floats]]:
        """Each batch's number, with a piece [regression, term, row] of its weighted design."""
        steady = weights.steady
        for rows, piece in self._terms.pieces():
            roots = None if steady else np.sqrt(weights.at(np.arange(self._terms.size), rows))
            for k, (_, table) in enumerate(self.batches):
                yield k, piece[table] if roots is None else piece[table] * roots[table[:, -1], None]
