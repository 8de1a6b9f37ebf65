"""`mdexact infer`: from data files to a graph."""

import csv
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.render import print_json, print_text
from mdexact.errors import InputError


def infer(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA",
            help="CSV, .xlsx, .npy, .mat or .parquet, one for each trial; - is standard input.",
        ),
    ],
    columns: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Use only these columns: a,b,c.")
    ] = None,
    covariates: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="Columns given in every regression. They are not nodes."
        ),
    ] = None,
    method: options.Method = "md",
    search: options.Search = "local",
    lags: options.Lags = None,
    alpha: options.Alpha = 0.01,
    fdr: Annotated[
        float | None,
        typer.Option(
            metavar="Q", help="The false discovery rate over all pairs, in place of alpha."
        ),
    ] = None,
    robust: Annotated[
        bool,
        typer.Option("--robust/--no-robust", help="Allow for changing variance and heavy tails."),
    ] = True,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="THETA", help="Link on a margin above this, not on a p-value."),
    ] = None,
    orient: options.Orient = False,
    max_set: options.MaxSet = None,
    forbid: options.Forbid = None,
    require: options.Require = None,
    order: options.Order = None,
    separator: Annotated[
        str | None, typer.Option(metavar="CHAR", help="Between cells: a character, tab or space.")
    ] = None,
    decimal: Annotated[str | None, typer.Option(metavar="MARK", help="A point or a comma.")] = None,
    header: Annotated[
        int | None, typer.Option(metavar="LINE", help="The line of the names, or 0 for none.")
    ] = None,
    index: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of times, or 'none'.")
    ] = None,
    sort: Annotated[
        bool | None,
        typer.Option("--sort/--keep-order", help="Sort rows by time, or take them as they stand."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="CODES", help="These mean a missing value: -999,n.d."),
    ] = None,
    trial: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that tells trials apart.")
    ] = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Find the graph of measured series.

    The layout of each file is detected. A column of dates, years or row numbers is the time index.
    """
    _require_trials(data)
    notes, trials = [], []
    with progress_bar(), options.picture(plot, *data) as draw, _warnings_shown() as shown:
        for path in data:
            frame = mx.read_data(
                path,
                None if columns is None else partial(_names, columns),
                separator=separator,
                decimal=decimal,
                header=header,
                index=False if index == "none" else index,
                sort=sort,
                missing=options.comma_separated(missing),
                trial=trial,
                covariates=partial(_names, covariates),
            )
            notes += [f"{path}: " * (len(data) > 1) + note for note in frame.attrs.pop("notes")]
            trials.append(frame)
        given = _names(covariates, list(trials[0]))
        nodes = [name for name in trials[0] if name not in given]
        result = mx.infer(
            trials if len(trials) > 1 else trials[0],
            method,
            search,
            lags,
            alpha,
            orient,
            threshold=threshold,
            max_set=max_set,
            robust=robust,
            fdr=fdr,
            covariates=given or None,
            **options.knowledge(nodes, forbid, require, order),
        )
        draw(result)
    notes = list(dict.fromkeys([*notes, *result.notes]))
    unseen = [note for note in notes if not any(text.endswith(note) for text in shown)]
    if as_json:
        print_json(result.to_dict() | {"notes": notes}, unseen)
        return
    origin, description = "chosen from the data" if lags is None else "as given", result.describe()
    entries = [
        *description.entries,
        ("Lags", f"{result.settings['lags']}, {origin}"),
        ("Rows used", f"{result.settings['rows']} of {sum(map(len, trials))}"),
    ]
    print_text(replace(description, entries=entries, notes=unseen).text())


def _require_trials(paths: list[str]) -> None:
    for path in paths:
        if path.lower().endswith(".toml") or (path in mx.examples() and not os.path.exists(path)):
            raise InputError(f"{path} is a model, and data are needed. Try `mdexact reconstruct`.")
    [(path, count)] = Counter(map(os.path.realpath, paths)).most_common(1)
    if count > 1:
        raise InputError(f"{path} is given twice, which would overstate the evidence. Keep one.")


def _names(values: list[str] | None, headings: list[str]) -> list[str]:
    """A comma ends a name, unless it is part of a heading or stands within quotes."""
    names: list[str] = []
    for value in values or ():
        if '"' in value and value not in headings:
            names += map(str.strip, next(csv.reader([value], skipinitialspace=True)))
        else:
            names += options.comma_separated([value], headings)
    return names


@contextmanager
def _warnings_shown() -> Iterator[list[str]]:
    """Yield the warnings printed in the block, so that no note need repeat one."""
    shown: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def remember(message: Warning | str, *where: Any, **more: Any) -> None:
            shown.append(str(message))
            show(message, *where, **more)

        warnings.showwarning = remember
        yield shown
