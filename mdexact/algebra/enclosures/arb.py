"""Matrices of Arb balls at any precision, with the same operations as the batched doubles."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from operator import mul
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.algebra.precision import working_precision


@dataclass(frozen=True, slots=True)
class ArbMatrix:
    """An `arb_mat` under NumPy's operators."""

    flint: arb_mat

    @property
    def shape(self) -> tuple[int, int]:
        return self.flint.nrows(), self.flint.ncols()

    @property
    def mT(self) -> "ArbMatrix":
        return ArbMatrix(self.flint.transpose())

    def __add__(self, other: "ArbMatrix") -> "ArbMatrix":
        return ArbMatrix(self.flint + other.flint)

    def __sub__(self, other: "ArbMatrix") -> "ArbMatrix":
        return ArbMatrix(self.flint - other.flint)

    def __mul__(self, factor: float | arb) -> "ArbMatrix":
        return ArbMatrix(self.flint * factor)

    def __matmul__(self, other: "ArbMatrix") -> "ArbMatrix":
        return ArbMatrix(self.flint * other.flint)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[np.float64]:
        """The midpoints."""
        return np.fromiter(map(float, self.flint.entries()), float).reshape(self.shape)


class Precise:
    """The `Arithmetic` of `ArbMatrix`. Arb's precision is global, so get one from `precision`."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.resolution = arb(2) ** -bits

    def matrix(
        self, shape: tuple[int, int], entries: Mapping[tuple[int, int], Scalar]
    ) -> ArbMatrix:
        matrix = arb_mat(*shape)
        for position, value in entries.items():
            matrix[position] = to_arb(value)
        return ArbMatrix(matrix)

    def exactly(self, floats: NDArray[np.float64]) -> ArbMatrix:
        height, width = floats.shape
        return ArbMatrix(arb_mat(height, width, floats.ravel().tolist()))

    def identity(self, size: int) -> ArbMatrix:
        return ArbMatrix(arb_mat(size, size, 1))

    def approximate(self, matrix: ArbMatrix) -> ArbMatrix:
        return ArbMatrix(matrix.flint.mid())

    def significant(self, matrix: ArbMatrix) -> ArbMatrix:
        entries = [0 if ball.contains(0) else ball.mid() for ball in matrix.flint.entries()]
        return ArbMatrix(arb_mat(*matrix.shape, entries))

    def approximate_inverse(self, matrix: ArbMatrix) -> ArbMatrix:
        identity = self.identity(matrix.shape[0]).flint
        return ArbMatrix(matrix.flint.solve(identity, nonstop=True, algorithm="approx").mid())

    def inverse(self, matrix: ArbMatrix) -> ArbMatrix:
        return ArbMatrix(matrix.flint.inv(nonstop=True))

    def exponents(self, covariance: ArbMatrix) -> NDArray[Any]:
        variances = (covariance.flint[k, k].mid() for k in range(covariance.shape[0]))
        parts = (v.man_exp() if v.is_finite() else (0, 0) for v in variances)
        return np.array([(int(m).bit_length() + int(e)) // 2 for m, e in parts], int)

    def scaled(self, matrix: ArbMatrix, rows: NDArray[Any], columns: NDArray[Any]) -> ArbMatrix:
        return _powers_of_two(rows) @ matrix @ _powers_of_two(columns)

    def norm(self, matrix: ArbMatrix) -> arb:
        entries = matrix.flint.entries()
        return sum(map(mul, entries, entries), arb(0)).abs_upper().sqrt().upper()

    def exceeds(self, matrix: ArbMatrix, floor: arb | float) -> bool:
        shifted = matrix.flint - self.identity(matrix.shape[0]).flint * floor
        return all(pivot > 0 for pivot in pivots(shifted.tolist()))


def _powers_of_two(exponents: NDArray[Any]) -> ArbMatrix:
    diagonal = arb_mat(len(exponents), len(exponents))
    for k, exponent in enumerate(exponents.tolist()):
        diagonal[k, k] = arb(2) ** exponent
    return ArbMatrix(diagonal)


@contextmanager
def precision(bits: int) -> Iterator[Precise]:
    """Work with so many bits inside the block."""
    with working_precision(bits):
        yield Precise(bits)


def pivots(symmetric: list[list[arb]]) -> Iterator[arb]:
    """The pivots of Gaussian elimination: each variable's variance given those before it."""
    rows = [row[index:] for index, row in enumerate(symmetric)]
    while rows:
        first, *rest = rows
        yield first[0]
        rows = []
        for index, row in enumerate(rest, start=1):
            ratio = first[index] / first[0]
            rows.append(
                [entry - ratio * top for entry, top in zip(row, first[index:], strict=True)]
            )
