"""How every command ends: with a status and at most one message, not a traceback."""

import warnings
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from mdexact.cli.render import print_message
from mdexact.errors import Error

FAILED = 1
"""A check failed, or a verdict is undecided."""
REFUSED = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class CleanEndings(TyperGroup):
    """Runs a command, and turns refusals and accidents into a message and an exit status."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _print_warning
                return super().invoke(ctx)
        except Error as error:
            _refuse(str(error))
        except BrokenPipeError:
            raise typer.Exit(PIPE_CLOSED) from None
        except OSError as error:
            _refuse(f"Cannot use {error.filename or 'the output'}: {error.strerror or error}.")
        except MemoryError:
            _refuse("Out of memory. Try a smaller model or a smaller search.")
        except KeyboardInterrupt:
            print_message("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None


def _refuse(message: str) -> NoReturn:
    print_message(f"Error: {message}")
    raise typer.Exit(REFUSED)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print_message(f"Warning: {' '.join(str(message).split())}")
