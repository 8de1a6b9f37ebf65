"""The non-causal Wiener filter on data: each node on the past, present and future of the others.

An autoregression on p lags, A(z) y = e, fixes these two-sided regressions: their weights, from lag
-p to p, are the coefficients of A* Σ⁻¹ A. Their errors are not white, so an ordinary F-test would
miss its level, and a pair's 2p + 1 weights get a Wald test instead.

With P the inverse of the Gram matrix and Q that of its pasts, padded with zeros, the weights are
sums along the diagonals of M = P - Q, and for large samples

    rows cov(M_ab, M_cd) = P_ac P_bd + P_ad P_bc - Q_ac Q_bd - Q_ad Q_bc

That holds for a constant variance. The jackknife measures the covariance instead: leaving out a
window z adds (P z)(P z)ᵀ / (1 - its leverage) to P, up to scale, and likewise for Q.
"""

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Findings
from mdexact.discovery.sources.noncausal import all_pairs, mean_coherence
from mdexact.oracle.verdict import Evidence
from mdexact.sampled import regression
from mdexact.sampled.chunks import chunks, column_squares
from mdexact.sampled.design import Design
from mdexact.sampled.inference.robust import outer_sums, rao_scott
from mdexact.sampled.moments import Moments, p_values


def two_sided(
    moments: Moments, level: float, threshold: float | None = None, design: Design | None = None
) -> Findings:
    """Test every pair, at a level or by a threshold on its margin. Given the `design`, a pair that
    passes the level must also pass it with the jackknife's covariance."""
    findings = all_pairs(len(moments.nodes))
    pairs = findings.standing(symmetric=True)
    tests = TwoSided(moments)
    margin, p_value = tests.margins()[pairs], tests.p_values(*pairs)
    detail = f"a Wald test on {moments.rows:,} rows"
    if design is not None and (kept := p_value <= level).any():
        robust = tests.robust_p_values(design, pairs[0][kept], pairs[1][kept])
        p_value[kept] = np.maximum(p_value[kept], robust)
    detail += ", with the plain and the jackknife covariance" * (design is not None)
    findings.margin[pairs], findings.strength[pairs] = margin, -p_value
    findings.verdict[pairs] = p_value <= level if threshold is None else margin > threshold
    findings.evidence[pairs] = Evidence("statistical", detail)
    return findings


class TwoSided:
    """The two-sided regressions that some moments imply."""

    def __init__(self, moments: Moments) -> None:
        self._size, self._span = size, span = len(moments.nodes), moments.lags + 1
        self._rows, self._weights = moments.rows, 2 * span - 1
        self._spare = moments.rows - moments.spent - (size * span - 1)
        factor = moments.factor(moments.presents_last)
        self._root = np.roll(regression.inverse_root(factor), size, axis=1)
        """It whitens a window: first its pasts, and in the last rows its presents."""
        self._M, self._Q = (
            (rows.T @ rows).reshape(span, size, span, size).transpose(1, 3, 0, 2)
            for rows in (self._root[-size:], self._root[:-size])
        )

    def margins(self) -> Floats:
        whitening = self._root[-self._size :].reshape(self._size, self._span, self._size)
        response = np.fft.rfft(whitening, 16 * self._span, axis=1).swapaxes(0, 1)
        return mean_coherence(response.conj().mT @ response)

    def p_values(self, first: Indices, second: Indices) -> Floats:
        wald = np.empty(len(first))
        for batch in chunks(len(first), self._weights**2):
            weights, covariance = self._estimates(first[batch], second[batch])
            solved = regression.slopes(covariance, weights[..., None])[..., 0]
            wald[batch] = np.maximum((weights * solved).sum(axis=1), 0)
        return p_values(wald / (1 + wald), self._weights, self._spare)

    def robust_p_values(self, design: Design, first: Indices, second: Indices) -> Floats:
        measured, found = self._jackknife(design, first, second), np.empty(len(first))
        for batch in chunks(len(first), self._weights**2):
            estimates = self._estimates(first[batch], second[batch])
            wald, freedom = rao_scott(*estimates, measured[batch], self._weights, self._spare)
            found[batch] = p_values(wald / (1 + wald), freedom, self._spare)
        return found

    def _estimates(self, i: Indices, j: Indices) -> tuple[Floats, Floats]:
        """The weights of some pairs, and their covariance for one row of Gaussian data."""
        M, Q, shape = self._M, self._Q, (self._weights,) * 2
        blocks = [i, j, i, j], [i, j, j, i]
        transforms = np.fft.rfft2([M[blocks] + Q[blocks], Q[blocks]], shape)
        ii, jj, ij, ji = transforms.swapaxes(0, 1)
        straight, crossed = np.fft.irfft2([ii.conj() * jj, ij.conj() * ji], shape)
        # The second sum runs against the lag of its second weight.
        with_all, with_pasts = straight + np.roll(crossed[..., ::-1], 1, axis=-1)
        lags = np.fft.ifftshift(np.arange(1 - self._span, self._span))
        weights = np.stack([np.trace(M[i, j], lag, 1, 2) for lag in lags], axis=1)
        return weights, with_all - with_pasts

    def _jackknife(self, design: Design, first: Indices, second: Indices) -> Floats:
        """That covariance as measured, from how the weights change as each window is left out."""
        size, root = self._size, self._root
        sums = np.zeros((len(first), self._weights))
        products = np.zeros((len(first), self._weights, self._weights))
        for piece in design.scaled():
            white = root @ piece
            with_pasts = root[:-size].T @ white[:-size]
            with_all = with_pasts + root[-size:].T @ white[-size:]
            for solved, kept in (with_all, white), (with_pasts, white[:-size]):
                leverage = column_squares(kept) / (self._rows - 1)
                solved /= np.sqrt(np.maximum(1 - leverage, regression.COLLINEAR))
            for batch in chunks(len(first), self._weights * piece.shape[1]):
                i, j = first[batch], second[batch]
                changes = _diagonal_sums(with_all, size, i, j)
                changes -= _diagonal_sums(with_pasts, size, i, j)
                sums[batch] += changes.sum(axis=2)
                products[batch] += outer_sums(changes)
        products -= sums[:, None] * sums[..., None] / self._rows
        # On Gaussian data, the jackknife exceeds the plain covariance by (rows / spare)².
        return np.fft.ifftshift(products, axes=(1, 2)) * (self._spare**2 / self._rows**3)


def _diagonal_sums(vectors: Floats, size: int, i: Indices, j: Indices) -> Floats:
    """For each column v, the sums along the diagonals of block [i, j] of v vᵀ, from the lowest."""
    by_node = vectors.reshape(-1, size, vectors.shape[1]).swapaxes(0, 1)
    left, right, span = by_node[i], by_node[j], by_node.shape[1]
    sums = np.zeros((len(i), 2 * span - 1, vectors.shape[1]))
    for lag in range(span):
        sums[:, span - 1 - lag : 2 * span - 1 - lag] += left[:, lag, None] * right
    return sums
