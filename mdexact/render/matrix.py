"""Graphs that are too large for arrows, as matrices: like H, a row for each target."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mdexact.render import style
from mdexact.render.edges import DOUBLE, LOOKS, NODE_LOOKS, PLAIN, SINGLE, Edge

_NAMES = 40
"""The most names along one side."""
_SIDE = 5.6
_CELLS: dict[int, dict[str, Any]] = {
    PLAIN: {"marker": "s", "color": "0.6"},
    SINGLE: {"marker": "s", "color": "black"},
    DOUBLE: {"marker": "^", "color": "#17805f"},
}


class Matrix:
    """Draws graphs on the same nodes. An unoriented edge fills both of its cells."""

    def __init__(self, nodes: Sequence[str], kinds: Mapping[str, str]) -> None:
        self.place = {node: k for k, node in enumerate(nodes)}
        self.ticks = range(0, len(nodes), -(-len(nodes) // _NAMES))
        self.names = [
            NODE_LOOKS[kinds.get(nodes[k], "")].written.format(style.shortened(nodes[k], 24))
            for k in self.ticks
        ]
        self.size = np.full(2, _SIDE)
        self.margin = 0.45 + max(style.inches(name, 8) for name in self.names)

    def draw(self, panel: Axes, edges: Sequence[Edge]) -> None:
        size = len(self.place)
        cells: dict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)
        for source, target, heads, mark in edges:
            cell = self.place[source], self.place[target]
            cells[mark, heads] += [cell, cell[::-1]] if heads == PLAIN else [cell]
        side = float(np.clip(0.65 * 72 * _SIDE / size, 3, 9))
        for (mark, heads), places in sorted(cells.items()):
            symbol: dict[str, Any] = _symbol(heads, mark) | {"ms": max(side, 6) if mark else side}
            panel.plot(*np.transpose(places), **symbol, clip_on=False, zorder=3)
        panel.axline((0, 0), slope=1, color=style.GUIDE, linewidth=0.6)
        ends = -0.5 - size / 100, size - 0.5 + size / 100
        panel.set(xlim=ends, ylim=ends[::-1], xlabel="Source", ylabel="Target")
        panel.set_xticks(self.ticks, self.names, rotation=90, size=8, **style.LITERAL)
        panel.set_yticks(self.ticks, self.names, size=8, **style.LITERAL)
        panel.grid(color="0.93", linewidth=0.5)

    def key(self, heads: int, mark: str) -> Artist:
        """What stands for an edge in a legend."""
        return Line2D([], [], **_symbol(heads, mark))

    def node_key(self, kind: str) -> tuple[Artist, str]:
        """What stands for a kind of node in a legend, and its label."""
        look = NODE_LOOKS[kind]
        return Line2D([], [], linestyle=""), f"{look.written.format('name')}: {look.label}"


def _symbol(heads: int, mark: str) -> dict[str, Any]:
    look = LOOKS[mark]
    shape = look.badge | {"marker": look.marker or "^"} if mark else _CELLS[heads] | {"mew": 0}
    return shape | {"linestyle": ""}
