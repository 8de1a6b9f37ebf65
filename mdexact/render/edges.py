"""The edges and nodes that pictures show, and the look of each kind."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mdexact.render.style import ALERT, BLUE

PLAIN, SINGLE, DOUBLE = range(3)
"""Numbers of heads."""
HEAD_LABELS = {PLAIN: "feedthrough, unoriented", SINGLE: "feedthrough", DOUBLE: "delayed"}


class Edge(NamedTuple):
    source: str
    target: str
    heads: int
    mark: str = ""
    """A key of `LOOKS`."""


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    dashes: Any = "solid"
    marker: str = ""
    fill: str = "white"
    width: float = 2.0

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dashes, "linewidth": self.width}

    @property
    def badge(self) -> dict[str, Any]:
        return {"marker": self.marker, "mfc": self.fill, "mec": self.colour, "ms": 9, "mew": 1.4}


_DASHED = (0, (3, 1.5))
LOOKS = {
    "": Look("", "0.2", width=1.2),
    "uncovered": Look("hidden link, found", "0.2", (0, (5, 2.5)), width=1.2),
    "correlated": Look("correlated noises", "#17805f", (0, (4, 1.5, 1, 1.5)), "$\\sim$", width=1.3),
    "undecided": Look("undecided", "0.35", (0, (1, 1.6)), "$?$", width=1.4),
    "missed": Look("missed", BLUE, _DASHED, "o"),
    "hidden": Look("hidden by a feedthrough", BLUE, _DASHED, "s"),
    "indirect": Look("through latent nodes", "0.45", marker="o", fill="0.88", width=1.4),
    "false": Look("false", ALERT, marker="X", fill=ALERT),
    "mislabelled": Look("mislabelled", ALERT, marker="D"),
    "reversed": Look("reversed", ALERT, marker="*"),
}


class NodeLook(NamedTuple):
    label: str
    outline: dict[str, Any]
    written: str
    """The format of a name along the side of a matrix."""


NODE_LOOKS = {
    "": NodeLook("", {"ec": "black", "lw": 1.1}, "{}"),
    "latent": NodeLook(
        "latent", {"ec": "0.3", "lw": 1.1, "fc": "0.88", "ls": (0, (2, 1.5))}, "({})"
    ),
    "sensor": NodeLook("through a sensor", {"ec": "black", "lw": 1.1}, "[{}]"),
}
