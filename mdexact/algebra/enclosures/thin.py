"""Approximate arithmetic that skips zeros, for the guesses of equations with long delays.

A delay is a chain of states that only shift, so its powers and sums stay sparse for many doublings.
Nothing here is trusted.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.arrays import Floats

_MANY_STATES = 150
"""Below this, dense products are quicker whatever their zeros."""
_DENSITY = 0.03


class Thin:
    """One matrix in doubles, kept sparse while few of its entries are not zero."""

    def __init__(self, matrix: Any) -> None:
        from scipy.sparse import csr_array

        is_dense = isinstance(matrix, np.ndarray)
        count = np.count_nonzero(matrix) if is_dense else matrix.nnz
        self.shape, self.is_sparse = matrix.shape, count < _DENSITY * np.prod(matrix.shape)
        if self.is_sparse == is_dense:
            matrix = csr_array(matrix) if is_dense else matrix.toarray()
        self.entries = matrix

    def dense(self) -> Floats:
        return np.asarray(self.entries.toarray() if self.is_sparse else self.entries)

    @property
    def mT(self) -> "Thin":
        return Thin(self.entries.T)

    def __add__(self, other: "Thin") -> "Thin":
        return Thin(self.entries + other.entries)

    def __sub__(self, other: "Thin") -> "Thin":
        return Thin(self.entries - other.entries)

    def __mul__(self, factor: float) -> "Thin":
        return Thin(self.entries * factor)

    def __matmul__(self, other: "Thin") -> "Thin":
        return Thin(self.entries @ other.entries)


class ThinDoubles:
    """The approximate half of an `Arithmetic`."""

    resolution, bits = DOUBLES.resolution, DOUBLES.bits

    def identity(self, size: int) -> Thin:
        from scipy.sparse import eye_array

        return Thin(eye_array(size, format="csr"))

    def approximate(self, matrix: Thin) -> Thin:
        return matrix

    def approximate_inverse(self, matrix: Thin) -> Thin:
        """Only the rows and columns with entries off the diagonal need elimination."""
        entries, inverse = matrix.dense(), np.zeros(matrix.shape)
        off_diagonal = (entries != 0) & ~np.eye(len(entries), dtype=bool)
        coupled = np.flatnonzero(off_diagonal.any(axis=0) | off_diagonal.any(axis=1))
        np.fill_diagonal(inverse, 1 / entries.diagonal())
        block = np.ix_(coupled, coupled)
        inverse[block] = DOUBLES.approximate_inverse(entries[block])
        return Thin(inverse)

    def norm(self, matrix: Thin) -> float:
        return float(np.linalg.norm(matrix.entries.data if matrix.is_sparse else matrix.entries))


THIN: Any = ThinDoubles()


def is_thin(A: Any) -> bool:
    """Whether this is a stack of large, sparse matrices in doubles."""
    is_large = isinstance(A, np.ndarray) and A.shape[-1] >= _MANY_STATES
    return is_large and bool(np.count_nonzero(A) < _DENSITY * A.size)


def thinly(solve: Callable[..., tuple[Thin, ...]], *stacks: Floats) -> list[Floats]:
    """The stacks of what `solve` returns for each member of some stacks, which broadcast."""
    batch = np.broadcast_shapes(*(stack.shape[:-2] for stack in stacks))
    whole = [np.broadcast_to(stack, batch + stack.shape[-2:]) for stack in stacks]
    solved = [solve(*(Thin(stack[at]) for stack in whole)) for at in np.ndindex(batch)]
    return [
        np.reshape([matrix.dense() for matrix in alike], batch + alike[0].shape)
        for alike in zip(*solved, strict=True)
    ]
