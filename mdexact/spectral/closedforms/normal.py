"""The normal equations of a Wiener filter, solved exactly in the smallest field that will do.

Write the error as ε(t) = Σ u[k]' y(t-k), and its covariances as c[k] = E y(t-k) ε(t). With ξ[0] = 0
and λ[k] = E x(t-k+1) ε(t), a `Process` gives

    ξ[k+1] = A' ξ[k] + C' u[k]
    λ[k]   = A λ[k+1] + Q ξ[k] + N u[k]
    c[k]   = C λ[k+1] + N' ξ[k] + R u[k]

The filter is best exactly when c vanishes on all that is given, and s = (ξ, λ, u) decays. For k > 0
this reads L s[k+1] = M s[k], the pencil of the Riccati equation, and λ = P ξ. One filter needs only
one vector of the stable subspace, so it is often rational where P is not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, islice
from math import prod
from typing import NamedTuple

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.matrices import Matrix, beside, diagonal, stacked
from mdexact.algebra.exact.nullvector import null_vector
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.residues import RationalPencil
from mdexact.algebra.exact.scalars import Polynomial, Scalar, reverse
from mdexact.algebra.exact.splitting import irreducible_factors, stable_factor
from mdexact.algebra.fields.numberfield import common_field
from mdexact.algebra.polynomials import evaluate, monic, polynomial
from mdexact.errors import LimitError
from mdexact.model.outer import Driven, marginal_states
from mdexact.model.process import Process
from mdexact.spectral.closedforms.minimal import is_rational

_ONE = polynomial([1])
_PARTIAL_TRIES = 16
"""Proper subsets of the mixed modes that are tried before all of them."""


class Modes(NamedTuple):
    """The solutions s[k] = basis step^(k-1) a, over the base field. `annihilator(step)` is zero."""

    annihilator: Polynomial
    basis: Matrix
    step: Matrix


class Reach(NamedTuple):
    """What a number field may cost."""

    max_degree: int
    operations: int
    """The work to be done in it, in units of a filter on one signal."""


class Pencil:
    """The equations for k > 0, when the pasts of the outputs `given` may be used."""

    marginal: Driven | None = None
    """The states whose modes were divided out of the spectrum, if it had zeros on the circle."""

    @classmethod
    def of_outer(cls, process: Process[Matrix], given: Sequence[int]) -> "Pencil":
        """For a spectrum that may have such zeros. Its `process` is y' of `model/outer.py`."""
        if not (marginal := marginal_states(process, given)):
            return cls(process, given)
        pencil = cls(replace(process, C=process.C + marginal.feedback @ marginal.L), given)
        pencil.marginal = marginal
        return pencil

    def __init__(self, process: Process[Matrix], given: Sequence[int]) -> None:
        self.process, self.given = process, list(given)
        A, C, N = process.A, process.C.take(given), process.N.columns(given)
        R, zeros = process.R.take(given).columns(given), Matrix.zeros
        p, m = C.shape
        self._L = stacked(
            beside(Matrix.identity(m), zeros(m, m + p)),
            beside(zeros(m + p, m), stacked(A, C), zeros(m + p, p)),
        )
        self._M = stacked(
            beside(A.mT, zeros(m, m), C.mT),
            beside(-process.Q, Matrix.identity(m), -N),
            beside(-N.mT, zeros(p, m), -R),
        )
        # The spectrum is positive at z = 1. The pencil's eigenvalue z is Z's 1/(z - 1).
        self._residues = (
            RationalPencil(self._M - self._L, self._L) if m and is_rational(process) else None
        )
        if self._residues and not self._residues.looks_short():
            shifted = self._residues.determinant()
        else:
            shifted = reverse(self._Z.charpoly())
        self._stable, self._mixed = self._classified(_shifted(shifted, -1))
        self._mixed.sort(key=lambda p: p.degree())
        self._mixed_modes = cache(lambda k: self._modes(self._mixed[k]))
        self._inner = cache(self._split)

    def _classified(self, determinant: Polynomial) -> tuple[Polynomial, list[Polynomial]]:
        """Its factor whose roots are all inside the circle, and its mixed palindromes."""
        self.field, terms = common_field(determinant.coeffs())
        stable, mixed = _ONE, list[Polynomial]()
        for factor, times in irreducible_factors(polynomial(terms), self.field):
            on, outside = circle.locate(factor)
            if on:
                raise LimitError("The spectrum has an irrational zero on the unit circle.")
            if not outside:
                stable *= factor**times
            elif outside < factor.degree():
                closed = with_mirror(factor) ** times
                if closed not in mixed:
                    mixed.append(closed)
        return stable, mixed

    @cached_property
    def _Z(self) -> Matrix:
        return (self._M - self._L).inverse() @ self._L

    @cached_property
    def stable(self) -> Modes:
        """Modes that all decay."""
        return self._modes(self._stable)

    @cached_property
    def mixed(self) -> list[Modes]:
        """Modes of which half decay, and which the base field cannot split."""
        return [self._mixed_modes(k) for k in range(len(self._mixed))]

    def solve(
        self, target: int, presents: Sequence[int], max_degree: int, filters: int = 1
    ) -> "Solution":
        """The best estimate of one output, or a `LimitError` if it needs too large a field.

        The work in that field is foreseen for so many `filters`.
        """
        if found := self.rational(target, presents):
            return found
        # As measured, each signal after the first costs twice what the first does.
        reach = Reach(max_degree, filters * max(2 * len(self.given) - 1, 1))
        for chosen in self._choices():
            try:
                inner = self._inner(chosen, reach)
            except LimitError:
                if len(chosen) == len(self._mixed):
                    raise
                continue
            family = Family(self, target, presents, list(map(self._mixed_modes, chosen)))
            if found := family.decaying(inner):
                return found
        raise AssertionError("The normal equations have no solution.")

    def rational(self, target: int, presents: Sequence[int]) -> "Solution | None":
        """The best estimate, if it lies in the base field."""
        if self._mixed and self._lacks(self._stable, target, presents):
            return None
        return Family(self, target, presents, []).decaying(_ONE)

    def _lacks(self, p: Polynomial, target: int, presents: Sequence[int]) -> bool:
        """Whether a prime proves that the modes of p hold no solution, before they are computed.

        The equations are the `boundary` of a `Family`, on s[1] and on u[0].
        """
        if not self._residues:
            return False
        C, R = self.process.C, self.process.R
        m, size, used = C.shape[1], self._L.shape[0], [*presents, target]
        state = Matrix.identity(size)
        boundary = stacked(
            beside(state.take(range(m)), -C.take(used).mT),
            beside(C.take(presents) @ state.take(range(m, 2 * m)), R.take(presents).columns(used)),
        )
        return self._residues.excludes(reverse(_shifted(p, 1)), boundary)

    def _choices(self) -> Iterator[tuple[int, ...]]:
        every = range(len(self._mixed))
        subsets = (subset for size in every[1:] for subset in combinations(every, size))
        yield from islice(subsets, _PARTIAL_TRIES)
        yield tuple(every)

    def _split(self, chosen: tuple[int, ...], reach: Reach) -> Polynomial:
        return stable_factor(prod((self._mixed[k] for k in chosen), start=_ONE), *reach)

    def _modes(self, p: Polynomial) -> Modes:
        basis, free = self._Z.substituted_in(reverse(_shifted(p, 1))).kernel()
        step = Matrix.identity(len(free)) + (self._Z.take(free) @ basis).inverse()
        if self._L @ basis @ step != self._M @ basis or step.charpoly() != p:
            raise AssertionError("An invariant subspace failed its exact confirmation.")
        return Modes(p, basis, step)


