import re
from decimal import Context, Decimal

import pytest
import sympy

import mdexact as mx
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.rounding import rounded_form
from tests.cases import network


@pytest.mark.parametrize(
    ("exact", "text", "latex"),
    [
        ("0", "0", "0"),
        ("1/2 - 1/z", "0.5 - z^-1", "0.5 - z^{-1}"),
        ("1/(z - 0.99999)", "z^-1/(1 - 1.00*z^-1)", r"\frac{z^{-1}}{1 - 1.00 z^{-1}}"),
        ("1 + sqrt(2)*1e-90", "1.00", "1.00"),
        ("0.1245 + sqrt(2)*1e-90", "0.125", "0.125"),
        ("0.1255 - sqrt(2)*1e-90", "0.125", "0.125"),
        ("sqrt(1e40 + 1) - 1e20", "5.00e-21", r"5.00 \cdot 10^{-21}"),
        ("-12345e400/z^2", "-1.23e404*z^-2", r"-1.23 \cdot 10^{404} z^{-2}"),
    ],
)
def test_known_values(exact, text, latex):
    assert [rounded_form(parse(exact), 3, each) for each in (False, True)] == [text, latex]
    parse(text)


@pytest.mark.parametrize("digits", [1, 3, 25])
@pytest.mark.parametrize("gain", ["1", "0.01", "37/3"])
def test_the_digits_of_a_moving_average_match_the_quadratic_formula(gain, digits):
    net = mx.LDIM(links={"x -> y": f"{gain}*(1 + 1/z)"})
    lagged = sympy.Rational(gain) ** 2
    variance = (2 * lagged + 1 + sympy.sqrt(4 * lagged + 1)) / 2
    error, weight = (
        Context(digits).create_decimal(str(x.evalf(80))) for x in (variance, lagged / variance)
    )

    def numbers(text):
        return [Decimal(x) for x in re.findall(r"[\d.]+(?:e-?\d+)?", text.replace("z^-1", ""))]

    estimate, found = (
        mx.wiener(net, "y", "y/z").rounded(digits),
        mx.factor(net, "y").rounded(digits),
    )
    assert numbers(estimate["filter"]["y/z"]) == [weight, 1, weight]
    assert numbers(found["factor"][0][0]) == [1, weight]
    assert numbers(estimate["error_variance"]) == numbers(found["covariance"][0][0]) == [error]


def test_refusals():
    for result in mx.wiener(network("minimal_var"), "x", "x/z"), mx.factor(network("minimal_var")):
        with pytest.raises(mx.InputError, match="Give values"):
            result.rounded()
    for digits in 0, 2.5, 10**9:
        with pytest.raises(mx.Error, match="digits"):
            mx.wiener("fig4", "y2", "y2/z").rounded(digits)
