"""The source for a model with free parameters: the graph that almost all admissible values give."""

from collections.abc import Sequence

import numpy as np

from mdexact.algebra.exact.scalars import to_text
from mdexact.algebra.parameters.parametric import values_needed
from mdexact.discovery.questions import Cost, Findings, Questions
from mdexact.discovery.sources.exact import ExactSource
from mdexact.discovery.sources.noncausal import proved_pairs
from mdexact.discovery.sources.records import predictions
from mdexact.discovery.sources.separations import prune_by_structure
from mdexact.model.admissible import regions
from mdexact.model.ldim import LDIM
from mdexact.model.relations import require_full_rank
from mdexact.oracle.generic import GenericOracle


class GenericSource:
    """Proves a link at one point of each region, and an absence for all values at once."""

    def __init__(self, net: LDIM) -> None:
        self.net, self.nodes = require_full_rank(net), net.observed
        self._points = [ExactSource(model) for model in regions(net)]
        first = self._points[0].net.parameters
        at = {name: to_text(first[name]) for name in net.free_parameters}
        self.settings = {"generic": True, "margins_at": at}
        self.note = (
            f"The graph is generic in {', '.join(at)}: each link holds for almost all admissible "
            "values, and each absence by structure for all. The margins are those at "
            f"{', '.join(f'{name} = {value}' for name, value in at.items())}."
        )

    def prune(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        prune_by_structure(self.net, feedthrough, delayed, full_past, presents)

    def afford(self, cost: Cost) -> None:
        self._points[0].afford(Cost(cost.sets, cost.pasts * len(self._points), cost.full_past))

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        if not batches:
            return
        self._points[0].run(batches, findings)
        absent = self._confirmed(batches, findings, np.zeros_like(findings.verdict, bool))
        for point in self._points[1:]:
            elsewhere = Findings(findings.size)
            point.run(batches, elsewhere)
            if (self._confirmed(batches, elsewhere, absent) != absent).any():
                raise self._refusal()

    def two_sided(self) -> Findings:
        return proved_pairs(self.net, self._points[0].net)

    def _confirmed(
        self, batches: Sequence[Questions], findings: Findings, known: np.ndarray
    ) -> np.ndarray:
        """Which of these tests have no link at one point, each then proved for general values."""
        asked = np.zeros_like(known)
        for batch in batches:
            asked[batch.source, batch.target] = True
        absent = asked & (findings.verdict != Findings.LINK)
        for source, target in np.argwhere(absent & ~known).tolist():
            sets = int(findings.pasts[source, target]), int(findings.presents[source, target])
            question = predictions(batches[0].part, source, target, *sets)
            verdict = GenericOracle(self.net).decide(*question)
            if not verdict.value:
                raise self._refusal()
            findings.verdict[source, target] = Findings.NO_LINK
            findings.evidence[source, target] = verdict.evidence
        return np.asarray(absent)

    def _refusal(self) -> Exception:
        cause = "No one graph is proved for almost all admissible values."
        return values_needed(self.net.free_parameters, cause)
