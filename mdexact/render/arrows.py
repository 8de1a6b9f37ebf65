"""Graphs as nodes and arrows. One unit of the axes is one inch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle as Disc
from matplotlib.patches import Polygon, Rectangle
from matplotlib.path import Path

from mdexact.arrays import Floats
from mdexact.render import style
from mdexact.render.edges import LOOKS, NODE_LOOKS, Edge
from mdexact.render.layout import LOOP, Circle

_FONT = 10
_INSIDE = 0.3
"""Names up to so many inches wide are written inside their nodes."""
_LEVEL_NAMES = 20
"""Beyond so many nodes, names point away from the middle."""
_CLOSE_NAMES = 8
"""Beyond so many nodes, all names keep clear of the self-loops, and a line leads to each."""
_HEAD, _HALF_HEAD = 0.105, 0.045


class Arrows:
    """Draws graphs on the same nodes, in the same places. `edges` are those of all the graphs."""

    def __init__(
        self, nodes: Sequence[str], edges: Sequence[Edge], kinds: Mapping[str, str]
    ) -> None:
        self.kinds = kinds
        self.labels = {node: style.wrapped(node) for node in nodes}
        self.widths = {node: style.inches(label, _FONT) for node, label in self.labels.items()}
        self.level = len(nodes) <= _LEVEL_NAMES
        self.inside = self.level and max(self.widths.values()) <= _INSIDE
        self.circle = Circle(nodes, 0.19 if self.inside else 0.075)
        looped = {edge.source for edge in edges if edge.source == edge.target}
        self.leaders = len(nodes) > _CLOSE_NAMES and not self.inside
        rim = self.circle.radius + self.circle.disc + 0.06
        self.rims = {
            node: rim + LOOP * (node in looped or (self.leaders and bool(looped))) for node in nodes
        }
        points = np.array([p for n in nodes for p in (self.circle.centre(n), *self._extent(n))])
        self.low, self.high = points.min(axis=0) - 0.25, points.max(axis=0) + 0.25
        self.size = self.high - self.low
        self.margin = 0.0

    def draw(self, panel: Axes, edges: Sequence[Edge]) -> None:
        panel.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        panel.set_axis_off()
        routes = self.circle.routes(edges)
        taken: list[Floats] = []
        for k, (edge, route) in enumerate(zip(edges, routes, strict=True)):
            look, layer = LOOKS[edge.mark], 2 + bool(edge.mark)
            heads = _heads(route, edge, taken)
            if heads and np.allclose(heads[0][0], route[-1]):  # The line would blunt the tip.
                route = route[np.hypot(*(route - route[-1]).T) > 0.05]
            panel.plot(*route.T, **look.line, zorder=layer)
            for head in heads:
                panel.add_patch(Polygon(head, color=look.colour, linewidth=0.5, zorder=layer))
            if look.marker:
                spot = _clearest(route, routes[:k] + routes[k + 1 :])
                panel.plot(*spot, "o", color="white", markersize=12, zorder=4)
                panel.plot(*spot, **look.badge, zorder=5)
        for node in self.labels:
            self._node(panel, node)

    def key(self, heads: int, mark: str) -> Artist:
        """What stands for an edge in a legend."""
        look = LOOKS[mark]
        if mark:
            return Line2D([], [], **look.line, **look.badge)
        tips = [[(x - 9, -3.6), (x, 0), (x - 9, 3.6), (x - 9, -3.6)] for x in (14, 6)[:heads]]
        shape = Path.make_compound_path(*(Path(tip, closed=True) for tip in tips))
        return Line2D([], [], **look.line, marker=shape if heads else "", markersize=24, mew=0)

    def node_key(self, kind: str) -> tuple[Artist, str]:
        """What stands for a kind of node in a legend, and its label."""
        look = NODE_LOOKS[kind]
        shape, fill = "s" if kind == "sensor" else "o", look.outline.get("fc", "white")
        key = Line2D([], [], ls="", marker=shape, ms=11, mfc=fill, mec=look.outline["ec"])
        return key, look.label

    def _node(self, panel: Axes, node: str) -> None:
        x, y = self.circle.centre(node)
        kind, radius = self.kinds.get(node, ""), self.circle.disc
        fill = "white" if self.inside or self.kinds else "0.85"
        outline: dict[str, Any] = {"fc": fill, "zorder": 6} | NODE_LOOKS[kind].outline
        if kind == "sensor":
            half = 0.85 * radius
            panel.add_patch(Rectangle((x - half, y - half), 2 * half, 2 * half, **outline))
        else:
            panel.add_patch(Disc((x, y), radius, **outline))
        side, turn = "center", 0.0
        if not self.inside:
            across, up = self.circle.outward[node]
            if self.leaders:
                leader = np.c_[(x, y), self._anchor(node)]
                panel.plot(*leader, color=style.GUIDE, linewidth=0.7, zorder=1)
            x, y = self._anchor(node)
            if abs(across) > 1e-6 or not self.level:
                side = "left" if across > 0 else "right"
            if not self.level:
                turn = np.degrees(np.arctan2(up, across)) + 180 * (side == "right")
        text = panel.text(x, y, self.labels[node], size=_FONT, zorder=7, **style.LITERAL)
        text.set(ha=side, va="center", rotation=turn, rotation_mode="anchor", linespacing=1.2)

    def _anchor(self, node: str) -> Floats:
        """Level names fan out near the top and the bottom, where they would meet."""
        out, lines = self.circle.outward[node], self.labels[node].count("\n") + 1
        lift = (0.085 * lines + 0.3 * out[1] ** 16 * (len(self.labels) > 12)) * self.level
        return out * (self.rims[node], self.rims[node] + lift)

    def _extent(self, node: str) -> list[Floats]:
        """The outermost points of a node and its name."""
        out, width = self.circle.outward[node], self.widths[node]
        if self.inside:
            return [out * self.rims[node]]
        anchor, side = self._anchor(node), np.sign(round(out[0], 6))
        if not self.level:
            return [anchor + out * width]
        return [anchor + np.array([(side + end) * width / 2, 0]) for end in (-1, 1)]


def _heads(route: Floats, edge: Edge, taken: list[Floats]) -> list[Floats]:
    """The triangles of one edge, moved back along it until they are clear of those `taken`."""
    if not edge.heads:
        return []
    back = route[::-1]
    travelled = np.r_[0, np.hypot(*np.diff(back, axis=0).T).cumsum()]
    scale = 0.8 if edge.source == edge.target else 1.15 if LOOKS[edge.mark].width > 1.5 else 1

    def at(distances: Floats) -> Floats:
        return np.stack([np.interp(distances, travelled, column) for column in back.T], axis=-1)

    steps = np.arange(edge.heads) * _HEAD * scale
    for setback in np.arange(0, travelled[-1] * 0.45, 0.03):
        tips, bases = at(setback + steps), at(setback + steps + _HEAD * scale)
        gaps = np.reshape(taken, (-1, 1, 2)) - (tips + 2 * bases) / 3
        if (np.linalg.norm(gaps, axis=-1) > 0.115).all():
            break
    taken.extend((tips + 2 * bases) / 3)
    wings = (tips - bases)[:, ::-1] * (1, -1) * _HALF_HEAD / _HEAD
    return list(np.stack([tips, bases + wings, bases - wings], axis=1))


def _clearest(route: Floats, others: list[Floats]) -> Floats:
    """A point near the middle of an edge that lies on no other edge."""
    shares = 0.45 + np.array([0, -1, 1, -2, 2, -3, 3, -4]) * 0.06
    spots = route[(shares * len(route)).astype(int)]
    points = np.concatenate([route[:1], *others])
    room = np.linalg.norm(spots[:, None] - points, axis=-1).min(axis=1)
    return spots[np.minimum(room, 0.16).argmax()]
