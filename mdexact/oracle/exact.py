"""Proved verdicts on a model: its graph first, and then the ladder on its process."""

from functools import cached_property, lru_cache, partial

from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.realization import Wiring, realize
from mdexact.model.reduction import FEW_NODES, Reducer, is_reducible, restricted
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.ladder import Ladder
from mdexact.oracle.structure import separated_by_structure
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.spectral.exact import pencil_of
from mdexact.spectral.riccati.predictor import within_limit

BY_STRUCTURE = Evidence("structure", "d-separated in the graph of pasts and presents")


class ExactOracle(Ladder):
    def __init__(self, net: LDIM) -> None:
        super().__init__(self._wire, partial(pencil_of, net), keep=len(net.nodes) <= FEW_NODES)
        self.net = net
        self._realize = lru_cache(maxsize=8)(partial(realize, net))
        self._smaller = lru_cache(maxsize=8)(self._reduce)

    def decide(self, fewer: Prediction, more: Prediction) -> Verdict:
        """Whether `more`, which may use all that `fewer` does, has the same error."""
        if fewer.is_perfect:
            return Verdict(True, Evidence("structure", "the target is given without it"), 0.0)
        if more.is_perfect:
            return Verdict(False, Evidence("structure", "the target is one of its values"), 1.0)
        if separated_by_structure(self.net, fewer, more):
            return Verdict(True, BY_STRUCTURE, 0.0)
        return self.by_numbers(fewer, more)

    def by_numbers(
        self,
        fewer: Prediction,
        more: Prediction,
        skip_doubles: bool = False,
        quick: bool = False,
        weak: bool = False,
    ) -> Verdict:
        """The ladder's verdict, on the part of a large network that bears on the question."""
        if is_reducible(self.net):
            nodes, known = self._reducer.relevant(fewer, more)
            if nodes.bit_count() < len(self.net.nodes) and (smaller := self._smaller(nodes, known)):
                signals = self._reducer.signals(nodes)
                fewer, more = restricted(fewer, signals), restricted(more, signals)
                return smaller.by_numbers(fewer, more, skip_doubles, quick, weak)
        return super().by_numbers(fewer, more, skip_doubles, quick, weak)

    def _equation(self, prediction: Prediction) -> Prediction:
        """The same pasts, with the present of every observed ancestor."""
        indices = self.net.observed_indices
        ancestors = adjacency(self.net).ancestors(indices[node] for node in prediction.nodes)
        nodes = frozenset(node for node, index in enumerate(indices) if ancestors >> index & 1)
        target = prediction.target if prediction.target.delay else Signal(min(nodes))
        return Prediction(target, prediction.pasts, nodes)

    def _wire(self, equation: Prediction) -> Wiring:
        pasts = equation.pasts if self.net.is_directly_observed else ()
        known = frozenset(past.node for past in pasts if past.delay == 1)
        delayed_last = sorted(equation.signals, key=lambda signal: signal.delay > 0)
        return within_limit(self._realize(tuple(delayed_last), known))

    @cached_property
    def _reducer(self) -> Reducer:
        return Reducer(self.net)

    def _reduce(self, nodes: int, known: int) -> "ExactOracle | None":
        smaller = self._reducer.network(nodes, known)
        return ExactOracle(smaller) if smaller else None
