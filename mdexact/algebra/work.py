"""Limits on exact work. It is counted and not timed, so a refusal is the same on every machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from mdexact.errors import LimitError


class WorkLimitError(LimitError):
    """An exact computation was given up. It says nothing about the answer."""


@dataclass
class Budget:
    """Work left, in the units of the limit that it started from."""

    left: float

    def spend(self, work: float) -> None:
        self.left -= work
        if self.left < 0:
            raise WorkLimitError("The exact algebra is beyond the limit on its work.")


_ambient: ContextVar[Budget | None] = ContextVar("budget", default=None)


@contextmanager
def allowing(work: float) -> Iterator[None]:
    """Give the block a budget of operations on small scalars, whose operators cannot take one."""
    token = _ambient.set(_ambient.get() or Budget(work))
    try:
        yield
    finally:
        _ambient.reset(token)


def spend(work: float) -> None:
    """Charge the outermost `allowing`, before the work is done."""
    if budget := _ambient.get():
        budget.spend(work)
