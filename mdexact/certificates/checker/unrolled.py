"""Zero by structure in format 2: d-separation in the model unrolled in time.

The lags of each signal are grouped into a few slots, one vertex for each. A set gives all of a
slot's values or none, so a connecting walk in the whole unrolled model is still one here, and a
separation here is one there.

Noises are vertices too, so the terms that no vertex shows are independent. Correlated noises get a
common parent. A variance of zero is a limit of positive ones, in which a zero margin stays zero
because the observed spectrum is positive.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache, reduce
from math import gcd
from operator import or_

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import ZERO, RationalFunction
from mdexact.certificates.checker.separation import connected
from mdexact.certificates.checker.sets import Given
from mdexact.model.ldim import LDIM

Slot = tuple[int, int]
"""How many kept samples ago, and how many steps before that one."""
Vertex = tuple[Hashable, Slot]
"""A signal is a node's index, or the label of a noise or a sensor."""
_NOW = 0, 0


class UnrolledGraph:
    def __init__(self, net: LDIM) -> None:
        self._every, self._depth = net.every, _depth(net.every)
        self._parents: dict[Vertex, set[Vertex]] = defaultdict(set)
        self._children: dict[Vertex, set[Vertex]] = defaultdict(set)
        self._span = range((self._depth + 1) * net.every)
        # Reflecting an unstable pole passes its target's whole equation through an all-pass filter.
        reflected = {target for _, target in net.unstable_links}

        def add_term(signal: Hashable, node: int, function: RationalFunction) -> None:
            later = (function.delay + lag for lag in self._span)
            self._join(signal, node, later if node in reflected else self._response(function))

        for node in reflected:
            self._join(node, node, (1 + lag for lag in self._span))
        for (source, target), link in net.links.items():
            add_term(source, target, link)
        # An all-pass filter leaves a noise white, but spreads its covariance with another in time.
        correlated = {node for pair in net.covariance for node in pair}
        for node, noise in enumerate(net.noise):
            if node in correlated or noise.coloured:
                add_term(("noise", node), node, noise.filter)
        for pair in net.covariance:
            for node in pair:
                self._join(("shared", pair), ("noise", node), [0])
        self._seen = [self._reading(net, node) for node in net.observed_indices]
        self._determining: dict[Vertex, set[Vertex]] = {}
        for node, noise in enumerate(net.noise):
            if noise.is_silent and node not in reflected:
                solvable = net.every == 1 and _is_invertible(1 - net.links.get((node, node), ZERO))
                for vertex in ((node, slot) for slot in _slots(net.every)):
                    parents = self._parents[vertex]
                    self._determining[vertex] = parents - {vertex} if solvable else parents

    def separates(self, target: int, fewer: Given, more: Given) -> bool:
        """Whether no walk joins the target's present to what `more` adds, given `fewer`.

        A vertex without noise is as good as given once its parents are.
        """
        given = self._vertices(fewer)
        added = self._vertices(more) - given
        while known := {v for v, parents in self._determining.items() if parents <= given} - given:
            given |= known
        start = self._seen[target], _NOW
        return added.isdisjoint(connected(start, given, self._parents, self._children))

    def _vertices(self, given: Given) -> set[Vertex]:
        kept = [(ago, 0) for ago in range(1, self._depth + 1)]
        pasts = {(self._seen[node], slot) for node in given.pasts for slot in kept}
        return pasts | {(self._seen[node], _NOW) for node in given.presents}

    def _reading(self, net: LDIM, node: int) -> Hashable:
        """The signal that is observed of a node: itself, if its sensor loses nothing."""
        if (sensor := net.sensors.get(node)) is None:
            return node
        undone = _is_invertible(sensor.filter) and (net.every == 1 or sensor.filter.is_constant)
        if undone and sensor.variance == 0:
            return node
        self._join(node, ("sensor", node), self._response(sensor.filter))
        return "sensor", node

    def _response(self, function: RationalFunction) -> set[int]:
        """The lags at which a filter may act, as far as they lead to different slots.

        The series of 1/a has only the powers that are multiples of the gcd of those in a.
        """
        b, a = ([k for k, tap in enumerate(taps) if tap != 0] for taps in function.delay_form())
        multiples = {gcd(*a) * count for count in self._span}
        return {first + later for first in b for later in multiples}

    def _join(self, parent: Hashable, child: Hashable, delays: Iterable[int]) -> None:
        oldest = self._depth * self._every
        within = frozenset(min(delay, oldest + delay % self._every) for delay in delays)
        for earlier, later in _edges(self._every, within):
            self._parents[child, later].add((parent, earlier))
            self._children[parent, earlier].add((child, later))


def _depth(every: int) -> int:
    """Kept samples share their slots from so many ago."""
    return max(2, -(-8 // every))


@lru_cache(maxsize=8)
def _slots(every: int) -> dict[Slot, list[int]]:
    """The lags of each slot, as far as the sum of any two that stand for all others."""
    depth, slots = _depth(every), defaultdict(list)
    for lag in range(2 * (depth + 1) * every):
        ago, steps = divmod(lag, every)
        slots[min(ago, depth), 4 if 4 <= steps <= every - 4 else steps].append(lag)
    return slots


@lru_cache(maxsize=256)
def _edges(every: int, delays: frozenset[int]) -> list[tuple[Slot, Slot]]:
    """The pairs of slots in which a lag of the first is a lag of the second plus a delay."""
    masks = {slot: sum(1 << lag for lag in lags) for slot, lags in _slots(every).items()}
    response, edges = sum(1 << delay for delay in delays), []
    for later, lags in _slots(every).items():
        reach = reduce(or_, (response << lag for lag in lags))
        edges += [(earlier, later) for earlier, mask in masks.items() if mask & reach]
    return edges


def _is_invertible(function: RationalFunction) -> bool:
    """Whether the inverse is causal and stable."""
    return bool(function) and function.delay == 0 and circle.all_inside(function.numerator)
