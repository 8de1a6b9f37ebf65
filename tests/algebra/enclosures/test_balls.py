from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

from mdexact.algebra.enclosures.balls import DOUBLES, Balls


def rational_matrix(rng, size, spread):
    """Entries whose sizes differ by up to `spread` orders of magnitude."""
    return {
        (i, j): fmpq(int(rng.integers(-999, 999)), 997) * fmpq(10) ** int(rng.integers(-spread, 1))
        for i in range(size)
        for j in range(size)
    }


def holds(balls, exact):
    return all(
        abs(Fraction(int(exact[i, j].p), int(exact[i, j].q)) - Fraction(balls.mid[i, j]))
        <= Fraction(balls.rad[i, j])
        for i, j in np.ndindex(balls.shape)
    )


@pytest.mark.parametrize("spread", [0, 8, 200])
@pytest.mark.parametrize("seed", range(5))
def test_sums_products_and_inverses_hold_the_exact_result(seed, spread):
    rng = np.random.default_rng(seed)
    entries = [rational_matrix(rng, 5, spread) for _ in range(2)]
    a, b = (DOUBLES.matrix((5, 5), values) for values in entries)
    A, B = (fmpq_mat(5, 5, list(values.values())) for values in entries)
    identity = fmpq_mat(np.eye(5, dtype=int).tolist())
    assert holds(a @ b.mT - b @ a @ a + a, A * B.transpose() - B * A * A + A)
    inverse = DOUBLES.inverse(a + np.eye(5))
    assert holds(inverse, (A + identity).inv())
    assert inverse.rad.max() < 1e-9


def test_a_product_that_cancels_keeps_its_rounding():
    row = DOUBLES.matrix((1, 3), {(0, 0): fmpq(10**17), (0, 1): fmpq(1), (0, 2): fmpq(-(10**17))})
    assert holds(row @ np.ones((3, 1)), fmpq_mat([[1]]))


def test_a_singular_matrix_has_no_enclosed_inverse():
    thirds = {(0, 0): fmpq(1, 3), (0, 1): fmpq(1), (1, 0): fmpq(1, 7), (1, 1): fmpq(3, 7)}
    with np.errstate(all="ignore"):
        assert not np.isfinite(DOUBLES.inverse(DOUBLES.matrix((2, 2), thirds)).rad).any()


def test_definiteness_is_proved_only_where_it_holds():
    off_diagonal = np.array([0.5, 1 - 1e-12, 1.0, 1 + 1e-15, 2.0, np.nan])
    stack = np.eye(2) + off_diagonal[:, None, None] * (1 - np.eye(2))
    assert DOUBLES.exceeds(stack, 0.0).tolist() == [True, True, False, False, False, False]
    assert DOUBLES.exceeds(stack[0], 0.49) and not DOUBLES.exceeds(stack[0], 0.5)
    assert not DOUBLES.exceeds(Balls(stack[0], np.full((2, 2), 0.26)), 0.0)


def test_a_product_allows_for_the_rounded_modulus_of_a_subnormal_number():
    huge, tiny = Balls(np.zeros((1, 1)), np.full((1, 1), 2.0**1000)), np.full((1, 1), 2.0**-1074)
    tiny = tiny * (1 + 1j)
    exact = Balls(tiny, np.zeros((1, 1)))
    for product in huge * tiny, huge * exact, exact * huge, huge @ tiny, tiny @ huge, exact @ huge:
        assert product.rad[0, 0] >= 2**0.5 * 2.0**-74
