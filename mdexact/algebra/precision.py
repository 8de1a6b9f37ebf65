"""The working precision of balls. python-flint keeps one for all threads, so they take turns."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from flint import ctx

Value = TypeVar("Value")

TURN = threading.RLock()
"""Held while a thread relies on the precision, or changes the number fields that all share."""
_DOUBLE = 53
ROUNDING = 2.0**-53
"""The relative error of one operation in doubles."""
UNDERFLOW = 2.0**-500
"""Far above any error from underflow, and its square is still a normal number."""


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Work with so many bits inside the block, and keep other threads out of theirs meanwhile.

    It is never below a double's: a ball formed outside any block may get another thread's.
    """
    with TURN, ctx.workprec(max(bits, _DOUBLE)):
        yield


class cached_property(functools.cached_property[Value]):
    """For values that are read inside such a block. Python 3.11's own lock would deadlock there."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
