"""A reconstruction: the graph that a method returns, and the test behind each entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery.seam import Findings
from mdexact.model.nodesets import indicators
from mdexact.oracle.verdict import Evidence

Pair = tuple[str, str]

ALL_TESTS_UP_TO = 100
"""Above so many nodes, `tests` lists only the pairs that are linked or undecided."""


@dataclass(frozen=True)
class LinkTest:
    """One test of one pair, at its weakest set: the one that separates, if any does."""

    test: str
    source: str
    target: str
    link: bool | None
    margin: float
    present: tuple[str, ...]
    """The other nodes whose present and past the set holds."""
    past: tuple[str, ...]
    """The other nodes of which it holds the past alone."""
    evidence: Evidence

    def to_dict(self) -> dict[str, Any]:
        entry = vars(self) | {"present": list(self.present), "past": list(self.past)}
        if self.link is None and self.evidence.enclosure:
            entry["enclosure"] = list(self.evidence.enclosure)
        return entry | {"evidence": self.evidence.kind}


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction:
    nodes: tuple[str, ...]
    findings: Mapping[str, Findings]
    """Under "feedthrough" for Test 1 and "delayed" for Test 2."""
    settings: Mapping[str, Any]
    """How it was made. Each entry also goes into `to_dict`."""
    notes: tuple[str, ...] = field(default=())

    @cached_property
    def feedthrough(self) -> list[Pair]:
        """The unordered pairs that Test 1 links."""
        return self._pairs(self._with("feedthrough", Findings.LINK))

    @cached_property
    def delayed(self) -> list[Pair]:
        """(source, target) where Test 2 links, and Test 1 neither does nor is undecided."""
        instant = self._with("feedthrough", Findings.LINK)
        instant |= self._with("feedthrough", Findings.UNDECIDED)
        return self._pairs(self._with("delayed", Findings.LINK) & ~(instant | instant.T))

    @cached_property
    def undecided(self) -> list[tuple[str, str, str]]:
        return [
            (test, *pair)
            for test in self.findings
            for pair in self._pairs(self._with(test, Findings.UNDECIDED))
        ]

    @property
    def skeleton(self) -> set[frozenset[str]]:
        """The linked pairs, whatever their kind and direction."""
        linked = self._with("feedthrough", Findings.LINK) | self._with("delayed", Findings.LINK)
        return set(map(frozenset, self._pairs(linked)))

    @cached_property
    def tests(self) -> list[LinkTest]:
        listed = np.full((len(self.nodes),) * 2, len(self.nodes) <= ALL_TESTS_UP_TO)
        for test in self.findings:
            listed |= self._with(test, Findings.LINK) | self._with(test, Findings.UNDECIDED)
        return [
            self._test(test, source, target)
            for i, j in np.argwhere(np.triu(listed | listed.T, 1)).tolist()
            for test, source, target in (
                ("feedthrough", i, j),
                ("delayed", i, j),
                ("delayed", j, i),
            )
            if self.findings[test].verdict[source, target] != Findings.UNTESTED
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "nodes": list(self.nodes),
            "feedthrough": [list(pair) for pair in self.feedthrough],
            "delayed": [list(pair) for pair in self.delayed],
            "undecided": [list(entry) for entry in self.undecided],
            **self.settings,
            "notes": list(self.notes),
            "tests": [test.to_dict() for test in self.tests],
        }

    def __repr__(self) -> str:
        edges = [f"{a} - {b}" for a, b in self.feedthrough]
        edges += [f"{a} -> {b}" for a, b in self.delayed]
        doubt = f"; {len(self.undecided)} undecided" if self.undecided else ""
        return f"<Reconstruction: {', '.join(edges) or 'no links'}{doubt}>"

    def _with(self, test: str, verdict: int) -> NDArray[np.bool_]:
        return np.asarray(self.findings[test].verdict == verdict)

    def _pairs(self, chosen: NDArray[np.bool_]) -> list[Pair]:
        return [(self.nodes[i], self.nodes[j]) for i, j in np.argwhere(chosen).tolist()]

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        return np.array(self.nodes, object)

    def _test(self, test: str, source: int, target: int) -> LinkTest:
        findings, at = self.findings[test], (source, target)
        others = ~(1 << source | 1 << target)
        presents = int(findings.presents[at]) & others
        present, past = indicators(
            [presents, int(findings.pasts[at]) & others & ~presents], len(self.nodes)
        )
        return LinkTest(
            test,
            self.nodes[source],
            self.nodes[target],
            None if findings.verdict[at] == Findings.UNDECIDED else bool(findings.verdict[at]),
            float(findings.margin[at]),
            tuple(self._names[present]),
            tuple(self._names[past]),
            findings.evidence[at],
        )
