"""How results show themselves. The work is done in `mdexact.render`, which loads on first use."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Entry = TypeVar("Entry")


class Shown:
    """A result that a notebook shows as a short page."""

    def _repr_html_(self) -> str | None:
        return import_module("mdexact.render.pages").page(self)


class Drawn(Shown):
    """A result that also has a picture."""

    def plot(self, **options: Any) -> "Figure":
        """The picture. End a notebook cell with it, or call its `show()` or `savefig(path)`.

        Graphs take `nodes=`, the nodes to draw in order. Filters take `signals=` and `taps=`.
        """
        return import_module("mdexact.render.figures").figure(self, **options)


class Typeset(Shown):
    """A result with LaTeX of its own, which a notebook is spared where it would be long."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return import_module("mdexact.render.formulas").stand_ins(self)


def entry_for(result: object, table: Mapping[str, Entry]) -> Entry:
    """The entry for a result's class. Classes go by name, so that a table imports none of them."""
    names = (f"{c.__module__}.{c.__name__}".removeprefix("mdexact.") for c in type(result).__mro__)
    return next(table[name] for name in names if name in table)


def shortened(name: str, length: int) -> str:
    """A name on one line, without its middle if it is too long. Names mostly differ at the ends."""
    name = " ".join(name.split())
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"
