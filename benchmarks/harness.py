"""Timing, peak memory and tables, for all benchmarks."""

import multiprocessing
import platform
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table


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
