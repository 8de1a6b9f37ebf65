"""Rational matrices with a rational radius, which is zero unless the model is irrational."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isqrt
from operator import mul

from flint import fmpq, fmpq_mat, fmpz_mat

from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.algebra.precision import working_precision
from mdexact.certificates.checker.document import Rejected

Rows = list[list[int]]
_ZERO = fmpq(0)


@dataclass(frozen=True)
class Ball:
    """Some matrix within `radius` of `mid`, in the spectral norm."""

    mid: fmpq_mat
    radius: fmpq = _ZERO

    @staticmethod
    def of(shape: tuple[int, int], entries: Mapping[tuple[int, int], Scalar], bits: int) -> "Ball":
        """The matrix with these entries. Irrational ones are enclosed to so many bits."""
        mid, radius = fmpq_mat(*shape), _ZERO
        for position, value in entries.items():
            if isinstance(value, fmpq | int):
                mid[position] = value
                continue
            with working_precision(bits):
                ball = to_arb(value)
                mid[position], radius = ball.mid().fmpq(), radius + ball.rad().fmpq()
        return Ball(mid, radius)

    @property
    def mT(self) -> "Ball":
        return Ball(self.mid.transpose(), self.radius)

    def __add__(self, other: "Ball") -> "Ball":
        return Ball(self.mid + other.mid, self.radius + other.radius)

    def __sub__(self, other: "Ball") -> "Ball":
        return Ball(self.mid - other.mid, self.radius + other.radius)

    def __matmul__(self, other: "Ball") -> "Ball":
        radius = self.radius * other.radius
        if self.radius:
            radius += self.radius * _norm(other.mid)
        if other.radius:
            radius += other.radius * _norm(self.mid)
        return Ball(self.mid * other.mid, radius)

    def inverse(self) -> "Ball":
        """By the Neumann series round the middle."""
        if self.mid.det():
            mid = self.mid.inv()
            norm = _norm(mid)
            if (shrink := norm * self.radius) < 1:
                return Ball(mid, norm * shrink / (1 - shrink))
        raise Rejected("the precision is too low to invert I - H(∞)")

    def integers(self, bits: int, side: int) -> Rows:
        """An integer matrix below (side -1) or above (+1) this symmetric one times 2^bits.

        Rounding moves each entry by less than 1, so the whole by less than its order.
        """
        top, bottom = self.mid.numer_denom()
        shift = side * (top.nrows() + int((self.radius * 2**bits).ceil()))
        rows = [[int((entry << bits) // bottom) for entry in row] for row in top.tolist()]
        for k, row in enumerate(rows):
            row[k] += shift
        return rows

    def is_positive(self, bits: int) -> bool:
        """Whether this symmetric matrix is proved positive definite at a resolution of 2^-bits."""
        return is_positive(self.integers(2 * bits, -1))


def is_positive(rows: Rows) -> bool:
    """Whether a symmetric matrix is L L' plus one whose positive diagonal strictly dominates.

    L is a rounded Cholesky factor of a slightly smaller matrix. Only the last two lines are proof.
    """
    size, factor = len(rows), list[list[int]]()
    room = 2 * size * isqrt(max([1, *(row[k] for k, row in enumerate(rows))]))
    for k, row in enumerate(rows):
        line: list[int] = []
        for entry, above in zip(row, factor, strict=False):
            line.append((entry - sum(map(mul, line, above))) // above[-1])
        if (pivot := row[k] - room - sum(map(mul, line, line))) < 1:
            return False
        factor.append([*line, isqrt(pivot)])
    L = fmpz_mat([line + [0] * (size - len(line)) for line in factor])
    rest = (fmpz_mat(rows) - L * L.transpose()).tolist()
    return all(2 * row[k] > sum(map(abs, row)) for k, row in enumerate(rest))


def _norm(matrix: fmpq_mat) -> fmpq:
    """A whole number above the spectral norm."""
    top, bottom = matrix.numer_denom()
    return fmpq(sum(map(abs, top.entries())) // bottom + 1)
