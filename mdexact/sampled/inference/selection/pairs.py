"""MD's three tests of each pair, at the sets that a causal order supplies.

A node is independent of all that does not descend from it, given its parents. So one set serves
each test, and no search over subsets is needed. Screening reads every test off the regression
of its target. Those that pass are then repeated by double selection (Belloni, Chernozhukov
and Hansen, 2014): given the terms that predict the target, less the source's, and those that
predict the tested term. A parent too weak to be selected then does no harm, for it matters only
as far as it predicts the tested term.
"""

from typing import Any, NamedTuple

import numpy as np

from mdexact import progress
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Findings
from mdexact.discovery.rivals import Outcome
from mdexact.model.nodesets import all_nodes, bits, indicators
from mdexact.sampled.chunks import chunks
from mdexact.sampled.inference.fdr import TESTS_OF_A_PAIR
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.order import CausalOrder
from mdexact.sampled.inference.selection.stepwise import Marks
from mdexact.sampled.inference.selection.weighted import Tables, refitted
from mdexact.sampled.inference.source import evidence_of
from mdexact.sampled.inference.weights import Weights
from mdexact.sampled.moments import p_values

_ENTRIES = 2**21
"""Tests times terms that are held at once."""


class Tests(NamedTuple):
    """Whether a term of the source helps to predict the target. A present makes it Test 1."""

    target: Indices
    term: Indices
    presents: Marks
    """Those that may be given."""
    parents: Marks
    """The terms that predict the target."""


