"""Limits on exact work. It is counted and not timed, so a refusal is the same on every machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mdexact.errors import LimitError

_allowance: ContextVar[list[float] | None] = ContextVar("allowance", default=None)


class WorkLimitError(LimitError):
    """The allowance is used up."""


@contextmanager
def allowing(work: float) -> Iterator[None]:
    """Raise a `WorkLimitError` once the block has taken so many operations on small scalars."""
    token = _allowance.set(_allowance.get() or [work])
    try:
        yield
    finally:
        _allowance.reset(token)


def spend(work: float) -> None:
    """Charge the outermost `allowing`, before the work is done."""
    if left := _allowance.get():
        left[0] -= work
        if left[0] < 0:
            raise WorkLimitError("The exact algebra is beyond the limit on its work.")
