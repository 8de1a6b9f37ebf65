"""Wide balls hold the exact rational result, to about 100 bits."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from mdexact.algebra.enclosures.balls import Balls
from mdexact.algebra.enclosures.wide import WIDE, Wide

exact = np.vectorize(Fraction, otypes=[object])


def centre(wide):
    return exact(wide.head) + exact(wide.tail.mid)


def assert_holds(wide, truth, width):
    assert (abs(centre(wide) - truth) <= exact(wide.tail.rad)).all()
    assert wide.tail.rad.max() <= width


def drawn(rng, shape, kind):
    """Entries near 1 and of one sign fill the sums of slices to their last bit."""
    head = {
        "full": 1 - rng.random(shape) * 1e-3,
        "graded": rng.uniform(-1, 1, shape) * 10.0 ** rng.integers(-30, 1, shape),
        "tiny": rng.uniform(-1, 1, shape) * 1e-170,
    }[kind]
    return Wide(head, Balls(head * rng.uniform(-1e-16, 1e-16, shape), np.zeros(shape)))


@pytest.mark.parametrize("kind", ["full", "graded", "tiny"])
@pytest.mark.parametrize("inner", [1, 7, 8, 31, 127])
def test_products_and_sums_hold_the_exact_ones(inner, kind):
    rng = np.random.default_rng(inner)
    a, b, c = (drawn(rng, shape, kind) for shape in [(2, 3, inner), (inner, 4), (3, 4)])
    width = 1e-28 * inner**2
    assert_holds(a @ b - c, centre(a) @ centre(b) - centre(c), width)
    assert_holds(a @ b.head + c.head, centre(a) @ exact(b.head) + exact(c.head), width)
    assert_holds(a.head @ b, exact(a.head) @ centre(b), width)


def test_radii_are_carried():
    a = Wide(np.ones((1, 2)), Balls(np.zeros((1, 2)), np.full((1, 2), 1e-20)))
    assert_holds(a @ a.mT, 2 * (1 + Fraction(1e-20)) ** 2, 5e-20)


def test_the_inverse_of_thirds_and_fifths():
    entries = {(i, j): fmpq(1, i + j + 1) for i in range(3) for j in range(3)}
    truth = np.array([[9, -36, 30], [-36, 192, -180], [30, -180, 180]], object)
    assert_holds(WIDE.inverse(WIDE.matrix((3, 3), entries)), truth, 1e-23)


def test_overflow_proves_nothing():
    with np.errstate(all="ignore"):
        a = WIDE.matrix((2, 2), {(0, 0): fmpq(10) ** 400, (1, 1): fmpq(10**20, 3)})
        assert not np.isfinite((a @ a).tail.rad).any()
