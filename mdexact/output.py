"""Writing files so that a failure leaves the old ones whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mdexact.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same file name, and move it onto `path` if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        with TemporaryDirectory(prefix=".mdexact-", dir=target.parent) as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists and can be written to."
        ) from error


def require_distinct(output: str, *inputs: str) -> None:
    """Refuse to write over a file that the same command reads."""
    target = os.path.expanduser(output)
    for path in map(os.path.expanduser, inputs):
        if os.path.exists(target) and os.path.exists(path) and os.path.samefile(target, path):
            raise InputError(f"{output} is the input itself. Give the output another name.")
