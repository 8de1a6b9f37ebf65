"""Results go to standard output and messages to standard error. No text is read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence

import typer

MOST_COLUMNS = 8
"""Columns of numbers that a terminal holds side by side."""


def print_text(text: str = "") -> None:
    """Print a result. Characters that the output cannot encode appear as escapes."""
    encoding = sys.stdout.encoding
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def print_json(document: object) -> None:
    print_text(json.dumps(document, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, one whole line a row. Rich's tables are too slow for large graphs."""
    from rich.cells import cell_len, set_cell_size

    lines = [list(columns), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print_text("\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines))


def print_message(message: str) -> None:
    """Print to standard error, above the progress bar if there is one."""
    print(message, file=sys.stderr)


def print_notes(notes: Iterable[str], as_json: bool) -> None:
    """Notes follow a table, and keep out of the way of JSON."""
    for note in notes:
        (print_message if as_json else print_text)(f"Note: {note}")


def link_text(kind: str, source: str, target: str) -> str:
    """A feedthrough has no direction. Every other kind of link has."""
    return f"{source} {'--' if kind == 'feedthrough' else '->'} {target}"


def answer(value: bool | None) -> str:
    """A three-valued verdict in a word."""
    return {True: "yes", False: "no", None: "undecided"}[value]


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value or 0.0:.6g}" if isinstance(value, float) else str(value)
