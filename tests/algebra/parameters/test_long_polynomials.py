"""Long polynomials with a parameter go to FLINT whole, and must give what their terms do."""

import pytest
from flint import fmpq

from mdexact.algebra import polynomials
from mdexact.algebra.parameters.parametric import Parametric
from mdexact.algebra.polynomials import polynomial

G = Parametric.variable(("g",), "g")


@pytest.mark.parametrize("lead", [fmpq(3, 7), G])
@pytest.mark.parametrize("term", [fmpq(2), G**3, 1 / (1 + G)])
def test_products_and_quotients_are_those_of_the_schoolbook(monkeypatch, term, lead):
    p = polynomial(G * k + fmpq(1, k) for k in range(1, 24))
    q = polynomial([*(term + k for k in range(1, 19)), lead])
    whole = p * q, divmod(p, q)
    monkeypatch.setattr(polynomials, "_LONG", 1000)
    assert whole == (p * q, divmod(p, q))


def test_a_scalar_takes_values():
    assert ((G * G + 1) / (3 * G))(fmpq(1, 2)) == fmpq(5, 6)
