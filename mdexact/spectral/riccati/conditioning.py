"""An exact change of states that lets doubles enclose filters of high order.

In controller form the states of a sharp filter are nearly collinear, and rounding swamps every
bound. The new states are uncorrelated when the filter's input is white. Floats only choose the
change: it is inverted and applied in rationals, so the outputs are the same process.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from flint import fmpq, fmpq_mat

from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.model.realization import Entries, Wiring

_ORDERS = range(3, 33)
"""Shorter chains are well conditioned, and longer ones are too dear to fill in."""
_CONDITION = 30
"""Above this condition number of the states' deviations, a chain is changed."""
_DOUBLINGS = 16


def decorrelated(wiring: Wiring) -> Wiring:
    """The same process, with other states for each ill-conditioned chain of rational poles."""
    starts = [k for k in range(wiring.states) if (k, k - 1) not in wiring.shift]
    for first, end in pairwise([*starts, wiring.states]):
        chain = range(first, end)
        if len(chain) not in _ORDERS:
            continue
        poles = tuple(wiring.shift.get((first, k), fmpq(0)) for k in chain)
        if all(isinstance(c, fmpq) for c in poles) and any(poles) and (pair := _basis(poles)):
            old, new = pair
            wiring = replace(
                wiring,
                shift=_mixed(_mixed(wiring.shift, 1, chain, old), 0, chain, new),
                feed=_mixed(wiring.feed, 0, chain, new),
                drive=_mixed(wiring.drive, 0, chain, new),
                read=_mixed(wiring.read, 1, chain, old),
            )
    return wiring


@lru_cache(maxsize=64)
@np.errstate(all="ignore")
def _basis(poles: tuple[fmpq, ...]) -> tuple[fmpq_mat, fmpq_mat] | None:
    """L' and the inverse of L, where L L' is about the covariance of a chain's states."""
    order = len(poles)
    A, root = np.eye(order, k=-1), np.eye(order)[:, :1]
    A[0] = DOUBLES.matrix((1, order), {(0, k): c for k, c in enumerate(poles)}).mid
    for _ in range(_DOUBLINGS):
        root, A = np.linalg.qr(np.hstack([root, A @ root]).T).R.T, A @ A
    if not (abs(A).max() < 1 and _CONDITION < np.linalg.cond(root) < 1 / DOUBLES.resolution):
        return None
    L = fmpq_mat(order, order, [fmpq(*x.as_integer_ratio()) for x in root.ravel().tolist()])
    return L.transpose(), L.inv()


def _mixed(entries: Entries, axis: int, chain: range, by: fmpq_mat) -> Entries:
    """The matrix in which `by` has combined the chain's rows (axis 0) or its columns (axis 1)."""
    mixed = {at: value for at, value in entries.items() if at[axis] not in chain}
    for at in entries.keys() - mixed.keys():
        for row, state in enumerate(chain):
            if weight := by[row, at[axis] - chain.start]:
                to = (at[0], state) if axis else (state, at[1])
                mixed[to] = mixed.get(to, 0) + weight * entries[at]
    return mixed
