"""Look for a link beyond the lags in use, in the cross-correlations of the errors (Haugh, 1976)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import chdtri

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.chunks import chunks
from mdexact.sampled.inference.robust import Sandwich
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.pilot import Pilot
from mdexact.sampled.inference.selection.terms import blocks


def farthest(pilot: Pilot, ends: Indices, horizon: int) -> int:
    """The last lag beyond the pilot's that stands out alone or in the strongest block; 0 if none.
    The pilot's windows have these `ends`."""
    rows, (driven,) = len(ends), np.nonzero(~pilot.terms.design.inputs)
    errors = _standardized(np.pad(pilot.errors, [(0, 0), (0, horizon)]), rows)
    sources = _with_own_parts(errors, rows)
    if pilot.weights.steady:
        weighted = targets = errors[driven] if len(driven) < len(errors) else errors
        roots = np.ones((len(driven), 1), errors.dtype)
        variances = np.full((1, 1, len(errors)), float(rows))
    else:
        roots = np.zeros_like(errors[driven])
        roots[:, ends] = np.sqrt(pilot.weights.at(driven, ends))
        targets = _standardized(errors[driven] * roots, rows)
        weighted = targets * roots
        variances = _lagged_sums(roots**2, errors**2, horizon) + regression.COLLINEAR
    scores = _lagged_sums(weighted, errors, horizon) @ sources.T
    scores = (scores / np.sqrt(np.tile(variances, 2))).astype(np.float32).reshape(horizon + 1, -1)

    first, width, share, basis = blocks(horizon)
    far = first + width - 1 > pilot.terms.moments.lags
    last, width, share, basis = (first + width - 1)[far], width[far], share[far], basis[far]
    means = abs(basis.astype(np.float32) @ scores)
    levels = tuning.SCAN_LEVEL * share / share.sum() / max(means.shape[1], 1)
    excess = means.max(axis=1, initial=0) ** 2 * width - chdtri(1, levels)
    found = np.flatnonzero((excess > 0) & ((width == 1) | (excess == excess.max())))
    for block in found[np.argsort(-last[found])]:
        target, source = divmod(int(means[block].argmax()), len(sources))
        term = np.convolve(sources[source] @ errors, basis[block])[: errors.shape[1]]
        if _robust_p_value(targets[target], term * roots[target], rows) <= levels[block]:
            return int(last[block])
    return 0


def _standardized(errors: Floats, rows: int) -> Floats:
    """In place."""
    errors /= np.sqrt(np.vecdot(errors, errors) / rows + regression.COLLINEAR)[:, None]
    return errors


def _with_own_parts(errors: Floats, rows: int) -> Floats:
    """The weights that give each error, and then its part that the others lack. Of two nearly
    collinear sources, only that part may show."""
    correlation, eye = _lagged_sums(errors, errors, 0)[0] / rows, np.eye(len(errors))
    own = regression.inverse(correlation + (1e-6 if 2 * len(errors) < rows else 1) * eye)
    own /= np.sqrt(abs(np.vecdot(own @ correlation, own)) + regression.COLLINEAR)[:, None]
    return np.vstack([eye, own])


def _robust_p_value(target: Floats, term: Floats, rows: int) -> float:
    """Heavy tails raise many alarms, which this test dismisses."""
    term = term / np.linalg.norm(term)
    slope, test = term @ target, Sandwich(1, 1)
    test.add(slice(1), term[None, None], (target - slope * term)[None], term[None] ** 2)
    return float(test.p_values(np.array([[slope]]), rows)[0])


def _lagged_sums(later: Floats, earlier: Floats, horizon: int) -> Floats:
    """For each k up to the horizon, the sum of later(t + k) earlier(t)ᵀ."""
    sums = np.zeros((horizon + 1, len(later), len(earlier)))
    for rows in chunks(later.shape[1] - horizon, len(earlier), least=1024):
        piece, length = later[:, rows.start : rows.stop + horizon], rows.stop - rows.start
        sums += sliding_window_view(piece, length, axis=1).swapaxes(0, 1) @ earlier[:, rows].T
    return sums
