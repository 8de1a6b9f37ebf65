import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flint import ctx

import mdexact as mx
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.precision import working_precision


def test_a_thread_keeps_its_precision_while_another_asks_for_one():
    before, inside = ctx.prec, threading.Event()

    def other():
        with working_precision(100):
            inside.set()

    thread = threading.Thread(target=other)
    with working_precision(300):
        thread.start()
        assert not inside.wait(0.1)
        assert ctx.prec == 300
    thread.join()
    assert inside.is_set()
    assert ctx.prec == before


def test_a_number_is_hashed_while_another_thread_waits_to_hash_one():
    first, second = (parse(f"sqrt({n})").at_infinity + 1 for n in (1009, 1013))
    waiting = threading.Thread(target=hash, args=[first], daemon=True)

    def holding():
        with working_precision(100):
            waiting.start()
            waiting.join(0.1)
            hash(second)

    thread = threading.Thread(target=holding, daemon=True)
    thread.start()
    thread.join(30)
    assert not thread.is_alive()


def test_threads_get_the_answers_of_one_and_leave_the_precision():
    def answers(k):
        net = mx.LDIM(links={"x -> y": f"sqrt({2 + k % 3}) + 1/z", "y -> u": f"1e-{20 + k}/z"})
        verdict = mx.separated(net, "u", "y/z", ["u/z"])
        return verdict.value, f"{verdict.margin:.6g}", mx.wiener(net, "y", "y/z").rounded(40)

    before, interval = ctx.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(answers, range(12)))
    finally:
        sys.setswitchinterval(interval)
    assert ctx.prec == before
    assert together == list(map(answers, range(12)))


def test_one_module_sets_the_precision():
    sources = Path(mx.__file__).parent.rglob("*.py")
    assert [p.name for p in sources if "ctx.work" in p.read_text("utf-8")] == ["precision.py"]
