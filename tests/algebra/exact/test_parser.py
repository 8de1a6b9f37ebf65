import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import fmpq

from mdexact.algebra.exact.parser import as_text, parse
from mdexact.algebra.exact.rational import Z
from mdexact.errors import Error, LimitError, ModelError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("z^-1", 1 / Z),
        ("z ** (-2)", 1 / Z**2),
        ("-z^2", -(Z**2)),
        ("2^3^2", 512),
        ("2^-1*z", Z / 2),
        ("1/2/z", 1 / (2 * Z)),
        ("1 - 2 - 3*z/4", -1 - 3 * Z / 4),
        ("1 - -z^2", 1 + Z**2),
        ("1 −\n.5·z", 1 - Z / 2),
        ("007.50E+1 + 5.", 80),
        ("1e-300", fmpq(1, 10**300)),
        ("lambda/z", 3 / Z),
    ],
)
def test_grammar(text, expected):
    assert parse(text, {"lambda": fmpq(3)}) == expected


@pytest.mark.parametrize(
    "value",
    [0.35, np.float32(0.35), np.float64(0.35), Decimal("0.35"), Fraction(7, 20), sympy.Float(0.35)],
)
def test_decimals_are_exact(value):
    assert parse(as_text(value)) == fmpq(7, 20)


def test_long_filter():
    b, a = parse(" + ".join(f"0.{k}1/z^{k}" for k in range(300))).delay_form()
    assert (len(b), b[123], a) == (300, fmpq(1231, 10000), (1,))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "end of the text"),
        ("2z", "products with"),
        ("0,5", "with a point"),
        ("(1 + z", "brackets"),
        ("1/(z - z)", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("z^0.5", "whole number"),
        ("2^z", "whole number"),
        ("1 # z", "Unexpected '#'"),
        ("1/Z", "Did you mean 'z'"),
        ("nan", "not a finite"),
        ("exp(z)", "'exp' is not supported"),
        ("__import__('os')", "not supported"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ModelError, match=cause):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9",
        "1e999999999",
        "1e-999999999",
        "1e" + "9" * 5000,
        "9" * 5000,
        "z^1001",
        "z^600*z^600",
        "(z + 1e300)^900",
        "(9^999)^999",
        "(" * 5000 + "z" + ")" * 5000,
        "1^" * 5000 + "1",
        "1+" * 200_000,
        "+".join(["(z + 0.3)^400"] * 5000),
    ],
    ids=lambda text: text[:16],
)
def test_absurd_sizes(text):
    with pytest.raises(LimitError, match="limit"):
        parse(text)


@pytest.mark.parametrize("value", [None, True, [1], 1j, b"1", 10**5000], ids=type)
def test_other_values_are_refused(value):
    with pytest.raises(Error):
        parse(as_text(value))


def test_random_text_is_parsed_or_refused():
    rng = random.Random(1)
    pieces = [*"zz0129..++--**//^(() ea_,\0²٣", "**", "e-", "999", "z^", "(z-1)"]
    parsed = 0
    for _ in range(20_000):
        try:
            function = parse("".join(rng.choices(pieces, k=rng.randint(1, 7))))
        except Error:
            continue
        parsed += 1
        assert parse(str(function)) == function
    assert parsed > 500


@pytest.mark.parametrize("double", [1.0000000000000002, 1 / 3, -0.1 - 0.2, 2.0**-1074, 1e23, 0.35])
def test_a_double_means_its_shortest_repr_in_every_wrapping(double):
    wanted = fmpq(*Fraction(repr(double)).as_integer_ratio())
    for kind in float, np.float64, sympy.Float, mpmath.mpf:
        assert parse(as_text(kind(double))) == wanted
    z = sympy.Symbol("z")
    assert parse(as_text(double / (z - double))) == wanted / (Z - wanted)


def test_other_floats_mean_the_shortest_decimal_at_their_own_precision():
    long = "0.1234567890123456789012345678901"
    with mpmath.workdps(40):
        precise = mpmath.mpf(long)
        assert parse(as_text(precise)) == parse(long)
    assert mpmath.mpf(as_text(precise), prec=precise.bc) == precise
    for value in sympy.Float(long), sympy.Float(long, 60), Decimal(long):
        assert parse(as_text(value)) == parse(long)
    for value in np.float32(0.1), np.longdouble("0.1"), sympy.sympify(np.float32(0.1)):
        assert parse(as_text(value)) == fmpq(1, 10)
    assert parse(as_text(sympy.Float("1e-400", 15))) == parse("1e-400")


@pytest.mark.parametrize("gain", ["0", "3", "3.", "-0.25", "1234567890123", "1e-2", "2^2", "2/3"])
@pytest.mark.parametrize(
    "rest", ["", "^0", "^2", "^123", "^2^2", "**2", "^-1", "^2.0", "^2/(z - 0.5)", "*z - 1/z"]
)
def test_a_tap_reads_as_it_does_in_brackets(gain, rest):
    assert parse(f"1 - {gain}/z{rest}") == parse(f"1 - ({gain})/(z){rest}")
