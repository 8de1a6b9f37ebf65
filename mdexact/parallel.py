"""Independent jobs on all cores, with progress."""

import signal
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing import resource_tracker
from typing import TypeVar

from mdexact.errors import InputError
from mdexact.progress import report, watching

Item = TypeVar("Item")
Result = TypeVar("Result")


def workers(jobs: int | None) -> int:
    """The processes to use: `jobs`, but no more than the cores. None and -1 mean all cores."""
    from joblib import cpu_count

    if jobs is None or jobs == -1:
        return int(cpu_count())
    if not hasattr(jobs, "__index__") or jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs!r}. Leave it out to use all cores.")
    return int(min(jobs, cpu_count()))


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    total: int,
    description: str,
    *,
    jobs: int | None = None,
    ordered: bool = True,
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each of the `total` items, which are read as they are needed.

    Each worker has one BLAS thread; a single job runs in this process. Workers ignore Ctrl-C, and
    are stopped when the generator is interrupted or closed.
    """
    from joblib import Parallel, delayed, parallel_config

    count = min(workers(jobs), max(total, 1))
    with parallel_config("loky", inner_max_num_threads=1, initializer=_ignore_interrupts):
        pool = Parallel(
            count,
            return_as="generator" if ordered else "generator_unordered",
        )
    report(description, 0, total)
    with _interrupts_held() if count > 1 else nullcontext():
        results = pool(delayed(_quietly)(function, item) for item in items)
    try:
        for done, result in enumerate(results, 1):
            report(description, done, total)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the jobs that it drops
            results.close()


def _quietly(function: Callable[[Item], Result], item: Item) -> Result:
    """The progress of one job must not replace that of the whole."""
    with watching(lambda *_: None):
        return function(item)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C waits for the block's end. Workers launched in it never see one, even as they load."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it lifts the hold
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
