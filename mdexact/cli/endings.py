"""How every command ends: with a status and at most one message, not a traceback."""

import io
import os
import signal
import sys
import threading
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
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stopped(KeyboardInterrupt):
    """A signal to end, whose number is the argument. It unwinds the command as Ctrl-C does."""


class CleanEndings(TyperGroup):
    """Runs a command, and turns refusals and accidents into a message and an exit status."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for stream in "stdout", "stderr":
            if getattr(sys, stream) is None:  # closed, as by 2>&-
                setattr(sys, stream, open(os.devnull, "w"))  # noqa: SIM115
        _buffer_output()
        with _clean_ending():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _clean_ending():
            return super().invoke(ctx)


@contextmanager
def _clean_ending() -> Iterator[None]:
    try:
        with _stops_raised(), warnings.catch_warnings():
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
    except _Stopped as stop:
        raise typer.Exit(128 + stop.args[0]) from None
    except KeyboardInterrupt:
        print_message("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def _stops_raised() -> Iterator[None]:
    """By default these signals end Python at once, and leave scratch files and workers behind."""
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in _STOPS if in_main and signal.getsignal(number) == signal.SIG_DFL]

    def handle_with(handler: Any) -> None:
        for number in fatal:
            signal.signal(number, handler)

    def stop(number: int, _: object) -> NoReturn:
        handle_with(lambda *_: None)  # `timeout` signals twice, which must not cut the clean-up.
        raise _Stopped(number)

    handle_with(stop)
    try:
        yield
    finally:
        handle_with(signal.SIG_DFL)


def _buffer_output() -> None:
    """Unbuffered, as with PYTHONUNBUFFERED, Python drops the rest of a short write in silence."""
    out = sys.stdout
    if isinstance(getattr(out, "buffer", None), io.FileIO):
        sys.stdout = open(  # noqa: SIM115
            out.fileno(), "w", buffering=1, encoding=out.encoding, errors=out.errors, closefd=False
        )


def _drop_output() -> None:
    """Otherwise Python tries the unwritten text again as it exits, and complains."""
    with suppress(OSError):
        sys.stdout.close()


def _refuse(message: str) -> NoReturn:
    print_message(f"Error: {message}")
    raise typer.Exit(REFUSED)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print_message(f"Warning: {' '.join(str(message).split())}")
