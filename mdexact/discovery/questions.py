"""The questions that the algorithms ask, and what a source must do to answer them.

Every question conditions on the whole past of a set U and on some present values S. With V(U) the
covariance of all presents given that past, the error of predicting a target is its Schur complement
in V(U) on S. A question's margin is 1 - error with the source / error without it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures import twofold
from mdexact.arrays import Floats, Indices
from mdexact.discovery.tables import Shared, Table
from mdexact.model.nodesets import Masks, bits
from mdexact.oracle.verdict import Evidence

_CHUNK = 2**16
"""Questions evaluated at once: enough to outweigh overhead, few enough to stay in the cache."""


class Part(Enum):
    """What a question adds of its source."""

    PRESENT = "present"
    """Test 1. The source's past is on both sides."""
    PAST = "past"
    """Test 2."""
    BOTH = "both"
    """Directed information: the present and the past together."""


@dataclass(frozen=True)
class Questions:
    """One row for each (source, target, pasts), asked once for every subset of its pool.

    Column c of an answer has the presents of `fixed`, and those of the pool at the bits of c.
    """

    part: Part
    size: int
    """The nodes in the network."""
    source: Indices
    target: Indices
    pasts: Masks
    """The pasts on the side that has the source."""
    fixed: Indices
    pool: Indices

    @property
    def have_all_pasts(self) -> bool:
        """Whether every question gives every past, on the side that has the source."""
        return bool((self.pasts == (1 << self.size) - 1).all())

    @property
    def pasts_without(self) -> Masks:
        if self.part is Part.PRESENT:
            return self.pasts
        return self.pasts & ~bits(self.size)[self.source]

    def presents(self, rows: Indices, columns: Indices) -> Masks:
        """The presents given on both sides of some of the questions."""
        bit = bits(self.size)
        chosen = columns[:, None] >> np.arange(self.pool.shape[1]) & 1
        return bit[self.fixed[rows]].sum(axis=1) + (bit[self.pool[rows]] * chosen).sum(axis=1)

    def only(self, rows: slice | NDArray[np.bool_]) -> "Questions":
        arrays = self.source, self.target, self.pasts, self.fixed, self.pool
        return Questions(self.part, self.size, *(array[rows] for array in arrays))

    def chunks(self) -> Iterator["Questions"]:
        """The same questions, in pieces of bounded memory."""
        if 1 << self.pool.shape[1] > _CHUNK:
            for fixed in self.fixed, np.hstack([self.fixed, self.pool[:, :1]]):
                yield from replace(self, fixed=fixed, pool=self.pool[:, 1:]).chunks()
            return
        width = self.fixed.shape[1] + self.pool.shape[1]
        step = max(1, _CHUNK // ((1 << self.pool.shape[1]) + width**2 // 8))
        for start in range(0, len(self.source), step):
            yield self.only(slice(start, start + step))


class Covariances(Protocol):
    def prepare(self, batches: Sequence[Questions]) -> None:
        """Compute, in batches, what these questions will need."""

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        """For each row, V(pasts) on the nodes `among`, in fixed units, and its relative error.

        Its entries are doubles or `twofold` numbers.
        """


def margins(covariances: Covariances, questions: Questions) -> tuple[Floats, Floats]:
    """The margin of each question, and for each row the summed errors of its covariances."""
    source, target = questions.source[:, None], questions.target[:, None]

    def conditioned(pasts: Masks, fixed: Indices, *kept: Indices) -> tuple[list[Floats], Floats]:
        V, slack = covariances.blocks(pasts, np.hstack([fixed, questions.pool, *kept]))
        return _given_subsets(V, fixed.shape[1], questions.pool.shape[1]), slack

    fixed = questions.fixed
    if questions.part is Part.PRESENT:
        (first, second), slack = conditioned(questions.pasts, fixed, source, target)
        first, second = twofold.rounded(first), twofold.rounded(second)
        return (first[1] ** 2 / (first[0] * second[0])).T, slack
    known = fixed if questions.part is Part.PAST else np.hstack([fixed, source])
    (more,), slack = conditioned(questions.pasts, known, target)
    (fewer,), more_slack = conditioned(questions.pasts_without, fixed, target)
    gain = _operations(fewer).subtract(fewer[0], more[0])
    return (twofold.rounded(gain) / twofold.rounded(fewer[0])).T, slack + more_slack


def _given_subsets(stack: Floats, fixed: int, optional: int) -> list[Floats]:
    """Condition on the first variables and on every subset of the next.

    Returns the upper triangle of the rest, as [i][j - i, subset, row]. Each Cholesky step doubles
    the subsets in place, so no entry is copied or computed twice. Proofs allow for its rounding.
    """
    V, do = np.ascontiguousarray(stack.transpose(1, 2, 0))[:, :, None], _operations(stack)
    for _ in range(fixed):
        column = do.divide(V[1:, 0], do.sqrt(V[0, 0]))
        V = do.subtract(V[1:, 1:], do.multiply(column[:, None], column[None]))
    shapes = ((len(V) - i, 1 << min(i, optional), len(stack)) for i in range(len(V)))
    upper = [np.empty(shape, V.dtype) for shape in shapes]
    for i, entries in enumerate(upper):
        entries[:, :1] = V[i, i:]
    for k in range(optional):
        column, half = do.divide(upper[k][1:], do.sqrt(upper[k][0])), 1 << k
        for i, entries in enumerate(upper[k + 1 :]):
            given = entries[:, half : 2 * half]
            do.multiply(column[i], column[i:], out=given)
            do.subtract(entries[:, :half], given, out=given)
    return upper[optional:]


def _operations(numbers: NDArray[Any]) -> ModuleType:
    return twofold if numbers.dtype == twofold.DTYPE else np


class Findings:
    """What is known of one test for every [source, target]: its weakest set so far, and a verdict.

    Test 1 is symmetric, and uses source < target only.
    """

    NO_LINK, LINK, UNDECIDED, UNTESTED = range(4)

    def __init__(self, size: int) -> None:
        shape = size, size
        self.size = size
        self.capped = False
        """Whether a cap kept some test from trying all its sets."""
        self.unlisted: set[tuple[int, int]] = set()
        """The tests whose sets were proved by bounds. Their weakest set is the weakest found."""
        self.verdict = np.full(shape, self.UNTESTED, np.int8)
        self.strength = np.full(shape, np.inf)
        """How the source ranks sets, lowest first: by margin, or by minus the p-value."""
        self.margin = np.zeros(shape)
        wide = bits(size).dtype == object
        self.pasts: Table = Shared(size, 0) if wide else np.zeros(shape, np.int64)
        self.presents: Table = Shared(size, 0) if wide else np.zeros(shape, np.int64)
        self.evidence: Table = Shared(size, None) if wide else np.empty(shape, object)

    def standing(self, symmetric: bool) -> tuple[Indices, Indices]:
        """The sources and targets of the tests that no set has separated yet."""
        standing = self.verdict != self.NO_LINK
        np.fill_diagonal(standing, False)
        source, target = np.nonzero(np.triu(standing) if symmetric else standing)
        return source, target

    def standing_tests(self, part: Part) -> list[tuple[int, int]]:
        """What `standing` gives for the test of this part, as (source, target) pairs."""
        sources, targets = self.standing(symmetric=part is Part.PRESENT)
        return list(zip(sources.tolist(), targets.tolist(), strict=True))

    def record(
        self, questions: Questions, strength: Floats, margin: Floats, evidence: Evidence
    ) -> None:
        """Keep, for each test, the weakest of these questions if it is the weakest so far.

        A test so updated counts as a link, until the source finds that the set separates.
        """
        column = strength.argmin(axis=1)
        least = strength[np.arange(len(column)), column]
        test = questions.source, questions.target
        np.minimum.at(self.strength, test, least)
        (rows,) = np.nonzero(least == self.strength[test])
        test, column = (test[0][rows], test[1][rows]), column[rows]
        self.verdict[test] = self.LINK
        self.margin[test] = margin[rows, column]
        self.pasts[test] = questions.pasts[rows]
        self.presents[test] = questions.presents(rows, column)
        self.evidence[test] = evidence


@dataclass(frozen=True)
class Cost:
    """What some tests will take, known before any of their sets is listed."""

    sets: int
    pasts: int
    """At most so many different sets of pasts."""
    full_past: bool = False
    """Whether no question leaves out any past but its source's."""


class Source(Protocol):
    """Answers questions: by proof, on a grid, or by F-test."""

    nodes: tuple[str, ...]

    def prune(
        self, feedthrough: Findings, delayed: Findings, full_past: bool, presents: bool
    ) -> None:
        """Mark as NO_LINK the tests that are known to separate without a search. The separating
        sets must hold all pasts if `full_past`, and may hold presents only if `presents`."""

    def afford(self, cost: Cost) -> None:
        """Refuse work that is too large to finish."""

    def run(self, batches: Sequence[Questions], findings: Findings) -> None:
        """Ask all the questions, and update the weakest set and the verdict of their tests."""

    def two_sided(self) -> Findings:
        """The pairs that the non-causal Wiener filter joins."""
