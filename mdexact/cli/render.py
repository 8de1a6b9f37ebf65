"""Results go to standard output and messages to standard error. No text is read as markup."""

import json
import os
import sys
from collections.abc import Iterable, Sequence

import typer

_UNLIMITED_WIDTH = 1_000_000


def print_text(text: str = "") -> None:
    """Print a result. Characters that the output cannot encode appear as escapes."""
    encoding = sys.stdout.encoding
    try:
        typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))
    except OSError:
        # Otherwise Python tries the unwritten text again as it exits, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def print_json(document: object) -> None:
    print_text(json.dumps(document, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Cells fold to fit a terminal, and a pipe or file gets one line a row."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    headers = (Column(Text(name), overflow="fold") for name in columns)
    table = Table(
        *headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print_text("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_message(message: str) -> None:
    """Print to standard error, above the progress bar if there is one."""
    print(message, file=sys.stderr)


def answer(value: bool | None) -> str:
    """A three-valued verdict in a word."""
    return {True: "yes", False: "no", None: "undecided"}[value]


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value + 0.0:.6g}" if isinstance(value, float) else str(value)
