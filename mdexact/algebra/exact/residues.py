"""Rational matrices modulo primes, where the length of their numbers costs nothing."""

from collections.abc import Iterator
from math import isqrt, prod

from flint import fmpq_mat, fmpq_poly, fmpz, fmpz_mat, fmpz_poly, nmod, nmod_mat

from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix, beside
from mdexact.algebra.fields.modular import large_primes, short_denominator
from mdexact.errors import LimitError

_QUICK_WORK = 1e9
"""So much of `limits.PENCIL_WORK` takes no time worth saving."""
_PROBE = 32
"""One prime in so many is spent on finding out whether the others are worth it."""


class RationalPencil:
    """T - w L, for an invertible T. Each row is scaled to whole numbers, which keeps Z = T⁻¹ L."""

    def __init__(self, T: Matrix, L: Matrix) -> None:
        self._size, rows = T.shape[0], _whole_rows(beside(T, L))
        self._T = fmpz_mat([row[: self._size] for row in rows])
        self._L = fmpz_mat([row[self._size :] for row in rows])
        self._bound = prod(sum(map(abs, row)) for row in rows)
        """No coefficient of the determinant is larger: each is a part of this product's terms."""

    def looks_short(self) -> bool:
        """Whether the trace of Z² seems far shorter than the bound. Then fractions are quicker.

        So it is where feedthrough gives all rows one long denominator. This proves nothing. The
        trace of Z would not do: roots that mirror each other in the circle make it a whole number.
        """
        if (work := self._size**3 * self._bound.bit_length()) < _QUICK_WORK:
            return False
        bits = min(work, limits.PENCIL_WORK) / self._size**3 / _PROBE
        trace, modulus, images = 0, 1, self._images()
        while modulus.bit_length() < bits:
            prime, _, Z = next(images)
            square = Z * Z
            step = (sum(square[k, k] for k in range(self._size)) - trace) * pow(modulus, -1, prime)
            trace, modulus = trace + int(step) * modulus, modulus * prime
            bound = isqrt(modulus >> 40)
            if short_denominator(trace, modulus, bound) <= bound:
                return True
        return False

    def determinant(self) -> fmpq_poly:
        """A multiple of det(T - w L), by the Chinese remainder theorem."""
        if self._size**3 * (bits := self._bound.bit_length()) > limits.PENCIL_WORK:
            raise LimitError(
                f"Exact arithmetic here needs matrices of order {self._size} with numbers of up "
                f"to {bits * 3 // 10:,} digits, beyond the limit on its work. Round the model's "
                "numbers to fewer digits."
            )
        found, modulus, images = fmpz_poly(), fmpz(1), self._images()
        while modulus <= 2 * self._bound:
            prime, scale, Z = next(images)
            terms, weight = Z.charpoly().coeffs()[::-1], pow(int(modulus % prime), -1, prime)
            steps = [int((term * scale - found[k]) * weight) for k, term in enumerate(terms)]
            found, modulus = found + fmpz_poly(steps) * modulus, modulus * prime
        return fmpq_poly([c - modulus if 2 * c > modulus else c for c in found.coeffs()])

    def excludes(self, p: fmpq_poly, equations: Matrix) -> bool:
        """Whether it is proved that p(Z) x = 0 and `equations` (x, y) = 0 only if x and y are 0.

        A minor that is not zero modulo a prime is not zero.
        """
        prime, _, Z = next(self._images())
        identity = nmod_mat(fmpq_mat(Matrix.identity(self._size).rows).numer_denom()[0], prime)
        value = identity * 0
        for coefficient in reversed(p.numer().coeffs()):
            value = value * Z + identity * int(coefficient % prime)
        spare = [0] * (equations.shape[1] - self._size)
        rows = [[*map(int, row), *spare] for row in value.tolist()] + _whole_rows(equations)
        return bool(nmod_mat(fmpz_mat(rows), prime).rank() == equations.shape[1])

    def _images(self) -> Iterator[tuple[int, nmod, nmod_mat]]:
        """Each prime at which T is invertible, with its determinant and Z there."""
        divisors = 1
        for prime in large_primes():
            if scale := (T := nmod_mat(self._T, prime)).det():
                yield prime, scale, T.solve(nmod_mat(self._L, prime))
            elif (divisors := divisors * prime) > self._bound:
                raise ZeroDivisionError("the matrix is singular")


def _whole_rows(matrix: Matrix) -> list[list[fmpz]]:
    return [fmpq_mat([row]).numer_denom()[0].entries() for row in matrix.rows]
