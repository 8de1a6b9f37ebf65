"""`mdexact factor`: the canonical factor and innovation covariance, in closed form."""

from typing import Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.forms import (
    Digits,
    Latex,
    condition_entry,
    form_text,
    latex_matrix,
    print_condition,
)
from mdexact.cli.render import print_json, print_text
from mdexact.errors import InputError

_ALL_ENTRIES_UP_TO = 4
"""Above so many rows, entries that are zero are not listed."""

Nodes = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="The nodes to factor, all by default. Use commas."),
]
Spectrum = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="A spectrum in z, instead of a model: 'a, b; c, d' by rows."),
]


def factor(
    model: options.OptionalModel = None,
    nodes: Nodes = None,
    spectrum: Spectrum = None,
    latex: Latex = False,
    digits: Digits = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Factor a spectrum exactly.

    It equals factor(z) covariance factor(1/z)'. The factor is stable, stably invertible, and the
    identity at z = infinity.
    """
    if model is not None and spectrum is None:
        net = options.load_model(model, settings)
        found = mx.factor(net, options.comma_separated(nodes, net.nodes) if nodes else None)
    elif spectrum is not None and not (model or nodes or settings):
        found = mx.factor([row.split(",") for row in spectrum.split(";")])
    else:
        raise InputError("Give either a MODEL, with any --nodes and --set, or --spectrum alone.")
    if digits:
        texts = found.rounded(digits, latex)
    else:
        texts = {
            name: [[form_text(entry, latex) for entry in row] for row in matrix.tolist()]
            for name, matrix in [("factor", found.factor), ("covariance", found.covariance)]
        }
    condition = condition_entry(getattr(found, "condition", True), latex)
    if latex and not as_json:
        for symbol, rows in zip([r"\Psi(z)", r"\Sigma"], texts.values(), strict=True):
            print_text(f"{symbol} = {latex_matrix(rows)}")
        print_condition(condition)
        return
    if as_json:
        print_json({"nodes": found.nodes, **texts, **condition})
        return
    labels = found.nodes or range(len(texts["factor"]))
    few = len(labels) <= _ALL_ENTRIES_UP_TO
    for name, rows in texts.items():
        for first, row in zip(labels, rows, strict=True):
            for second, text in zip(labels, row, strict=True):
                if few or text != "0":
                    print_text(f"{name}[{first}, {second}] = {text}")
    if not few:
        print_text("All other entries are 0.")
    print_condition(condition)
