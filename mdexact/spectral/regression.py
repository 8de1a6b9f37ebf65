"""Floats for a filter on few signals of a network too large for a dense Riccati equation.

The signals' covariances come from sparse impulse responses, and the filter from a regression on
ever more lags. Both run until their tails vanish. Nothing here is proved, or decides a verdict.
"""

from dataclasses import dataclass

import numpy as np

from mdexact.algebra.enclosures.balls import enclose
from mdexact.arrays import Floats
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.realization import Entries, wire
from mdexact.model.signals import Signal

MANY_NODES = 400
"""Up to so many ancestors, a Riccati equation is quick enough."""
_RESPONSE_ENTRIES = 30_000_000
_REGRESSORS = 5000
_FIRST_LAGS = 32
_TAIL = 1e-11
_WORST_CONDITION = 1e6


@dataclass(frozen=True)
class Regression:
    weights: dict[Signal, Floats]
    """Those on older values are negligible."""
    error: float


@np.errstate(all="ignore")
def regression(net: LDIM, target: Signal, given: list[Signal]) -> Regression | None:
    """None if the network is small, or the signals many, slow to decay or nearly dependent."""
    from_nodes = [signal.node for signal in (*given, target)]
    nodes = list(members(adjacency(net).ancestors(from_nodes)))
    if len(nodes) <= MANY_NODES or 2 * _FIRST_LAGS * len(given) > _REGRESSORS:
        return None
    responses = _responses(net, nodes, from_nodes)
    if responses is None:
        return None
    delays = np.array([signal.delay for signal in (*given, target)])
    by_lag, scale = _correlations(responses)
    # Weights that vanish for a whole span of correlations meet the normal equations at all lags.
    span = len(by_lag) + int(np.ptp(delays))
    lags = _FIRST_LAGS + 2 * span
    while lags * len(given) <= _REGRESSORS:
        unit = _stacked(by_lag, delays, lags)
        try:
            factor = np.linalg.cholesky(unit)
        except np.linalg.LinAlgError:
            return None
        if not np.diag(factor).min() ** 2 * _WORST_CONDITION > 1:
            return None
        weights = np.linalg.solve(factor[:-1, :-1].T, factor[-1, :-1]).reshape(-1, lags)
        if (np.abs(weights[:, -span:]) < _TAIL).all():
            weights *= scale[-1] / scale[:-1, None]
            error = float(factor[-1, -1] * scale[-1]) ** 2
            return Regression(dict(zip(given, weights, strict=True)), error)
        lags *= 2
    return None


def _responses(net: LDIM, nodes: list[int], outputs: list[int]) -> Floats | None:
    """Entry [lag, noise, output], for noises of unit variance, by the transposed recursion."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    def transposed(entries: Entries, *shape: int) -> csc_array:
        positions = np.array(list(entries), np.intp).reshape(-1, 2).T[::-1]
        values = np.array([enclose(value)[0] for value in entries.values()], float)
        return csc_array((values, tuple(positions)), shape[::-1])

    wiring = wire(net, nodes)
    m, p = wiring.states, len(nodes)
    shift, feed = transposed(wiring.shift, m, m), transposed(wiring.feed, m, p)
    drive, read = transposed(wiring.drive, m, p), transposed(wiring.read, p, m)
    direct = transposed(wiring.direct, p, p)
    deviations = np.sqrt(transposed(wiring.covariance, p, p).diagonal())[:, None]
    try:
        loop = splu(transposed(wiring.loop, p, p))
    except RuntimeError:  # Singular in doubles.
        return None
    weights = loop.solve(np.equal.outer(nodes, outputs).astype(float))
    state, responses = read @ weights, [deviations * (direct @ weights)]
    peak = np.abs(state)
    while len(responses) < min(_RESPONSE_ENTRIES // weights.size, 4 * _REGRESSORS):
        weights = loop.solve(feed @ state)
        responses.append(deviations * (drive @ state + direct @ weights))
        state = shift @ state + read @ weights
        peak = np.maximum(peak, np.abs(state))
        # Each state is judged by its own peak, so that units do not matter.
        if (np.abs(state) <= _TAIL * peak).all():
            return np.array(responses)
    return None


def _correlations(responses: Floats) -> tuple[Floats, Floats]:
    """Entry [k, a, b] of a(t) with b(t - k), while any matters; and the standard deviations."""
    gains = np.fft.rfft(responses, axis=0, n=2 * len(responses))
    covariances = np.fft.irfft(gains.mT @ gains.conj(), axis=0)[: len(responses)]
    scale = np.sqrt(np.diag(covariances[0]))
    by_lag = covariances / scale / scale[:, None]
    matters = ~(np.abs(by_lag) < _TAIL / 100).all(axis=(1, 2))
    return by_lag[: np.flatnonzero(matters)[-1] + 1], scale


def _stacked(by_lag: Floats, delays: np.ndarray, lags: int) -> Floats:
    """Correlations of `lags` values of each delayed output but the last, and one value of that."""
    gap = np.zeros((lags + int(delays.max()), *by_lag.shape[1:]))
    both_ways = np.concatenate([by_lag, gap, gap, by_lag[:0:-1].mT])
    output, lag = np.divmod(np.arange((len(delays) - 1) * lags + 1), lags)
    age = lag + delays[output]
    return np.asarray(both_ways[age - age[:, None], output[:, None], output])
