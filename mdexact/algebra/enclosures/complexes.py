"""Arrays of complex balls: `Balls` in doubles, and NumPy arrays of `acb` objects in Arb.

Both kinds take `+`, `-`, `*`, `/`, `@`, indexing, `.mT`, `.conj()`, `.sum(axis)` and
`.diagonal(axis1=, axis2=)`, and the functions here take both, so one text runs in either. Plain
arrays of floats run through it too, and prove nothing.
"""

from typing import Any, TypeAlias

import numpy as np
from flint import acb, acb_mat

from mdexact.algebra.enclosures.arb import ArbMatrix
from mdexact.algebra.enclosures.balls import DOUBLES, Balls

ComplexBalls: TypeAlias = Any
"""`Balls`, or an array of `acb`."""


def complex_balls(matrix: Balls | ArbMatrix) -> ComplexBalls:
    """A real enclosure in a form that takes complex operands."""
    return acb_array(acb_mat(matrix.flint)) if isinstance(matrix, ArbMatrix) else matrix


def is_in_arb(x: ComplexBalls) -> bool:
    return isinstance(x, np.ndarray) and x.dtype == object


def acb_array(matrix: acb_mat) -> ComplexBalls:
    return np.array(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())


def real_balls(x: ComplexBalls) -> Balls:
    """The real parts, in doubles. Where nothing was proved the radius is infinite."""
    if isinstance(x, Balls):
        mid, rad = x.mid.real, x.rad
    else:
        parts = [acb(entry).real for entry in np.ravel(x)]
        mid = np.reshape([float(part) for part in parts], np.shape(x))
        gaps = [(part - near).abs_upper() for part, near in zip(parts, mid.flat, strict=True)]
        rad = np.nextafter(np.reshape([float(gap) for gap in gaps], np.shape(x)), np.inf)
    return Balls(mid, np.where(np.isfinite(mid) & np.isfinite(rad), rad, np.inf))


def complex_inverse(x: ComplexBalls) -> ComplexBalls:
    """The inverse of each matrix."""
    if not is_in_arb(x):
        with np.errstate(all="ignore"):
            return DOUBLES.inverse(x) if isinstance(x, Balls) else DOUBLES.approximate_inverse(x)
    inverses = np.empty(x.shape, object)
    for index in np.ndindex(x.shape[:-2]):
        inverses[index] = acb_array(acb_mat(x[index].tolist()).inv(nonstop=True))
    return inverses


def complex_product(left: ComplexBalls, right: ComplexBalls) -> ComplexBalls:
    """left @ right. Arb multiplies whole matrices far faster than NumPy does its entries."""
    if not is_in_arb(left):
        return left @ right
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (np.broadcast_to(side, stack + side.shape[-2:]) for side in (left, right))
    products = np.empty((*stack, left.shape[-2], right.shape[-1]), object)
    for at in np.ndindex(stack):
        products[at] = acb_array(acb_mat(left[at].tolist()) * acb_mat(right[at].tolist()))
    return products


def in_doubles(balls: ComplexBalls) -> Balls:
    """Complex balls of either arithmetic, in doubles."""
    if isinstance(balls, Balls):
        return balls
    real, imaginary = real_balls(balls), real_balls(balls * acb(0, -1))
    return Balls(real.mid + 1j * imaginary.mid, np.nextafter(real.rad + imaginary.rad, np.inf))
