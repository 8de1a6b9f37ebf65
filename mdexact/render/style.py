"""What all figures share. Colour never carries meaning alone, so they can be printed in grey."""

import os
import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any, cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from mdexact.display import link_text, shortened
from mdexact.errors import InputError
from mdexact.output import replacing

GUIDE = "0.8"
"""The grey of lines that only guide the eye."""
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The keywords for any text that holds a user's names."""
FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg", "tif", "tiff", "webp")
DPI = 150
ALERT, BLUE = "#c8410b", "#1f5fa8"
_MARKERS = "os^DvPX*"
NAMED_CURVES = len(_MARKERS)
"""The most curves that one legend tells apart."""
_COLOURS = ("#e69f00", "#2c9c7a", BLUE, "#000000", "#b5487f")
_DASHES = ((0, (1, 1)), (0, (4, 1.5, 1, 1.5)), (0, (4, 2)), "solid")
_WIDTHS = (2.6, 2.0, 1.6, 1.1)


class Sheet(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()

    def show(self, warn: bool = True) -> None:
        """Hand the figure to pyplot, which opens a window and waits until it is closed."""
        from matplotlib import pyplot

        if not (self.canvas.manager and pyplot.fignum_exists(self.canvas.manager.num)):
            pyplot.figure(FigureClass=cast(Any, lambda *_, **__: self))
        pyplot.show()


def panels(
    rows: int, columns: int, width: float = 3.4, height: float = 3.4, extra: float = 0
) -> tuple[Figure, list[Axes]]:
    """A figure of panels, each of this size in inches, with `extra` height for what they share."""
    figure = Sheet(figsize=(columns * width, rows * height + extra))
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


def marked_line(index: int) -> dict[str, Any]:
    """The keywords for one of up to `NAMED_CURVES` curves, which their markers tell apart."""
    marks = {"marker": _MARKERS[index], "markersize": 5.5, "markevery": (0.03 + index / 60, 0.16)}
    return line(index) | marks | {"linestyle": "solid", "linewidth": 1.4}


def wrapped(name: str, width: int = 20) -> str:
    """A name on at most two lines, broken between words if that is possible."""
    name = shortened(name, 2 * width)
    if len(name) <= width:
        return name
    breaks = [m.end() for m in re.finditer(r"[ _./-]", name) if 4 < m.end() < len(name) - 4]
    cut = min(breaks, key=lambda at: abs(2 * at - len(name)), default=0)
    if max(cut, len(name) - cut) > width + 4:
        cut = len(name) // 2
    return f"{name[:cut].rstrip()}\n{name[cut:]}"


def inches(label: str, points: float) -> float:
    """The width of a label."""
    font, measure = FontProperties(size=points), text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in label.split("\n")) / 72


def link_label(test: str, source: str, target: str) -> str:
    return link_text(test, shortened(source, 24), shortened(target, 24))


def legend(owner: Axes | Figure, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """A legend of literal labels. Matplotlib would drop one that starts with an underscore."""
    if entries:
        handles, labels = zip(*entries, strict=True)
        box = owner.legend(handles, ["-"] * len(labels), frameon=False, fontsize=9, **options)
        for text, label in zip(box.get_texts(), labels, strict=True):
            text.set(text=label, **LITERAL)


def remark(panel: Axes, text: str) -> None:
    """Say why a panel is empty."""
    panel.text(0.5, 0.7, text, ha="center", color="0.3", fontsize=9, transform=panel.transAxes)


def require_format(path: str | os.PathLike[str]) -> None:
    if os.path.splitext(path)[1][1:].lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .pdf or .svg.")


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure in the format that the suffix of `path` names."""
    require_format(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=DPI)
