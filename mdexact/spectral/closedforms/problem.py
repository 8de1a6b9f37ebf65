"""Exact Wiener filters of a network."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from mdexact import limits
from mdexact.algebra.exact.rational import ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.reduction import filter_part
from mdexact.model.signals import Prediction, Signal
from mdexact.spectral.closedforms.branches import Cases, ParametricPencil, solved_in_cases
from mdexact.spectral.closedforms.normal import Pencil, Solution
from mdexact.spectral.closedforms.process import Process


@dataclass(frozen=True)
class ExactFilter:
    """The estimate is the sum of `components[node](z)` applied to each node's own signal.

    It needs no state coordinates, so it is a witness that can be checked from the spectrum alone.
    """

    components: dict[int, RationalFunction]
    error_variance: Scalar


def pencil_of(net: LDIM, outputs: tuple[Signal, ...], observed: tuple[int, ...]) -> Pencil:
    """The pencil of these outputs, given the pasts of those at the `observed` positions."""
    if net.free_parameters:
        return _parametric_pencil(net, outputs, observed)
    return Pencil(Process.of(net, outputs), observed)


@lru_cache(maxsize=16)
def _parametric_pencil(net: LDIM, outputs: tuple[Signal, ...], observed: tuple[int, ...]) -> Pencil:
    return ParametricPencil(Process.of(net, outputs), observed, net.free_parameters)


def solved_filter(net: LDIM, prediction: Prediction, max_degree: int | None) -> ExactFilter:
    """The filter of a prediction that is not perfect, from the part of `net` that bears on it."""
    smaller, within, nodes = filter_part(net, prediction)
    problem = Problem(smaller, within)
    found, kept = problem.exact_filter(problem.solve(max_degree)), list(members(nodes))
    unused = dict.fromkeys(sorted(prediction.presents | {s.node for s in prediction.pasts}), ZERO)
    components = unused | {kept[k]: component for k, component in found.components.items()}
    return ExactFilter(components, found.error_variance)


def parametric_filter(net: LDIM, prediction: Prediction) -> Cases[ExactFilter]:
    """The filter of a prediction that is not perfect, on a model with free parameters."""

    def cases() -> list[Any]:
        problem = Problem(net, prediction)
        assert isinstance(problem.pencil, ParametricPencil)
        return problem.pencil.each_case(lambda: problem.exact_filter(problem.solve()))

    return solved_in_cases(net, f"The filter for {prediction.target.label(net.nodes)}", cases)


class Problem:
    """The normal equations of a prediction that is not perfect. `watched` nodes are outputs too."""

    def __init__(
        self, net: LDIM, prediction: Prediction, watched: frozenset[int] = frozenset()
    ) -> None:
        self.prediction = prediction
        observed = sorted(past.later() for past in prediction.pasts)
        named = {prediction.target, *observed, *map(Signal, prediction.presents | watched)}
        self.row = {signal: row for row, signal in enumerate(sorted(named))}
        self.pencil = pencil_of(net, tuple(sorted(named)), tuple(self.row[s] for s in observed))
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
        rows = sorted({*self.pencil.observed, *self.presents})
        for row, weight in zip(rows, solution.weights(rows), strict=True):
            node, delay = list(self.row)[row]
            part = (1 - weight if row == self.target else -weight) / Z**delay
            components[node] = components.get(node, ZERO) + part
        return ExactFilter(components, self.error_variance(solution))

    def error_variance(self, solution: Solution) -> Scalar:
        """The variance of the estimate's error."""
        return solution.value(solution.family.covariances.take([self.target]))[0]
