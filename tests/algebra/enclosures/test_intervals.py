"""Each operation holds what Arb computes from the ends, and loses only a few roundings."""

import numpy as np
import pytest
from flint import arb

from mdexact.algebra.enclosures.balls import Balls
from mdexact.algebra.enclosures.intervals import Intervals
from mdexact.algebra.precision import working_precision

ENDS = np.sort(10.0 ** np.random.default_rng(0).uniform(-100, 0, (2, 2, 40)), axis=1)
A, B = (Intervals(*ends) for ends in ENDS)
EXACT = np.vectorize(arb, otypes=[object])(ENDS)


@pytest.mark.parametrize(
    ("found", "ends"),
    [
        (lambda: A * B, lambda a, b: a * b),
        (lambda: A / B, lambda a, b: a / b[::-1]),
        (lambda: A**0.5, lambda a, b: a**0.5),
        (lambda: A.sum(0, keepdims=True), lambda a, b: a.sum(1, keepdims=True)),
        (A.minus_log_complement, lambda a, b: -np.log1p(-a)),
    ],
)
def test_an_operation_is_rounded_outwards_and_stays_tight(found, ends):
    with working_precision(600):
        low, high = ends(*EXACT)
        result = found()
        assert (result.low <= low).all() and (high <= result.high).all()
        assert (result.low > low * (1 - 1e-13)).all() and (result.high < high * (1 + 1e-13)).all()


def test_moduli_reach_zero_only_where_the_ball_does():
    found = Intervals.moduli(Balls(np.array([3 + 4j, -1e-3]), np.array([1.0, 1.0])))
    assert found.low == pytest.approx([4, 0]) and found.low[0] <= 4 and found.low[1] == 0
    assert found.high == pytest.approx([6, 1.001]) and found.high[0] >= 6


@np.errstate(all="ignore")
def test_underflow_and_overflow_leave_true_bounds():
    tiny, huge = (Intervals(np.array([x]), np.array([x])) for x in (1e-200, 1e200))
    assert (tiny * tiny).low == 0 < (tiny * tiny).high
    assert (huge * huge).low < np.inf == (huge * huge).high
    assert not np.isfinite(Intervals(np.array([0.5]), np.array([1.0])).minus_log_complement().high)


def test_its_ball_holds_both_ends():
    balls = A.balls()
    with working_precision(600):
        mid, rad = (np.vectorize(arb, otypes=[object])(part) for part in (balls.mid, balls.rad))
        assert (mid - rad <= EXACT[0, 0]).all() and (EXACT[0, 1] <= mid + rad).all()
