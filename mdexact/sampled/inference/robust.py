"""The Wald test that keeps its level when the weights of the rows are wrong, or tails are heavy.

Let x be the q tested terms, less their fit on what is given and then whitened, and e the error of
the whole regression. The F-test takes the covariance of their coefficients b to be a multiple of
the identity. This test measures it, as M = Σ x xᵀ e² / (1 - h)^(1 + h), with a row's leverage h.
On ordinary rows that is HC2 of MacKinnon and White (1985), which is unbiased. On a wild row it is
their jackknife, with the error of a fit without that row. Then |b|² is a sum of squared
normals, weighted by the eigenvalues of M, and is read against the F law with the same mean and
variance (Rao and Scott, 1984). M rests on the rows where x is large, and has (Σ s)² / Σ s² degrees
of freedom, with s = |x|² / (1 - h)^h (after Bell and McCaffrey, 2002). So five pulses can show a
link, and one cannot.

A link must pass both tests. Rare events that never coincide would mislead this one alone.
"""

from typing import Any

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.moments import p_values

INPUT_FREEDOM = 4
"""An input's step is no accident that it could share with the target. The error there is taken to
have tails no heavier than Student's with this freedom, so one step can show a link."""


class Sandwich:
    """The sums of many tests of q terms each, over a pass through the rows."""

    def __init__(self, tests: int, q: int) -> None:
        self._assumed, self._measured = np.zeros((2, tests, q, q))
        self._powers = np.zeros((2, tests))

    def add(self, tests: slice | Indices, x: Floats, errors: Floats, leverage: Floats) -> None:
        """x is [test, term, row], the others [test, row]. All carry the roots of the weights."""
        left = np.maximum(1 - leverage, regression.COLLINEAR)
        wildness = left**-leverage
        squares = np.einsum("bkt,bkt->bt", x, x) * wildness
        self._powers[:, tests] += squares.sum(axis=1), np.vecdot(squares, squares)
        self._assumed[tests] += outer_sums(x)
        self._measured[tests] += outer_sums(x * (errors * np.sqrt(wildness / left))[:, None])

    def p_values(self, products: Floats, spare: int | Indices, of_input: Any = False) -> Floats:
        """From the sums [test, term] of x times the target, the rows to spare, and whether x is
        an input's."""
        q = products.shape[1]
        statistic, added = rao_scott(products, self._assumed, self._measured, q, spare)
        informative = self._powers[0] ** 2 / (self._powers[1] + 1e-300)
        informative = np.clip(informative + INPUT_FREEDOM * of_input, 1, spare)
        return p_values(statistic / (statistic + informative), added, informative)


def rao_scott(
    values: Floats, assumed: Floats, measured: Floats, added: int, spare: int | Indices
) -> tuple[Floats, Floats]:
    """vᵀ assumed⁻¹ v for each of a stack, scaled to follow a chi-squared law when v has the
    `measured` covariance, and that law's degrees of freedom, which are at most `added`."""
    inverse = regression.inverse(assumed)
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
