"""`mdexact recheck`: confirm a certificate."""

from typing import Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import print_result
from mdexact.errors import InputError


def recheck(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="From `mdexact reconstruct --certificate`.")
    ],
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Also confirm that it is about this model."),
    ] = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Confirm a certificate in exact arithmetic.

    It uses no solver or search code. The status is 1 if the certificate is false or holds an
    undecided test, and 2 if it is damaged.
    """
    if settings and model is None:
        raise InputError("--set changes the model that --model names. Give both, or neither.")
    with progress_bar():
        net = None if model is None else options.load_model(model, settings)
        report = mx.recheck(file, net)
    print_result(report, as_json)
    if not report or report.confirmed["undecided"]:
        raise typer.Exit(FAILED)
