"""Where on the unit circle the rows of a sparse polynomial matrix P(z) are linearly dependent.

That is, where x P(z) = 0 has a solution other than x = 0. Unknowns are removed while that is cheap.
What remains is settled by a certificate in doubles or, exactly, by the zeros of det(P P*).
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.matrices import Matrix, beside
from mdexact.algebra.exact.rational import ONE
from mdexact.algebra.exact.scalars import Polynomial, Scalar, height_bits
from mdexact.algebra.parameters.parametric import names_in
from mdexact.algebra.polynomials import polynomial
from mdexact.algebra.precision import UNDERFLOW
from mdexact.algebra.work import Budget
from mdexact.model.loops import components, nodes_of
from mdexact.model.proofs.passivity import roots_of_unity

Column = dict[int, Polynomial]
"""Row -> its nonzero entry."""

_QUICK_WORK = 3e7
"""Up to here the determinant costs no more than a certificate."""
_ARCS = 4096
ENTRY_WORK = 2000
"""The cost of handling one entry in Python, in operations on machine words."""


def is_unit(p: Polynomial) -> bool:
    """Whether `p` is known to have no zero on the unit circle."""
    return not names_in(p.coeffs()) and _is_unit(tuple(p.coeffs()))


@lru_cache(maxsize=256)
def _is_unit(terms: tuple[Scalar, ...]) -> bool:
    return bool(terms) and not circle.locate(polynomial(terms)).on


def peeled(
    rows: Iterable[int], columns: Iterable[Column], substitute: bool = False
) -> tuple[list[int], list[Column]]:
    """The matrix without the unknowns that are forced to zero, as the only term of an equation.

    With `substitute`, an unknown that enters one equation alone goes too, and takes it along.
    """
    by_column = dict(enumerate(map(dict, columns)))
    by_row: dict[int, set[int]] = {row: set() for row in rows}
    for k, column in by_column.items():
        for row in column:
            by_row[row].add(k)
    waiting = list(by_column)
    while waiting:
        column = by_column.get(k := waiting.pop(), {})
        lone = (r for r in column if len(column) == 1 or (substitute and len(by_row[r]) == 1))
        if (pivot := next((row for row in lone if is_unit(column[row])), None)) is None:
            continue
        for row in by_column.pop(k):
            by_row[row].remove(k)
            waiting += by_row[row] if len(by_row[row]) == 1 else ()
        for other in by_row.pop(pivot):
            del by_column[other][pivot]
            waiting.append(other)
    return list(by_row), [column for column in by_column.values() if column]


def connected(rows: list[int], columns: list[Column]) -> list[list[int]]:
    """The sets of rows that shared columns join."""
    pairs = [(row, row) for row in rows] + [p for column in columns for p in pairwise(column)]
    groups = components({key: ONE for pair in pairs for key in (pair, pair[::-1])})
    return list(map(nodes_of, groups))


def obstacles(
    rows: Iterable[int], columns: Iterable[Column], budget: Budget
) -> Iterator[tuple[list[int], Polynomial]]:
    """Sets of rows, each with a polynomial. On the circle, it vanishes just where they depend.

    Rows in no set are independent on the whole circle.
    """
    rows, columns = peeled(rows, columns, substitute=True)
    for block in connected(rows, columns):
        inside = set(block)
        own = [column for column in columns if min(column) in inside]
        if not is_unit(found := _obstacle(_by_powers(block, own, budget), budget)):
            yield block, found


def _by_powers(rows: list[int], columns: list[Column], budget: Budget) -> list[Matrix]:
    """The coefficients of 1, z, z², ... in a matrix whose rows depend where these do.

    The columns that are one constant vector, times a unit, are solved for first.
    """
    degree = max((p.degree() for column in columns for p in column.values()), default=0)
    budget.spend(ENTRY_WORK * len(rows) * len(columns) * (degree + 1))
    zero = polynomial([])
    vectors = list(map(_direction, columns))
    rest = [column for column, vector in zip(columns, vectors, strict=True) if not vector]
    terms = [
        Matrix.of([[column.get(row, zero)[k] for column in rest] for row in rows], len(rest))
        for k in range(degree + 1)
    ]
    if constant := [[vector.get(row, fmpq(0)) for row in rows] for vector in vectors if vector]:
        basis = Matrix.of(constant, len(rows)).kernel()[0].mT
        terms = [basis @ term for term in terms]
    return terms


def _direction(column: Column) -> Mapping[int, Scalar]:
    """The vector of numbers of which a column is a unit multiple. It is empty if there is none."""
    shape = next(iter(column.values()))
    scale = 1 / shape.leading_coefficient()
    vector = {row: p.leading_coefficient() * scale for row, p in column.items()}
    same = all(p == shape * polynomial([vector[row]]) for row, p in column.items())
    return vector if same and not names_in(vector.values()) and is_unit(shape) else {}


def _obstacle(terms: list[Matrix], budget: Budget) -> Polynomial:
    """det P if P is square, or else det(P P*) times a power of z, from enough of its values."""
    height, width = terms[0].shape
    if height > width or not height:
        return polynomial([0 if height else 1])
    degrees = [
        max((k for k, term in enumerate(terms) if any(term.rows[row])), default=0)
        for row in range(height)
    ]
    factors = 1 if height == width else 2
    points = factors * sum(degrees) + 1
    entries = [entry for row in beside(*terms).rows for entry in row if entry]
    bits = factors * (max((height_bits(polynomial([e])) for e in entries), default=0) + 10)
    products = height**2 * width * (1 + height * bits / 64)
    slowness = 1 if all(term.is_rational for term in terms) else 300
    work = points * (products + points * (len(terms) * height * width + height * bits)) * slowness
    if work > _QUICK_WORK and not names_in(entries) and _certifies(terms):
        return polynomial([1])
    budget.spend(work)
    value, basis = polynomial([]), polynomial([1])
    for point in map(fmpq, range(1, points + 1)):
        P, scale = _at(terms, point), fmpq(1)
        if factors == 2:
            P, scale = P @ _at(terms, 1 / point).mT, point ** sum(degrees)
        value += basis * polynomial([(_determinant(P) * scale - value(point)) / basis(point)])
        basis *= polynomial([-point, 1])
    return value


def _at(terms: list[Matrix], point: fmpq) -> Matrix:
    value = terms[-1]
    for term in reversed(terms[:-1]):
        value = value * point + term
    return value


def _determinant(matrix: Matrix) -> Scalar:
    if matrix.is_rational:
        return fmpq_mat(matrix.rows).det()
    return (-matrix).charpoly()[0]


def _certifies(terms: list[Matrix]) -> bool:
    """True proves that the rows are independent everywhere. False proves nothing.

    At the middle of each arc, the least singular value must exceed all that P can move on that arc.
    Arcs where it does not are halved. The lower half of the circle mirrors the upper.
    """
    with np.errstate(all="ignore"):
        balls = [DOUBLES.matrix(term.shape, term.entries()) for term in terms]
        sizes = [np.abs(ball.mid) + ball.rad for ball in balls]
        norms = [np.sqrt(size.sum(0).max()) * np.sqrt(size.sum(1).max()) for size in sizes]
        slope = sum(k * norm for k, norm in enumerate(norms))
        circle_points, arcs = roots_of_unity(2 * _ARCS), [(_ARCS // 2, _ARCS // 2)]
        while arcs:
            middle, reach = arcs.pop()
            z = circle_points[middle * np.arange(len(terms)) % (2 * _ARCS)]
            # Multiplication by x + iy acts on real and imaginary parts as a 2 x 2 matrix.
            P: Any = Balls(*np.zeros((2, *np.multiply(2, terms[0].shape))))
            for (x, y), ball in zip(zip(z.real, z.imag, strict=True), balls, strict=True):
                turn, both = np.array([[x, -y], [y, x]]), np.ones((2, 2))
                # The radius covers the rounding of z, and of these products.
                radius: Any = np.kron(both, 2 * ball.rad + 1e-15 * np.abs(ball.mid) + UNDERFLOW)
                P += Balls(np.kron(turn, ball.mid), radius)
            if not DOUBLES.exceeds(P @ P.mT, (slope * 3.15 * reach / _ARCS) ** 2):
                if reach == 1:
                    return False
                arcs += [(middle - reach // 2, reach // 2), (middle + reach // 2, reach // 2)]
    return True


def polyphase(
    rows: Iterable[int], columns: Iterable[Column], every: int, slow: Container[int]
) -> tuple[list[int], list[Column]]:
    """The equations x P = 0 at all the roots z of z^every = ζ at once, as a matrix in ζ.

    Each unknown is x_0 + z x_1 + ..., with `every` parts: row `every * row + phase`. The `slow`
    ones must take one value at all those roots, and so have the first part alone.
    """
    phases = {row: range(1 if row in slow else every) for row in rows}
    lifted: list[Column] = []
    for column in columns:
        parts: dict[int, Column] = defaultdict(lambda: defaultdict(lambda: polynomial([])))
        for row, p in column.items():
            for power, c in enumerate(p.coeffs()):
                for phase in phases[row] if c != 0 else ():
                    turns, part = divmod(power + phase, every)
                    parts[part][every * row + phase] += polynomial([c]).left_shift(turns)
        lifted += map(dict, parts.values())
    return [every * row + phase for row in phases for phase in phases[row]], lifted
