"""The finite-lag source: what the F-tests of a search converge to, beside what the oracle proves.

The model's autocovariances, cut at p lags, go through the same code as the moments of data.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact import progress
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.arrays import Floats
from mdexact.discovery.md import count_text
from mdexact.discovery.questions import Findings, Part, Questions
from mdexact.discovery.reconstruct import named_search
from mdexact.errors import InputError, LimitError, probability
from mdexact.model.files import Model, load
from mdexact.model.nodesets import members
from mdexact.model.realization import realize
from mdexact.model.relations import require_full_rank
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.verdict import Verdict
from mdexact.sampled import regression
from mdexact.sampled.inference.fdr import TESTS_OF_A_PAIR
from mdexact.sampled.inference.source import SampleSource
from mdexact.sampled.moments import Moments
from mdexact.sampled.series import LEAST_ROWS, SPARE_ROWS, whole_lags
from mdexact.sampled.simulation.equilibrium import Stationary
from mdexact.studies.calibration.power import Power

MOST_TESTS = 25_000
"""F-tests of one search."""
MOST_TERMS = 1200
"""Nodes times (lags + 1)."""
LAG_CHOICES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 100)
"""The lags that are tried in turn, when none are given."""
LOOK_AHEAD_TERMS = 4000
"""Nodes times lags, up to which a model's memory is probed before the oracle is asked."""
BIAS = 0.03
"""With enough lags, no separation has a larger noncentrality."""
EXCESS = 1e-3
"""With enough lags, no target's prediction error exceeds the oracle's by a larger share."""

Test = tuple[str, str, str]
"""A test of MD: "feedthrough" or "delayed", a source and a target."""


class Question(NamedTuple):
    """One F-test: a test of MD, with one set."""

    part: Part
    source: int
    target: int
    pasts: tuple[int, ...]
    """The source's and the target's included."""
    presents: tuple[int, ...]

    def test(self, nodes: Sequence[str]) -> Test:
        kind = "feedthrough" if self.part is Part.PRESENT else "delayed"
        return kind, nodes[self.source], nodes[self.target]

    def arguments(self, nodes: Sequence[str]) -> tuple[str, str, list[str]]:
        """The target, source and given signals, as `f_test` takes them."""
        given = [Signal(k, int(k not in self.presents)) for k in self.pasts if k != self.source]
        source = Signal(self.source, int(self.part is Part.PAST))
        return nodes[self.target], source.label(nodes), [signal.label(nodes) for signal in given]

    def predictions(self) -> tuple[Prediction, Prediction]:
        """Without the source, and with it."""
        target, presents = Signal(self.target), frozenset(self.presents)
        pasts = frozenset(Signal(node, 1) for node in self.pasts)
        both = Prediction(target, pasts, presents)
        if self.part is Part.PRESENT:
            return both, Prediction(target, pasts, presents | {self.source})
        return Prediction(target, pasts - {Signal(self.source, 1)}, presents), both


