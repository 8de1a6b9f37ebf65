"""`mdexact roc`: the paper's experiment, from a model to a table and a figure."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.render import print_json, print_message, print_text
from mdexact.errors import InputError
from mdexact.output import replacing

CHECKPOINT = "checkpoint.sqlite"
OUTPUTS = ("auc.csv", "auc.md", "roc.png")


def roc(
    model: options.Model = "benchmark",
    runs: Annotated[
        int, typer.Option(metavar="N", help="Runs as given, and as many with one link removed.")
    ] = 3000,
    samples: Annotated[
        list[str] | None,
        typer.Option(metavar="SIZES", help="Rows of one run. Default: 500,1000,10000,100000."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--methods", "--method", metavar="NAMES", help="Default: all six, and 'paper'."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="K", help="Fixes all the runs.")] = 0,
    out: Annotated[
        str, typer.Option("--out", "-o", metavar="DIR", help="The folder of the results.")
    ] = "roc",
    jobs: Annotated[
        int | None, typer.Option(metavar="J", help="Workers. Default: all cores.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare the methods on simulated data, as in the paper's Fig. 6.

    Writes auc.csv, auc.md and roc.png. After an interruption, the same command resumes.
    """
    chosen: dict[str, Any] = {"seed": seed, "jobs": jobs, "scheduler": scheduler}
    if samples:
        chosen["samples"] = [_size(text) for text in options.comma_separated(samples)]
    if methods:
        chosen["methods"] = options.comma_separated(methods)
    net, folder = options.load_model(model, settings), Path(out).expanduser()
    checkpoint = folder / CHECKPOINT
    resumed = checkpoint.exists()
    with progress_bar(), ExitStack() as undo:
        if not folder.is_dir():
            folder.mkdir(parents=True)
            undo.callback(_remove_if_empty, folder)
        result = mx.roc(net, runs, checkpoint=checkpoint, **chosen)
        from mdexact.plot.style import save

        with ExitStack() as files:
            table, text, figure = (files.enter_context(replacing(folder / n)) for n in OUTPUTS)
            result.table.to_csv(table, index=False)
            text.write_text(f"{result}\n", encoding="utf-8")
            save(result.plot(), figure)
    checkpoint.unlink()
    if as_json:
        print_json(result.to_dict())
    else:
        print_text(f"{result}\n")
    say = print_message if as_json else print_text
    for note in result.notes:
        say(f"Note: {note}")
    say(f"{'Resumed, and wrote' if resumed else 'Wrote'} {', '.join(OUTPUTS)} in {folder}.")


def _size(text: str) -> int:
    """A whole number, also as 1e5. A leading zero is the trace of a thousands separator."""
    with suppress(ValueError):
        if float(text).is_integer() and not text.startswith("0"):
            return int(float(text))
    raise InputError(
        f"--samples takes whole numbers with no thousands separator, such as 500,10000, "
        f"but got {text!r}."
    )


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
