"""Each operation on sums of two doubles keeps its stated error."""

import operator
from fractions import Fraction

import numpy as np
import pytest

from mdexact.algebra.enclosures import twofold


def drawn(seed, near=None):
    rng = np.random.default_rng(seed)
    head = np.ldexp(rng.normal(size=2000), rng.integers(-40, 40, 2000))
    if near is not None:
        head[::2] = near["head"][::2] * (1 + rng.integers(-2, 3, 1000) * 2.0**-52)
    return twofold.of(head, head * rng.uniform(-1, 1, 2000) * 2.0**-53)


def values(numbers):
    return np.array([Fraction(head) + Fraction(tail) for head, tail in numbers.tolist()])


@pytest.mark.parametrize(
    ("found", "true"),
    [
        (twofold.subtract, operator.sub),
        (twofold.multiply, operator.mul),
        (twofold.divide, operator.truediv),
    ],
)
def test_operations_keep_their_error(found, true):
    first = drawn(0)
    second = drawn(1, near=first)
    a, b = values(first), values(second)
    size = abs(a) + abs(b) if true is operator.sub else abs(true(a, b))
    assert (
        abs(values(found(first, second)) - true(a, b)) < size * Fraction(twofold.ROUNDING)
    ).all()


def test_roots_keep_their_error():
    squares = twofold.multiply(drawn(2), drawn(2))
    ratios = values(twofold.sqrt(squares)) ** 2 / values(squares)
    assert (abs(ratios - 1) < twofold.ROUNDING).all()
