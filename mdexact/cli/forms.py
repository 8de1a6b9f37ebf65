"""Closed forms as text or LaTeX."""

import sys
from typing import Annotated, Any

import typer

from mdexact.cli.render import print_text

Latex = Annotated[bool, typer.Option("--latex", help="Write closed forms in LaTeX.")]
Digits = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Round closed forms to N significant digits."),
]


def latex_matrix(rows: list[list[str]]) -> str:
    """The matrix of these entries, which are LaTeX already."""
    body = r"\\".join(" & ".join(row) for row in rows)
    return rf"\left[\begin{{matrix}}{body}\end{{matrix}}\right]"


def condition_entry(condition: Any, latex: bool) -> dict[str, str]:
    """The JSON entry for where closed forms in free parameters hold, unless that is everywhere."""
    return {} if str(condition) == "True" else {"condition": form_text(condition, latex)}


def print_condition(entries: dict[str, Any]) -> None:
    if "condition" in entries:
        print_text(f"Provided that {entries['condition']}")


def form_text(expression: Any, latex: bool) -> str:
    """A SymPy expression in full, however long its integers are."""
    import sympy

    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return str(sympy.latex(expression) if latex else expression)
    finally:
        sys.set_int_max_str_digits(digits)
