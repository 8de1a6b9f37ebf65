"""Predictors and responses to 60 digits in mpmath, by another method than the package's."""

from fractions import Fraction

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 70


def matrix(entries):
    """From doubles or fractions, exactly, or from decimal text."""
    rows = [[Fraction(entry) for entry in row] for row in np.asarray(entries, object)]
    return mp.matrix([[mp.mpf(x.numerator) / x.denominator for x in row] for row in rows])


def block(M, rows, columns):
    return mp.matrix([[M[row, column] for column in columns] for row in rows])


def predictor(system, given):
    """K, V and P by Hewer's iteration from the gain 0, which is stabilizing as A is stable."""
    A, B, C, D, S = system
    pick = block(mp.eye(C.rows), given, range(C.rows))
    K = mp.zeros(A.rows, C.rows)
    for _ in range(100):
        F, N = A - K * C, B - K * D
        P = N * S * N.T
        while mp.mnorm(F, 1) > 1e-35:
            P, F = P + F * P * F.T, F * F
        V = C * P * C.T + D * S * D.T
        last, K = K, (A * P * C.T + B * S * D.T) * pick.T * (pick * V * pick.T) ** -1 * pick
        if mp.mnorm(K - last, 1) < 1e-55:
            return K, V, P
    raise AssertionError("The reference did not converge.")


def point(frequency):
    return mp.expjpi(2 * mp.mpf(float(frequency)))


def colouring(system, K, frequency):
    A, _, C, _, _ = system
    return mp.eye(C.rows) + C * (point(frequency) * mp.eye(A.rows) - A) ** -1 * K


def holds(mid, rad, true):
    """Whether the ball holds a value, but for the error of the reference."""
    return abs(mp.mpc(complex(mid)) - true) <= float(rad) + 1e-52 * (1 + abs(true))
