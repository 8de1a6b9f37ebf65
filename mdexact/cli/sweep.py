"""`mdexact sweep`: the margins along one parameter, and the values where the graph changes."""

from collections.abc import Iterable
from heapq import nlargest
from typing import TYPE_CHECKING, Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import (
    MOST_COLUMNS,
    link_text,
    print_json,
    print_notes,
    print_table,
    print_text,
)
from mdexact.errors import InputError

if TYPE_CHECKING:
    from mdexact.discovery.sweeps.changes import Change, Sweep, Test

Parameter = Annotated[str, typer.Option(metavar="NAME", help="The parameter to follow.")]
Low = Annotated[str | None, typer.Option("--from", "--low", metavar="VALUE", help="The low end.")]
High = Annotated[str | None, typer.Option("--to", "--high", metavar="VALUE", help="The high end.")]
Range = Annotated[
    tuple[str, str] | None, typer.Option("--range", metavar="LOW HIGH", help="Both ends.")
]
Samples = Annotated[int, typer.Option(metavar="N", help="Evenly spaced values to sample.")]

_SHOWN = 11
"""Rows of margins in the table. JSON has all."""
_SHORT_TEXT = 40


def sweep(
    model: options.Model,
    parameter: Parameter,
    low: Low = None,
    high: High = None,
    ends: Range = None,
    search: options.Search = "exhaustive",
    samples: Samples = 101,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Find where the graph changes along one parameter.

    It also finds where stability ends. A value is given exactly where its condition is polynomial,
    and otherwise within an enclosure.
    """
    if (low is None, high is None) != (ends is not None,) * 2:
        raise InputError("Give the range once: --from LOW --to HIGH, or --range LOW HIGH.")
    with progress_bar(), options.picture(plot, model) as draw:
        net = options.load_model(model, settings, swept=parameter)
        result = mx.sweep(net, parameter, *(ends or (low, high)), search, samples)
        draw(result)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_sweep(result)
    print_notes(result.notes, as_json)
    if not all(change.proved for change in result.changes):
        raise typer.Exit(FAILED)


def _print_sweep(result: "Sweep") -> None:
    shown = {test: row for test, row in result.margins.items() if (row > 0).any()}
    last = len(result.values) - 1
    rows = sorted({round(k * last / (_SHOWN - 1)) for k in range(_SHOWN)})
    if len(shown) <= MOST_COLUMNS:
        print_text("Least margins; tests that are 0 throughout are left out")
    else:
        print_text(f"Least margins of the {MOST_COLUMNS} tests that move most; --json has all")
        spread = {test: row[row >= 0].max() - row[row >= 0].min() for test, row in shown.items()}
        shown = {test: shown[test] for test in nlargest(MOST_COLUMNS, spread, spread.__getitem__)}
    print_table(
        [result.parameter, *(_links([test]) for test in shown)],
        (
            [
                result.values[k],
                *(
                    result.margin_texts.get(test, {}).get(k, f"{row[k]:.3g}")
                    if row[k] >= 0
                    else None
                    for test, row in shown.items()
                ),
            ]
            for k in rows
        ),
    )
    print_text()
    for stretch in result.stretches:
        graph = f"no model. {stretch.refusal}" if stretch.links is None else _links(stretch.links)
        print_text(f"From {stretch.low:.12g} to {stretch.high:.12g}: {graph}")
    print_text()
    for change in result.changes:
        print_text(f"{result.parameter} {_place(change)}: {_event(change)}")
    if result.complete:
        print_text(f"It is proved that there is no {'other ' * bool(result.changes)}change.")
    elif not result.changes:
        print_text("No change was found.")


def _links(tests: Iterable["Test"]) -> str:
    return ", ".join(link_text(*test) for test in tests) or "no links"


def _place(change: "Change") -> str:
    if change.exact is None:
        return f"in [{change.enclosure[0]!r}, {change.enclosure[1]!r}]"
    if change.exact.is_Rational:
        return f"= {change.exact}"
    text = str(change.exact)
    return f"= {change.value:.12g}, exactly {text if len(text) <= _SHORT_TEXT else 'in --json'}"


def _event(change: "Change") -> str:
    if change.kind == "admissibility":
        return change.detail
    parts = [f"loses {_links(change.lost)}"] if change.lost else []
    parts += [f"gains {_links(change.gained)}"] if change.gained else []
    return "; ".join(parts) + ("" if change.proved else f" (not proved. {change.detail})")
