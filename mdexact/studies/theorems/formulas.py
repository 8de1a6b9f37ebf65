"""The filters that the paper's formulas predict, computed exactly from H and the noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from mdexact import limits
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar
from mdexact.algebra.exact.splitting import stable_factor
from mdexact.discovery.sources.noncausal import inverse_spectrum
from mdexact.errors import LimitError
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of, members

Weights = dict[int, RationalFunction]
"""The nonzero filters of a sum over nodes, each acting on its node's own signal."""
Formula = Callable[[int, Weights, RationalFunction], Weights]


def is_causal(function: RationalFunction) -> bool:
    """Causal as in Definition 4, which includes stable."""
    return function.is_causal and circle.all_inside(function.denominator)


def noise_predictor(spectrum: RationalFunction) -> RationalFunction:
    """F, which estimates a noise from its past: 1 - F/z inverts the minimum-phase factor."""
    if spectrum.is_constant:
        return ZERO
    zeros, poles = (
        stable_factor(p, limits.NOISE_FIELD_DEGREE)
        for p in (spectrum.numerator, spectrum.denominator)
    )
    whitening = RationalFunction(poles, zeros)
    return (1 - whitening * Z**whitening.delay) * Z


def parent_filter(node: int, row: Weights, F: RationalFunction) -> Weights:
    """Proposition III.2, corrected, for the node with this row of H."""
    own, whitening = row.get(node, ZERO), 1 - F / Z
    weights = {parent: whitening * link for parent, link in row.items() if parent != node}
    return _nonzero(weights | {node: own + F / Z * (1 - own)})


def printed_parent_filter(node: int, row: Weights, F: RationalFunction) -> Weights:
    """Proposition III.2 as printed."""
    return _nonzero(parent_filter(node, row, F) | {node: row.get(node, ZERO) + F / Z})


@dataclass(frozen=True)
class Estimate:
    """A stable, causal estimate of one node, whose error is proved orthogonal to every past."""

    weights: Weights
    variance: Scalar
    """Of the error."""
    correlated: int
    """The nodes whose present is not orthogonal to the error."""

    @cached_property
    def pasts(self) -> int:
        """The nodes that it uses."""
        return mask_of(self.weights)

    @cached_property
    def presents(self) -> int:
        """The nodes whose present it uses."""
        return mask_of(node for node, weight in self.weights.items() if not weight.delay)

    def is_best(self, pasts: Any, presents: Any) -> Any:
        """Whether this proves it the Wiener estimate from these masks, or arrays of masks."""
        return (self.pasts & ~pasts | self.presents & ~presents | presents & self.correlated) == 0


class Formulas:
    def __init__(self, net: LDIM) -> None:
        self.net = net
        self.rows: list[Weights] = [{} for _ in net.nodes]
        """The rows of H."""
        for (source, target), link in net.links.items():
            self.rows[target][source] = link
        self._predictors: dict[int, RationalFunction | None] = {}
        self._estimates: dict[int, Estimate | None] = {}

    def equation(self, node: int) -> Weights:
        """The row of I - H, which gives the node's noise."""
        return _residual(node, self.rows[node])

    def predictor(self, node: int) -> RationalFunction | None:
        """The F of a node's noise, or None if its field is beyond the budget."""
        if node not in self._predictors:
            try:
                self._predictors[node] = noise_predictor(self.net.noise[node].spectrum)
            except LimitError:
                self._predictors[node] = None
        return self._predictors[node]

    def estimate(self, node: int) -> Estimate | None:
        """The estimate of Proposition III.2 in a recursive model, if orthogonality confirms it."""
        if node not in self._estimates:
            F = self.predictor(node)
            self._estimates[node] = (
                None if F is None else self.proved(node, parent_filter(node, self.rows[node], F))
            )
        return self._estimates[node]

    def proved(self, node: int, weights: Weights) -> Estimate | None:
        """These weights as an estimate, if its error is proved orthogonal to every past."""
        variance = self.white_error(node, weights)
        return None if variance is None else Estimate(weights, variance, self._reach[node])

    def white_error(self, node: int, weights: Weights) -> Scalar | None:
        """The variance of an estimate's error, if that is proved orthogonal to every past.

        The error must be a stable filter A on the node's own noise, whose cross-spectrum A Φ with
        that noise has no term in 1/z. Every past is a causal function of the noises' pasts.
        """
        error, equation = _residual(node, weights), self.equation(node)
        if error.keys() != equation.keys() or not all(map(is_causal, weights.values())):
            return None
        A = error[min(error)] / equation[min(error)]
        if error != {k: A * entry for k, entry in equation.items()} or not is_causal(A):
            return None
        mirrored = (A * self.net.noise[node].spectrum).reflected()
        return A.at_infinity * mirrored.at_infinity if is_causal(mirrored) else None

    @cached_property
    def _reach(self) -> list[int]:
        """The nonzero entries in each column of (I - H(∞))⁻¹, by substitution."""
        feeds = adjacency(self.net).feedthrough_parents
        order = TopologicalSorter({node: list(members(mask)) for node, mask in enumerate(feeds)})
        inverse: dict[int, dict[int, Scalar]] = {}
        reach = [0] * len(feeds)
        for node in order.static_order():
            row = inverse[node] = {node: ONE.at_infinity}
            for parent in members(feeds[node]):
                gain = self.rows[node][parent].at_infinity
                for origin, value in inverse[parent].items():
                    row[origin] = gain * value + row.get(origin, 0)
            for origin, value in row.items():
                reach[origin] |= bool(value != 0) << node
        return reach

    def spectral_blankets(self) -> list[int]:
        """Where each node's non-causal Wiener filter is nonzero: the pattern of Φ⁻¹."""
        blankets = [0] * len(self.rows)
        for (i, j), entry in inverse_spectrum(self.net).items():
            blankets[i] |= bool(entry) << j
            blankets[j] |= bool(entry) << i
        return blankets


def _residual(node: int, weights: Weights) -> Weights:
    """The node less the weighted sum."""
    negated = {k: -weight for k, weight in weights.items()}
    return _nonzero(negated | {node: 1 - weights.get(node, ZERO)})


def _nonzero(weights: Weights) -> Weights:
    return {node: weight for node, weight in weights.items() if weight}
