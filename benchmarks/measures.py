"""Granger causality of all pairs: against MVGC's method, on small models, and at scale.

mdexact is timed from the arrays or the text of a model, and encloses every value. The exit status
is 1 if it differs from MVGC's method by more than 1e-9.
"""

from functools import partial

import numpy as np
from scipy.linalg import solve_discrete_are

import mdexact as mx
from benchmarks.harness import in_fresh_process, print_machine, print_table, timed
from benchmarks.local import as_document, structural_var
from mdexact.interop import from_var

FREQUENCIES = np.linspace(0, 0.5, 129)
AGREEMENT = 1e-9


def companion(coefs: np.ndarray) -> np.ndarray:
    lags, nodes, _ = coefs.shape
    return np.vstack([np.hstack(list(coefs)), np.eye((lags - 1) * nodes, lags * nodes)])


def dense_var(nodes: int, lags: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Random coefficients with a spectral radius of 0.9, and correlated noises."""
    rng = np.random.default_rng(seed)
    coefs = rng.normal(size=(lags, nodes, nodes)) / np.sqrt(nodes * lags)
    shrink = 0.9 / np.abs(np.linalg.eigvals(companion(coefs))).max()
    mixing = rng.normal(size=(nodes, 2 * nodes))
    return coefs * shrink ** np.arange(1, lags + 1)[:, None, None], mixing @ mixing.T / (2 * nodes)


def without(source: int, A: np.ndarray, V: np.ndarray) -> tuple[np.ndarray, ...]:
    """The other nodes of a VAR in companion form, their innovations' covariance, and their gain."""
    nodes, lags = len(V), len(A) // len(V)
    rest, own = np.delete(np.arange(nodes), source), source + nodes * np.arange(lags)
    a, c, R = A[np.ix_(own, own)], A[np.ix_(rest, own)], V[np.ix_(rest, rest)]
    noise = np.eye(lags, 1) * V[source]
    P = solve_discrete_are(a.T, c.T, np.eye(lags, 1) * noise[:, source], R, s=noise[:, rest])
    W = c @ P @ c.T + R
    K = np.eye(len(A), nodes)[:, rest]
    K[own] = np.linalg.solve(W, (a @ P @ c.T + noise[:, rest]).T).T
    return rest, W, K


def mvgc_in_time(coefs: np.ndarray, V: np.ndarray) -> np.ndarray:
    A, values = companion(coefs), np.full(V.shape, np.nan)
    for source in range(len(V)):
        rest, W, _ = without(source, A, V)
        values[source, rest] = np.log(W.diagonal() / V.diagonal()[rest])
    return values


def mvgc_spectra(coefs: np.ndarray, V: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """[source, target, frequency], by Barnett and Seth (2015), with all frequencies in one call.

    Each source takes a Riccati equation on its own lags. That gives the gain of the model without
    it, whose whitening filter is then evaluated, and applied to the full transfer function.
    """
    lags, nodes, _ = coefs.shape
    z = np.exp(2j * np.pi * frequencies)
    polynomial = np.einsum("fl,lts->fts", z[:, None] ** -np.arange(1.0, lags + 1), coefs)
    HV = np.linalg.solve(np.eye(nodes) - polynomial, V)
    A, spectra = companion(coefs), np.full((nodes, nodes, len(z)), np.nan)
    for source in range(nodes):
        rest, W, K = without(source, A, V)
        resolvent = z[:, None, None] * np.eye(len(A)) - (A - K @ A[rest])
        whitening = np.eye(nodes - 1) - A[rest] @ np.linalg.solve(resolvent, K)
        GV = np.einsum("ftk,fkt->tf", whitening, HV[:, rest][:, :, rest])
        spectra[source, rest] = np.log(
            (W.diagonal() * V.diagonal()[rest])[:, None] / np.abs(GV) ** 2
        )
    return spectra


def from_arrays(coefs: np.ndarray, V: np.ndarray, frequencies=FREQUENCIES, conditional=True):
    return mx.measure(from_var(coefs, V), "granger", frequencies, conditional)


def widest_from_arrays(coefs: np.ndarray, V: np.ndarray) -> float:
    return float(np.nanmax(from_arrays(coefs, V).radius))


def widest_from_text(document: dict) -> float:
    return float(np.nanmax(mx.measure(mx.LDIM(**document), "granger", FREQUENCIES).radius))


def against_mvgc() -> bool:
    rows = []
    for nodes in (10, 20, 40):
        model = dense_var(nodes, 5)
        ours = timed(partial(from_arrays, *model))
        theirs = timed(partial(mvgc_spectra, *model, FREQUENCIES))
        times = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
        difference = np.abs(ours.result.values - theirs.result)[~np.eye(nodes, dtype=bool)].max()
        rows.append((nodes, *times, np.nanmax(ours.result.radius), difference))
    columns = "nodes", "mdexact, s", "MVGC's method, s", "speed-up", "widest radius", "difference"
    print_table("All conditional spectra of a dense VAR(5) at 129 frequencies", columns, rows)
    return all(row[-1] <= AGREEMENT for row in rows)


def small_models(runs: int = 20) -> None:
    rows = []
    for nodes, lags in (3, 2), (5, 3), (10, 5):
        models = [dense_var(nodes, lags, seed) for seed in range(runs)]
        times = [
            np.median([timed(partial(from_arrays, *model, *how)).seconds for model in models])
            for how in [(None, True), (FREQUENCIES, True), (None, False), (FREQUENCIES, False)]
        ]
        rows.append((nodes, lags, *(1000 * seconds for seconds in times)))
    columns = "nodes", "lags", "in time", "by frequency", "pairwise, in time", "by frequency"
    print_table("Milliseconds for a small VAR", columns, rows)


def at_scale() -> None:
    sparse = as_document(500, structural_var(500, 0))
    cases = {
        "dense VAR(5), 100 nodes": partial(widest_from_arrays, *dense_var(100, 5)),
        "sparse with feedthroughs, 500 nodes": partial(widest_from_text, sparse),
    }
    rows = []
    for name, work in cases.items():
        timing, megabytes = in_fresh_process(work)
        rows.append((name, timing.seconds, megabytes, timing.result))
    columns = "model", "seconds", "peak MB", "widest radius"
    print_table("All conditional spectra at 129 frequencies", columns, rows)


if __name__ == "__main__":
    print_machine()
    from_arrays(*dense_var(3, 2))  # loads the modules
    agrees = against_mvgc()
    small_models()
    at_scale()
    raise SystemExit(not agrees)
