import numpy as np
import pytest

from mdexact.algebra.exact.deferred import Deferred
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.scalars import exact, fields, to_arb
from mdexact.algebra.exact.splitting import deferred_stable_factor, stable_factor
from mdexact.errors import LimitError


def spectrum(*taps):
    return "(40" + "".join(f" + {c}*(z^{k} + z^-{k})" for k, c in enumerate(taps, 1)) + ")"


def floats(p):
    return [float(to_arb(c)) for c in reversed(p.coeffs())]


def by_numpy(p):
    roots = np.roots(floats(p))
    return np.poly(roots[abs(roots) < 1]).real


@pytest.mark.parametrize(
    ("text", "factor"),
    [
        ("3", "1"),
        ("5 - 2*z - 2/z", "z - 1/2"),
        ("z + 4 + 1/z", "z + 2 - sqrt(3)"),
        ("z^12 + 4 + z^-12", "z^12 + 2 - sqrt(3)"),
        ("(z + 4 + 1/z)^3*(z - 14 + 1/z)", "(z + 2 - sqrt(3))^3*(z - 7 + 4*sqrt(3))"),
        ("(z^2 - z - 1)*(z^2 + z - 1)", "z^2 - (3 - sqrt(5))/2"),
        ("(z^3 + z/2 + sqrt(2)/4)*(1 + z^2/2 + sqrt(2)/4*z^3)", "z^3 + z/2 + sqrt(2)/4"),
    ],
)
def test_closed_forms(text, factor):
    assert stable_factor(parse(text).numerator, 4) == parse(factor).numerator


@pytest.mark.parametrize(
    ("text", "degree"),
    [
        (spectrum(1, 2, 3, 5), 16),
        (spectrum(1, 2, 3, 5, 1, 4), 64),
        (spectrum("sqrt(2)", 3), 8),
        (spectrum("cbrt(2)*9"), 6),
        (spectrum(1, 2) + "*" + spectrum(3, 7), 16),
        ("(z^3 + z^2 + 5*z + 1)*(z^3 + 5*z^2 + z + 1)", 3),
    ],
)
def test_against_numerical_roots(text, degree):
    p = parse(text).numerator
    stable = stable_factor(p)
    assert [field.degree for field in fields(stable)] == [degree]
    np.testing.assert_allclose(floats(stable), by_numpy(p), rtol=1e-9)


def test_a_root_next_to_the_circle():
    stable = stable_factor(parse("z + 2 + 1e-80 + 1/z").numerator)
    assert float(1 - stable[0]) == pytest.approx(1e-40, rel=1e-12, abs=0)


def test_large_fields_are_refused_or_deferred():
    p = parse(spectrum(1, 2, 1, 1, 2, 1, 1, 3, 1, 1, 2, 1)).numerator
    with pytest.raises(LimitError, match="4096"):
        stable_factor(p)
    np.testing.assert_allclose(floats(deferred_stable_factor(p)), by_numpy(p), rtol=1e-9)


def test_deferred_numbers_become_exact():
    p = parse(spectrum(0, 1, 0, 2, 0, 3) + "^2").numerator
    lazy, stable = deferred_stable_factor(p), stable_factor(p)
    assert isinstance(lazy[0], Deferred)
    assert lazy == stable
    value, expected = ((1 - s[0]) / s[2] for s in (lazy, stable))
    assert exact(value) == expected
    assert to_arb(value).overlaps(to_arb(expected))
    assert value - expected == 0
