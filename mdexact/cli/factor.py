"""`mdexact factor`: the canonical factor and innovation covariance, in closed form."""

from typing import Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.render import print_json, print_text
from mdexact.errors import InputError
from mdexact.spectral.forms import factor_text, with_condition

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
    latex: options.Latex = False,
    digits: options.Digits = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
) -> None:
    """Factor a spectrum exactly.

    It equals factor(z) covariance factor(1/z)'. The factor is stable, stably invertible, and the
    identity at z = infinity.
    """
    if model is not None and spectrum is None:
        net = options.load_model(model, settings)
        found = mx.factor(net, options.comma_separated(nodes, net.observed) if nodes else None)
    elif spectrum is not None and not (model or nodes or settings):
        found = mx.factor([row.split(",") for row in spectrum.split(";")])
    else:
        raise InputError("Give either a MODEL, with any --nodes and --set, or --spectrum alone.")
    forms = found.to_dict(digits, latex)
    if as_json:
        print_json(forms)
    elif latex:
        matrices = {r"\Psi(z)": forms["factor"], r"\Sigma": forms["covariance"]}
        print_text(with_condition([f"{k} = {_matrix(v)}" for k, v in matrices.items()], forms))
    else:
        print_text(factor_text(forms))


def _matrix(rows: list[list[str]]) -> str:
    """The LaTeX matrix of these entries."""
    body = r"\\".join(" & ".join(row) for row in rows)
    return rf"\left[\begin{{matrix}}{body}\end{{matrix}}\right]"
