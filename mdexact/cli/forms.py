"""Closed forms as text or LaTeX."""

import sys
from typing import Annotated, Any

import typer

Latex = Annotated[bool, typer.Option("--latex", help="Write closed forms in LaTeX.")]


def form_text(expression: Any, latex: bool) -> str:
    """A SymPy expression in full, however long its integers are."""
    import sympy

    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return str(sympy.latex(expression) if latex else expression)
    finally:
        sys.set_int_max_str_digits(digits)
