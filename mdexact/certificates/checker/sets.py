"""The tests of a method and the conditioning sets of a search, listed from their definitions."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, permutations
from math import comb
from typing import NamedTuple

from mdexact.certificates.checker.document import VERSIONS
from mdexact.certificates.checker.neighbours import Neighbours
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM

SETS = 1_000_000
"""Conditioning sets of all the linked tests of one certificate."""

Nodes = frozenset[int]


class Given(NamedTuple):
    """The nodes whose past is known, and those of them whose present is too."""

    pasts: Nodes
    presents: Nodes


class Test(NamedTuple):
    kind: str
    source: int
    target: int

    def sides(self, others: Given) -> tuple[Given, Given]:
        """What the target is predicted from, without and with the source."""
        pasts = others.pasts | {self.source, self.target}
        if self.kind == "feedthrough":
            return Given(pasts, others.presents), Given(pasts, others.presents | {self.source})
        return Given(pasts - {self.source}, others.presents), Given(pasts, others.presents)


class Search:
    """Sets hold the observed nodes other than a test's source and target."""

    def __init__(
        self,
        net: LDIM,
        method: str,
        name: str | None,
        max_set: int | None,
        version: int = VERSIONS[-1],
    ) -> None:
        size = len(net.observed)
        self._everyone = frozenset(range(size))
        self._name, self._full_past = name, name not in ("exhaustive", "blanket")
        self._cap = size if max_set is None else max_set
        pairs = list(permutations(range(size), 2))
        self.tests = [Test("feedthrough", i, j) for i, j in pairs if i < j and method == "md"]
        self.tests += [Test("delayed", i, j) for i, j in pairs]
        self._masks = cache(_masks)
        self._neighbours, self._direct = Neighbours(net, version), net.is_directly_observed

    def holds(self, test: Test, others: Given) -> bool:
        """Whether the search, with no cap, has this set."""
        if self._full_past and others.pasts != self._others(test):
            return False
        return any(self._varied(others) <= pool for pool in self._pools(test))

    def has_pools_of(self, other: "Search") -> bool:
        """Whether each test draws its sets from the same nodes in both."""
        return all(self._pools(test) == other._pools(test) for test in self.tests)

    def capped(self, test: Test) -> bool:
        """Whether `max_set` keeps the test from some set."""
        return any(len(pool) > self._cap for pool in self._pools(test))

    def require_affordable(self, tests: Iterable[Test]) -> None:
        """Refuse tests that have too many sets, before any is listed."""
        count = sum(
            comb(len(pool), size) * (1 if self._full_past else 2**size)
            for test in tests
            for pool in self._pools(test)
            for size in range(min(len(pool), self._cap) + 1)
        )
        if count > SETS:
            other = "" if self._name == "local" else "the 'local' search, or "
            raise LimitError(
                f"The links have {count:.3g} conditioning sets, and a certificate's limit is "
                f"{SETS:,}. Use {other}a small max_set."
            )

    def groups(self, test: Test) -> Iterator[tuple[Nodes, list[int]]]:
        """Every set that the test must try: each set of pasts, with the masks of its presents.

        The masks come smallest first, and each once.
        """
        pools = self._pools(test)
        if self._full_past:
            masks = {presents for pool in pools for presents in _masks(pool, self._cap)}
            yield self._others(test), sorted(masks, key=int.bit_count)
        else:
            for chosen in (chosen for pool in pools for chosen in _subsets(pool, self._cap)):
                yield chosen, self._masks(chosen, len(chosen))

    def _varied(self, others: Given) -> Nodes:
        return others.presents if self._full_past else others.pasts

    def _others(self, test: Test) -> Nodes:
        return self._everyone - {test.source, test.target}

    def _pools(self, test: Test) -> list[Nodes]:
        others = self._others(test)
        if self._name in ("exhaustive", "full-past"):
            return [others]
        near, ends = self._neighbours, (test.source, test.target)
        if self._name == "blanket":
            return [others & (near.blanket(test.source) | near.blanket(test.target))]
        if self._name != "local":
            return [frozenset()]
        if self._direct:
            return [others & near.by_feedthrough(end) for end in ends]
        return [others & near.of_pair(*ends)]


def mask(nodes: Nodes) -> int:
    return sum(1 << node for node in nodes)


def given_of(pasts: Nodes, presents: int) -> Given:
    return Given(pasts, frozenset(node for node in pasts if presents >> node & 1))


def _masks(nodes: Nodes, most: int) -> list[int]:
    return list(map(mask, _subsets(nodes, most)))


def _subsets(nodes: Nodes, most: int) -> Iterator[Nodes]:
    for size in range(min(most, len(nodes)) + 1):
        yield from map(frozenset, combinations(sorted(nodes), size))
