"""A reconstruction: the graph that a method returns, and the test behind each entry."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mdexact.discovery.knowledge import Knowledge
from mdexact.discovery.questions import Findings
from mdexact.display import Description, Drawn, Table, answer, graph_entries, link_text, nodes_text
from mdexact.errors import require_known
from mdexact.model.nodesets import indicators
from mdexact.oracle.verdict import Evidence, margin_text

if TYPE_CHECKING:
    from mdexact.discovery.orientation.rules import Orientation

Pair = tuple[str, str]

ALL_TESTS_UP_TO = 100
"""Above so many nodes, `tests` lists only the pairs that are linked or undecided, and a set that
holds most nodes is kept and written as those that it lacks."""
_ALL_SHOWN_UP_TO = 8
"""Above so many nodes, the table leaves out the tests that find no link."""


class AllExcept(Sequence[str]):
    """Most of the nodes, in the space of the rest. It reads and compares as their tuple."""

    def __init__(self, nodes: tuple[str, ...], lacking: tuple[str, ...]) -> None:
        self._nodes, self.lacking = nodes, lacking

    def __iter__(self) -> Iterator[str]:
        lacking = set(self.lacking)
        return (node for node in self._nodes if node not in lacking)

    def __len__(self) -> int:
        return len(self._nodes) - len(self.lacking)

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | AllExcept) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<all nodes except {', '.join(self.lacking)}>"


@dataclass(frozen=True)
class LinkTest:
    """One test of one pair, at its weakest set: the one that separates, if any does."""

    test: str
    source: str
    target: str
    link: bool | None
    margin: float
    present: Sequence[str]
    """The other nodes whose present and past the set holds."""
    past: Sequence[str]
    """The other nodes of which it holds the past alone."""
    evidence: Evidence
    p_value: float | None = None
    """From data: the largest over the sets."""

    @property
    def given(self) -> list[str]:
        """The whole set as signals, ready for `strictly_causal` (Test 1) or `separated`."""
        return [*self.present, *(f"{node}/z" for node in (*self.past, self.target))]

    def to_dict(self) -> dict[str, Any]:
        entry = dict(vars(self))
        for key in "present", "past":
            if isinstance(entry[key], AllExcept):
                entry[f"{key}_all_except"] = list(entry.pop(key).lacking)
            else:
                entry[key] = list(entry[key])
        if self.p_value is None:
            del entry["p_value"]
        if self.link is None and self.evidence.enclosure:
            entry["enclosure"] = list(self.evidence.enclosure)
        return entry | {"evidence": self.evidence.kind} | margin_text(self.margin)


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Drawn):
    """The graph that `reconstruct` or `infer` returns, with the test behind each entry.

    >>> mx.reconstruct(mx.LDIM(links={"a -> b": "1/z"})).test("delayed", "b", "a").link
    False
    """

    nodes: tuple[str, ...]
    findings: Mapping[str, Findings]
    """Under "feedthrough" for Test 1 and "delayed" for Test 2."""
    settings: Mapping[str, Any]
    """How it was made. Each entry also goes into `to_dict`."""
    notes: tuple[str, ...] = ()
    knowledge: Knowledge = field(default_factory=Knowledge)
    orientation: "Orientation | None" = None

    @cached_property
    def feedthrough_matrix(self) -> NDArray[np.bool_]:
        """True at [a, b], with a < b, for each pair in `feedthrough`."""
        linked = self._with("feedthrough", Findings.LINK)
        for a, b in self.knowledge.forbidden:
            linked[min(a, b), max(a, b)] &= self.knowledge.allows_feedthrough(b, a)
        return linked

    @cached_property
    def feedthrough(self) -> list[Pair]:
        """The unordered pairs that Test 1 links."""
        return self._pairs(self.feedthrough_matrix)

    @cached_property
    def delayed(self) -> list[Pair]:
        """(source, target) where Test 2 links, and Test 1 neither does nor is undecided."""
        instant = self.feedthrough_matrix | self._with("feedthrough", Findings.UNDECIDED)
        return self._pairs(self._directed & ~(instant | instant.T))

    @property
    def oriented(self) -> list[Pair]:
        """(source, target) for the feedthroughs that `orient=True` could orient."""
        return self._named(self.orientation.arrows if self.orientation else ())

    @property
    def hidden(self) -> list[Pair]:
        """The delayed links that run against an oriented feedthrough."""
        return self._named(self.orientation.hidden if self.orientation else ())

    @property
    def reasons(self) -> dict[Pair, str]:
        """Why each feedthrough was oriented as it was, or was not."""
        if not self.orientation:
            return {}
        reasons = self.orientation.arrows | self.orientation.unoriented
        return dict(zip(self._named(reasons), reasons.values(), strict=True))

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
        return set(map(frozenset, self._pairs(self.feedthrough_matrix | self._directed)))

    def test(self, test: str, source: str, target: str) -> LinkTest | None:
        """One test, "feedthrough" or "delayed", of any pair; None if the method does not run it."""
        require_known("test", test, self.findings)
        for name in source, target:
            require_known("node", name, self._indices)
        ends = [self._indices[source], self._indices[target]]
        return self._test(test, *(sorted(ends) if test == "feedthrough" else ends))

    @cached_property
    def tests(self) -> list[LinkTest]:
        listed = np.full((len(self.nodes),) * 2, len(self.nodes) <= ALL_TESTS_UP_TO)
        for test in self.findings:
            listed |= self._with(test, Findings.LINK) | self._with(test, Findings.UNDECIDED)
        return [
            found
            for i, j in np.argwhere(np.triu(listed | listed.T, 1)).tolist()
            for test, source, target in (
                ("feedthrough", i, j),
                ("delayed", i, j),
                ("delayed", j, i),
            )
            if (found := self._test(test, source, target))
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "nodes": list(self.nodes),
            **self._graph(),
            **self.settings,
            "notes": list(self.notes),
            "tests": [test.to_dict() for test in self.tests],
        }

    def describe(self) -> Description:
        few = len(self.nodes) <= _ALL_SHOWN_UP_TO
        verdicts = [Findings.LINK, Findings.UNDECIDED, *[Findings.NO_LINK] * few]
        shown = [
            (test, source, target)
            for test, findings in self.findings.items()
            for source, target in np.argwhere(np.isin(findings.verdict, verdicts)).tolist()
            if source < target or test == "delayed"
        ]
        shown.sort(key=lambda test: (sorted(test[1:]), test[0] == "delayed"))
        instant = self.feedthrough_matrix | self.feedthrough_matrix.T
        covered = instant & self._with("delayed", Findings.LINK)

        def row(place: tuple[str, int, int]) -> list[object]:
            test = self._test(*place)
            assert test
            separating = test.given[:-1] if test.link is False else None
            return [
                test.test,
                link_text(test.test, test.source, test.target),
                answer(test.link) + ("*" if test.test == "delayed" and covered[place[1:]] else ""),
                "" if test.p_value is None else test.p_value,
                test.margin,
                test.evidence.kind if test.p_value is None else "",
                "" if separating is None else f"{{{', '.join(separating)}}}",
            ]

        settings = ", ".join(f"{k} {v}" for k, v in self.settings.items() if v not in (None, []))
        columns = ["test", "pair", "link", "p-value", "margin", "evidence", "separating set"]
        body: list[Table | str] = [
            f"Settings: {settings}.",
            Table(columns, shown, row),
            "* The pair has a feedthrough, so it is not listed under Delayed." * int(covered.any()),
            "Tests that find no link are left out; --json and test() have them." * (not few),
        ]
        title = f"Reconstruction on {nodes_text(self.nodes)}"
        return Description(title, body, graph_entries(self._graph()), self.notes)

    def _graph(self) -> dict[str, Any]:
        return {
            "feedthrough": [list(pair) for pair in self.feedthrough],
            "delayed": [list(pair) for pair in self.delayed],
            **self._orientation_entries(),
            "undecided": [list(entry) for entry in self.undecided],
        }

    def _orientation_entries(self) -> dict[str, Any]:
        if not self.orientation:
            return {}
        reasons = self.reasons
        return {
            "oriented": [list(pair) for pair in self.oriented],
            "hidden": [list(pair) for pair in self.hidden],
            "unoriented": [
                {"pair": list(pair), "reason": reasons[pair]}
                for pair in self._named(self.orientation.unoriented)
            ],
        }

    @cached_property
    def _directed(self) -> NDArray[np.bool_]:
        linked = self._with("delayed", Findings.LINK)
        for link in self.knowledge.forbidden | self.knowledge.required:
            linked[link] = link in self.knowledge.required
        return linked

    def _with(self, test: str, verdict: int) -> NDArray[np.bool_]:
        return np.asarray(self.findings[test].verdict == verdict)

    def _pairs(self, chosen: NDArray[np.bool_]) -> list[Pair]:
        return self._named(np.argwhere(chosen).tolist())

    def _named(self, pairs: Iterable[Sequence[int]]) -> list[Pair]:
        return [(self.nodes[i], self.nodes[j]) for i, j in pairs]

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.nodes)}

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        return np.array(self.nodes, object)

    def _set(self, chosen: NDArray[np.bool_]) -> Sequence[str]:
        if len(chosen) > ALL_TESTS_UP_TO and 2 * np.count_nonzero(chosen) > len(chosen):
            return AllExcept(self.nodes, tuple(self._names[~chosen]))
        return tuple(self._names[chosen])

    def _test(self, test: str, source: int, target: int) -> LinkTest | None:
        findings, at = self.findings[test], (source, target)
        if findings.verdict[at] == Findings.UNTESTED:
            return None
        others = ~(1 << source | 1 << target)
        presents = int(findings.presents[at]) & others
        present, past = indicators(
            [presents, int(findings.pasts[at]) & others & ~presents], len(self.nodes)
        )
        evidence = findings.evidence[at]
        return LinkTest(
            test,
            self.nodes[source],
            self.nodes[target],
            None if findings.verdict[at] == Findings.UNDECIDED else bool(findings.verdict[at]),
            evidence.stated(float(findings.margin[at])),
            self._set(present),
            self._set(past),
            evidence,
            abs(float(findings.strength[at])) if evidence.kind == "statistical" else None,
        )
