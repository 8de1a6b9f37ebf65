import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mdexact as mx
from mdexact import z
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction
from tests.cases import network


def spectrum_of(psi, sigma):
    span = range(len(psi))
    return [
        [
            sum((psi[i][k] * sigma[k][n] * psi[j][n].reflected() for k in span for n in span), ZERO)
            for j in span
        ]
        for i in span
    ]


def determinant(matrix):
    if len(matrix) == 1:
        return matrix[0][0]
    (a, b), (c, d) = matrix
    return a * d - b * c


def assert_canonical(found, spectrum):
    psi = found.exact_factor
    assert spectrum_of(psi, found.exact_covariance) == spectrum
    assert [[f.at_infinity for f in row] for row in psi] == np.eye(len(psi), dtype=int).tolist()
    assert all(circle.all_inside(f.denominator) for row in psi for f in row)
    assert circle.all_inside(determinant(psi).numerator)


@st.composite
def factors(draw):
    """Square filters with zeros and poles on either side of the circle."""
    size = draw(st.integers(1, 2))
    taps = st.lists(
        st.integers(-3, 3), min_size=5 - size - (size > 1), max_size=5 - size - (size > 1)
    )
    poles = [draw(st.sampled_from([(1,), (2, -1), (1, 3)])) for _ in range(size)]
    return [[RationalFunction.from_delay_form(draw(taps), a) for _ in poles] for a in poles]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(factors())
def test_factors_multiply_back_and_are_minimum_phase(shaping):
    assume(determinant(shaping) and not circle.locate(determinant(shaping).numerator).on)
    spectrum = spectrum_of(shaping, np.eye(len(shaping), dtype=int).tolist())
    assert_canonical(mx.factor(spectrum), spectrum)


@pytest.mark.parametrize(
    ("spectrum", "psi", "variance"),
    [
        ((1 - 2 / z) * (1 - 2 * z), 1 - 1 / (2 * z), 4),
        (z + 4 + 1 / z, 1 + (2 - sympy.sqrt(3)) / z, 2 + sympy.sqrt(3)),
        (1 / (z + 4 + 1 / z), z / (z + 2 - sympy.sqrt(3)), 2 - sympy.sqrt(3)),
        (sympy.sqrt(2) * (5 - 2 * z - 2 / z), 1 - 1 / (2 * z), 4 * sympy.sqrt(2)),
        (3, 1, 3),
    ],
)
def test_scalar_spectra(spectrum, psi, variance):
    found = mx.factor(spectrum)
    assert (found.factor[0, 0], found.covariance[0, 0]) == (psi, variance)


@pytest.mark.parametrize("names", [["y3", "y1"], ["y2"], ["y2", "y3"]])
def test_nodes_of_a_network(names):
    net = network("FN_invisible_irrational")
    first, second, direct = (net.links[key] for key in [(0, 1), (1, 2), (0, 2)])
    transfer = [[ONE, ZERO, ZERO], [first, ONE, ZERO], [direct + first * second, second, ONE]]
    whole, rows = spectrum_of(transfer, np.eye(3, dtype=int).tolist()), list(map(net.index, names))
    assert_canonical(mx.factor(net, names), [[whole[i][j] for j in rows] for i in rows])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([2 + 1 / z], "not para-Hermitian"),
        ([sympy.Matrix([[2, z], [z, 2]])], r"para-Hermitian: entry \[0, 1\]"),
        ([z + 1 + 1 / z], "indefinite at z = -1"),
        ([sympy.Matrix([[0, z], [1 / z, 0]])], "indefinite at"),
        ([z + 2 + 1 / z], "singular at z = -1"),
        ([sympy.Matrix([[1, z], [1 / z, 1]])], "singular everywhere"),
        ([1 / (z + 2 + 1 / z)], "pole at z = -1"),
        ([sympy.Matrix([[1, 2]])], "square"),
        ([sympy.Symbol("q") + 4], "q usually stands for the forward shift"),
        (["benchmark", ["y1", "y1"]], "each once"),
    ],
)
def test_refusals_say_which_and_where(arguments, message):
    with pytest.raises(mx.Error, match=message):
        mx.factor(*arguments)


@pytest.mark.parametrize(
    ("spectrum", "fault"),
    [
        ([[0, 1e-6], [1e-6, 1]], "indefinite"),
        ([[0, 0], [0, -1e-30]], "indefinite"),
        ([[1, 0], [0, "1e-30*(z - 2 + 1/z)"]], "indefinite"),
        ([["z + 2 + 1/z", 1e-9], [1e-9, 1]], "indefinite"),
        ("z + 1.9999999999999 + 1/z", "indefinite"),
        ([[0, 0], [0, 1]], "singular everywhere"),
        ([["2 - z - 1/z", "1 - z"], ["1 - 1/z", 2]], "singular at z = 1"),
        ("a*z + 3 + a/z", "a is not declared: write a number"),
    ],
)
def test_the_fault_of_a_spectrum_is_found_exactly(spectrum, fault):
    with pytest.raises(mx.Error, match=fault):
        mx.factor(spectrum)


def test_text_and_floats_of_any_kind_are_spectra():
    assert mx.factor("z + 4 + 1/z").covariance[0] == 2 + sympy.sqrt(3)
    assert mx.factor(np.array([[0.1]], np.float32)).covariance[0] == sympy.Rational(1, 10)
    near = mx.factor(z + 2.000000000000001 + 1 / z).covariance[0]
    assert sympy.simplify(near + 1 / near) == sympy.Rational("2.000000000000001")


def test_a_repr_builds_no_long_closed_form():
    long = mx.factor("z^3 + z + 9 + 1/z + 1/z^3")
    assert ".factor" in repr(long) and "factor" not in vars(long)
    assert "covariance: [[4]]" in repr(mx.factor("2*z + 5 + 2/z"))


def test_a_factor_holds_its_model():
    for gain in "1/2", "free":
        net = mx.LDIM(parameters={"a": gain}, links={"x -> y": "a/z"})
        assert mx.factor(net).net is net
    assert mx.factor("2*z + 5 + 2/z").net is None
