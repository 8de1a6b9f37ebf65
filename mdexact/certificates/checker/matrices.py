"""Rational matrices with a rational radius, which is zero unless the model is irrational."""

from collections.abc import Mapping
from math import isqrt
from operator import mul

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.algebra.precision import working_precision
from mdexact.certificates.checker.document import Rejected

Rows = list[list[int]]
"""A symmetric matrix. Only its lower triangle is read."""
_ZERO = fmpq(0)


class Ball:
    """Some matrix within `radius` of top / bottom, in the spectral norm. `bottom` is positive."""

    __slots__ = "bottom", "radius", "top"

    def __init__(self, top: fmpz_mat, bottom: fmpz, radius: fmpq = _ZERO) -> None:
        self.top, self.bottom, self.radius = top, bottom, radius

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
        return Ball(*mid.numer_denom(), radius)

    @property
    def mT(self) -> "Ball":
        return Ball(self.top.transpose(), self.bottom, self.radius)

    def __add__(self, other: "Ball") -> "Ball":
        bottom = self.bottom.lcm(other.bottom)
        return Ball(self._over(bottom) + other._over(bottom), bottom, self.radius + other.radius)

    def __sub__(self, other: "Ball") -> "Ball":
        bottom = self.bottom.lcm(other.bottom)
        return Ball(self._over(bottom) - other._over(bottom), bottom, self.radius + other.radius)

    def _over(self, bottom: fmpz) -> fmpz_mat:
        return self.top if bottom == self.bottom else self.top * (bottom // self.bottom)

    def __matmul__(self, other: "Ball") -> "Ball":
        radius = _ZERO
        if self.radius:
            radius += self.radius * (other._norm() + other.radius)
        if other.radius:
            radius += other.radius * self._norm()
        return Ball(self.top * other.top, self.bottom * other.bottom, radius)

    def reduced(self) -> "Ball":
        """The same, over the least denominator."""
        return Ball(*(fmpq_mat(self.top) / self.bottom).numer_denom(), self.radius)

    def inverse(self) -> "Ball":
        """By the Neumann series round the middle."""
        if self.top.det():
            mid = Ball(*(fmpq_mat(self.top).inv() * self.bottom).numer_denom())
            norm = mid._norm()
            if (shrink := norm * self.radius) < 1:
                return Ball(mid.top, mid.bottom, norm * shrink / (1 - shrink))
        raise Rejected("the precision is too low to invert I - H(∞)")

    def integers(self, bits: int, side: int) -> Rows:
        """An integer matrix below (side -1) or above (+1) this symmetric one times 2^bits.

        Rounding moves each entry by less than 1, so the whole by less than its order.
        """
        shift = side * (self.top.nrows() + int((self.radius * 2**bits).ceil()))
        top, bottom = self.top, int(self.bottom)
        rows = [
            [(int(top[k, j]) << bits) // bottom for j in range(k + 1)] for k in range(top.nrows())
        ]
        for row in rows:
            row[-1] += shift
        return rows

    def _norm(self) -> fmpq:
        """A whole number above the spectral norm."""
        return fmpq(sum(map(abs, self.top.entries())) // self.bottom + 1)

    def is_positive(self, bits: int) -> bool:
        """Whether this symmetric matrix is proved positive definite at a resolution of 2^-bits."""
        return is_positive(self.integers(2 * bits, -1))


def is_positive(rows: Rows) -> bool:
    """Whether a symmetric matrix is L L' plus one whose positive diagonal strictly dominates.

    L is a rounded Cholesky factor of a slightly smaller matrix. It leaves at least `room` on the
    diagonal. Elsewhere it leaves the remainder of a division by an entry of its own diagonal, which
    is at most the root of the matrix's largest. A row of those adds up to less than `room`.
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
    return True
