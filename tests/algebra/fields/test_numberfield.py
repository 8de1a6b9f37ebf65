import pickle
import random

import pytest
import sympy
from flint import arb, ctx, fmpq, fmpq_poly

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.scalars import sign, to_arb
from mdexact.algebra.exact.symbolic import to_sympy, z
from mdexact.algebra.fields.modular import inverse_mod
from mdexact.algebra.fields.numberfield import common_field
from mdexact.errors import LimitError, ModelError
from tests.helpers import from_sympy


def number(text):
    return parse(text).at_infinity


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("sqrt(2)*sqrt(3)", "sqrt(6)"),
        ("sqrt(5 + 2*sqrt(6))", "sqrt(2) + sqrt(3)"),
        ("cos(pi/5)", "(1 + sqrt(5))/4"),
        ("cos(pi/7) - cos(2*pi/7) + cos(3*pi/7)", "1/2"),
        ("cbrt(2 + sqrt(5)) + cbrt(2 - sqrt(5))", "1"),
        ("tan(pi/12)", "2 - sqrt(3)"),
        ("sin(-2*pi*0.125)", "-2^-0.5"),
        ("8^(2/3) + cos(0) + sqrt(0)", "5"),
        ("CRootOf(x^2 - 2, 0)", "-sqrt(8)/2"),
        ("(z^2 - 2)/(z - sqrt(2))/z", "1 + sqrt(2)/z"),
    ],
)
def test_identities(left, right):
    a, b = parse(left), parse(right)
    assert a == b
    assert hash(a) == hash(b)
    assert isinstance((a - b).at_infinity, fmpq)
    assert a != parse(f"{right} + 1e-80")
    assert pickle.loads(pickle.dumps(a)) == b


def test_enclosures_survive_cancellation():
    tiny = number("(sqrt(2) - 1)^301")
    assert (sign(tiny), sign(-tiny)) == (1, -1)
    with ctx.workprec(500):
        assert to_arb(tiny).rel_accuracy_bits() > 495
        assert to_arb(tiny).overlaps((arb(2).sqrt() - 1) ** 301)


@pytest.mark.parametrize(
    "text",
    [
        "2 - sqrt(3)",
        "sqrt(2) + sqrt(3)",
        "1 - sqrt(1 + sqrt(2))",
        "sqrt(5)/3 - sqrt(7 + sqrt(5))",
        "cos(pi/7)",
        "1 + 2**(1/3)",
        "sqrt(2)*cos(pi/9)",
        "sqrt(2)*cos(pi/7) + sqrt(3)",
        "CRootOf(x**5 - 4*x + 1, 1)",
    ],
)
def test_against_sympy(text):
    expected, value = sympy.sympify(text), number(text)
    found = to_sympy(value)
    assert abs(found.evalf(70) - expected.evalf(70)) < 1e-65
    assert ("CRootOf" in sympy.latex(found)) == ("CRootOf" in text)
    assert from_sympy(found) == from_sympy(expected) == value
    assert pickle.loads(pickle.dumps(found)) == found
    assert float(found.func(*found.args)) == pytest.approx(float(expected))
    minimal = sympy.minimal_polynomial(expected, z, polys=True).monic()
    assert minimal.all_coeffs()[::-1] == list(map(to_sympy, value.minimal_polynomial().coeffs()))


def test_text_parses_back():
    rng = random.Random(0)
    constants = ["sqrt(2)/3", "-1/3", "1 - sqrt(3)", "cos(pi/7)", "0", "1", "CRootOf(x^3-x-1, 0)"]
    for _ in range(25):
        a, b, c = rng.choices(constants, k=3)
        function = parse(f"(({a}) + ({b})/z)/(1 + ({c})/z^2)")
        assert parse(str(function)) == function


def test_common_field():
    values = [number(text) for text in ("sqrt(2)", "1/3", "sqrt(6)", "sqrt(3)")]
    field, moved = common_field(values)
    assert (field.degree, moved) == (4, values)
    assert moved[0].field is moved[2].field is moved[3].field is field
    with pytest.raises(LimitError, match="degree up to 323"):
        common_field([number("2^(1/17)"), number("3^(1/19)")])


def test_roots_on_the_circle_are_found_exactly():
    assert circle.locate(parse("(z^2 - 2*cos(pi/7)*z + 1)*(z - sqrt(2))").numerator) == (2, 1)
    assert circle.locate(parse("z^2 - sqrt(2)*z + 1 - 1e-60").numerator) == (0, 0)


def test_lifted_inverse():
    rng = random.Random(1)
    modulus = fmpq_poly([rng.randint(-99, 99) for _ in range(40)] + [1])
    p = fmpq_poly([rng.randint(-99, 99) for _ in range(40)], 7)
    assert inverse_mod(p, modulus) == p.xgcd(modulus)[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pi", "as a decimal"),
        ("exp(1)", "as a decimal"),
        ("cos(1)", "rational multiple of pi"),
        ("cos(sqrt(2)*pi)", "rational multiple of pi"),
        ("cos(pi^2)", "rational multiple of pi"),
        ("sqrt(-1)", "not real"),
        ("(-8)^(1/3)", "cbrt"),
        ("sqrt(z)", "inside a function"),
        ("cos(pi*z)", "inside a function"),
        ("2^sqrt(2)", "a fraction"),
        ("tan(pi/2)", "divides by zero"),
        ("sqrt(2", "brackets"),
        ("CRootOf(x^2 + 1, 0)", "no real root"),
        ("CRootOf(x", "an index"),
        ("CRootOf(x,", "an index"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ModelError, match=cause):
        parse(text)


@pytest.mark.parametrize(
    "text", ["2^0.333", "cos(pi/1e30)", "sqrt(" * 20 + "2" + ")" * 20, "(1 + sqrt(2))^15000"]
)
def test_absurd_constants(text):
    with pytest.raises(LimitError, match="limit"):
        parse(text)


def test_one_field_built_in_two_orders_is_not_counted_twice():
    first = parse("cos(pi/7) + cos(pi/9) + sqrt(2)").at_infinity
    second = parse("sqrt(2) + cos(pi/9) + cos(pi/7)").at_infinity
    assert first.field.degree == second.field.degree == 18
    assert first - second == 0


def test_too_many_surds_are_refused_but_dependent_ones_are_not():
    seven = "+".join(f"sqrt({p})" for p in (2, 3, 5, 7, 11, 13, 17))
    with pytest.raises(LimitError, match="degree 128"):
        parse(f"{seven} + sqrt(19)")
    assert parse(f"{seven} + sqrt(6)").field_degree == 128
