"""Paths through the nonzero entries of a state-space system."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.exact.matrices import Matrix


def nonzero(values: Matrix) -> NDArray[np.bool_]:
    """Where an exact matrix is not zero."""
    return np.array([[c != 0 for c in row] for row in values.rows], bool).reshape(values.shape)


def reached(A: NDArray[Any], B: NDArray[Any]) -> NDArray[np.bool_]:
    """[state, input]: whether a path of nonzero entries leads from the input to the state."""
    from scipy.sparse import csr_array

    steps, found = csr_array(A != 0), B != 0
    while (fresh := (steps @ found) & ~found).any():
        found |= fresh
    return found
