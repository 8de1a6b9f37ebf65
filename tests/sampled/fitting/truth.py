"""A network with known coefficients, simulated without the product, in unlike units."""

import numpy as np
import pandas as pd

import mdexact as mx

NODES = ["a", "b", "c", "d"]
UNITS = np.array([1, 1000, 0.01, 5])
COEFS = np.zeros((3, 4, 4))
"""[lag, target, source]"""
COEFS[1, 0, 0], COEFS[2, 0, 0], COEFS[1, 1, 1], COEFS[1, 3, 3] = 0.7, -0.4, 0.5, -0.4
COEFS[2, 1, 0], COEFS[0, 2, 1], COEFS[1, 3, 2], COEFS[1, 0, 3] = 0.6, 0.8, 0.5, 0.3
VARIANCES = {
    "steady": lambda time: np.ones_like(time),
    "burst": lambda time: np.where(abs(time - 0.5) < 0.1, 9.0, 1.0),
    "waves": lambda time: np.exp(1.5 * np.sin(12 * np.pi * time)),
}


def simulate(rows, seed, variance="steady"):
    spread = np.sqrt(VARIANCES[variance](np.linspace(0, 1, rows + 50)))
    mixing = np.linalg.inv(np.eye(4) - COEFS[0])
    y = np.random.default_rng(seed).normal(size=(rows + 50, 4)) * spread[:, None] @ mixing.T
    slopes = mixing @ np.hstack([COEFS[2], COEFS[1]])
    for t in range(2, len(y)):
        y[t] += slopes @ y[t - 2 : t].ravel()
    return pd.DataFrame((y[50:] + 3) * UNITS, columns=NODES)


def truth(reduced=False):
    coefs = COEFS * UNITS[:, None] / UNITS
    if reduced:
        coefs[1:], coefs[0] = np.linalg.solve(np.eye(4) - coefs[0], coefs[1:]), 0
    return coefs


def hits(fitted, coefs):
    """The intervals that cover a nonzero coefficient, those that cover at all, and all."""
    table = fitted.coefficients
    true = np.array(
        [
            coefs[lag, NODES.index(target), NODES.index(source)] if lag < len(coefs) else 0
            for source, target, lag in zip(table.source, table.target, table.lag, strict=True)
        ]
    )
    covered = abs(table.estimate - true) <= 1.96 * table.error
    return covered[true != 0].sum(), covered.sum(), len(table)


def coverage(variance, graph, runs):
    """The shares covered: of the nonzero coefficients, and of the terms that a fit lists."""
    counts = np.zeros(4)
    for seed in range(runs):
        fitted = mx.fit(simulate(1000, seed, variance), graph)
        # Without the arrow b -> c, the coefficients are total effects.
        coefs = truth(reduced=not fitted.structure.terms[0].any())
        counts += [np.count_nonzero(abs(coefs) > 1e-12), *hits(fitted, coefs)]
    return float(counts[1] / counts[0]), float(counts[2] / counts[3])