class Family:
    """All solutions on the stable modes and some mixed ones, whether or not they decay.

    Each quantity is a matrix that acts on the unknowns (a, u[0] on the presents, 1).
    """

    def __init__(
        self, pencil: Pencil, target: int, presents: Sequence[int], mixed: Sequence[Modes]
    ) -> None:
        self.pencil, self.target, self.presents = pencil, target, list(presents)
        process, modes = pencil.process, [pencil.stable, *mixed]
        outputs, m = process.C.shape
        basis = beside(*(part.basis for part in modes))
        self.step = diagonal(*(part.step for part in modes))
        self.order = basis.shape[1]
        self.a = Matrix.identity(self.order + len(presents) + 1).take(range(self.order))
        spread = Matrix.identity(outputs).columns
        xi, lam = basis.take(range(m)), basis.take(range(m, 2 * m))
        self.later_weights = spread(pencil.given) @ basis.take(range(2 * m, basis.shape[0]))
        """u[k] = later_weights step^(k-1) a, and likewise c[k]."""
        self.later_covariances = (
            process.C @ lam @ self.step + process.N.mT @ xi + process.R @ self.later_weights
        )
        self.weights = beside(Matrix.zeros(outputs, self.order), spread([*presents, target]))
        """u[0], and likewise c[0] and λ[0]."""
        self.covariances = process.C @ lam @ self.a + process.R @ self.weights
        self.lead = process.A @ lam @ self.a + process.N @ self.weights
        self.boundary = stacked(
            xi @ self.a - process.C.mT @ self.weights, self.covariances.take(presents)
        )
        """The equations for k = 0."""

    @cached_property
    def members(self) -> Matrix | None:
        """The solutions of `boundary`."""
        return affine_solutions(self.boundary)

    def decaying(self, inner: Polynomial) -> "Solution | None":
        """The member, if any, whose mixed modes have only the roots of the stable `inner`."""
        if self.members is None:
            return None
        stable = self.pencil.stable
        mixed = range(stable.step.shape[0], self.order)
        step, moved = self.step.take(mixed).columns(mixed), self.members.take(mixed)
        equations = Matrix.zeros(*moved.shape)
        for coefficient in inner.coeffs():
            equations, moved = equations + moved * coefficient, step @ moved
        if (mix := null_vector(equations)) is None:
            return None
        return Solution(self, self.members, Matrix.of([mix], len(mix)).mT, inner)


