"""`mdexact cases`: the conformance suite as files."""

from pathlib import Path
from typing import Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.render import print_text


def cases(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Where the files go.")],
    takes: Annotated[
        str, typer.Option(metavar="WHAT", help="What the implementation takes: model or data.")
    ] = "model",
    data: Annotated[bool, typer.Option("--data", help="Short for --takes data.")] = False,
    alpha: Annotated[
        float, typer.Option(metavar="A", help="On data, the claimed chance of a false link a pair.")
    ] = 0.01,
    search: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The claimed search. Default: exhaustive; on data, any."),
    ] = None,
    skeleton_only: Annotated[
        bool, typer.Option("--skeleton-only", help="Judge only which pairs are linked.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="K", help="Each seed gives another suite.")] = 0,
    distribution: options.Distribution = "gaussian",
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export VARs and this measure of them.")
    ] = None,
    conditional: Annotated[
        bool, typer.Option("--conditional/--unconditional", help="Give the other nodes, or not.")
    ] = True,
    in_time: Annotated[
        bool, typer.Option("--in-time", help="The measure in time, not by frequency.")
    ] = False,
    tolerance: Annotated[
        float, typer.Option(metavar="E", help="The error allowed in a measure.")
    ] = 1e-6,
) -> None:
    """Export test cases for an implementation in any language.

    `mdexact grade` scores its answers. An earlier export in DIR is replaced. No other file is
    touched.
    """
    given: dict[str, tuple[Any, Any]] = {
        "search": (search, None),
        "skeleton_only": (skeleton_only, False),
        "distribution": (distribution, "gaussian"),
        "conditional": (conditional, True),
        "in_time": (in_time, False),
        "tolerance": (tolerance, 1e-6),
    }
    chosen = {key: value for key, (value, default) in given.items() if value != default}
    with progress_bar():
        document = mx.testing.export_cases(
            folder, "data" if data else takes, alpha, measure=measure, seed=seed, **chosen
        )
    inputs = [entry for case in document["cases"] for entry in case["inputs"]]
    files = f", and {len(inputs)} data sets beside it" if "file" in inputs[0] else ""
    answer = '"feedthrough": [["y1", "y2"]], "delayed": [["y2", "y3"]]'
    if measure:
        files = ", and their exact values as CSV beside it"
        answer = '"values": [...]' + ', "imag": [...]' * ("imag" in document["cases"][0])
    print_text(
        f"Wrote {len(document['cases'])} cases to {Path(folder, 'cases.json')}{files}.\n"
        "Answer each of their inputs in one JSON file, for `mdexact grade`:\n"
        f'{{"suite": "{document["suite"]}", "answers": [{{"id": "{inputs[0]["id"]}", '
        f"{answer}}}, ...]}}"
    )
