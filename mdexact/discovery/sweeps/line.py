"""A model along one parameter: its questions, and its graph and margins at given values."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from flint import fmpq

from mdexact import limits, progress
from mdexact.algebra.exact.scalars import Scalar
from mdexact.algebra.parameters.cells import as_value, between
from mdexact.discovery.md import count_text
from mdexact.discovery.methods import md
from mdexact.discovery.questions import Findings, Part
from mdexact.discovery.reconstruct import named_search
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.sources.exact import ExactSource
from mdexact.discovery.sources.separations import prune_by_structure
from mdexact.discovery.sweeps.changes import Test
from mdexact.discovery.sweeps.crossings import Question
from mdexact.errors import LimitError, ModelError
from mdexact.model.ldim import LDIM
from mdexact.model.relations import require_full_rank
from mdexact.oracle.verdict import StandIn

_TESTS = {Part.PRESENT: "feedthrough", Part.PAST: "delayed"}


class Line:
    """`net` has one free parameter. `model` and `graph` remember each value."""

    def __init__(self, net: LDIM, search: str, low: Scalar, high: Scalar, samples: int) -> None:
        self.net, self.search, self.low, self.high = net, search, low, high
        self.nodes, (self.name,) = net.observed, net.free_parameters
        inner = (fmpq(k, samples - 1) for k in range(1, samples - 1))
        rational = isinstance(low, fmpq) and isinstance(high, fmpq)
        spaced = [low + (high - low) * s if rational else between(low, high, s) for s in inner]
        self.grid = [low, *spaced, high]
        self.model, self.graph = cache(self.fresh_model), cache(self._graph)
        self.doubts: list[str] = []
        """The reasons why the list of changes is not proved complete."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Line, (self.net, self.search, self.low, self.high, len(self.grid))

    @cached_property
    def questions(self) -> dict[Test, list[Question]]:
        """Every set of every test that the parents of its target do not separate."""
        size, questions = len(self.nodes), dict[Test, list[Question]]()
        search = named_search(self.search, size, self.net)
        findings = Findings(size), Findings(size)
        prune_by_structure(self.net, *findings, search.full_past, presents=True)
        (plans,) = search.rounds(*findings)
        if (count := sum(plan.cost.sets for plan in plans)) > limits.SWEEP_SETS:
            remedy = (
                "Sweep a smaller network."
                if self.search == "local"
                else "The 'local' search follows far fewer."
            )
            raise LimitError(
                f"This sweep would follow {count_text(count)} conditioning sets, and the limit "
                f"is {limits.SWEEP_SETS:,}. {remedy}"
            )
        for batch in (batch for plan in plans for batch in plan.batches()):
            rows, columns = np.indices((len(batch.source), 1 << batch.pool.shape[1])).reshape(2, -1)
            parts = batch.source[rows], batch.target[rows], batch.pasts[rows]
            presents = batch.presents(rows, columns)
            for row in zip(*(part.tolist() for part in (*parts, presents)), strict=True):
                asked = Question(batch.part, *row)
                questions.setdefault(self.test_of(asked), []).append(asked)
        return questions

    def test_of(self, asked: Question) -> Test:
        return _TESTS[asked.part], self.nodes[asked.source], self.nodes[asked.target]

    def fresh_model(self, value: Scalar) -> Any:
        """The model at a value, or the text of its refusal."""
        try:
            return require_full_rank(self.net.with_parameters(**{self.name: as_value(value)}))
        except ModelError as error:
            return str(error)

    def refusal(self, value: Scalar) -> str | None:
        model = self.model(value)
        return f"At {self.name} = {float(value):.6g}: {model}" if isinstance(model, str) else None

    def _graph(self, value: Scalar) -> Reconstruction | None:
        if isinstance(model := self.model(value), str):
            return None
        with progress.watching(lambda *_: None):
            findings = md(ExactSource(model), named_search(self.search, len(self.nodes), model))
        return Reconstruction(self.nodes, findings, {})

    def links(self, value: Scalar) -> tuple[Test, ...] | None:
        if (graph := self.graph(value)) is None:
            return None
        if graph.undecided:
            self.doubts.append(f"a test is undecided at {self.name} = {float(value):.12g}")
        instant = [("feedthrough", *pair) for pair in graph.feedthrough]
        return (*instant, *(("delayed", *pair) for pair in graph.delayed))

    def typical(self, low: Scalar, high: Scalar) -> fmpq:
        """Of two values in a region, the one with more links: paths are less likely to cancel."""
        tries = [between(low, high), between(low, high, fmpq(61, 89))]
        return max(tries, key=lambda value: self._link_count(self.graph(value)))

    @staticmethod
    def _link_count(graph: Reconstruction | None) -> int:
        verdicts = [] if graph is None else [found.verdict for found in graph.findings.values()]
        return sum(int((verdict == Findings.LINK).sum()) + 1 for verdict in verdicts)

    def margin_texts(self) -> dict[Test, dict[int, str]]:
        """The margins too small or too rough for a float, as text, by their index in the grid."""
        texts: dict[Test, dict[int, str]] = {}
        for k, graph in enumerate(map(self.graph, self.grid)):
            if graph is None:
                continue
            for part, name in _TESTS.items():
                for i, j in graph.findings[name].standing_tests(part):
                    test = name, self.nodes[i], self.nodes[j]
                    if (found := graph.test(*test)) and isinstance(found.margin, StandIn):
                        texts.setdefault(test, {})[k] = found.margin.text
        return texts

    def margins(self) -> dict[Test, Any]:
        nodes, size = self.nodes, len(self.nodes)
        table = np.full((2, size, size, len(self.grid)), np.nan)
        for k, value in enumerate(progress.track(self.grid, "Sampling margins")):
            if graph := self.graph(value):
                table[..., k] = [graph.findings[test].margin for test in _TESTS.values()]
        return {
            (test, nodes[i], nodes[j]): table[kind, i, j]
            for kind, test in enumerate(_TESTS.values())
            for i, j in np.ndindex(size, size)
            if i < j or (kind and i != j)
        }
