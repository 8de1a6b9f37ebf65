import pytest
import sympy
from sympy import Rational as R

import mdexact as mx
from tests.cases import network

a, b, c = sympy.symbols("a b c")


def free(names, **document):
    return mx.LDIM(parameters=dict.fromkeys(names, "free"), **document)


def taps(expression, count):
    x = sympy.Symbol("x")
    top, bottom = sympy.fraction(sympy.together(sympy.N(expression, 30).subs(mx.z, 1 / x)))
    top, bottom = ([float(k) for k in sympy.Poly(p, x).all_coeffs()[::-1]] for p in (top, bottom))
    while not bottom[0]:
        top, bottom = top[1:], bottom[1:]
    from scipy.signal import lfilter

    return list(lfilter(top or [0], bottom, [1] + [0] * (count - 1)))


def test_the_minimal_var_has_its_published_closed_form():
    estimate = mx.wiener(network("minimal_var"), "x", ["x/z"])
    D = 1 + b**2 + c**2
    assert sympy.expand(estimate.error_variance - (D + sympy.sqrt(D**2 - 4 * b**2)) / 2) == 0
    assert estimate.condition == sympy.true
    assert estimate["x/z"].free_symbols == {a, b, c, mx.z}
    assert mx.factor(network("minimal_var"), ["x"]).covariance[0, 0] == estimate.error_variance


CHECKS = {
    "minimal": (
        network("minimal_var"),
        [("x", ["x/z"]), ("y", ["x"]), ("x", ["x/z", "y/z"])],
        [("1/3", "1/2", "1/2"), ("-1/2", "-9/10", "3"), ("1/2", "0", "-2")],
    ),
    "a zero on either side": (
        free("ab", links={"x -> y": "1/z"}, noise={"x": {"filter": "a + b/z"}}),
        [("x", ["x/z"]), ("y", ["y/z", "x/z^2"]), ("y", ["y/z"])],
        [("1", "1/2"), ("1", "-3"), ("-2", "1")],
    ),
    "two zeros": (
        free("ab", nodes=["x"], noise={"x": {"filter": "1 + a/z + b/z^2"}}),
        [("x", ["x/z"])],
        [("1/2", "1/3"), ("1", "3"), ("3", "1"), ("-3", "1/2"), ("4", "-2")],
    ),
    "an unstable link": (
        free("ab", links={"x -> y": "1/(z - a)", "y -> x": "b"}),
        [("x", ["x/z", "y/z"]), ("x", ["x/z", "y"])],
        [("1/2", "1/4"), ("2", "-7/4")],
    ),
    "irrational constants": (
        free(
            "ab",
            links={"x -> x": "a/z", "x -> y": "sqrt(2)*b + 1/z"},
            noise={"y": {"spectrum": "z + 3 + 1/z"}},
        ),
        [("y", ["y/z", "x"]), ("x", ["x/z", "y"])],
        [("1/2", "1/4"), ("-1/3", "2")],
    ),
    "a variance": (
        free("ab", links={"x -> x": "a/z", "x -> y": "1"}, noise={"y": {"variance": "b"}}),
        [("x", ["y"]), ("y", ["y/z"])],
        [("1/2", "1/4"), ("-4/5", "7")],
    ),
}


@pytest.mark.parametrize("name", CHECKS)
def test_closed_forms_agree_with_the_riccati_path_in_every_region(name):
    net, questions, points = CHECKS[name]
    for target, given in questions:
        general = mx.wiener(net, target, given)
        for point in points:
            values = dict(zip(net.free_parameters, point, strict=True))
            exact = {sympy.Symbol(key): R(value) for key, value in values.items()}
            special = mx.wiener(net.with_parameters(**values), target, given)
            assert general.condition.subs(exact) or "0" in point
            if general.condition.subs(exact):
                assert float(general.error_variance.subs(exact)) == pytest.approx(special.error)
                for signal, response in special.impulse_response(5).items():
                    assert taps(general[signal].subs(exact), 5) == pytest.approx(response, abs=1e-9)


def test_a_factor_reflects_a_zero_that_is_outside():
    found = mx.factor(free("a", nodes=["x"], noise={"x": {"filter": "1 - a/z"}}))
    assert (found.factor[0].subs(a, 2), found.covariance[0].subs(a, 2)) == (1 - 1 / (2 * mx.z), 4)
    assert found.covariance[0].subs(a, R(1, 2)) == 1
    assert found.condition.subs(a, 0)


def test_the_condition_excludes_an_unstable_pole_that_cancels():
    estimate = mx.wiener(free("bc", links={"y -> x": "c/(z - b)"}), "x", ["x/z"])
    assert estimate.error_variance.subs({b: 2, c: 0}) != 1
    assert not estimate.condition.subs({b: 2, c: 0})


def test_a_higher_degree_asks_for_values():
    net = free("a", links={"x -> x": "a/z + 0.2/z^2", "x -> y": "1/z"})
    with pytest.raises(mx.InputError, match=r"neither rational nor quadratic.*with_parameters"):
        _ = mx.wiener(net, "y", ["y/z"]).error_variance
