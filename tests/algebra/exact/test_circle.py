import math
import random

import pytest
from flint import fmpq

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.polynomials import polynomial


def test_counts_match_the_roots_that_were_planted():
    rng = random.Random(2)
    tiny = fmpq(1, 10**12)
    radii = [fmpq(1, 2), fmpq(2), fmpq(9, 10), fmpq(10, 9), fmpq(1), 1 - tiny, 1 + tiny]
    cosines = [fmpq(1), fmpq(-1), fmpq(0), fmpq(3, 5), fmpq(-1, 3)]
    for _ in range(400):
        roots = {(rng.choice(radii), rng.choice(cosines)) for _ in range(rng.randrange(5))}
        p, on, outside = polynomial([0] * rng.randrange(3) + [-3]), 0, 0
        for radius, cosine in roots:
            real = abs(cosine) == 1
            factor = [-radius * cosine, 1] if real else [radius**2, -2 * radius * cosine, 1]
            p *= polynomial(factor) ** rng.randint(1, 3)
            on += (radius == 1) * (2 - real)
            outside += (radius > 1) * (2 - real)
        assert circle.locate(p) == (on, outside)
        assert circle.all_inside(p) == (on + outside == 0)


def test_high_degree():
    p = math.prod(polynomial([fmpq(k, 101), 1]) for k in range(-100, 101))
    assert circle.all_inside(p)
    assert circle.locate(p * polynomial([1 + fmpq(1, 10**40), 1])) == (0, 1)
    assert circle.locate(parse("z^200 - 1").numerator) == (200, 0)


@pytest.mark.parametrize(
    ("text", "where"),
    [("(z + 1)^3*(z - 2)", "z = -1"), ("(z^2 - 1.2*z + 1)*(z - 2)*(z - 0.5)", "z = 0.6 ± 0.8i")],
)
def test_root_on_circle_is_named(text, where):
    assert circle.describe_root_on_circle(parse(text).numerator) == where


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("(z - 2)^5*(z + 0.1)", "z = 2"),
        ("z - 1 - 1e-12", "z = 1.000000000001"),
        ("z^2 + 4", "z = 0 ± 2i"),
        ("z - 1e400", "a very large z"),
    ],
)
def test_outermost_root_is_named(text, where):
    assert circle.describe_outermost_root(parse(text).numerator) == where
