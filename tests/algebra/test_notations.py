import pytest

import mdexact as mx


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        *((text, "s usually .* Laplace") for text in ["1/(s+1)", "exp(-s)", "e^(-(1+1)*s)/z"]),
        ("0.5*q^-1", r"forward shift.* z\^-1"),
        ("1 - 0.5*L", r"lag operator.* z\^-1 for L"),
        ("B**2", r"backshift.* z\^-2 for B\^2"),
        ("exp(-j*omega)", r"z\^-1 for exp\(-j\*omega\)"),
        ("z^{-1}", r"as in z\^-1"),
        ("z⁻¹", r"as in z\^-1"),
        ("exp(1)*s", "'exp' is not supported"),
        ("gain/(s + 1)", "gain is not declared"),
    ],
)
def test_another_notation_is_named_and_translated(text, advice):
    with pytest.raises(mx.ModelError, match=advice):
        mx.LDIM(links={"x -> y": text})


def test_declared_names_are_parameters():
    net = mx.LDIM(parameters={"s": 2, "q": 3, "L": 5}, links={"x -> y": "s*q*L*z**-1"})
    assert net == mx.LDIM(links={"x -> y": "30/z"})
    with pytest.raises(mx.ModelError, match="'exp' is not supported"):
        mx.LDIM(parameters={"s": 2}, links={"x -> y": "exp(-s)"})
