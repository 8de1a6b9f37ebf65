import pytest

from mdexact.algebra.exact import axis
from mdexact.algebra.exact.parser import parse


@pytest.mark.parametrize(
    ("text", "on", "right"),
    [
        ("(s + 1)^2*(s + 1e-40)", 0, 0),
        ("s^2*(s^2 + 2)*(s + 3)", 3, 0),
        ("(s - 1)^2*(s - 2)", 0, 2),
        ("s^2 - 1e-30*s + sqrt(2)", 0, 2),
    ],
)
def test_distinct_roots_are_counted_on_the_axis_and_right_of_it(text, on, right):
    assert axis.locate(parse(text, variable="s").numerator) == (on, right)
