"""A prediction as normal equations, and their solution as an exact Wiener filter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from mdexact import limits
from mdexact.algebra.exact.rational import ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar
from mdexact.model.signals import Prediction, Signal
from mdexact.spectral.closedforms.normal import Pencil, Solution

Pencils = Callable[[tuple[Signal, ...], tuple[int, ...]], Pencil]
"""The pencil of the process with these outputs, given the pasts of those at these positions."""


@dataclass(frozen=True)
class ExactFilter:
    """The estimate is the sum of `components[node](z)` applied to each node's own signal.

    It needs no state coordinates, so it is a witness that can be checked from the spectrum alone.
    """

    components: dict[int, RationalFunction]
    error_variance: Scalar


class Problem:
    """The normal equations of a prediction that is not perfect. `watched` nodes are outputs too."""

    def __init__(
        self, pencils: Pencils, prediction: Prediction, watched: frozenset[int] = frozenset()
    ) -> None:
        self.prediction = prediction
        outputs = tuple(sorted({*prediction.signals, *map(Signal, watched)}))
        self.row = {signal: row for row, signal in enumerate(outputs)}
        self.pencil = pencils(outputs, tuple(sorted(self.row[s.later()] for s in prediction.pasts)))
        self.target = self.row[prediction.target]
        self.presents = [self.row[Signal(node)] for node in sorted(prediction.presents)]

    @cached_property
    def rational(self) -> Solution | None:
        """The solution, if it lies in the base field."""
        return self.pencil.rational(self.target, self.presents)

    def solve(self, max_degree: int | None = None) -> Solution:
        """The solution, in a field within `max_degree` and `limits.FIELD_DEGREE`."""
        budget = min(limits.FIELD_DEGREE, max_degree or limits.FIELD_DEGREE)
        return self.rational or self.pencil.solve(self.target, self.presents, budget)

    def exact_filter(self, solution: Solution) -> ExactFilter:
        """The filter that a solution stands for."""
        components: dict[int, RationalFunction] = {}
        rows = sorted({*self.pencil.given, *self.presents})
        for row, weight in zip(rows, self._weights(solution, rows), strict=True):
            node, delay = list(self.row)[row]
            part = (1 - weight if row == self.target else -weight) / Z**delay
            components[node] = components.get(node, ZERO) + part
        return ExactFilter(components, self.error_variance(solution))

    def _weights(self, solution: Solution, rows: list[int]) -> list[RationalFunction]:
        """Those of the error on these outputs themselves, where the pencil has y + M ξ."""
        weights = solution.weights(rows)
        if not (marginal := self.pencil.marginal):
            return weights
        added = marginal.response(marginal.feedback.take(rows))
        return [
            sum((weight * line[row] for weight, line in zip(weights, added, strict=True)), own)
            for row, own in zip(rows, weights, strict=True)
        ]

    def error_variance(self, solution: Solution) -> Scalar:
        """The variance of the estimate's error."""
        return solution.value(solution.family.covariances.take([self.target]))[0]
