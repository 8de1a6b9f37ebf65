"""How long work reports its progress, without knowing who is watching."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Watcher = Callable[[str, int, int], None]
"""Called with a description of the work, the steps done and the steps in all."""

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send the progress of all work inside the block to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(description: str, done: int, total: int) -> None:
    """Tell the watcher, if there is one, how far a piece of work has come."""
    if watcher := _watcher.get():
        watcher(description, done, total)


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Yield `items`, and report each as a step."""
    for done, item in enumerate(items):
        report(description, done, len(items))
        yield item
    report(description, len(items), len(items))
