"""Certificates in the frequency domain that a network and all its subnetworks are stable.

Let every link be stable. Both certificates show that I - H_SS can be deformed into I, for every set
of nodes S, without becoming singular on the unit circle. By the argument principle its determinant
then has no zero outside the circle, nor at infinity. The upper half of the circle is cut into arcs,
and each link is enclosed in one disc for each arc.
"""

from functools import cache
from itertools import zip_longest

import numpy as np
from flint import arb, fmpq, fmpq_poly

from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.scalars import Polynomial, Scalar, enclose
from mdexact.algebra.precision import UNDERFLOW, working_precision
from mdexact.arrays import Complexes, Floats, Indices
from mdexact.model.loops import Links, nodes_of, return_difference

_SLACK = 1e-9
"""Above the relative rounding error of any sum here, which has under a million terms."""
_DENSE_ENTRIES = 1_000_000
_PEAK_LINKS = 256


def has_small_peaks(links: Links) -> bool:
    """The cheapest certificate: one disc round 0 for each link, on the whole circle.

    On and outside the circle, b/a is at most G = sum |b_k| / (1 - sum |a_k|), over the lags k > 0
    of a. If G v < v for some v > 0, every H_SS has a spectral radius below 1 there.
    """
    if len(links) > _PEAK_LINKS:
        return False
    index = {node: k for k, node in enumerate(nodes_of(links))}
    peaks = np.zeros((len(index), len(index)))
    for (source, target), link in links.items():
        top, bottom = _absolute_sum(link.numerator), _absolute_sum(link.denominator)
        if not bottom < 2:
            return False
        peaks[index[target], index[source]] = top / (2 - bottom)
    with np.errstate(all="ignore"):
        v = DOUBLES.approximate_inverse(np.eye(len(index)) - peaks).sum(axis=1)
        return bool(((v > 0) & (peaks @ v * (1 + _SLACK) + UNDERFLOW < v)).all())


def _absolute_sum(p: Polynomial) -> float:
    """An upper bound on the sum of the moduli of the coefficients."""
    terms = [sum(map(abs, p.coeffs()))] if isinstance(p, fmpq_poly) else p.coeffs()
    return sum(abs(mid) + rad for mid, rad in map(enclose, terms)) * (1 + _SLACK)


def certifies(links: Links, arcs: int = 128) -> bool:
    """True proves that every subnetwork of these stable links is stable. False proves nothing."""
    nodes = nodes_of(links)
    if not all(_has_stable_inverse(links, node) for node in nodes if (node, node) in links):
        return False
    sources, targets = np.searchsorted(nodes, np.array(list(links))).T
    with np.errstate(all="ignore"):
        centre, radius = discs(links, arcs)
        if not np.isfinite(radius).all():
            return False
        if _small_gain(sources, targets, centre, radius, len(nodes)):
            return True
        fits = arcs * len(nodes) ** 2 <= _DENSE_ENTRIES
        return fits and _positive_real(sources, targets, centre, radius, len(nodes))


def discs(links: Links, arcs: int) -> tuple[Complexes, Floats]:
    """For each link and arc, a disc that holds the link's values. Its radius may be infinite."""
    b, a = map(_padded, zip(*(link.delay_form() for link in links.values()), strict=True))
    top, top_radius = _polynomial_discs(b, arcs)
    bottom, bottom_radius = _polynomial_discs(a, arcs)
    centre = top / bottom
    least = np.maximum(np.abs(bottom) * (1 - _SLACK) - bottom_radius, 0)
    radius = (top_radius + np.abs(centre) * bottom_radius) / least
    # Next to a sharp pole, or with a long delay, a bound on the peak gain gives a smaller disc.
    floor = np.maximum(2 - np.abs(a).sum(axis=1, keepdims=True) * (1 + _SLACK), 0)
    peak = (np.abs(b).sum(axis=1, keepdims=True) + UNDERFLOW) / floor
    local = radius < peak
    return np.where(local, centre, 0), np.where(local, radius, peak) * (1 + _SLACK) + UNDERFLOW


def _padded(rows: tuple[tuple[Scalar, ...], ...]) -> Floats:
    floats = ([enclose(c)[0] for c in row] for row in rows)
    return np.array(list(zip_longest(*floats, fillvalue=0.0))).T


