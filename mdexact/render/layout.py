"""Where nodes and edges go, in inches. Nodes lie on a circle, so that all edges stay inside it
and all names outside."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from mdexact.arrays import Floats
from mdexact.render.edges import Edge

KEPT_ORDER = 6
"""Up to so many nodes keep their order, so that all graphs on them look alike."""
LOOP = 0.32
"""How far a self-loop reaches beyond its node."""
_LANE = 0.2
_STEPS = np.linspace(0, 1, 200)[:, None]


def untangled(nodes: Sequence[str], edges: Sequence[Edge]) -> list[str]:
    """An order round the circle that keeps edges short: a local optimum, with nothing random."""
    size = len(nodes)
    if size <= KEPT_ORDER:
        return list(nodes)
    linked = np.zeros((size, size))
    for edge in edges:
        linked[nodes.index(edge.source), nodes.index(edge.target)] = 1
    linked = np.maximum(linked, linked.T)
    gaps = abs(np.subtract.outer(range(size), range(size)))
    lengths = np.minimum(gaps, size - gaps)
    moves = np.array([_moved(size, *move) for move in product(range(size), repeat=2)])
    sources, targets = np.nonzero(np.triu(linked))
    found = []
    for stride in (k for k in range(1, size) if np.gcd(k, size) == 1):
        places = np.arange(size) * stride % size
        while True:
            costs = lengths[moves[:, places[sources]], moves[:, places[targets]]].sum(axis=1)
            if costs.min() == costs[0]:
                break
            places = moves[costs.argmin(), places]
        found.append((costs[0], ((places - places[0]) % size).tolist()))
    return [nodes[k] for k in np.argsort(min(found)[1])]


def _moved(size: int, start: int, end: int) -> list[int]:
    """The new place of each node when the one at `start` goes to `end`."""
    places = list(range(size))
    places.insert(start, places.pop(end))
    return places


class Circle:
    """Nodes of radius `disc`, clockwise from the top left."""

    def __init__(self, nodes: Sequence[str], disc: float) -> None:
        size = len(nodes)
        self.disc, self.radius = disc, max(0.8 + 0.09 * size, (0.11 + disc / 4) * size)
        self.radius *= size > 1
        angles = np.pi / 2 + np.pi * (1 - 2 * np.arange(size)) / size
        self.outward = dict(zip(nodes, np.c_[np.cos(angles), np.sin(angles)], strict=True))
        self._place = {node: k for k, node in enumerate(nodes)}

    def centre(self, node: str) -> Floats:
        return self.radius * self.outward[node]

    def routes(self, edges: Sequence[Edge]) -> list[Floats]:
        """The points of each edge, from rim to rim. Edges of one pair run side by side."""
        lanes = defaultdict(list)
        for edge in edges:
            lanes[frozenset(edge[:2])].append(edge)
        routes = []
        for edge in edges:
            shared = lanes[frozenset(edge[:2])]
            lane = shared.index(edge) - (len(shared) - 1) / 2
            points = (
                self._loop(edge.source) if edge.source == edge.target else self._arc(edge, lane)
            )
            clear = [np.hypot(*(points - self.centre(end)).T) >= self.disc for end in edge[:2]]
            routes.append(points[clear[0] & clear[1]])
        return routes

    def _arc(self, edge: Edge, lane: float) -> Floats:
        """A parabola, bowed towards the middle where it has to pass other nodes."""
        start, end = self.centre(edge.source), self.centre(edge.target)
        size, gap = len(self._place), self._place[edge.target] - self._place[edge.source]
        length, middle = np.hypot(*(end - start)), (start + end) / 2
        passes = size > KEPT_ORDER and 1 < abs(gap) < size - 1
        across = np.sign(gap) * (end - start)[::-1] * (1, -1) / length
        bow = min(0.45 * length, 0.35 * self.radius) / self.radius * passes
        control = middle * (1 - bow) + 2 * _LANE * lane * across * min(1, length / 1.2)
        return (1 - _STEPS) ** 2 * start + 2 * _STEPS * (1 - _STEPS) * control + _STEPS**2 * end

    def _loop(self, node: str) -> Floats:
        """A drop that points outwards."""
        out, angles = self.outward[node], np.pi * _STEPS
        reach = (self.disc + LOOP) * np.sin(angles)
        width = LOOP / 2 * np.sin(2 * angles) * np.sin(angles) ** 0.7
        return self.centre(node) + reach * out + width * out[::-1] * (-1, 1)
