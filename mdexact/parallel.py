"""Independent jobs on all cores or on a Dask cluster, with progress."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from multiprocessing import parent_process, resource_tracker
from pickle import PicklingError
from typing import Any, TypeVar

from mdexact.errors import Error, InputError
from mdexact.progress import report, watching

Item = TypeVar("Item")
Result = TypeVar("Result")

CLUSTER_PATIENCE = 10
"""Seconds to wait for a scheduler to answer."""
WORKER_PATIENCE = 60
"""Seconds to wait for its first worker."""
_UNSENDABLE = (
    "The work cannot be sent to other processes: a function holds something that cannot be "
    "pickled, such as an open file or a lock. Create that inside the function."
)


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
    scheduler: str | None = None,
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each of the `total` items, which are read as they are needed.

    Each worker has one BLAS thread; a single job runs in this process. Workers ignore Ctrl-C, and
    are stopped when the generator is interrupted or closed, or when this process ends. With the
    address of a Dask `scheduler`, its cluster does the work, and `jobs` is unused.
    """
    job, count = partial(_quietly, function), min(workers(jobs), max(total, 1))
    if scheduler is None:
        results = _on_cores(job, items, count, ordered)
    else:
        results = _on_cluster(job, items, scheduler, ordered)
    report(description, 0, total)
    with closing(results):
        for done, result in enumerate(results, 1):
            report(description, done, total)
            yield result


def _on_cores(
    job: Callable[[Item], Result], items: Iterable[Item], count: int, ordered: bool
) -> Generator[Result, None, None]:
    from joblib import Parallel, delayed, parallel_config

    # Without max_nbytes=None, each large array goes to a file that stays until the last job ends.
    with parallel_config(
        "loky", inner_max_num_threads=1, max_nbytes=None, initializer=_start_worker
    ):
        pool = Parallel(count, return_as="generator" if ordered else "generator_unordered")
    with _interrupts_held() if count > 1 else nullcontext():
        results = pool(map(delayed(job), items))
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it with the warning)
            yield result
    except PicklingError as error:
        raise InputError(f"{_UNSENDABLE} Or pass jobs=1, to work in this process.") from error
    except BrokenExecutor as error:
        raise Error(
            "A worker process died or could not load its job. It may have run out of memory, or "
            "met a fault in compiled code. Try fewer jobs; jobs=1 works in this process."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the jobs that it drops
            results.close()


def _on_cluster(
    job: Callable[[Item], Result], items: Iterable[Item], address: str, ordered: bool
) -> Generator[Result, None, None]:
    """Not through joblib's Dask backend, which waits for ever once the scheduler is lost."""
    with _client(address) as client:
        from distributed import KilledWorker, as_completed

        work = list(items)
        try:
            futures = client.map(job, work, pure=False)
        except (PicklingError, TypeError) as error:
            raise InputError(_UNSENDABLE) from error
        try:
            for future in futures if ordered else as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()
        except (CancelledError, KilledWorker, OSError) as error:
            raise Error(
                f"The cluster at {address} dropped the work ({type(error).__name__}). "
                "Check its scheduler and workers, and run this again."
            ) from error


@contextmanager
def _client(address: str) -> Iterator[Any]:
    """A connection to a cluster that has a worker."""
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]"') from None

    remedy = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"{address!r} is no address of a scheduler. {remedy}")
    try:
        client = Client(address.strip(), timeout=CLUSTER_PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach the scheduler {address}: {error}. {remedy}") from None
    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask logs tracebacks as it reconnects.
        try:
            client.wait_for_workers(1, timeout=WORKER_PATIENCE)
        except TimeoutError:
            raise InputError(
                f"The scheduler {address} has no workers. Start some with `dask worker {address}`."
            ) from None
        yield client


def _quietly(function: Callable[[Item], Result], item: Item) -> Result:
    """The progress of one job must not replace that of the whole."""
    with watching(lambda *_: None):
        return function(item)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A killed parent cannot stop its workers. When they end, joblib removes their semaphores."""
    parent = parent_process()
    assert parent is not None
    if sys.platform == "win32":
        parent.join()
    else:  # Here joblib gives no handle to wait on, but an orphan gets a new parent.
        while os.getppid() == parent.pid:
            time.sleep(0.2)
    os._exit(1)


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
