"""`mdexact verify`: the paper's claims, on one model or on many drawn ones."""

from typing import Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import print_result
from mdexact.errors import InputError


def _number(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def verify(
    model: options.OptionalModel = None,
    claims: Annotated[
        list[str] | None,
        typer.Option(
            "--claim", "--claims", metavar="NAME", help="Such as III.2, MD or arrows. Repeatable."
        ),
    ] = None,
    settings: options.Settings = None,
    random: Annotated[int | None, _number("N", "Check N drawn networks, not a MODEL.")] = None,
    seed: Annotated[
        int | None, _number("K", "The same seed gives the same draws. Default: 0.")
    ] = None,
    min_nodes: Annotated[
        int | None, _number("N", "The fewest nodes of a draw. Default: 2.")
    ] = None,
    max_nodes: Annotated[int | None, _number("N", "The most nodes of a draw. Default: 6.")] = None,
    jobs: options.Jobs = None,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="DIR", help="Save counterexamples there, not here."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the paper's claims, as printed and as corrected.

    The exit status is 1 only if a corrected form fails or is undecided.
    """
    drawing: dict[str, Any] = {"min_nodes": min_nodes, "max_nodes": max_nodes, "jobs": jobs}
    if (model is None) == (random is None):
        raise InputError(
            "Give either a MODEL, as in `mdexact verify benchmark`, or a number of networks to "
            "draw, as in `mdexact verify --random 100`."
        )
    if model is not None:
        for name, value in (drawing | {"seed": seed, "out": out}).items():
            if value is not None:
                raise InputError(f"--{name.replace('_', '-')} needs --random. Leave it out.")
        with progress_bar():
            report = mx.verify(options.load_model(model, settings), claims or None)
        print_result(report, as_json)
        clean = report.passed and all(each.form == "printed" for each in report.undecided)
    else:
        from mdexact.studies.theorems.campaign import campaign

        if settings:
            raise InputError("--set needs a MODEL: drawn networks have no parameters.")
        with progress_bar():
            run = campaign(random or 0, seed or 0, claims or None, out=out or ".", **drawing)
        print_result(run, as_json)
        clean = run.passed and not any(it.undecided for it in run.claims if it.form == "corrected")
    if not clean:
        raise typer.Exit(FAILED)
