"""Exact matrices over any field. Rational ones are FLINT's; others need only field arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat
from numpy.typing import NDArray

from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Polynomial, Scalar, exact
from mdexact.algebra.polynomials import RATIONAL, polynomial

Rows = list[list[Scalar]]
_ZERO, _ONE = fmpq(0), fmpq(1)
_PRIME = 2**61 - 1


class Matrix:
    """Immutable. The class itself offers the protocol `Matrices`."""

    __slots__ = ("_flint", "_rows", "shape")

    def __init__(self, flint: Any, rows: Rows | None = None, width: int = 0) -> None:
        self._flint, self._rows = flint, rows
        self.shape = (flint.nrows(), flint.ncols()) if rows is None else (len(rows), width)

    @staticmethod
    def of(rows: Rows, width: int) -> Matrix:
        entries = [entry for row in rows for entry in row]
        rational = set(map(type, entries)).issubset(RATIONAL)
        return Matrix(fmpq_mat(len(rows), width, entries) if rational else None, rows, width)

    @staticmethod
    def matrix(shape: tuple[int, int], entries: Mapping[tuple[int, int], Scalar]) -> Matrix:
        """The matrix with these entries and zeros elsewhere."""
        rows = [[_ZERO] * shape[1] for _ in range(shape[0])]
        for (row, column), value in entries.items():
            rows[row][column] = _ONE * exact(value)
        return Matrix.of(rows, shape[1])

    @staticmethod
    def zeros(height: int, width: int) -> Matrix:
        return Matrix(fmpq_mat(height, width))

    @staticmethod
    def identity(size: int) -> Matrix:
        matrix = fmpq_mat(size, size)
        for k in range(size):
            matrix[k, k] = 1
        return Matrix(matrix)

    @property
    def rows(self) -> Rows:
        if self._rows is None:
            self._rows = self._flint.tolist()
        return self._rows

    @property
    def mT(self) -> Matrix:
        if self._flint is not None:
            return Matrix(self._flint.transpose())
        return Matrix.of([list(column) for column in zip(*self.rows, strict=True)], self.shape[0])

    @property
    def is_zero(self) -> bool:
        return self == Matrix.zeros(*self.shape)

    @property
    def is_rational(self) -> bool:
        return self._flint is not None

    def entries(self) -> dict[tuple[int, int], Scalar]:
        """Those that are not zero, by position."""
        return {(i, j): e for i, row in enumerate(self.rows) for j, e in enumerate(row) if e}

    def pattern(self) -> NDArray[np.bool_]:
        """Where it is not zero."""
        return np.reshape([[bool(e) for e in row] for row in self.rows], self.shape).astype(bool)

    def paths(self) -> NDArray[np.bool_]:
        """[i, j]: whether nonzero entries of a square matrix lead from j to i, or i is j."""
        reached = self.pattern() | np.eye(self.shape[0], dtype=bool)
        for _ in range(self.shape[0].bit_length()):
            reached = reached.astype(np.float32) @ reached > 0
        return reached

    def blocks(self) -> list[list[int]]:
        """The diagonal blocks of its finest triangular form, which share out its eigenvalues."""
        paths = self.paths()
        return [np.flatnonzero(row).tolist() for row in np.unique(paths & paths.T, axis=0)]

    def take(self, rows: Iterable[int]) -> Matrix:
        return Matrix.of([self.rows[row] for row in rows], self.shape[1])

    def columns(self, columns: Sequence[int]) -> Matrix:
        return Matrix.of([[row[k] for k in columns] for row in self.rows], len(columns))

    def __eq__(self, other: Any) -> bool:
        if self._flint is not None and other._flint is not None:
            return bool(self._flint == other._flint)
        return bool(self.rows == other.rows)

    def __add__(self, other: Matrix) -> Matrix:
        if self._flint is not None and other._flint is not None:
            return Matrix(self._flint + other._flint)
        pairs = zip(self.rows, other.rows, strict=True)
        return Matrix.of([[a + b for a, b in zip(*p, strict=True)] for p in pairs], self.shape[1])

    def __neg__(self) -> Matrix:
        return self * -1

    def __sub__(self, other: Matrix) -> Matrix:
        return self + -other

    def __mul__(self, factor: Scalar) -> Matrix:
        if self._flint is not None and isinstance(factor, RATIONAL):
            return Matrix(self._flint * factor)
        return Matrix.of([[a and a * factor for a in row] for row in self.rows], self.shape[1])

    def __matmul__(self, other: Matrix) -> Matrix:
        if self._flint is not None and other._flint is not None:
            return Matrix(self._flint * other._flint)
        sparse = [[(k, b) for k, b in enumerate(row) if b] for row in other.rows]
        product = [[_ZERO] * other.shape[1] for _ in self.rows]
        for row, sums in zip(self.rows, product, strict=True):
            for a, terms in zip(row, sparse, strict=True):
                for k, b in terms if a else ():
                    sums[k] += a * b
        return Matrix.of(product, other.shape[1])

    def echelon(self) -> tuple[Matrix, list[int]]:
        """The nonzero rows of the reduced row echelon form, and the columns of their pivots."""
        rows = _reduced(self.rows) if self._flint is None else self._flint.rref()[0].tolist()
        leads = (next((k for k, entry in enumerate(row) if entry), None) for row in rows)
        pivots = [lead for lead in leads if lead is not None]
        return Matrix.of(rows[: len(pivots)], self.shape[1]), pivots

    def kernel(self) -> tuple[Matrix, list[int]]:
        """Columns that span the null space, and the rows in which they form the identity."""
        reduced, pivots = self.echelon()
        free = sorted(set(range(self.shape[1])) - set(pivots))
        rows = dict(zip(pivots, (-reduced.columns(free)).rows, strict=True))
        rows.update(zip(free, Matrix.identity(len(free)).rows, strict=True))
        return Matrix.of([rows[k] for k in sorted(rows)], len(free)), free

    def inverse(self) -> Matrix:
        if self._flint is not None:
            return Matrix(self._flint.inv())
        size = self.shape[0]
        reduced, pivots = beside(self, Matrix.identity(size)).echelon()
        if pivots[-1] >= size:
            raise ZeroDivisionError("the matrix is singular")
        return reduced.columns(range(size, 2 * size))

    def solve(self, right: Matrix) -> Matrix:
        """The inverse of a rational matrix, times another."""
        return Matrix(self._flint.solve(right._flint))

    def charpoly(self) -> Polynomial:
        """det(zI - self)."""
        return _charpoly(self.rows) if self._flint is None else self._flint.charpoly()

    def substituted_in(self, p: Polynomial) -> Matrix:
        """p(self), in about twice the square root of the degree in products."""
        terms, powers = p.coeffs(), [Matrix.identity(self.shape[0])]
        while len(powers) ** 2 <= len(terms):
            powers.append(powers[-1] @ self)
        stride, value = powers[-1] @ self, Matrix.zeros(*self.shape)
        for start in reversed(range(0, len(terms), len(powers))):
            value = sum(map(Matrix.__mul__, powers, terms[start:]), value @ stride)
        return value

    def transfer(self, B: Matrix, C: Matrix) -> list[list[RationalFunction]]:
        """C (zI - self)⁻¹ B, by the recursion of Faddeev and LeVerrier."""
        poles, adjugate, terms = self.charpoly(), Matrix.zeros(*C.shape), []
        for power in range(self.shape[0], 0, -1):
            adjugate = adjugate @ self + C * poles[power]
            terms.append((adjugate @ B).rows)
        return [
            [
                RationalFunction(polynomial(term[i][j] for term in reversed(terms)), poles)
                for j in range(B.shape[1])
            ]
            for i in range(C.shape[0])
        ]

    def orbit(self, A: Matrix) -> tuple[Matrix, list[int]]:
        """The `echelon` of the rows of self, self A, self A², ..."""
        size, rank = self._modular_orbit(A)
        if rank == self.shape[1]:
            return Matrix.identity(rank), list(range(rank))
        # Echelon forms of part of the orbit swell, so start from as much as it is known to need.
        powers = accumulate([A] * (size - 1), Matrix.__matmul__, initial=self)
        (span, pivots), known = stacked(*powers).echelon(), list[int]()
        while len(known) < len(pivots) < self.shape[1]:
            fresh = span.take(row for row, pivot in enumerate(pivots) if pivot not in known)
            known = pivots
            span, pivots = stacked(span, fresh @ A).echelon()
        return span, pivots

    def _modular_orbit(self, A: Matrix) -> tuple[int, int]:
        """Lower bounds on the powers that the orbit needs, and on its rank."""
        if self._flint is None or A._flint is None or not all(self.shape):
            return 0, 0
        block, step = (nmod_mat(m._flint.numer_denom()[0], _PRIME) for m in (self, A))
        rows, size = list[Any](), 0
        while True:
            reduced, rank = nmod_mat(rows + block.tolist(), _PRIME).rref()
            if rank == len(rows):
                return size, rank
            rows, block, size = reduced.tolist()[:rank], block * step, size + 1


def stacked(*parts: Matrix) -> Matrix:
    return Matrix.of([row for part in parts for row in part.rows], parts[0].shape[1])


def beside(*parts: Matrix) -> Matrix:
    lines = zip(*(part.rows for part in parts), strict=True)
    rows = [[entry for piece in line for entry in piece] for line in lines]
    return Matrix.of(rows, sum(part.shape[1] for part in parts))


def diagonal(*blocks: Matrix) -> Matrix:
    size, rows = sum(block.shape[0] for block in blocks), list[list[Scalar]]()
    for block in blocks:
        before, after = len(rows), size - len(rows) - block.shape[0]
        rows += [[_ZERO] * before + row + [_ZERO] * after for row in block.rows]
    return Matrix.of(rows, size)


def _reduced(rows: Rows) -> Rows:
    done, waiting = list[list[Scalar]](), list(rows)
    for column in range(len(rows[0])):
        candidates = [k for k, row in enumerate(waiting) if row[column]]
        if not candidates:
            continue
        top = waiting.pop(min(candidates, key=lambda k: sum(map(bool, waiting[k]))))
        scale = _ONE / top[column]
        top = [entry and entry * scale for entry in top]
        for group in done, waiting:
            for k, row in enumerate(group):
                if ratio := row[column]:
                    group[k] = [a - ratio * b if b else a for a, b in zip(row, top, strict=True)]
        done.append(top)
    return done


def _charpoly(rows: Rows) -> Polynomial:
    """Reduce to Hessenberg form by similarity, then expand along the last column."""
    H, size = [list(row) for row in rows], len(rows)
    for k in range(1, size - 1):
        lead = next((i for i in range(k, size) if H[i][k - 1]), k)
        H[k], H[lead] = H[lead], H[k]
        for row in H:
            row[k], row[lead] = row[lead], row[k]
        for i in range(k + 1, size):
            if H[i][k - 1]:
                ratio = H[i][k - 1] / H[k][k - 1]
                H[i] = [a - ratio * b if b else a for a, b in zip(H[i], H[k], strict=True)]
                for row in H:
                    row[k] += row[i] and ratio * row[i]
    minors = [polynomial([1])]
    for k in range(size):
        minor, chain = minors[k].left_shift(1), _ONE
        for i in range(k, -1, -1):
            minor -= minors[i] * polynomial([chain * H[i][k]])
            chain *= H[i][i - 1]
        minors.append(minor)
    return minors[-1]