def _polynomial_discs(coefficients: Floats, arcs: int) -> tuple[Complexes, Floats]:
    """Values at the midpoints, and a radius from a bound on the derivative."""
    lags = np.arange(coefficients.shape[1])
    powers = roots_of_unity(4 * arcs)[np.outer(lags, np.arange(1, 2 * arcs, 2)) % (4 * arcs)]
    radius = np.abs(coefficients) @ (lags * (1.571 / arcs) + _SLACK) + UNDERFLOW
    return coefficients @ powers, radius[:, None]


@cache
def roots_of_unity(count: int) -> Complexes:
    """From Arb, since the system's sine and cosine promise no accuracy."""
    with working_precision(64):
        pairs = (arb.sin_cos_pi_fmpq(fmpq(2 * k, count)) for k in range(count))
        return np.array([complex(float(cos), -float(sin)) for sin, cos in pairs])


def _has_stable_inverse(links: Links, node: int) -> bool:
    difference = return_difference(links, node)
    return difference.at_infinity != 0 and circle.all_inside(difference.numerator)


def _small_gain(
    sources: Indices, targets: Indices, centre: Complexes, radius: Floats, n: int
) -> bool:
    """Look on each arc for v > 0 with sum_i |H_ji| v_i < |1 - H_jj| v_j, over i != j."""
    own = sources == targets
    diagonal = np.ones((n, centre.shape[1]))
    diagonal[targets[own]] = np.abs(1 - centre[own]) * (1 - _SLACK) - radius[own]
    if not (diagonal > 0).all():
        return False
    gains = (np.abs(centre) + radius) / diagonal[targets] * (1 + _SLACK) + UNDERFLOW
    gains[own] = 0
    order = np.argsort(targets)
    gains, sources = gains[order], sources[order]
    rows, starts = np.unique(targets[order], return_index=True)
    v = np.ones_like(diagonal)
    for _ in range(min(2 * n + 8, 300)):
        image = np.add.reduceat(gains * v[sources], starts)
        open_arcs = ~(image * (1 + _SLACK) < v[rows]).all(axis=0)
        if not open_arcs.any():
            return True
        if (image >= v[rows]).all(axis=0).any():  # The gains have a spectral radius of 1 or more.
            return False
        v[rows] = 1 + image
        gains, v = gains[:, open_arcs], v[:, open_arcs]
    return False


def _positive_real(
    sources: Indices, targets: Indices, centre: Complexes, radius: Floats, n: int
) -> bool:
    """Whether I - H, with its nodes rescaled, has a positive definite Hermitian part on each arc.

    Unlike small gain, this sees that the many links of a dense network partly cancel.
    """
    H = np.zeros((centre.shape[1], n, n), dtype=complex)
    error = np.zeros(H.shape)
    H[:, targets, sources] = centre.T
    error[:, targets, sources] = (radius + _SLACK * np.abs(centre)).T
    scale = _balancing(np.abs(H))
    H, error = H * scale, error * scale
    spread = ((error + error.mT).sum(axis=-1) + _SLACK) * (1 + _SLACK)
    # By Gershgorin, diag(spread) bounds the Hermitian part of any error within the discs.
    real = np.eye(n) * (2 - spread[:, None, :]) - (H.real + H.real.mT)
    imaginary = H.imag - H.imag.mT
    try:  # A failure is found far sooner here than by the proof, which finds every arc that fails.
        np.linalg.cholesky(real + 1j * imaginary)
    except np.linalg.LinAlgError:
        return False
    return bool(DOUBLES.exceeds(np.block([[real, imaginary], [-imaginary, real]]), 0.0).all())


def _balancing(gains: Floats) -> Floats:
    """Ratios d_j / d_i that even out the rows and columns of the mean gain (Osborne, 1960)."""
    power = (gains**2).mean(axis=0) * (1 - np.eye(gains.shape[-1])) + UNDERFLOW
    squares = np.ones(len(power))
    for _ in range(12):
        squares = np.sqrt(squares * np.sqrt((squares @ power) / (power @ (1 / squares))))
    d = np.sqrt(np.clip(squares, 1e-100, 1e100))
    return np.outer(d, 1 / d)
