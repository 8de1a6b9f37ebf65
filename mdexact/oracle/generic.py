"""Verdicts on a model with free parameters.

A structural verdict holds for all admissible values. Any other is generic: it holds in every region
of admissible values, apart from a set without volume. It is read off a closed form, which also says
where it can fail, or else proved at one point of each region (see `model.admissible`).
"""

import math
from contextlib import suppress
from typing import Any

from mdexact import limits
from mdexact.algebra.exact.rational import Z
from mdexact.algebra.exact.scalars import Scalar
from mdexact.algebra.parameters.parametric import ValuesNeededError, values_needed
from mdexact.algebra.parameters.surds import vanishing
from mdexact.algebra.work import allowing
from mdexact.errors import LimitError
from mdexact.model.admissible import degeneracies, regions, require_region
from mdexact.model.ldim import LDIM
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.structure import separated_by_structure
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.spectral.closedforms.ancestral import whitening
from mdexact.spectral.exact import parametric_filter


class GenericOracle:
    """Decides questions in which `more` adds one node's values to `fewer`: all, or the newest."""

    def __init__(self, net: LDIM) -> None:
        self.net = net

    def decide(self, fewer: Prediction, more: Prediction) -> Verdict:
        """Whether `more` has the same error as `fewer`."""
        net = self.net
        if fewer.is_perfect or more.is_perfect or separated_by_structure(net, fewer, more):
            return ExactOracle(net).decide(fewer, more)
        require_region(net)
        cases = []
        with suppress(LimitError, ValuesNeededError), allowing(limits.VERDICT_WORK):
            cases = added_weights(net, fewer, more)
        if cases and not any(cases):
            evidence = Evidence("algebra", "the closed form is 0 as a function of the parameters")
            return Verdict(True, evidence, 0.0, generic=True, condition=self._condition([]))
        if cases and all(cases):
            evidence = Evidence(
                "algebra", "the closed form is not 0 as a function of the parameters"
            )
            return Verdict(
                False, evidence, math.nan, generic=True, condition=self._condition(cases)
            )
        verdicts = [ExactOracle(model).decide(fewer, more) for model in regions(net)]
        if all(verdict.value is False for verdict in verdicts):
            detail = "the margin is positive at a point of each region of admissible values"
            return Verdict(False, Evidence("enclosure", detail), math.nan, generic=True)
        differ = any(verdict.value is False for verdict in verdicts)
        raise values_needed(
            net.free_parameters,
            "The verdict differs between admissible values."
            if differ
            else "The verdict has no proof for general values.",
        )

    def _condition(self, cases: list[list[Scalar]]) -> Any:
        import sympy

        from mdexact.algebra.parameters.expressions import all_vanish

        names = self.net.free_parameters
        groups = [[vanishing(names, weight) for weight in weights] for weights in cases]
        groups += [[p] for p in degeneracies(self.net)]
        return sympy.Or(*(all_vanish(names, group) for group in groups))


def added_weights(net: LDIM, fewer: Prediction, more: Prediction) -> list[list[Scalar]]:
    """For each case of the closed form, the nonzero weights that `more` puts on what it adds."""
    node, delay = min({*map(Signal, more.presents - fewer.presents), *(more.pasts - fewer.pasts)})
    newest_only = any(past.node == node for past in fewer.pasts)
    if quick := _from_whitening(net, more, node, newest_only):
        return quick
    parts = [exact.components[node] for _, exact in parametric_filter(net, more).cases]
    if newest_only:
        return [list(filter(None, [(part * Z**delay).at_infinity])) for part in parts]
    return [list(filter(None, part.numerator.coeffs())) for part in parts]


def is_direct(net: LDIM, more: Prediction) -> bool:
    """Whether the filter of this prediction needs no factorization."""
    plain = not more.target.delay and more.pasts == {Signal(node, 1) for node in more.nodes}
    return plain and whitening(net, more.nodes) is not None


def _from_whitening(net: LDIM, more: Prediction, node: int, newest_only: bool) -> list[Any]:
    target, presents = more.target.node, sorted(more.presents)
    if node == target or (newest_only and node not in presents) or not is_direct(net, more):
        return []
    direct = whitening(net, more.nodes)
    assert direct is not None
    if newest_only:
        return [list(filter(None, [direct.regression(target, presents)[node]]))]
    return [list(filter(None, direct.component(target, presents, node).numerator.coeffs()))]
