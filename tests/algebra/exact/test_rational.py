import pickle
import random

import pytest
import sympy
from flint import fmpq

from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import sign, to_text
from mdexact.algebra.exact.symbolic import to_sympy, z
from tests.helpers import from_sympy


def random_functions(count):
    rng = random.Random(0)

    def coefficients():
        top, bottom = [0, 0, 1, -1, 3, -7, 10**15], [1, 1, 3, 8, 10**9]
        return [fmpq(rng.choice(top), rng.choice(bottom)) for _ in range(rng.randrange(4))]

    return [
        RationalFunction.from_coefficients(coefficients(), [*coefficients(), 2])
        for _ in range(count)
    ]


def test_equal_functions_share_one_form():
    function = (Z**2 - 1) / (2 * Z + 2)
    assert function.denominator.coeffs() == [1]
    assert {function} == {(Z - 1) / 2}
    assert {Z / Z} == {fmpq(1)}
    assert not function - function


def test_arithmetic_agrees_with_values_at_a_point():
    point = fmpq(13, 11)

    def value(f):
        return f.numerator(point) / f.denominator(point)

    functions = [f for f in random_functions(60) if f]
    for f, g in zip(functions, reversed(functions), strict=True):
        x, y = value(f), value(g)
        assert value(point * f - g**-2 + 1 / f - (3 - f / g)) == (
            point * x - y**-2 + 1 / x - (3 - x / y)
        )
        assert value(f.reflected()) == f.numerator(1 / point) / f.denominator(1 / point)


def test_delay_form():
    function = parse("3/(z^2*(2*z - 1))")
    assert function.delay_form() == ((0, 0, 0, fmpq(3, 2)), (1, fmpq(-1, 2)))
    assert RationalFunction.from_delay_form(*function.delay_form()) == function
    assert ZERO.delay_form() == ((0,), (1,))
    assert (2 + 1 / Z).at_infinity == 2
    with pytest.raises(ValueError, match="not causal"):
        Z.delay_form()


@pytest.mark.parametrize(
    "text", ["0", "0.4/z", "1/(3*z)", "1 - 0.5/z^2", "0.5/(z - 0.2)", "1e-40/z", "-z", "1/1024"]
)
def test_text_is_what_a_person_would_write(text):
    assert str(parse(text)) == text


def test_text_pickle_and_sympy_round_trip():
    for function in random_functions(100):
        assert parse(str(function)) == function
        assert pickle.loads(pickle.dumps(function)) == function
        assert from_sympy(to_sympy(function)) == function
    assert to_sympy(parse("1 + 0.5/z")) == 1 + sympy.Rational(1, 2) / z


def test_scalars():
    assert [sign(fmpq(k, 3)) for k in (-1, 0, 1)] == [-1, 0, 1]
    assert [to_text(fmpq(*x)) for x in [(100, 1), (-7, 20), (1, 3)]] == ["100", "-0.35", "1/3"]


def test_immutable():
    with pytest.raises(AttributeError):
        ONE.numerator = Z.numerator
