"""`mdexact fit`: from data files to coefficients and a model."""

from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

import mdexact as mx
from mdexact.cli import datafiles, options
from mdexact.cli.bar import progress_bar
from mdexact.cli.render import print_json, print_text
from mdexact.errors import ModelError
from mdexact.output import replacing, require_distinct

if TYPE_CHECKING:
    from mdexact.sampled.fitting.result import Fit

Graph = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="What `infer --json` or `reconstruct --json` printed, or 'full' for the plain VAR. "
        "Default: inferred, and oriented.",
    ),
]
Out = Annotated[
    str | None,
    typer.Option("--out", "-o", metavar="FILE", help="Write the model, as .toml or .json."),
]


def fit(
    data: datafiles.Paths,
    graph: Graph = None,
    lags: options.Lags = None,
    out: Out = None,
    columns: datafiles.Columns = None,
    covariates: datafiles.Covariates = None,
    separator: datafiles.Separator = None,
    decimal: datafiles.Decimal = None,
    header: datafiles.Header = None,
    index: datafiles.Index = None,
    sort: datafiles.Sort = None,
    missing: datafiles.Missing = None,
    trial: datafiles.Trial = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Fit a model to measured series, and check its residuals.

    Each link gets its lags, with estimates and standard errors. Files are read as by `infer`.
    """
    from mdexact.cli.saved_graph import read_graph
    from mdexact.model.files import require_format

    saved = None if graph == "full" else graph
    require_distinct([out, plot], [*data, saved] if saved else data)
    if out is not None:
        require_format(out)
    result = None
    try:
        with (
            progress_bar(),
            nullcontext() if out is None else replacing(out) as scratch,
            options.picture(plot) as draw,
            datafiles.warnings_shown() as shown,
        ):
            given = graph if saved is None else read_graph(saved)
            recording = datafiles.read(
                data, columns, covariates, separator, decimal, header, index, sort, missing, trial
            )
            result = mx.fit(recording.data, given, lags, covariates=recording.covariates)
            if scratch:
                mx.save(result.model, scratch)
            draw(result)
    except ModelError:
        if result is not None:  # An unstable fit has no model, but it has coefficients.
            _show(result, recording, shown, as_json)
        raise
    _show(result, recording, shown, as_json)


def _show(result: "Fit", recording: datafiles.Recording, shown: list[str], as_json: bool) -> None:
    notes, unseen = recording.all_notes(result.notes, shown)
    unseen += result.diagnostics.advice
    if as_json:
        print_json(result.to_dict() | {"notes": notes}, unseen)
    else:
        print_text(replace(result.describe(), notes=unseen).text())
