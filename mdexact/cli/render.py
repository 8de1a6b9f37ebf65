"""Results go to standard output and messages to standard error. No text is read as markup."""

import json
import re
import sys
from collections.abc import Iterable
from typing import Any

import typer


def print_text(text: str = "") -> None:
    """Print a result. Characters that the output cannot encode appear as escapes."""
    encoding = sys.stdout.encoding
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def spreadsheet_text(name: str) -> str:
    """A name for CSV, with an apostrophe before it if a spreadsheet would take it for a formula."""
    return re.sub(r"^(?='*[=+\-@])", "'", name)


def print_message(message: str) -> None:
    """Print to standard error, above the progress bar if there is one."""
    print(message, file=sys.stderr)


def print_json(document: object, notes: Iterable[str] = ()) -> None:
    print_text(json.dumps(document, allow_nan=False))
    for note in notes:
        print_message(f"Note: {note}")


def print_result(result: Any, as_json: bool) -> None:
    """Print what a result's `to_dict()` or `describe()` gives."""
    if as_json:
        print_json(result.to_dict(), getattr(result, "notes", ()))
    else:
        print_text(str(result))
