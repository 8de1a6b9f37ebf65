"""Arguments and options that several commands share. The library validates their values."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

import mdexact as mx
from mdexact.errors import InputError
from mdexact.output import replacing, require_distinct

if TYPE_CHECKING:
    from mdexact.display import Drawn
    from mdexact.model.ldim import LDIM

Model = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A TOML or JSON file, or a name from `mdexact examples`."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Give a parameter this value. Repeatable."),
]
Method = Annotated[str, typer.Option(metavar="NAME", help="The reconstruction method.")]
Search = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="Which sets to try: exhaustive, blanket, full-past or local."
    ),
]
Engine = Annotated[
    str, typer.Option(metavar="NAME", help="exact, which proves, or grid, which does not.")
]
Forbid = Annotated[
    list[str] | None, typer.Option(metavar="LINKS", help="Links known to be absent: 'a->b,b->c'.")
]
Require = Annotated[
    list[str] | None, typer.Option(metavar="LINKS", help="Links known to be present.")
]
Order = Annotated[
    list[str] | None,
    typer.Option(metavar="NODES", help="A causal order of the feedthroughs, first to last: a,b,c."),
]
MaxSet = Annotated[
    int | None, typer.Option(min=0, metavar="K", help="Try only sets of at most K nodes.")
]
Orient = Annotated[bool, typer.Option("--orient", help="Orient feedthrough links where possible.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Plot = Annotated[
    str | None, typer.Option(metavar="FILE", help="Also draw the result, as .png, .pdf or .svg.")
]


@contextmanager
def picture(path: str | None, *inputs: str) -> Iterator[Callable[["Drawn"], None]]:
    """Yield the function that draws a result for `--plot`. A bad path is refused at once."""
    if path is None:
        yield lambda result: None
        return
    from mdexact.plot import style

    style.require_format(path)
    require_distinct(path, *inputs)
    with replacing(path) as scratch:
        yield lambda result: result.plot().savefig(scratch, dpi=style.DPI)


def comma_separated(values: Iterable[str] | None) -> list[str]:
    """The items of a repeatable option, each use of which may hold several."""
    return [item for value in values or () for item in map(str.strip, value.split(",")) if item]


def knowledge(
    forbid: list[str] | None, require: list[str] | None, order: list[str] | None
) -> dict[str, list[str]]:
    """The keywords for prior knowledge that these options stand for."""
    options = {"forbidden": forbid, "required": require, "order": order}
    return {keyword: comma_separated(values) for keyword, values in options.items()}


def load_model(model: str, settings: Iterable[str] | None) -> "LDIM":
    """The model that MODEL and the `--set` options describe."""
    values = {}
    for setting in comma_separated(settings):
        name, _, value = map(str.strip, setting.partition("="))
        if not name or not value:
            raise InputError(f"--set takes NAME=VALUE, such as a=0.3, but got {setting!r}.")
        if name in values:
            raise InputError(f"--set gives the parameter {name!r} twice. Keep one.")
        values[name] = value
    return mx.load(model, values)
