"""The non-causal Wiener filter on data: each node on the past, present and future of the others.

An autoregression on p lags, A(z) y = e, fixes these two-sided regressions: their weights, from lag
-p to p, are the coefficients of A* Σ⁻¹ A. Their errors are not white, so an ordinary F-test would
miss its level, and a pair's 2p + 1 weights get a Wald test instead.

With P the inverse of the Gram matrix and Q that of its pasts, padded with zeros, the weights are
sums along the diagonals of M = P - Q, and for large samples

    rows cov(M_ab, M_cd) = P_ac P_bd + P_ad P_bc - Q_ac Q_bd - Q_ad Q_bc
"""

import numpy as np
from scipy.linalg import lapack

from mdexact.algebra.balls import Floats
from mdexact.discovery.noncausal import all_pairs, mean_coherence
from mdexact.discovery.seam import Findings, Indices
from mdexact.oracle.verdict import Evidence
from mdexact.sampled.moments import Moments, p_values

_BATCH_ENTRIES = 2**18


def two_sided(moments: Moments, level: float, threshold: float | None = None) -> Findings:
    """Test every pair, at a level or by a threshold on its margin."""
    findings = all_pairs(len(moments.nodes))
    pairs = findings.standing(symmetric=True)
    margin, p_value = two_sided_tests(moments, *pairs)
    findings.margin[pairs], findings.strength[pairs] = margin, -p_value
    findings.verdict[pairs] = p_value <= level if threshold is None else margin > threshold
    findings.evidence[pairs] = Evidence("statistical", f"a Wald test on {moments.rows:,} rows")
    return findings


def two_sided_tests(moments: Moments, first: Indices, second: Indices) -> tuple[Floats, Floats]:
    """The margin and the p-value of some pairs."""
    size, span = len(moments.nodes), moments.lags + 1
    terms = np.roll(np.arange(size * span), -size)
    root = np.roll(lapack.dtrtri(moments.factor(terms), lower=True)[0], size, axis=1)
    whitening, weights = root[-size:], 2 * span - 1
    M, Q = (
        (rows.T @ rows).reshape(span, size, span, size).transpose(1, 3, 0, 2)
        for rows in (whitening, root[:-size])
    )
    spare, step = moments.rows - size * span, max(1, _BATCH_ENTRIES // weights**2)
    wald = np.concatenate(
        [_wald(M, Q, first[k : k + step], second[k : k + step]) for k in range(0, len(first), step)]
    )
    response = np.fft.rfft(whitening.reshape(size, span, size), 16 * span, axis=1).swapaxes(0, 1)
    margin = mean_coherence(response.conj().mT @ response)[first, second]
    return margin, p_values(wald / (1 + wald), weights, spare)


def _wald(M: Floats, Q: Floats, i: Indices, j: Indices) -> Floats:
    """The statistic for one row of data, from blocks [node, node, lag, lag]."""
    span = M.shape[-1]
    shape = (2 * span - 1,) * 2
    blocks = [i, j, i, j], [i, j, j, i]
    transforms = np.fft.rfft2([M[blocks] + Q[blocks], Q[blocks]], shape)
    ii, jj, ij, ji = transforms.swapaxes(0, 1)
    straight, crossed = np.fft.irfft2([ii.conj() * jj, ij.conj() * ji], shape)
    # The second sum runs against the lag of its second weight.
    with_all, with_pasts = straight + np.roll(crossed[..., ::-1], 1, axis=-1)
    lags = np.fft.ifftshift(np.arange(1 - span, span))
    weights = np.stack([np.trace(M[i, j], lag, 1, 2) for lag in lags], axis=1)
    solved = np.linalg.solve(with_all - with_pasts, weights[..., None])[..., 0]
    return np.asarray(np.maximum((weights * solved).sum(axis=1), 0))
