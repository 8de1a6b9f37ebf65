"""`mdexact infer`: from data files to a graph."""

from typing import TYPE_CHECKING, Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.reconstruct import print_graph
from mdexact.cli.render import answer, print_json, print_message, print_table, print_text

if TYPE_CHECKING:
    from mdexact.discovery.result import Reconstruction

_ALL_TESTS_UP_TO = 8
"""Above so many nodes, the table lists only the tests that find a link."""

Alpha = Annotated[float, typer.Option(metavar="A", help="The chance of a false link in a pair.")]
Lags = Annotated[int | None, typer.Option(metavar="P", help="Lags of every past. Default: chosen.")]


def infer(
    data: Annotated[
        list[str], typer.Argument(metavar="DATA...", help="CSV or TSV files, one for each trial.")
    ],
    columns: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Use only these columns: a,b,c.")
    ] = None,
    method: options.Method = "md",
    search: options.Search = "local",
    lags: Lags = None,
    alpha: Alpha = 0.01,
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
            **options.knowledge(forbid, require, order),
        )
        draw(result)
    notes += result.notes
    if as_json:
        print_json(result.to_dict() | {"notes": notes})
    else:
        _print_tests(result)
        print_graph(result.to_dict())
        origin = "chosen from the data" if lags is None else "as given"
        print_text(f"{'Lags:':13}{result.settings['lags']}, {origin}")
        print_text(f"{'Rows used:':13}{result.settings['rows']} of {sum(map(len, trials))}")
    for note in notes:
        (print_message if as_json else print_text)(f"Note: {note}")


def _print_tests(result: "Reconstruction") -> None:
    few = len(result.nodes) <= _ALL_TESTS_UP_TO
    rows = [
        [t.test, t.source, t.target, answer(t.link), t.p_value, t.margin]
        for t in result.tests
        if few or t.link
    ]
    print_table(["test", "source", "target", "link", "p-value", "margin"], rows)
    print_text("" if few else "Only links are listed; --json has the other tests.\n")


def _names(columns: list[str]) -> list[str]:
    """As in a CSV header, quotes protect a name that holds a comma."""
    from mdexact.sampled.layout import split

    return [name.strip() for value in columns for name in split(value, ",") if name.strip()]
