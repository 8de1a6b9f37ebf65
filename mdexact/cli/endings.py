"""How every command ends: with a status and at most one message, not a traceback."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for stream in "stdout", "stderr":
            if getattr(sys, stream) is None:  # closed, as by 2>&-
                setattr(sys, stream, open(os.devnull, "w"))  # noqa: SIM115
        with _clean_ending():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _clean_ending():
            return super().invoke(ctx)


@contextmanager
def _clean_ending() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            yield
    except Error as error:
        _refuse(str(error))
    except BrokenPipeError:
        _drop_output()
        raise typer.Exit(PIPE_CLOSED) from None
    except OSError as error:
        cause = error.strerror or error
        if error.filename:
            _refuse(f"Cannot use {error.filename}: {cause}.")
        _drop_output()
        _refuse(f"Cannot write the output: {cause}. Send it somewhere else.")
    except MemoryError:
        _refuse("Out of memory. Try a smaller model or a smaller search.")
    except KeyboardInterrupt:
        print_message("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None


def _drop_output() -> None:
    """Otherwise Python tries the unwritten text again as it exits, and complains."""
    with suppress(OSError):
        sys.stdout.close()


def _refuse(message: str) -> NoReturn:
    print_message(f"Error: {message}")
    raise typer.Exit(REFUSED)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print_message(f"Warning: {' '.join(str(message).split())}")
