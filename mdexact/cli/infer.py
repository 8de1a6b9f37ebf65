"""`mdexact infer`: from data files to a graph."""

import os
from collections import Counter
from typing import Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.graphs import print_entry, print_graph, print_tests
from mdexact.cli.render import print_json, print_notes
from mdexact.errors import InputError


def infer(
    data: Annotated[
        list[str], typer.Argument(metavar="DATA", help="CSV or TSV files, one for each trial.")
    ],
    columns: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Use only these columns: a,b,c.")
    ] = None,
    method: options.Method = "md",
    search: options.Search = "local",
    lags: options.Lags = None,
    alpha: options.Alpha = 0.01,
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
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Find the graph of measured series, by F-tests.

    The layout of each file is detected. A column of dates, years or row numbers is the time index.
    """
    _require_trials(data)
    chosen = None if columns is None else _names(columns)
    notes, trials = [], []
    with progress_bar(), options.picture(plot, *data) as draw:
        for path in data:
            trial = mx.read_data(
                path,
                chosen,
                separator=separator,
                decimal=decimal,
                header=header,
                index=False if index == "none" else index,
                sort=sort,
            )
            notes += [f"{path}: " * (len(data) > 1) + note for note in trial.attrs["notes"]]
            trials.append(trial)
        result = mx.infer(
            trials if len(trials) > 1 else trials[0],
            method,
            search,
            lags,
            alpha,
            orient,
            threshold=threshold,
            max_set=max_set,
            **options.knowledge(list(trials[0]), forbid, require, order),
        )
        draw(result)
    notes += result.notes
    document = result.to_dict()
    if as_json:
        print_json(document | {"notes": notes})
    else:
        print_tests(document)
        print_graph(document)
        origin = "chosen from the data" if lags is None else "as given"
        print_entry("lags", f"{document['lags']}, {origin}")
        print_entry("rows used", f"{document['rows']} of {sum(map(len, trials))}")
    print_notes(notes, as_json)


def _require_trials(paths: list[str]) -> None:
    for path in paths:
        if path.lower().endswith(".toml") or (path in mx.examples() and not os.path.exists(path)):
            raise InputError(f"{path} is a model, and data are needed. Try `mdexact reconstruct`.")
    [(path, count)] = Counter(map(os.path.realpath, paths)).most_common(1)
    if count > 1:
        raise InputError(f"{path} is given twice, which would overstate the evidence. Keep one.")


def _names(columns: list[str]) -> list[str]:
    """As in a CSV header, quotes protect a name that holds a comma."""
    from mdexact.sampled.reading.layout import split

    return [name.strip() for value in columns for name in split(value, ",") if name.strip()]
