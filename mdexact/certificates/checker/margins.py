"""Bounds on the margins of a test's sets, in integers, from bounds on the covariances.

The error of a target given some presents is the last pivot when they are eliminated in turn. Each
step rounds an entry by less than 1, which is as if that entry had been so changed from the start.
The pivots are thus exact for a matrix of order n that differs by less than n in each entry, and so
by less than n² in norm. Each bound is first moved outwards by that much. Pivots grow with the
matrix as long as all are positive.
"""

from collections.abc import Callable
from typing import NamedTuple

from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import Rejected
from mdexact.certificates.checker.matrices import Rows
from mdexact.certificates.checker.sets import Given, Nodes, Search, Test, given_of, mask

_SPARE_BITS = 16
"""So many more bits make n² a fraction of a unit, on the most nodes that a certificate may have."""


class Covariances(dict[tuple[int, int], "_Entry"]):
    """For each pair of nodes, its entries in two integer matrices round V times 2^`self.unit`."""

    def __init__(self, below: Rows, above: Rows, unit: int, budget: Budget) -> None:
        self.unit, self._below, self._above = unit + _SPARE_BITS, below, above
        self.bits = max(row[k] for k, row in enumerate(above)).bit_length()
        self.budget = budget

    def __missing__(self, pair: tuple[int, int]) -> "_Entry":
        j, i = sorted(pair)
        room = len(self._below) ** 2 * (i == j)
        entry = self[i, j] = self[j, i] = _Entry(self, i, j)
        low, high = self._below[i][j] << _SPARE_BITS, self._above[i][j] << _SPARE_BITS
        entry[0] = low - room, high + room
        return entry


class _Entry(dict[int, tuple[int, int]]):
    """One entry of both matrices, for each mask of the nodes that were eliminated."""

    __slots__ = "_i", "_j", "_table"

    def __init__(self, table: Covariances, i: int, j: int) -> None:
        self._table, self._i, self._j = table, i, j

    def __missing__(self, presents: int) -> tuple[int, int]:
        table, k = self._table, presents.bit_length() - 1
        rest = presents ^ 1 << k
        low, high = table[k, k][rest]
        if low <= 0:
            raise Rejected("the precision is too low to bound an error from below")
        (a, A), (b, B) = self[rest], table[self._i, k][rest]
        c, C = (b, B) if self._i == self._j else table[self._j, k][rest]
        found = self[presents] = a - b * c // low, A - B * C // high
        return found


class Margin(NamedTuple):
    """Bounds on 1 - error with / error without, each the nearest double to the exact one."""

    positive: bool
    """Decided in integers."""
    low: float
    high: float


def weakest_margins(
    test: Test, search: Search, named: Given, given: Callable[[Nodes], Covariances]
) -> tuple[dict[Given, Margin], int]:
    """The margins of the named set and of all that may be the weakest, and the count of sets.

    A set is left out only if its lower bound exceeds another's upper bound, which is at least 0.
    """
    found: dict[Given, Margin] = {}
    ceiling, count, wanted = 1.0, 0, mask(named.presents)
    for pasts, masks in search.groups(test):
        fewer, more = test.sides(Given(pasts, frozenset()))
        less, most, added = given(fewer.pasts), given(more.pasts), mask(more.presents)
        old, new = less[test.target, test.target], most[test.target, test.target]
        known = len(old) + len(new)
        old_shift, new_shift = max(most.unit - less.unit, 0), max(less.unit - most.unit, 0)
        kept = wanted if pasts == named.pasts else None
        for presents in masks:
            without, with_ = old[presents], new[presents | added]
            whole, part = without[0] << old_shift, with_[1] << new_shift
            low = (whole - part) / whole if whole > part else 0.0
            if low <= ceiling or presents == kept:
                positive = whole > part
                whole, part = without[1] << old_shift, max(with_[0], 0) << new_shift
                high = max(whole - part, 0) / whole
                found[given_of(pasts, presents)] = Margin(positive, low, high)
                ceiling = min(ceiling, high)
        count += len(masks)
        steps = (len(old) + len(new) - known) * masks[-1].bit_count() ** 2
        less.budget.spend(steps, max(less.bits, most.bits) / 2)
    return found, count
