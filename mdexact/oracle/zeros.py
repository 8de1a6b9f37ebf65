"""Prove by exact algebra that a margin is zero, from either of its two predictions.

The filter of `more` must put no weight on the added values, or the error of `fewer` must be
uncorrelated with them. Both are linear conditions on a solution of the normal equations, and by
Cayley-Hamilton finitely many. Three ways lead there, the cheapest first:

1. The filter lies in the base field.
2. The conditions hold on a subspace over the base field which, by a count of dimensions, holds the
   filter. This builds no field, so it works whatever the filter's degree.
3. The filter is computed in its number field.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mdexact import limits
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.matrices import Matrix, beside, stacked
from mdexact.algebra.exact.splitting import squarefree_parts
from mdexact.algebra.fields.numberfield import common_field
from mdexact.algebra.work import WorkLimitError, allowing
from mdexact.errors import LimitError
from mdexact.model.signals import Prediction, Signal
from mdexact.spectral.closedforms.normal import Family, Solution, affine_solutions
from mdexact.spectral.closedforms.problem import Pencils, Problem


class Finding(NamedTuple):
    zero: bool
    detail: str


class ZeroTest:
    """Whether `more`, which may use all that `fewer` does, has the same error."""

    def __init__(self, pencils: Pencils, fewer: Prediction, more: Prediction) -> None:
        self._pencils, self.fewer, self.more = pencils, fewer, more
        self._sides, self._problem = [fewer, more], cache(self._pose)
        self._starts = {past.node: past.delay for past in fewer.pasts}
        self._new_pasts, self._new_presents = (
            more.pasts - fewer.pasts,
            more.presents - fewer.presents,
        )

    def in_base_field(self) -> Finding | None:
        """The first two ways, which need only linear algebra over the model's own numbers."""
        return self._first(self._sides, self._without_extension)

    def in_number_field(self, max_degree: int) -> Finding | None:
        """The third way. None if both fields are beyond `max_degree`."""
        self._first(self._sides, lambda problem: None)
        sides = sorted(self._sides, key=lambda side: _mixed_order(self._problem(side)))
        return self._first(sides, lambda problem: self._read(problem, problem.solve(max_degree)))

    def _first(
        self, sides: list[Prediction], way: Callable[[Problem], Finding | None]
    ) -> Finding | None:
        """The first finding. A side that cannot be posed, or uses up its work, is given up."""
        for side in list(sides):
            posed = None
            try:
                with allowing(limits.ZERO_WORK):
                    if finding := way(posed := self._problem(side)):
                        return finding
            except LimitError as error:
                if posed is None or isinstance(error, WorkLimitError):
                    self._sides.remove(side)
        return None

    def _pose(self, side: Prediction) -> Problem:
        added = self._new_presents | {signal.node for signal in self._new_pasts}
        problem = Problem(self._pencils, side, frozenset() if side is self.more else added)
        if side is self.more and (marginal := problem.pencil.marginal):
            rows = [problem.row[past.later()] for past in self._new_pasts]
            if not marginal.gain.columns(rows).is_zero:
                raise LimitError("The weights on an integrator's input are not the pencil's own.")
        return problem

    def _without_extension(self, problem: Problem) -> Finding | None:
        if problem.rational:
            return self._read(problem, problem.rational)
        pencil = problem.pencil
        family = Family(pencil, problem.target, problem.presents, pencil.mixed)
        if _confined(family, *self._conditions(problem, family)):
            return Finding(True, "the normal equations confine the filter to where it is zero")
        return None

    def _read(self, problem: Problem, solution: Solution) -> Finding:
        family = solution.family
        single, endless = self._conditions(problem, family)
        zero = not any(solution.value(stacked(single, endless.orbit(family.step)[0] @ family.a)))
        field = common_field(solution.inner.coeffs())[0] or problem.pencil.field
        place = f"in a number field of degree {field.degree}" if field else "rational"
        return Finding(
            zero, f"the exact filter is {place}, and the margin is {'not ' * (not zero)}0"
        )

    def _conditions(self, problem: Problem, family: Family) -> tuple[Matrix, Matrix]:
        """Rows that must vanish on the unknowns, and rows that must on every step^k a."""
        weighed = problem.prediction is self.more
        now = family.weights if weighed else family.covariances
        later = family.later_weights if weighed else family.later_covariances
        single = [now.take(problem.row[Signal(node)] for node in self._new_presents)]
        endless = [later.take([])]
        for past in self._new_pasts:
            row = later.take([problem.row[past.later() if weighed else Signal(past.node)]])
            for _ in range(0 if weighed else past.delay - 1):
                row = row @ family.step
            if past.node not in self._starts:
                endless.append(row)
            for _ in range(past.delay, self._starts.get(past.node, 0)):
                single.append(row @ family.a)
                row = row @ family.step
        return stacked(*single), stacked(*endless)


def _confined(family: Family, single: Matrix, endless: Matrix) -> bool:
    """Whether the true solution provably meets the conditions. `family` has all mixed modes.

    Let V be the invariant subspace where `endless` vanishes, and B the directions in which the
    weights of the presents vary among the members in V. The boundary equations are one-to-one on
    B and the decaying part of V, since the filter is unique. If their rank on all of B and V is no
    higher, the two have one range, so some member in V decays: it is the true solution.
    """
    unseen = endless.orbit(family.step)[0]
    members = affine_solutions(stacked(family.boundary, unseen @ family.a))
    if members is None or not (single @ members).is_zero:
        return False
    if not unseen.shape[0]:
        return True
    V, free = unseen.kernel()
    parts = squarefree_parts((family.step.take(free) @ V).charpoly())
    decaying = len(free) - sum(times * circle.locate(part).outside for part, times in parts)
    directions = members.columns(range(members.shape[1] - 1))
    B = (directions - family.a.mT @ family.a @ directions).mT.echelon()[0].mT
    rank = len((family.boundary @ beside(family.a.mT @ V, B)).echelon()[1])
    return rank == decaying + B.shape[1]


def _mixed_order(problem: Problem) -> int:
    return sum(modes.step.shape[0] for modes in problem.pencil.mixed)