class FiniteLag:
    """Every F-test that a search of MD makes on a model.

    Args:
        net, search: The model, and the search whose tests are followed.

    >>> mx.FiniteLag(mx.LDIM(links={"a -> b": "1/z"})).graph
    [('delayed', 'a', 'b')]
    """

    def __init__(self, net: Model, search: str = "local") -> None:
        net = require_full_rank(load(net))
        self.net, self.system = net, Stationary.of(realize(net), net.observed)
        size = len(net.observed)
        if not 2 <= size <= MOST_TERMS // 2:
            raise InputError(f"F-tests are predicted for 2 to {MOST_TERMS // 2} nodes, not {size}.")
        (plans,) = named_search(search, size, net).rounds(Findings(size), Findings(size))
        if (count := sum(plan.cost.sets for plan in plans)) > MOST_TESTS:
            remedy = (
                "Take fewer nodes." if search == "local" else "The 'local' search makes the fewest."
            )
            raise LimitError(
                f"The {search!r} search makes {count_text(count)} F-tests here, and the limit is "
                f"{MOST_TESTS:,}. {remedy}"
            )
        self.batches = [batch for plan in plans for batch in plan.batches()]
        self.questions = [question for batch in self.batches for question in _listed(batch)]
        self.tests: dict[Test, list[int]] = defaultdict(list)
        """For each test of MD, the positions of its questions."""
        for position, question in enumerate(self.questions):
            self.tests[question.test(net.observed)].append(position)
        self._ladder = ExactOracle(net)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """Whether each question is a separation. Those with like equations are asked together."""
        order = sorted(set(self.questions), key=lambda question: (question.pasts, question.target))
        found = {
            question: self._ladder.decide(*question.predictions())
            for question in progress.track(order, "Asking the oracle")
        }
        return [found[question] for question in self.questions]

    @cached_property
    def linked(self) -> dict[Test, bool | None]:
        """The oracle's verdict on each test of MD."""
        values = {test: {self.verdicts[k].value for k in at} for test, at in self.tests.items()}
        return {t: False if True in v else None if None in v else True for t, v in values.items()}

    @cached_property
    def separated(self) -> NDArray[np.bool_]:
        """The questions that the oracle proves to be separations."""
        return np.array([verdict.value is True for verdict in self.verdicts])

    @cached_property
    def graph(self) -> list[Test]:
        """The linked tests that the graph shows: a feedthrough hides its pair's delayed links."""
        links = [test for test, linked in self.linked.items() if linked]
        instant = {frozenset(pair) for kind, *pair in links if kind == "feedthrough"}
        return [t for t in links if t[0] == "feedthrough" or frozenset(t[1:]) not in instant]

    @cached_property
    def unlinked(self) -> list[tuple[int, int]]:
        """The pairs that have no link in the model, and that the oracle separates in every test."""
        net = self.net
        joined = {frozenset((net.nodes[i], net.nodes[j])) for i, j in net.links}
        joined |= {frozenset(t[1:]) for t, linked in self.linked.items() if linked is not False}
        pairs = combinations(enumerate(net.observed), 2)
        return [(i, j) for (i, first), (j, second) in pairs if {first, second} not in joined]

    def source(self, lags: int) -> SampleSource:
        """A source of infinite data. Its margins hold at any rows; its p-values mean nothing."""
        if len(self.net.observed) * (whole_lags(lags) + 1) > MOST_TERMS:
            raise LimitError(f"Nodes times (lags + 1) may be at most {MOST_TERMS:,}. Lower lags.")
        correlations = self.system.autocorrelations(lags)
        return SampleSource(Moments.of_autocovariances(self.net.observed, correlations, 10**9), 0)

    def power(self, lags: int) -> Power:
        """Regressors are counted here afresh, so that a source's own count can be checked."""
        added = np.array([1 if q.part is Part.PRESENT else lags for q in self.questions])
        kept = [
            1 + len(fewer.presents) + lags * len(fewer.pasts)
            for fewer, _ in map(Question.predictions, self.questions)
        ]
        return Power(answers(self.source(lags), self.batches)[0], added, np.array(kept))

    def shortfall(self, lags: int, rows: int) -> float:
        """Above 1 if the lags are too few: they bias a separation, or leave errors coloured."""
        source = self.source(lags)
        margin = answers(source, self.batches)[0]
        limit = np.array([verdict.margin for verdict in self.verdicts])
        covariances = source.covariances(self.batches)
        errors = [covariances.blocks(b.pasts, b.target[:, None])[0].ravel() for b in self.batches]
        excess = np.concatenate(errors) / self._errors - 1
        bias = rows * margin[self.separated].max(initial=0)
        return float(max(bias / BIAS, abs(excess).max() / EXCESS, abs(margin - limit).max() / 0.01))

    def enough_lags(self, rows: int) -> int | None:
        """The first of `LAG_CHOICES` that is enough for so many rows, if any is."""
        return next((lags for lags in self.lag_choices if self.shortfall(lags, rows) <= 1), None)

    def least_lags(self) -> int:
        """A lower bound on the lags that are enough, found without the oracle: with fewer, some
        node's error given all pasts exceeds that of a longer autoregression by over `EXCESS`."""
        size = len(self.net.observed)
        lags = max(1, min(len(self.system.A), LOOK_AHEAD_TERMS // size))
        moments = Moments.of_autocovariances(
            self.net.observed, self.system.autocorrelations(lags), 0
        )
        factor, sound = regression.sound_root(regression.block(moments.gram, moments.presents_last))
        if sound < len(factor):
            return 1
        by_lag = (factor[-size:] ** 2).reshape(size, lags + 1, size).sum(axis=2)
        errors = by_lag[:, ::-1].cumsum(axis=1)[:, ::-1]
        return max(1, int((errors > (1 + EXCESS) * errors[:, -1:]).any(axis=0).sum()))

    @property
    def lag_choices(self) -> list[int]:
        return [lags for lags in LAG_CHOICES if len(self.net.observed) * (lags + 1) <= MOST_TERMS]

    def samples_needed(
        self, lags: int, power: float = 0.9, alpha: float = 0.01
    ) -> dict[Test, int | None]:
        """For each test that the oracle links, the samples at which all its F-tests reject with at
        least this chance. None if these lags cannot see it."""
        level = probability("alpha", alpha) / TESTS_OF_A_PAIR
        power, model = probability("power", power), self.power(lags)
        least = max(LEAST_ROWS, len(self.net.observed) * (lags + 1) + SPARE_ROWS + lags)
        links = [test for test, linked in self.linked.items() if linked]
        rows = {test: model.take(self.tests[test]).rows_needed(power, level) for test in links}
        return {test: needed and max(needed + lags, least) for test, needed in rows.items()}

    @cached_property
    def _errors(self) -> Floats:
        """For each row of the batches, the share of the target's variance that its pasts leave."""

        def error(target: int, pasts: int) -> float:
            signals = frozenset(Signal(node, 1) for node in members(pasts))
            prediction = Prediction(Signal(target), signals, frozenset())
            for bits in DOUBLES.bits, 320:
                if (ball := self._ladder.error(prediction, bits)).rel_accuracy_bits() > 20:
                    break
            return float(ball.sqrt() / self.system.deviations[target]) ** 2

        rows = [r for b in self.batches for r in np.column_stack([b.pasts, b.target]).tolist()]
        found = {(pasts, k): error(k, pasts) for pasts, k in sorted(set(map(tuple, rows)))}
        return np.array([found[pasts, target] for pasts, target in rows])


def answers(source: SampleSource, batches: Sequence[Questions]) -> tuple[Floats, Floats]:
    """The margins and the p-values of all questions, in the order of `FiniteLag.questions`."""
    covariances = source.covariances(batches)
    margins, p_values = zip(*(source.answers(covariances, b) for b in batches), strict=True)
    return np.concatenate(margins, axis=None), np.concatenate(p_values, axis=None)


def _listed(batch: Questions) -> list[Question]:
    rows, columns = np.indices((len(batch.source), 1 << batch.pool.shape[1])).reshape(2, -1)
    found = batch.source[rows], batch.target[rows], batch.pasts[rows], batch.presents(rows, columns)
    return [
        Question(batch.part, source, target, tuple(members(pasts)), tuple(members(presents)))
        for source, target, pasts, presents in zip(*(a.tolist() for a in found), strict=True)
    ]
