import numpy as np
import pytest

import mdexact as mx
from mdexact.sampled.inference import regressions
from mdexact.sampled.moments import Moments

SIDE = 12
GIVEN = [[0, 1], [0, 1, 2], [0, 1, 3, 4], [0, 1, 2, 4, 5], [], [2], [3], [2, 3], [6]]
LAST = [[8, 9, 11]] * 4 + [[9, SIDE, 10]] * 4 + [[7, 8, 10]]


@pytest.fixture(params=["apart", "shared"], autouse=True)
def sharing(request, monkeypatch):
    if request.param == "shared":
        monkeypatch.setattr(regressions, "_SHARED_ENTRIES", 0)
        monkeypatch.setattr(regressions, "_SHARED_WIDTH", 0)


@pytest.fixture
def x():
    rng = np.random.default_rng(0)
    return rng.normal(size=(50, SIDE)) @ rng.normal(size=(SIDE, SIDE)) / 20


def last_squares(x):
    moments = Moments(tuple("abcdefghijkl"), 0, len(x), x.T @ x)
    given = np.array([terms + [SIDE] * (5 - len(terms)) for terms in GIVEN])
    counts = np.array(list(map(len, GIVEN)))
    return regressions.Regressions(moments).last_squares(given, counts, np.array(LAST))


def test_the_squares_sum_to_the_errors_of_least_squares(x):
    for squares, given, (*added, target) in zip(last_squares(x), GIVEN, LAST, strict=True):
        for k in range(3):
            terms = x[:, [term for term in given + added[:k] if term < SIDE]]
            left = x[:, target] - terms @ np.linalg.lstsq(terms, x[:, target])[0]
            assert squares[k:].sum() == pytest.approx(left @ left)


@pytest.mark.parametrize("copy", [1, 4, 11])
def test_a_duplicate_is_named(x, copy):
    x[:, copy] = x[:, 0]
    with pytest.raises(mx.Error, match="duplicates 'a'"):
        last_squares(x)
