"""Every measure from its definition, in floats. It shares no code and no method with mdexact.

A process is its spectrum: a function from frequencies, in cycles a sample, to matrices. Its
autoregression solves the Yule-Walker equations by Whittle's (1963) recursion, which adds lags until
the last vanish. There is no state space and no Riccati equation. Poles and zeros must keep away
from the unit circle.
"""

from functools import cached_property

import numpy as np
import sympy
from scipy.linalg import block_diag

GRID = 2048


def _adjoint(matrices):
    return matrices.conj().mT


def _log_det(matrices):
    return np.linalg.slogdet(matrices).logabsdet


def _diagonal(matrices):
    return np.diagonal(matrices, axis1=-2, axis2=-1).real


def _squared_correlation(matrices):
    power = _diagonal(matrices)
    return abs(matrices) ** 2 / (power[..., None] * power[..., None, :])


class Process:
    def __init__(self, spectrum):
        self.spectrum = spectrum
        self.size = spectrum(np.zeros(1)).shape[-1]
        self._parts = {tuple(range(self.size)): self}

    def part(self, nodes):
        """The process of these nodes alone, in this order."""
        if tuple(nodes) not in self._parts:
            self._parts[tuple(nodes)] = Process(lambda f: self.spectrum(f)[:, nodes][:, :, nodes])
        return self._parts[tuple(nodes)]

    @cached_property
    def _autoregression(self):
        n = self.size
        R = np.fft.ifft(self.spectrum(np.arange(GRID) / GRID), axis=0).real  # E y(t + k) y(t)'
        assert abs(R[GRID // 2 - 8 : GRID // 2]).max() < 1e-13 * abs(R).max(), "a slow pole"
        forward = backward = np.zeros((0, n, n))
        V = W = R[0]  # The errors of predicting forward and backward.
        for lag in range(1, GRID // 2):
            gap = R[lag] - (forward @ R[lag - 1 : 0 : -1]).sum(axis=0)
            K, L = gap @ np.linalg.inv(W), gap.T @ np.linalg.inv(V)
            forward, backward = (
                np.r_[forward - K @ backward[::-1], [K]],
                np.r_[backward - L @ forward[::-1], [L]],
            )
            V, W = V - K @ gap.T, W - L @ gap
            if lag > 8 and abs(forward[-8:]).max() < 1e-12:
                return forward, V
        raise AssertionError("a slow zero")

    @property
    def covariance(self):
        """Σ, of the innovations."""
        return self._autoregression[1]

    def whitening(self, frequencies):
        """A = Ψ⁻¹, as [frequency, target, source]."""
        return _lag_polynomial(self._autoregression[0], frequencies)


def _lag_polynomial(coefs, frequencies):
    delays = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(1, len(coefs) + 1)))
    return np.eye(coefs.shape[1]) - np.tensordot(delays, coefs, 1)


def of_var(coefs, covariance):
    """From the coefficients [lag - 1, target, source]."""

    def spectrum(frequencies):
        response = np.linalg.inv(_lag_polynomial(np.asarray(coefs), frequencies))
        return response @ covariance @ _adjoint(response)

    return Process(spectrum)


def of_model(nodes, links, noise=(), covariance=(), sensors=(), latent=(), every=1, **rest):
    """The observed nodes of a model, from the keys of its file."""
    place, n = {node: k for k, node in enumerate(nodes)}, len(nodes)
    noise, sensors, z = dict(noise), dict(sensors), sympy.Symbol("z")

    def parsed(text):
        return sympy.sympify(str(text)).subs(rest.get("parameters", {}))

    def response(entries):
        matrix = sympy.zeros(n, n)
        for (target, source), text in entries.items():
            matrix[place[target], place[source]] = parsed(text)
        cells = sympy.lambdify(z, list(matrix))
        return lambda at: np.stack(np.broadcast_arrays(at, *cells(at))[1:], -1).reshape(-1, n, n)

    def filters(table):
        return response({(node, node): table.get(node, {}).get("filter", 1) for node in nodes})

    def variances(table, default):
        return np.diag([float(parsed(table.get(k, {}).get("variance", default))) for k in nodes])

    H = response({tuple(link.split(" -> ")[::-1]): text for link, text in links.items()})
    colour, sensor, S, hiss = (
        filters(noise),
        filters(sensors),
        *map(variances, (noise, sensors), (1, 0)),
    )
    for pair, value in dict(covariance).items():
        a, b = (place[node] for node in pair.split(" <-> "))
        S[a, b] = S[b, a] = float(parsed(value))
    seen = [place[node] for node in nodes if node not in latent]

    def unsampled(frequencies):
        at = np.exp(2j * np.pi * frequencies)
        T = sensor(at) @ np.linalg.solve(np.eye(n) - H(at), colour(at))
        return (T @ S @ _adjoint(T) + hiss)[:, seen][:, :, seen]

    def aliased(frequencies):
        return np.mean([unsampled((np.asarray(frequencies) + k) / every) for k in range(every)], 0)

    return Process(aliased)


def granger(process, source, target, given, frequencies=None):
    """Geweke's measure between lists of indices.

    By frequency, Geweke (1984) replaces the target and the given nodes by their innovations
    without the source, and takes his measure of 1982 from all the rest to the target.
    """
    full, reduced = process.part([*target, *given, *source]), process.part([*target, *given])
    t = len(target)
    if frequencies is None:
        return _log_det(reduced.covariance[:t, :t]) - _log_det(full.covariance[:t, :t])

    def whitened(f):
        whitening = np.tile(
            block_diag(0j * reduced.covariance, np.eye(len(source))), (len(f), 1, 1)
        )
        whitening[:, : reduced.size, : reduced.size] = reduced.whitening(f)
        return whitening @ full.spectrum(f) @ _adjoint(whitening)

    return _geweke_1982(Process(whitened) if given else full, t, np.asarray(frequencies))


def _geweke_1982(process, t, frequencies):
    """From all other nodes to the first t: their power, over what is left of it without the part
    of the others' innovations that their own do not explain."""
    V, power = process.covariance, process.spectrum(frequencies)[:, :t, :t]
    partial = V[t:, t:] - V[t:, :t] @ np.linalg.solve(V[:t, :t], V[:t, t:])
    response = np.linalg.inv(process.whitening(frequencies))[:, :t, t:]
    return _log_det(power) - _log_det(power - response @ partial @ _adjoint(response))


def measure(process, name, frequencies=None, conditional=True):
    """[source, target] or [source, target, frequency]."""
    if name == "transfer-entropy":
        return measure(process, "granger", frequencies, conditional) / 2
    if name not in ("granger", "instantaneous"):
        return _of_the_factor(process, name, np.asarray(frequencies)).T
    n = process.size
    values = np.full((n, n, *np.shape(frequencies)), np.nan)
    for s, t in zip(*np.nonzero(1 - np.eye(n)), strict=True):
        given = [k for k in range(n) if conditional and k not in (s, t)]
        if name == "granger":
            values[s, t] = granger(process, [s], [t], given, frequencies)
        else:
            innovations = process.part([s, t, *given]).covariance
            values[s, t] = -np.log1p(-_squared_correlation(innovations)[0, 1])
    return values


def _of_the_factor(process, name, frequencies):
    """[frequency, target, source]."""
    spectrum, A = process.spectrum(frequencies), process.whitening(frequencies)

    def shares(matrices, axis):
        return abs(matrices) / np.linalg.norm(matrices, axis=axis, keepdims=True)

    return {
        "spectrum": spectrum,
        "coherence": _squared_correlation(spectrum),
        "partial-coherence": _squared_correlation(np.linalg.inv(spectrum)),
        "pdc": shares(A, 1),
        "gpdc": shares(A / np.sqrt(_diagonal(process.covariance))[:, None], 1),
        "dtf": shares(np.linalg.inv(A), 2),
    }[name]
