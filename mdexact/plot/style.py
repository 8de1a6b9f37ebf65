"""What all figures share. Colour never carries meaning alone, so they can be printed in grey."""

import os
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdexact.errors import InputError
from mdexact.output import replacing

GUIDE = "0.8"
"""The grey of lines that only guide the eye."""
_COLOURS = ("#e69f00", "#2c9c7a", "#1f5fa8", "#000000", "#b5487f")
_DASHES = ((0, (1, 1)), (0, (4, 1.5, 1, 1.5)), (0, (4, 2)), "solid")
_WIDTHS = (2.6, 2.0, 1.6, 1.1)


class Sheet(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def panels(rows: int, columns: int, side: float = 3.4) -> tuple[Figure, list[Axes]]:
    """A figure of square panels, each `side` inches wide."""
    figure = Sheet(figsize=(columns * side, rows * side))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize="small")
    return figure, axes


def line(index: int) -> dict[str, Any]:
    """The keywords for one of several curves. Later ones are thinner, so as not to hide others."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": _WIDTHS[index % len(_WIDTHS)],
    }


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure in the format that the suffix of `path` names."""
    formats = figure.canvas.get_supported_filetypes()
    if os.path.splitext(path)[1][1:].lower() not in formats:
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .pdf or .svg.")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
