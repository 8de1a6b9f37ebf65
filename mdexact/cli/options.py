"""Arguments and options that several commands share. The library validates their values."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mdexact as mx
from mdexact.errors import InputError
from mdexact.output import replacing, require_distinct

if TYPE_CHECKING:
    from mdexact.display import Drawn
    from mdexact.model.ldim import LDIM

_MODEL = "A TOML or JSON file, or a name from `mdexact examples`."
Model = Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL)]
OptionalModel = Annotated[str | None, typer.Argument(metavar="[MODEL]", help=_MODEL)]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Give a parameter this value. Repeatable."),
]
Method = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="md, delayed-only, granger, extended-granger, two-step, directed-information or "
        "wiener.",
    ),
]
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
    list[str] | None,
    typer.Option(
        "--forbid", "--forbidden", metavar="LINKS", help="Links known to be absent: 'a->b,b->c'."
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option("--require", "--required", metavar="LINKS", help="Links known to be present."),
]
Order = Annotated[
    list[str] | None,
    typer.Option(metavar="NODES", help="A causal order of the feedthroughs, first to last: a,b,c."),
]
MaxSet = Annotated[int | None, typer.Option(metavar="K", help="Try only sets of at most K nodes.")]
Orient = Annotated[bool, typer.Option("--orient", help="Orient feedthrough links where possible.")]
Alpha = Annotated[float, typer.Option(metavar="A", help="The chance of a false link in a pair.")]
Lags = Annotated[int | None, typer.Option(metavar="P", help="Lags of every past. Default: chosen.")]
Distribution = Annotated[
    str, typer.Option(metavar="NAME", help="The noise: gaussian, uniform, laplace or student-t.")
]
Seed = Annotated[int, typer.Option(metavar="K", help="The same seed gives the same draws.")]
Jobs = Annotated[int | None, typer.Option(metavar="J", help="Workers. Default: all cores.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Latex = Annotated[bool, typer.Option("--latex", help="Write closed forms in LaTeX.")]
Digits = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Round closed forms to N significant digits.")
]
Inputs = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="Nodes that nothing in the network drives."),
]
Robust = Annotated[
    bool, typer.Option("--robust/--no-robust", help="Allow for changing variance and heavy tails.")
]
Clean = Annotated[
    bool | None,
    typer.Option("--clean/--no-clean", help="Take out cycles, trends and wild rows."),
]
Plot = Annotated[
    str | None, typer.Option(metavar="FILE", help="Also draw the result, as .png, .pdf or .svg.")
]


@contextmanager
def picture(path: str | None, *inputs: str) -> Iterator[Callable[["Drawn"], None]]:
    """Yield the function that draws a result for `--plot`. A bad path is refused at once."""
    if path is None:
        yield lambda result: None
        return
    from mdexact.render import style

    style.require_format(path)
    require_distinct([path], inputs)
    with replacing(path) as scratch:
        yield lambda result: result.plot().savefig(scratch, dpi=style.DPI)


def comma_separated(values: Iterable[str] | None, nodes: Sequence[str] = ()) -> list[str]:
    """The items of a repeatable option. A comma ends an item, unless it is in one of `nodes`."""
    names = sorted((node for node in nodes if "," in node), key=len, reverse=True)
    whole = "".join(rf"(?<![^\s,>]){re.escape(name)}(?![^\s,/*-])|" for name in names)
    items = (item for value in values or () for item in re.findall(rf"(?:{whole}[^,])+", value))
    return list(filter(None, map(str.strip, items)))


def sample_count(text: str | int) -> int:
    """A whole number, also as 1e5. A leading zero is the trace of a thousands separator."""
    with suppress(ValueError):
        if float(text).is_integer() and not re.match(r"0\d", str(text)):
            return int(float(text))
    raise InputError(
        "--samples takes whole numbers with no thousands separator, such as 500 or 1e5, "
        f"but got {text!r}."
    )


def knowledge(
    nodes: Sequence[str],
    forbid: list[str] | None,
    require: list[str] | None,
    order: list[str] | None,
) -> dict[str, Any]:
    """The keywords for prior knowledge that these options stand for."""
    options = {"forbidden": forbid, "required": require, "order": order}
    return {keyword: comma_separated(values, nodes) for keyword, values in options.items()}


def load_model(model: str, settings: Iterable[str] | None, swept: str | None = None) -> "LDIM":
    """The model that MODEL and the `--set` options describe, with the `swept` parameter free."""
    if model.lower().endswith((".csv", ".tsv")):
        raise InputError(f"{model} is named like data, and a model is needed. Try `mdexact infer`.")
    values = {} if swept is None else {swept: "free"}
    for setting in comma_separated(settings):
        name, _, value = map(str.strip, setting.partition("="))
        if not name or not value:
            raise InputError(f"--set takes NAME=VALUE, such as a=0.3, but got {setting!r}.")
        if name == swept:
            raise InputError(f"--set fixes {name}, which is to be swept. Leave that out.")
        if name in values:
            raise InputError(f"--set gives the parameter {name!r} twice. Keep one.")
        values[name] = value
    return mx.load(model, values)
