"""One small network under each way of measuring it, and its state space written by hand."""

import numpy as np
from scipy.linalg import block_diag

import mdexact as mx

KEYS = {
    "latent": ["h"],
    "covariance": {"h <-> y": 0.5, "x <-> y": -0.25},
    "sensors": {"x": {"filter": "1 + 0.5/z", "variance": 0.25}},
    "every": 3,
}


def measured(*used):
    """The network with those of `KEYS` that are marked as used."""
    links = {"h -> h": "0.75/z", "h -> x": "1/z", "h -> y": "-0.5/z", "x -> y": "0.5/z"}
    keys = {key: value for (key, value), on in zip(KEYS.items(), used, strict=True) if on}
    return mx.LDIM(["h", "x", "y"], links=links, **keys)


def by_hand(latent, covariance, sensors, every):
    """(A, B, C, D, S), with the last h and x as states, and the sensor's noise last."""
    C, D, S = np.array([[0.75, 0], [1, 0], [-0.5, 0.5]]), np.eye(3, 4), np.diag([1, 1, 1, 0.25])
    A, B = C[:2].copy(), D[:2].copy()
    if covariance:
        S[2, :2] = S[:2, 2] = 0.5, -0.25
    if sensors:
        C[1, 1], D[1, 3] = 0.5, 1
    if every:
        A, B = A @ A @ A, np.hstack([A @ A @ B, A @ B, B])
        D, S = np.hstack([D, 0 * D, 0 * D]), block_diag(S, S, S)
    return A, B, C[int(latent) :], D[int(latent) :], S