class PairTests:
    """With `weights`, each test has its target's, and a link must also pass the robust test."""

    def __init__(
        self, order: CausalOrder, level: float, max_set: int | None, weights: Weights | None
    ) -> None:
        self._order, self._level, self._max_set, self._weights = order, level, max_set, weights
        self._terms = terms = order.scores.terms
        size, place = terms.size, np.array(order.place)
        self._earlier = place < place[:, None]
        nodes = np.arange(size)
        self._driven = driven = ~terms.design.inputs[:, None]
        allowed = terms.with_presents(self._earlier) & driven
        self._fit = terms.regress(nodes, allowed, order.parents())
        parents = self._fit.chosen[:, :size]
        self._descendants = np.eye(size, dtype=bool)
        """[node, other]: whether the other is the node itself or descends from it."""
        for node in reversed(order.nodes):
            self._descendants[parents[node]] |= self._descendants[node]
        self._rank = self._fit.margin[:, :size]
        self._capped = max_set is not None and bool(parents.sum(axis=1).max() > max_set)
        if self._capped:
            self._fit = terms.regress(nodes, self._allowed(nodes, self._earlier) & driven)
        self._unlike = np.zeros((size, size), bool)
        """The pairs of driven nodes with different weights."""
        self._unlike_common = np.zeros(size, bool)
        if weights:
            self._unlike_common[:] = [own is not weights.common for own in weights.own]
            for _, members in weights.groups():
                self._unlike[members] = ~members & driven[members] & driven.T
            self._fit = refitted(terms, weights, self._fit)

    def findings(self, test_1: bool = True) -> Outcome:
        size = self._terms.size
        outcome = {"feedthrough": Findings(size), "delayed": Findings(size)}
        tests = self._screen(outcome, test_1)
        if len(tests.target):
            parts = [each for each in (tests, self._first_lags(tests)) if len(each.target)]
            parts += [more for each in parts for more in self._in_other_orders(each)]
            tests = Tests._make(map(np.concatenate, zip(*parts, strict=True)))
            batches = chunks(len(tests.target), len(self._terms.all), entries=_ENTRIES)
            tracked = progress.track(batches, "Testing links")
            given = np.vstack([self._given(Tests._make(a[at] for a in tests)) for at in tracked])
            self._test(outcome, tests.target, tests.term, given)
        for findings in outcome.values():
            findings.capped = self._capped
        return outcome

    def _screen(self, outcome: Outcome, test_1: bool) -> Tests:
        """Record every test as its target's regression has it, and return those that pass."""
        terms, fit, size = self._terms, self._fit, self._terms.size
        margin, spare = fit.margin[:, :-1], terms.rows - 1 - fit.chosen.sum(axis=1, keepdims=True)
        # Only the block with the least weighted p-value matters. Fit less penalty finds it.
        merit = (terms.rows * margin - terms.penalty[:-1]).reshape(size, -1, size)
        strongest = (merit[:, 1:].argmax(axis=1) + 1) * size + np.arange(size)
        seen = np.take_along_axis(fit.chosen, strongest, 1) & ~fit.chosen[:, :size]
        self._shown = np.where(seen & ~np.eye(size, dtype=bool), strongest // size, -1)
        """[target, source]: the block that shows a link, which is 0 for a feedthrough, or -1."""
        self._shown[fit.chosen[:, :size]] = 0
        self._strong = np.zeros(fit.chosen.shape, bool)
        """The presents, and each source's best lags, that pay only under the node's own weights."""
        np.put_along_axis(self._strong, strongest, merit[:, 1:].max(axis=1) > 0, 1)
        self._strong[:, :size] = merit[:, 0] > 0
        self._strong &= ~fit.chosen & self._driven & self._unlike_common[:, None]
        later, earlier = np.nonzero(self._earlier & self._driven & test_1)
        targets, sources = np.nonzero(~np.eye(size, dtype=bool) & self._driven)
        target, term = np.append(later, targets), np.append(earlier, strongest[targets, sources])
        p_value = p_values(margin[target, term], 1, spare[target, 0].clip(1))
        p_value = self._weighted(p_value, target, term)
        presents = fit.chosen[:, :size].dot(bits(size))[target]
        passed = p_value <= self._level
        mirrored = margin[earlier, later] * self._unlike[later, earlier]
        passed[: len(later)] |= p_values(mirrored, 1, spare[earlier, 0].clip(1)) <= self._level / 2
        columns: tuple[Any, ...] = target, term, p_value, margin[target, term], presents
        self._record(outcome, *(column[~passed] for column in columns))
        target, term = target[passed], term[passed]
        return Tests(target, term, ~self._descendants[target], fit.chosen[target])

    def _first_lags(self, tests: Tests) -> Tests:
        """The lags of a designed input act together, and the strongest among them may be idle
        alone. So the first that its target uses is tested too."""
        size, source = self._terms.size, tests.term % self._terms.size
        used = tests.parents & (self._terms.all % size == source[:, None])
        first = used[:, size:].argmax(axis=1) + size
        wanted = used[:, size:].any(axis=1) & (tests.term >= size) & ~self._driven[source, 0]
        return Tests._make(each[wanted] for each in tests._replace(term=first))

    def _in_other_orders(self, tests: Tests) -> list[Tests]:
        """The same tests in each plausible order, one move away, in which their link vanishes."""
        order, size = self._order, self._terms.size
        plausible, beside_copies = np.multiply(tuning.PLAUSIBLE, self._terms.rows**0.5)
        losses = order.alternatives(beside_copies)
        if not (families := list(losses)):
            return []
        mover = np.array([node for node, _ in families])
        earlier = indicators((mask for _, mask in families), size)
        later = indicators((order.scores.near[node] ^ mask for node, mask in families), size)
        parents = order.scores.chosen(families)
        chosen = parents[:, :-1].reshape(len(mover), -1, size)
        # [move, source]: Test 1 needs the source in front, and Test 2 takes it anywhere.
        vanishes = np.stack([~chosen[:, 0] & ~later, ~chosen[:, 1:].any(axis=1)])
        vanishes &= np.array([*losses.values()])[:, None] <= plausible
        # Given a near copy of the target, so little error is left that any term may stand in.
        copies = ~self._fit.chosen[mover, :size] & (self._rank[mover] > tuning.PROXY_SHARE)
        vanishes[1] |= (chosen[:, 0] & copies).any(axis=1)[:, None]
        tested = np.full((2, size, size), -1)
        past, source = tests.term >= size, tests.term % size
        tested[past.astype(int), tests.target, source] = tests.term
        tested[0, source[~past], tests.target[~past]] = tests.target[~past]
        kind, move, source = np.nonzero(vanishes & (tested[:, mover] >= 0) & self._driven[mover])
        presents = earlier[move] | (later[move].astype(np.float32) @ self._descendants == 0)
        presents[np.arange(len(move)), mover[move]] = False
        return [Tests(mover[move], tested[kind, mover[move], source], presents, parents[move])]

    def _given(self, tests: Tests) -> Marks:
        """The terms that each test is given."""
        terms, size, (target, term, presents, parents) = self._terms, self._terms.size, tests
        each, source, past = np.arange(len(term)), term % size, term >= size
        presents = presents & (np.arange(size) != source[:, None])
        allowed = self._allowed(target, presents)
        allowed &= (terms.all % size != source[:, None]) | ~past[:, None]
        # The source's oldest lag stands in for whatever drove it before the first lag in use.
        controls, oldest = allowed.copy(), terms.moments.lags
        controls[each, oldest * size + source] = terms.oldest[term // size] < oldest
        # Nothing drove an input, and its target's own lags could only rebuild it from its effect.
        ends = (terms.all % size == source[:, None]) | (terms.all % size == target[:, None])
        controls &= ~(ends & past[:, None] & ~self._driven[source])
        parents = parents | self._strong[target] | self._strong[source] & ~past[:, None]
        given = parents & allowed | terms.regress(term, controls).chosen
        # Terms that nearly pay are given too. On few rows they lower the error that hides a link.
        allowed[each, term] = True
        given |= self._order.scores.nearly_paying(target, allowed, parents)
        given[each, term] = False
        return given

    def _test(self, outcome: Outcome, target: Indices, term: Indices, given: Marks) -> None:
        """Record each test at its best term, and that at its weakest set. Only that set is put to
        the robust test."""
        terms, size, ends = self._terms, self._terms.size, np.c_[term, target]
        margin, p_value = Tables(terms, given, ends).test(self._weights, robust=False)
        weakest = _least(-p_value, np.where(term[:, None] < size, np.sort(ends), ends) @ [size, 1])
        columns: tuple[Any, ...] = target, term, given, margin, p_value
        target, term, given, margin, p_value = (each[weakest] for each in columns)
        if self._weights:
            # A feedthrough may run either way, and shows best under its true target's weights.
            (twice,) = np.nonzero(self._unlike[target, term % size] & (term < size))
            ends = np.vstack([np.c_[term, target], np.c_[target, term][twice]])
            both = Tables(terms, np.vstack([given, given[twice]]), ends).test(
                self._weights, robust=True
            )
            margin, p_value = (each[: len(term)] for each in both)
            p_value[twice] = 2 * np.minimum(p_value[twice], both[1][len(term) :])
        p_value, presents = self._weighted(p_value, target, term), given[:, :size].dot(bits(size))
        best = _least(p_value, ((term >= size) * size + term % size) * size + target)
        self._record(outcome, target[best], term[best], p_value[best], margin[best], presents[best])

    def _allowed(self, targets: Indices, presents: Marks) -> Marks:
        """Every past term, and as many of these presents as a set may hold."""
        if self._max_set is not None:
            weakness = np.where(presents, -self._rank[targets], np.inf)
            presents = presents & (weakness.argsort(axis=1).argsort(axis=1) < self._max_set)
        return self._terms.with_presents(presents)

    def _weighted(self, p_value: Floats, target: Indices, term: Indices) -> Floats:
        """Bonferroni's bound, where a pair's level is shared among its present and the blocks of
        lags each way, in thirds of that level. The pair's own data have no say in its shares."""
        block, source = np.divmod(term, self._terms.size)
        counts = np.bincount(self._shown.ravel() + 1, minlength=len(self._terms.oldest) + 1)[1:]
        own = np.stack([self._shown[target, source], self._shown[source, target]])
        others, alike = counts.sum() - (own >= 0).sum(0), counts[block] - (own == block).sum(0)
        learnt = np.minimum(others / (others + tuning.PRIOR_LINKS), tuning.LEARNT_SHARE)
        fixed, ways = np.where(block, self._terms.share[term], 1), np.where(block, 2, 1)
        share = (1 - learnt) * fixed + learnt * TESTS_OF_A_PAIR * alike / others.clip(1) / ways
        return np.minimum(p_value / share, 1)

    def _record(
        self,
        outcome: Outcome,
        target: Indices,
        term: Indices,
        p_value: Floats,
        margin: Floats,
        presents: Indices,
    ) -> None:
        size, rows = self._terms.size, self._terms.moments.rows
        evidence = evidence_of(rows, self._weights is not None, f"at level {self._level:.3g}")
        for findings, past in zip(outcome.values(), (False, True), strict=True):
            mine = np.flatnonzero((term >= size) == past)
            ends = np.stack([term[mine] % size, target[mine]])
            at = tuple(ends if past else np.sort(ends, axis=0))
            findings.verdict[at] = p_value[mine] <= self._level
            findings.strength[at], findings.margin[at] = -p_value[mine], margin[mine]
            findings.pasts[at], findings.presents[at] = all_nodes(len(mine), size), presents[mine]
            findings.evidence[at] = evidence


def _least(values: Floats, groups: Indices) -> Indices:
    """The place of the least value in each group."""
    rising = np.argsort(values, kind="stable")
    return rising[np.unique(groups[rising], return_index=True)[1]]
