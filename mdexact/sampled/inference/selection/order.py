"""A causal order of the presents, by the best order score search (Andrews et al., 2023).

Each node in turn moves to the place where the score of the whole order is least. Where that stalls
in a wrong order, needless feedthroughs close triangles. So all orders of the few nodes around each
triangle are then compared, by dynamic programming over subsets (Silander and Myllymäki, 2006).
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import or_

import numpy as np

from mdexact.arrays import Floats
from mdexact.model.nodesets import mask_of, members
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.scores import Family, Scores
from mdexact.sampled.inference.selection.stepwise import Marks

_TIE = 3
"""Decimals to which scores are compared, so that rounding never decides between equal orders."""


class CausalOrder:
    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self._arrange(scores.first_order.tolist())
        self._move(self.nodes)
        if self._reorder_triangles():
            self._move(self.nodes)
        scores.prepare(family for node in self.nodes for family in self._families(node)[1])

    def parents(self) -> Marks:
        """[node, term]: what each node's regression selects in this order."""
        return self.scores.chosen(list(enumerate(self.before)))

    def places(self, node: int) -> tuple[list[int], list[Family], list[float]] | None:
        """A node's neighbours in order and, for each place among them, its family and how much
        worse the order would score. None if some of those scores are not known yet."""
        neighbours, families = self._families(node)
        try:
            values = [self.scores[family] for family in families]
        except KeyError:
            return None
        passed = accumulate(map(float.__sub__, values[2::3], values[1::3]), initial=0.0)
        totals = list(map(float.__add__, passed, values[::3]))
        now = totals[self.before[node].bit_count()]
        return neighbours, families[::3], [round(total - now, _TIE) for total in totals]

    def alternatives(self, most: float) -> dict[Family, float]:
        """The families that differ from this order's in any order one move away, if that scores
        worse by at most so much, each with the least such loss."""
        found: dict[Family, float] = {}
        for node in self.nodes:
            neighbours, families, changes = self.places(node) or ([], [], [])
            now = self.before[node].bit_count()
            for at, change in enumerate(changes):
                if change <= most and at != now:
                    passed = neighbours[min(now, at) : max(now, at)]
                    for family in families[at], *((k, self.before[k] ^ 1 << node) for k in passed):
                        found[family] = min(change, found.get(family, change))
        return dict(sorted(found.items()))

    def _families(self, node: int) -> tuple[list[int], list[Family]]:
        """A node's neighbours in order, and the families that moving it can give: its own at the
        front, and for each neighbour three more: the neighbour's with the node, the neighbour's
        without it, and the node's just after the neighbour."""
        neighbours = sorted(self.scores.neighbours[node], key=self.place.__getitem__)
        families, mask, bit = [(node, 0)], 0, 1 << node
        for other in neighbours:
            mask |= 1 << other
            theirs = self.before[other]
            families += (other, theirs | bit), (other, theirs & ~bit), (node, mask)
        return neighbours, families

    def _arrange(self, nodes: list[int]) -> None:
        self.nodes, self.place = nodes, np.argsort(nodes).tolist()
        earlier = list(accumulate((1 << node for node in nodes), or_, initial=0))
        self.before = [earlier[self.place[k]] & near for k, near in enumerate(self.scores.near)]
        """For each node, the mask of its neighbours that come before it."""

    def _move(self, unsettled: Iterable[int]) -> None:
        """Every move lowers the score, so this ends. All the scores of a round are one batch."""
        while pending := sorted(unsettled, key=self.place.__getitem__):
            self.scores.prepare(family for node in pending for family in self._families(node)[1])
            unsettled = set(pending)
            for node in pending:
                if not (places := self.places(node)):
                    continue
                unsettled.remove(node)
                neighbours, families, changes = places
                if min(changes) >= 0:
                    continue
                now, best = self.before[node].bit_count(), changes.index(min(changes))
                nodes = [other for other in self.nodes if other != node]
                nodes.insert(nodes.index(neighbours[best - 1]) + 1 if best else 0, node)
                self.nodes, self.place = nodes, np.argsort(nodes).tolist()
                self.before[node] = families[best][1]
                for other in neighbours[min(now, best) : max(now, best)]:
                    self.before[other] ^= 1 << node
                    unsettled.update(self.scores.neighbours[other])
                unsettled.update(neighbours)

    def _reorder_triangles(self) -> bool:
        """Give the nodes around each triangle their best order. True if any moved."""
        parents = self.parents()[:, : len(self.nodes)]
        linked = [mask_of(np.flatnonzero(row).tolist()) for row in parents | parents.T]
        covered, changed = 0, False
        for node in self.nodes:
            corners = [other for other in members(linked[node]) if linked[node] & linked[other]]
            if corners and not covered >> node & 1:
                window = nearest([node, *sorted(corners, key=self.place.__getitem__)], linked, self)
                covered |= mask_of(window)
                changed |= self._permute(sorted(window, key=self.place.__getitem__))
        return changed

    def _permute(self, window: list[int]) -> bool:
        """Give a window's nodes their best order among the places that they hold."""
        scores, inside = self.scores, mask_of(window)
        places = [self.place[node] for node in window]
        ahead = [mask_of(self.nodes[:at]) & ~inside for at in places]
        between = [
            [other for other in self.nodes[start + 1 : stop] if scores.near[other] & inside]
            for start, stop in zip(places, [*places[1:], 0], strict=True)
        ]
        masks = subset_masks(window)
        steps = step_scores(scores, window, [m | ahead[m.bit_count() % len(window)] for m in masks])
        # An outside node between two places sees the window's nodes that were placed before it.
        passed = [
            [
                (o, (self.before[o] & ~inside | m) & scores.near[o])
                for o in between[m.bit_count() - 1]
            ]
            for m in masks
        ]
        scores.prepare(family for families in passed for family in families)
        steps += np.array([sum(map(scores.__getitem__, families)) for families in passed])[:, None]
        best, placed = least_totals(steps), len(masks) - 1
        order: list[int] = []
        while placed:
            last = min(
                reversed(list(members(placed))),
                key=lambda k: round(best[placed ^ 1 << k] + steps[placed ^ 1 << k, k], _TIE),
            )
            order.insert(0, window[last])
            placed ^= 1 << last
        if order != window:
            replacement = dict(zip(window, order, strict=True))
            self._arrange([replacement.get(node, node) for node in self.nodes])
        return order != window


