"""`mdexact reconstruct`: from a model to its graph."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import answer, print_json, print_message, print_table, print_text
from mdexact.errors import InputError
from mdexact.output import replacing, require_distinct

if TYPE_CHECKING:
    from mdexact.discovery.result import Reconstruction

_ARROWS = {"feedthrough": "--", "delayed": "->", "oriented": "->", "hidden": "->"}

CertificateFile = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Also write the proofs, for `mdexact recheck` to confirm."),
]
Explain = Annotated[
    bool, typer.Option("--explain", help="Compare with the model's graph, and explain differences.")
]


def reconstruct(
    model: options.Model,
    method: options.Method = "md",
    search: options.Search = "exhaustive",
    engine: options.Engine = "exact",
    orient: options.Orient = False,
    max_set: options.MaxSet = None,
    forbid: options.Forbid = None,
    require: options.Require = None,
    order: options.Order = None,
    explain: Explain = False,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
    certificate: CertificateFile = None,
) -> None:
    """Find the graph that infinite data would give.

    Each test comes with its evidence, and with its least margin or its separating set.
    """
    with progress_bar(), options.picture(plot, model) as draw:
        net = options.load_model(model, settings)
        known = options.knowledge(forbid, require, order)
        if certificate is None:
            result = mx.reconstruct(net, method, search, engine, orient, max_set=max_set, **known)
        else:
            if orient or any(known.values()):
                raise InputError(
                    "A certificate does not cover orientation or prior knowledge. "
                    "Leave out --orient, --forbid, --require and --order."
                )
            require_distinct(certificate, model)
            with replacing(certificate) as scratch:  # A bad path is refused before the work.
                certified = mx.certify(net, method, search, engine, max_set=max_set)
                certified.save(scratch)
            result = certified.result
        comparison = mx.compare(net, result) if explain else None
        draw(comparison or result)
    if as_json:
        print_json(result.to_dict() | (comparison.to_dict() if comparison else {}))
    else:
        print_reconstruction(result)
        if comparison:
            print_text(f"\n{comparison!r}")
    for note in result.notes:
        (print_message if as_json else print_text)(f"Note: {note}")
    if result.undecided:
        raise typer.Exit(FAILED)


def print_reconstruction(result: "Reconstruction") -> None:
    """Print the tests, and then the graph, which so stays in view however long they run."""
    document = result.to_dict()
    if tests := document["tests"]:
        print_table(
            ["test", "pair", "link", "margin", "evidence", "separating set"], map(_row, tests)
        )
        print_text()
    print_graph(document)


def print_graph(document: dict[str, Any]) -> None:
    for kind in _ARROWS:
        if kind in document:
            links = ", ".join(_link(kind, *pair) for pair in document[kind])
            print_text(f"{kind.capitalize() + ':':13}{links or 'none'}")
    for entry in document.get("unoriented", ()):
        print_text(f"{'Unoriented:':13}{_link('feedthrough', *entry['pair'])}: {entry['reason']}")
    if undecided := document["undecided"]:
        print_text(f"{'Undecided:':13}{', '.join(_link(*test) for test in undecided)}")


def _link(kind: str, source: str, target: str) -> str:
    return f"{source} {_ARROWS.get(kind, '->')} {target}"


def _row(test: dict[str, Any]) -> list[object]:
    signals = [*test["present"], *(f"{node}/z" for node in test["past"])]
    return [
        test["test"],
        _link(test["test"], test["source"], test["target"]),
        answer(test["link"]),
        test["margin"],
        test["evidence"],
        "{" + ", ".join(signals) + "}" if test["link"] is False else "",
    ]
