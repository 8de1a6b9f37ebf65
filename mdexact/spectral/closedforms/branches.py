"""The normal equations with free parameters, for each split of their roots by the unit circle.

Which roots of the pencil are inside the circle may depend on the values. The poles of the network
are inside for all admissible ones. Any other linear or quadratic factor is followed through each of
its cases, with the inequalities that select it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.scalars import Polynomial, reverse
from mdexact.algebra.exact.splitting import squarefree_parts, stable_factor
from mdexact.algebra.parameters.cells import irreducible
from mdexact.algebra.parameters.parametric import (
    FIRST,
    Multivariate,
    Names,
    Z,
    by_powers,
    cleared,
    coefficients,
    is_plain,
    names_in,
)
from mdexact.algebra.parameters.surds import InnerRoot
from mdexact.algebra.polynomials import gcd, monic, polynomial
from mdexact.errors import LimitError
from mdexact.model.process import Process
from mdexact.spectral.closedforms.minimal import spectral_matrices
from mdexact.spectral.closedforms.normal import Pencil, Reach, with_mirror

Value = TypeVar("Value")
Smaller = tuple[Multivariate, Multivariate]
"""The first polynomial is smaller than the second in absolute value."""


class Half(NamedTuple):
    """The stable half of some mixed modes, where the inequalities hold."""

    inner: Polynomial
    where: tuple[Smaller, ...] = ()


class _Unchosen(Exception):
    """The solution depends on the case of the mixed modes with this index."""


class ParametricPencil(Pencil):
    """A pencil whose mixed modes are split as its current case says."""

    def __init__(self, process: Process[Matrix], given: Sequence[int], names: Names) -> None:
        self.names = names
        self._cases: dict[Polynomial, list[Half]] = {}
        self._chosen: dict[Polynomial, Half] = {}
        super().__init__(process, given)

    def each_case(self, solve: Callable[[], Value]) -> list[tuple[tuple[Smaller, ...], Value]]:
        """The result of `solve`, which uses this pencil, in each case that it comes to."""
        found, waiting = [], [dict[Polynomial, Half]()]
        while waiting:
            self._chosen, self._inner = waiting.pop(0), cache(self._split)
            try:
                where = tuple(pair for half in self._chosen.values() for pair in half.where)
                found.append((where, solve()))
            except _Unchosen as fork:
                modes = self._mixed[fork.args[0]]
                waiting += [self._chosen | {modes: half} for half in self._cases[modes]]
        return found

    def _classified(self, determinant: Polynomial) -> tuple[Polynomial, list[Polynomial]]:
        poles, rest = self.process.A.charpoly().left_shift(1), monic(determinant)
        stable, rest = _separated(rest, poles)
        rest = _separated(rest, reverse(poles))[1]
        fixed = polynomial([1])
        for f in irreducible([cleared(self.names, rest)]):
            if not any(f.degrees()[FIRST:]):
                part, rest = _separated(rest, by_powers(self.names, f))
                fixed *= part
        known, mixed = super()._classified(fixed)
        for part, times in squarefree_parts(rest):
            for factor in self._factors(part):
                closed = with_mirror(factor) ** times
                if closed not in mixed:
                    mixed.append(closed)
                    halves = _halves(self.names, factor)
                    self._cases[closed] = [Half(h.inner**times, h.where) for h in halves]
        return stable * known, mixed

    def _factors(self, p: Polynomial) -> list[Polynomial]:
        """Irreducible, unless they have irrational constants."""
        found = (gcd(p, by_powers(self.names, f)) for f in irreducible([cleared(self.names, p)]))
        return [f for f in found if f.degree() > 0]

    def _split(self, chosen: tuple[int, ...], reach: Reach) -> Polynomial:
        halves = []
        for k in chosen:
            modes = self._mixed[k]
            if not names_in(modes.coeffs()):
                halves.append(stable_factor(modes, *reach))
            elif not self._cases[modes]:
                raise LimitError(
                    "Its factorization is neither rational nor quadratic in them over Q."
                )
            elif modes not in self._chosen:
                raise _Unchosen(k)
            else:
                halves.append(self._chosen[modes].inner)
        if any(hasattr(c, "root") for p in halves for c in p.coeffs()):
            rows = (row for matrix in spectral_matrices(self.process) for row in matrix.rows)
            if sum(not is_plain(p) for p in (*halves, *map(polynomial, rows))) > 1:
                raise LimitError("It needs a square root of them beside another irrational.")
        inner = polynomial([1])
        for half in halves:
            inner *= half
        return inner


def _halves(names: Names, factor: Polynomial) -> list[Half]:
    """Jury's conditions. No root is on the circle at admissible values."""
    if factor.degree() > 2 or not is_plain(factor):
        return []
    terms, mirror = coefficients(cleared(names, factor), Z), monic(reverse(factor))
    inside, outside = (terms[0], terms[-1]), (terms[-1], terms[0])
    if factor.degree() == 1:
        return [Half(factor, (inside,)), Half(mirror, (outside,))]
    r = InnerRoot(names, factor[1], factor[0]).surd(0 * factor[2], factor[2])
    if factor == mirror:
        return [Half(polynomial([-r, 1]))]
    together = terms[1], terms[0] + terms[2]
    return [
        Half(factor, (inside, together)),
        Half(mirror, (outside, together)),
        Half(polynomial([-r, 1]) * polynomial([-r / factor[0], 1]), (together[::-1],)),
    ]


def _separated(p: Polynomial, other: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The factor of `p` with the roots that `other` has too, and the rest."""
    shared = polynomial([1])
    while (common := gcd(p, other)).degree() > 0:
        shared, p = shared * common, p // common
    return shared, p