def nearest(seeds: Sequence[int], linked: Sequence[int], order: CausalOrder) -> list[int]:
    """The seeds, and then the nodes with the most links to those taken, up to a window."""
    window = list(seeds[: tuning.WINDOW])
    while len(window) < tuning.WINDOW:
        inside = mask_of(window)
        outside = {other for node in window for other in members(linked[node] & ~inside)}
        if not outside:
            break
        window.append(
            max(outside, key=lambda k: ((linked[k] & inside).bit_count(), -order.place[k]))
        )
    return window


def subset_masks(window: Sequence[int]) -> list[int]:
    """Entry i is the mask of the window's nodes at the bits of i."""
    masks = [0]
    for node in window:
        masks += [mask | 1 << node for mask in masks]
    return masks


def window_families(scores: Scores, window: Sequence[int], presents: Sequence[int]) -> list[Family]:
    return [(node, mask & scores.near[node]) for mask in presents for node in window]


def step_scores(scores: Scores, window: Sequence[int], presents: Sequence[int]) -> Floats:
    """[subset, k]: the score of the window's node k when it follows a subset, with its presents."""
    families = window_families(scores, window, presents)
    scores.prepare(families)
    return np.array([scores[family] for family in families]).reshape(-1, len(window))


def least_totals(steps: Floats) -> Floats:
    """For each subset, the least sum of steps over all its orders. Leading axes are a batch."""
    subsets, width = np.arange(steps.shape[-2]), np.arange(steps.shape[-1])
    without = subsets[:, None] ^ 1 << width
    last = np.where(without < subsets[:, None], steps[..., without, width], np.inf)
    best = np.zeros(steps.shape[:-1])
    for _ in width:
        best[..., 1:] = (best[..., without] + last)[..., 1:, :].min(axis=-1)
    return best
