import os
import signal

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


@pytest.mark.parametrize("jobs", [0, -3, 1.5, "2"])
def test_bad_jobs(jobs):
    with pytest.raises(mx.Error, match="jobs must be"):
        workers(jobs)
