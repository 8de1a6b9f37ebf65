"""The enclosed inverse of a sparse complex matrix, such as a network's I - H at one frequency."""

import numpy as np
from scipy.sparse import csr_array

from mdexact.algebra.enclosures.balls import DOUBLES, Balls, inverse_error, rounding
from mdexact.algebra.precision import UNDERFLOW
from mdexact.arrays import Indices

_SPARSE_SHARE = 0.05
"""A matrix that is fuller than this multiplies faster as a dense one."""


def is_sparse(entries: int, size: int) -> bool:
    return entries < _SPARSE_SHARE * size**2


@np.errstate(all="ignore")
def sparse_inverse(entries: Balls, rows: Indices, columns: Indices) -> Balls:
    """The inverse of each matrix M, from its entries as [matrix, entry]. No row may be empty.

    It works on the transpose: with Y near the inverse, R' = I - M' Y'. An entry of that product
    sums only the n terms of one column of M, so it errs by 3n roundings of their moduli, as in
    `Balls`. That is both quicker and narrower than a dense product.
    """
    size, error = int(rows.max()) + 1, rounding(3 * int(np.bincount(columns).max()))
    shape = (entries.shape[0], size, size)
    inverses, radii = np.empty(shape, complex), np.empty(shape)
    for k, (mid, rad) in enumerate(zip(entries.mid, entries.rad, strict=True)):
        transpose = csr_array((mid, (columns, rows)), shape[1:])
        slack = csr_array((error * np.abs(mid) + rad + UNDERFLOW, (columns, rows)), shape[1:])
        guess = np.ascontiguousarray(DOUBLES.approximate_inverse(transpose.toarray()))
        moduli = np.abs(guess) * (1 + rounding(8))
        residual = transpose @ guess
        residual.flat[:: size + 1] -= 1
        bound = (np.abs(residual) + slack @ moduli) * (1 + error + rounding(32)) + UNDERFLOW
        inverses[k], radii[k] = guess.T, inverse_error(bound.T, moduli.T)
    return Balls(inverses, radii)
