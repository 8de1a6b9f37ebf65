"""One network's formulas and true filters, computed once and shared by all claims."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from mdexact.algebra.exact.matrices import Matrix
from mdexact.discovery import searches
from mdexact.discovery.methods import Outcome, md
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, members
from mdexact.model.realization import wire
from mdexact.model.representations import KINDS, assignments
from mdexact.model.signals import Signal
from mdexact.studies.theorems.formulas import Formulas
from mdexact.studies.theorems.projections import Projections, Sets
from mdexact.studies.theorems.report import OPEN, Truths


class Study:
    def __init__(self, net: LDIM) -> None:
        self.net, self.nodes, self.size = net, net.observed, len(net.observed)
        self.everyone = (1 << self.size) - 1
        self.relatives, self.formulas = adjacency(net), Formulas(net)
        self._outcomes: dict[str, Outcome] = {}
        self.confirmed: dict[Hashable, Truths] = {}
        """Whether the sets that a search recorded do separate. Claims and searches share many."""

    @cached_property
    def projections(self) -> Projections:
        return Projections(self.net)

    @cached_property
    def direct_term(self) -> Matrix:
        """How each noise's present enters each node's, in the realization."""
        return Matrix.matrix((self.size, self.size), wire(self.net).loop).inverse()  # type: ignore[arg-type]

    def outcome(self, search: str) -> Outcome:
        """MD's findings with one of the searches."""
        if search not in self._outcomes:
            chosen = {
                "exhaustive": searches.exhaustive(self.size),
                "full-past": searches.full_past(self.size),
                "blanket": searches.blanket(self.blankets),
                "local": searches.local(self.relatives.feedthrough_neighbours),
            }
            self._outcomes[search] = md(self.projections.source, chosen[search])
        return self._outcomes[search]

    @cached_property
    def blankets(self) -> list[int]:
        return [self.relatives.blanket(node) for node in range(self.size)]

    def all_sets(self, *excluded: int) -> tuple[Masks, Masks]:
        """The pasts and the presents of every conditioning set among the other nodes."""
        others = {node: KINDS for node in range(self.size) if node not in excluded}
        presents, pasts_alone = assignments(self.size, others)
        return presents | pasts_alone, presents

    def read_filters(self, fewer: Sets, more: Sets) -> Truths:
        """Whether the filter of `more` uses only `fewer`, where it is known exactly."""
        truths = np.full(len(more.target), OPEN)
        for node in set(more.target.tolist()):
            if estimate := self.formulas.estimate(node):
                known = (more.target == node) & estimate.is_best(more.pasts, more.presents)
                truths[known] = estimate.is_best(fewer.pasts, fewer.presents)[known]
        return truths

    def separated(self, fewer: Sets, more: Sets) -> Truths:
        """Whether the errors are equal, in a recursive model: by exact filters where there are
        any, and never against an enclosure."""
        return self.projections.same_error(fewer, more, self.read_filters(fewer, more))

    def signals(self, pasts: Any, presents: Any) -> list[str]:
        """The names of the signals in a conditioning set."""
        return [
            Signal(node, 1 - (int(presents) >> node & 1)).label(self.nodes)
            for node in members(pasts)
        ]


def listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "nothing"
