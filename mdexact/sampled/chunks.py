"""Passes over long arrays, in chunks that stay in the cache."""

import numpy as np

from mdexact.arrays import Floats

CHUNK = 2**16
"""Numbers handled at once."""


def chunks(count: int, width: int, least: int = 1, entries: int = CHUNK) -> list[slice]:
    """Slices over `count` items of `width` numbers each. One holds about `entries` numbers, but
    no fewer than `least` items."""
    step = max(entries // max(width, 1), least)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def column_squares(x: Floats) -> Floats:
    """The sum of squares of each column, without a squared copy."""
    return np.asarray(np.einsum("ij,ij->j", x, x))


def by_column(operation: np.ufunc, x: Floats) -> Floats:
    """A reduction down the columns, which NumPy does far faster on wide rows."""
    fold = min(len(x), 16 if len(x) < 4096 else 64)
    whole = len(x) - len(x) % fold
    folded = operation.reduce(x[:whole].reshape(-1, fold * x.shape[1])).reshape(fold, -1)
    return np.asarray(operation.reduce(np.concatenate([folded, x[whole:]])))
