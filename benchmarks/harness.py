"""Timing, peak memory and tables, for all benchmarks."""

import importlib
import multiprocessing
import pkgutil
import platform
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

import mdexact as mx


class Timing(NamedTuple):
    seconds: float
    result: Any


def timed(work: Callable[[], Any]) -> Timing:
    """The processor time of one call, which other programs disturb less than the wall clock."""
    start = time.process_time()
    result = work()
    return Timing(time.process_time() - start, result)


def in_fresh_process(work: Callable[[], Any]) -> tuple[Timing, float]:
    """The timing of picklable `work` in a new interpreter, and that process's peak memory in MB."""
    # A spawned process would inherit the peak of this one.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_timed_with_peak, work).result()


def _timed_with_peak(work: Callable[[], Any]) -> tuple[Timing, float]:
    timing = timed(work)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return timing, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


class Outcome(NamedTuple):
    seconds: float
    result: Any = None
    failure: str = ""
    """Empty, or "stopped", "unprepared", "refused" or "crashed". The result then says why."""

    def __str__(self) -> str:
        if self.failure == "stopped":
            return f"over {self.seconds:g}"
        return f"{self.failure} {_cell(self.seconds)}".strip()


def load_everything() -> None:
    """Import the whole package, so that no row pays for an import."""
    for module in pkgutil.walk_packages(mx.__path__, "mdexact."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)


def limited(
    prepare: Callable[[], Callable[[], Any]], limit: float, keep: Callable = lambda _: None
) -> Outcome:
    """Time the work that `prepare` returns, in a fork, and get back `keep` of its result.

    Each of the two steps has `limit` processor seconds, which also stops compiled code.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run() -> None:
        # Under a timer, the clock of the process moves in steps of milliseconds.
        start, refusal = time.thread_time(), "unprepared"
        try:
            sender.send(Outcome(limit, "Its input took too long.", "unprepared"))
            signal.setitimer(signal.ITIMER_PROF, limit)
            work = prepare()
            sender.send(Outcome(limit, None, "stopped"))
            signal.setitimer(signal.ITIMER_PROF, limit)
            start, refusal = time.thread_time(), "refused"
            result = work()
            seconds = time.thread_time() - start
            signal.setitimer(signal.ITIMER_PROF, 0)
            sender.send(Outcome(seconds, keep(result)))
        except mx.Error as error:
            sender.send(Outcome(time.thread_time() - start, str(error), refusal))
        except Exception:
            sender.send(Outcome(time.thread_time() - start, traceback.format_exc(-3), "crashed"))

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    with receiver, suppress(EOFError):
        while True:
            outcome = receiver.recv()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        return Outcome(0.0, f"The exit status was {child.exitcode}.", "crashed")
    return outcome


def print_machine() -> None:
    print(f"Python {platform.python_version()} on {platform.platform()}, one BLAS thread")


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, with floats to three significant digits."""
    table = Table(*columns, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(_cell, row))
    print(f"\n{title}")
    Console(width=200, markup=False, highlight=False).print(table)


def _cell(value: object) -> str:
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)
