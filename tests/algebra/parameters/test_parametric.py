import pytest

import mdexact as mx
from mdexact.algebra.parameters.parametric import Parametric
from mdexact.algebra.work import allowing


def test_long_coefficients_count_as_work():
    a = Parametric.variable(("a",), "a")
    long = a * 3**20_000
    with allowing(10):
        assert a * a
        with pytest.raises(mx.LimitError):
            long * long
