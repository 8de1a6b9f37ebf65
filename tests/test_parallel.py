import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest

import mdexact as mx
from mdexact.parallel import parallel_map, workers
from mdexact.progress import report, watching


def test_results_keep_their_order_and_only_the_whole_reports_progress():
    def square(k):
        report("Inner", 1, 2)
        return k * k

    seen = []
    with watching(lambda *step: seen.append(step)):
        assert list(parallel_map(square, range(3), 3, "Squares", jobs=1)) == [0, 1, 4]
    assert seen == [("Squares", done, 3) for done in range(4)]


@pytest.mark.skipif(workers(None) < 2, reason="needs two cores")
def test_workers_have_one_thread_and_leave_interrupts_to_the_parent(monkeypatch):
    def state(k):
        return k, os.environ["OPENBLAS_NUM_THREADS"], signal.getsignal(signal.SIGINT)

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    results = parallel_map(state, range(6), 6, "States", jobs=2, ordered=False)
    assert sorted(results) == [(k, "1", signal.SIG_IGN) for k in range(6)]


@pytest.mark.skipif(workers(None) < 2, reason="needs two cores")
def test_work_that_cannot_be_sent_or_that_ends_its_worker():
    lock = threading.Lock()
    with pytest.raises(mx.InputError, match="cannot be pickled"):
        list(parallel_map(lambda _: lock.locked(), range(2), 2, "Work", jobs=2))
    with pytest.raises(mx.Error, match="worker process died"):
        list(parallel_map(os._exit, [1, 1], 2, "Work", jobs=2))


@pytest.mark.skipif(workers(None) < 2, reason="needs two cores")
def test_large_arrays_reach_the_workers_through_no_file():
    arrays = (np.full(500_000, k) for k in range(4))
    results = parallel_map(lambda array: (type(array), array[-1]), arrays, 4, "Work", jobs=2)
    assert list(results) == [(np.ndarray, k) for k in range(4)]  # not np.memmap


BUSY_PARENT = """
import os, time
import numpy as np
from mdexact.parallel import parallel_map

def work(array):
    os.write(1, b"working\\n")
    time.sleep(600)

list(parallel_map(work, [np.zeros(500_000), np.ones(500_000)], 2, "Work", jobs=2))
"""


@pytest.mark.skipif(workers(None) < 2 or sys.platform == "win32", reason="needs two cores, POSIX")
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_workers_end_with_their_parent_and_leave_no_files(ending, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_PARENT],
        env=os.environ | {"JOBLIB_TEMP_FOLDER": str(tmp_path)},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as parent:
        try:
            assert [parent.stdout.readline() for _ in range(2)] == [b"working\n"] * 2
            assert not [path for path in tmp_path.rglob("*") if path.is_file()]
            getattr(parent, ending)()
            parent.communicate(timeout=120)  # The pipe closes when the last descendant has ended.
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGTERM)  # which spares the process that cleans up
            raise
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("jobs", [0, -3, 1.5, "2"])
def test_bad_jobs(jobs):
    with pytest.raises(mx.Error, match="jobs must be"):
        workers(jobs)


def test_a_dask_cluster_does_the_work_and_changes_no_score(monkeypatch):
    from distributed import Client, LocalCluster

    settings = {"runs": 30, "samples": 100, "methods": "granger"}
    with LocalCluster(
        n_workers=0,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        address = cluster.scheduler_address
        with monkeypatch.context() as patch, pytest.raises(mx.InputError, match="no workers"):
            patch.setattr("mdexact.parallel.WORKER_PATIENCE", 0.1)
            mx.roc(**settings, scheduler=address)
        cluster.scale(1)
        remote = mx.roc(**settings, scheduler=address)
        study = {"mine": lambda data: data.corr().abs() > 0.3, "crash": lambda data: 1 / 0}, 2, 50
        there = mx.testing.benchmark(*study, runs=2, scheduler=address)
        with Client(cluster) as client:
            tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    here = mx.testing.benchmark(*study, runs=2, jobs=1)
    assert (there.tallies[..., :-1] == here.tallies[..., :-1]).all()
    assert there.failed == here.failed
    assert sum(tasks.values()) >= 2
    assert (remote.scores == mx.roc(**settings, jobs=1).scores).all()


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr("distributed.Client", Mock(side_effect=OSError("Timed out")))
    with pytest.raises(mx.InputError, match=r"Cannot reach the scheduler .*: Timed out"):
        list(parallel_map(abs, [1], 1, "Work", scheduler="tcp://127.0.0.1:1"))
    with pytest.raises(mx.InputError, match="no address"):
        list(parallel_map(abs, [1], 1, "Work", scheduler=" "))


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(mx.InputError, match=r'pip install "dask\[distributed\]"'):
        list(parallel_map(abs, [1], 1, "Work", scheduler="tcp://127.0.0.1:1"))
