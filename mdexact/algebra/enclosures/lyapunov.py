"""Approximate solutions of Lyapunov equations by doubling, in doubles or in Arb."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mdexact.algebra.enclosures.arithmetic import Approximate, Arithmetic, Bound


def doublings(
    F: Approximate, Q: Approximate, arithmetic: Arithmetic
) -> Iterator[tuple[Approximate, Approximate]]:
    """For n = 2, 4, 8 and so on without end: the sum of F^k Q F'^k over k < n, and F^n."""
    while True:
        Q, F = arithmetic.approximate(Q + F @ Q @ F.mT), arithmetic.approximate(F @ F)
        yield Q, F


def solve_lyapunov(
    F: Approximate, Q: Approximate, arithmetic: Arithmetic, tolerance: Bound = None
) -> Approximate:
    """Solve X - F X F' = Q for a stable F, to a relative residual of about `tolerance`."""
    for X, power in islice(doublings(F, Q, arithmetic), arithmetic.bits):  # noqa: B007
        if not still_moving(power, arithmetic, tolerance):
            break
    return symmetric(X, arithmetic)


def still_moving(F: Approximate, arithmetic: Arithmetic, tolerance: Bound = None) -> bool:
    """Whether some matrix of the stack is neither negligible nor hopelessly large."""
    least = arithmetic.resolution if tolerance is None else tolerance
    most = arithmetic.resolution**-4
    if isinstance(F, np.ndarray):  # A guess needs no bound on the rounding of its norm.
        squares = np.einsum("...ij,...ij->...", F, F).ravel().tolist()
    else:
        squares = [arithmetic.norm(F) ** 2]
    return any(least < square < most for square in squares)


def symmetric(matrix: Approximate, arithmetic: Arithmetic) -> Approximate:
    """An exactly symmetric matrix near a nearly symmetric one."""
    return arithmetic.approximate((matrix + matrix.mT) * 0.5)