@dataclass(frozen=True)
class Solution:
    """The unknowns of `family` are `members @ mix`. Only `mix` is outside the base field."""

    family: Family
    members: Matrix
    mix: Matrix
    inner: Polynomial

    def value(self, quantity: Matrix) -> list[Scalar]:
        return (quantity @ self.members @ self.mix).mT.rows[0]

    def weights(self, outputs: Sequence[int]) -> list[RationalFunction]:
        """Σ u[k] / z^k on each of these outputs."""
        family, functions = self.family, []
        known = family.pencil.stable.annihilator
        count = known.degree() + self.inner.degree() + 1
        for output in outputs:
            rows, row = [family.weights.take([output])], family.later_weights.take([output])
            while len(rows) < count:
                rows.append(row @ family.a)
                row = row @ family.step
            # The poles of the base field are cleared before mixing, while numbers are short.
            columns = (stacked(*rows) @ self.members).mT.rows
            parts = [(polynomial(column) * reverse(known)).coeffs()[:count] for column in columns]
            terms = Matrix.matrix(
                (count, len(parts)),
                {(k, j): c for j, part in enumerate(parts) for k, c in enumerate(part)},
            )
            top = polynomial((terms @ self.mix).mT.rows[0]) * reverse(self.inner)
            top, bottom = polynomial(top.coeffs()[:count]), reverse(known)
            field, coefficients = common_field(top.coeffs())
            if field is not None and family.pencil.field is None:
                common = bottom
                for k in range(field.degree):
                    common = common.gcd(polynomial(field.coordinates(c)[k] for c in coefficients))
                common /= common[0]
                top, bottom = top // common, bottom // common
            bottom *= reverse(self.inner)
            functions.append(_in_delays(top, bottom))
        return functions


def _in_delays(top: Polynomial, bottom: Polynomial) -> RationalFunction:
    """top(1/z) / bottom(1/z)."""
    size = max(top.degree(), bottom.degree())
    return RationalFunction(*(reverse(p).left_shift(size - p.degree()) for p in (top, bottom)))


def with_mirror(factor: Polynomial) -> Polynomial:
    """The least palindrome that an irreducible monic factor divides."""
    mirror = monic(reverse(factor))
    return factor if mirror == factor else factor * mirror


def affine_solutions(equations: Matrix) -> Matrix | None:
    """Columns of directions, then the one solution that ends in 1; None if there is none."""
    basis, free = equations.kernel()
    return basis if equations.shape[1] - 1 in free else None


def _shifted(p: Polynomial, by: int) -> Polynomial:
    """p(z + by), of a nonzero p."""
    return evaluate(p, polynomial([by, 1]))
