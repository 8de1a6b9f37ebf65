"""`mdexact recheck`: confirm a certificate."""

from typing import Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.graphs import print_graph
from mdexact.cli.render import print_json, print_text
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
    if as_json:
        print_json(report.to_dict())
    elif report:
        _print_confirmed(report.confirmed)
    else:
        print_text(f"Rejected: {report.problem}.")
    if not report or report.confirmed["undecided"]:
        raise typer.Exit(FAILED)


def _print_confirmed(confirmed: dict[str, Any]) -> None:
    search = f", {confirmed['search']} search" if confirmed["search"] else ""
    print_text(
        f"Confirmed: method {confirmed['method']}{search}, {len(confirmed['nodes'])} nodes. "
        f"Conditioning sets checked for links: {confirmed['sets']:,}."
    )
    print_graph(confirmed)
    if not confirmed["complete"]:
        print_text(f"Note: Links were tried only on sets of at most {confirmed['max_set']} nodes.")
