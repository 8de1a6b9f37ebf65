"""Writing files so that a failure leaves the old ones whole."""

import os
import reprlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from mdexact.errors import InputError


def user_path(path: object) -> Path:
    """A path as a user gives it, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"Expected a path, not {reprlib.repr(path)}.")
    return Path(os.path.expanduser(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same file name, and move it onto `path` if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions. A read-only one is
    refused, although its folder would let it be replaced.
    """
    target = Path(os.path.realpath(user_path(path)))
    try:
        if os.fspath(path).endswith(os.sep) or (target.exists() and not target.is_file()):
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Give another name.")
        with TemporaryDirectory(prefix=".mdexact-", dir=target.parent) as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, has room and can be written to."
        ) from error


@contextmanager
def output_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a folder that can be written to. Those made for it are removed if they stay empty."""
    folder = user_path(path)
    made = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    if os.path.isfile(folder):
        raise InputError(f"{path} is a file. Give a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
        yield folder
    except OSError as error:
        raise InputError(
            f"Cannot write into {path}: {error.strerror or error}. Choose another folder."
        ) from error
    finally:
        with suppress(OSError):
            for each in made:
                each.rmdir()


def require_distinct(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse to write over a file that the same command reads, or to write one file twice."""
    written = [os.path.expanduser(path) for path in outputs if path]
    read = filter(os.path.exists, map(os.path.expanduser, inputs))
    for path, target in product(read, filter(os.path.exists, written)):
        if os.path.samefile(path, target):
            raise InputError(f"{target} is the input itself. Give the output another name.")
    for first, second in combinations(written, 2):
        if os.path.realpath(first) == os.path.realpath(second):
            raise InputError(f"Two outputs would go to {first}. Give each its own name.")
