"""Approximate solutions of Lyapunov equations by doubling, in doubles or in Arb."""

from typing import Any

import numpy as np


def solve_lyapunov(F: Any, Q: Any, arithmetic: Any, tolerance: Any = None) -> Any:
    """Solve X - F X F' = Q for a stable F, to a relative residual of about `tolerance`."""
    X = Q
    for _ in range(arithmetic.bits):
        X, F = arithmetic.approximate(X + F @ X @ F.mT), arithmetic.approximate(F @ F)
        if not still_moving(F, arithmetic, tolerance):
            break
    return symmetric(X, arithmetic)


def still_moving(F: Any, arithmetic: Any, tolerance: Any = None) -> bool:
    """Whether some matrix of the stack is neither negligible nor hopelessly large."""
    square = arithmetic.norm(F) ** 2
    large_enough = square > (arithmetic.resolution if tolerance is None else tolerance)
    return bool(np.any(large_enough & (square * arithmetic.resolution**4 < 1)))


def symmetric(matrix: Any, arithmetic: Any) -> Any:
    """An exactly symmetric matrix near a nearly symmetric one."""
    return arithmetic.approximate((matrix + matrix.mT) * 0.5)
