"""The progress bar that people see on long work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from mdexact.progress import watching

PATIENCE = 0.5
"""Seconds of work before the bar appears."""


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the progress of the block on standard error, if that is a terminal.

    The bar is erased when the block ends, so print results after it.
    """
    if not sys.stderr.isatty():
        yield
        return

    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, markup=False),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("Working", total=None)

    def show(description: str, done: int, total: int) -> None:
        if done < bar.tasks[0].completed or bar.finished:
            bar.reset(task)  # the next stage has begun
        bar.update(task, description=description, completed=done, total=total)

    # A timer, since one long step may report nothing for a while.
    timer = Timer(PATIENCE, bar.start)
    timer.start()
    try:
        with watching(show):
            yield
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
