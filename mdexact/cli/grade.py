"""`mdexact grade`: score an implementation's answers to exported cases."""

import os
from typing import Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.endings import FAILED
from mdexact.cli.render import print_result
from mdexact.output import replacing, require_distinct


def grade(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="From `mdexact cases`.")],
    answers: Annotated[str, typer.Argument(metavar="ANSWERS", help="A JSON file of answers.")],
    junit: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the result as JUnit XML.")
    ] = None,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FILE", help="Save the smallest failing model."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Score answers to the cases in DIR. The status is 1 if a check fails."""
    from mdexact.testing.report import require_model_path
    from mdexact.testing.stored import CASES_FILE

    require_distinct([junit, out], [answers, folder, os.path.join(folder, CASES_FILE)])
    if out is not None:
        require_model_path(out)
    report = mx.testing.grade(folder, answers)
    if junit is not None:
        with replacing(junit) as scratch:
            scratch.write_text(report.to_junit(), encoding="utf-8")
    if out is not None and report.counterexample:
        mx.save(report.counterexample, out)
    print_result(report, as_json)
    if not report.passed:
        raise typer.Exit(FAILED)
