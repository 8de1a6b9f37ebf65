"""The one ladder of precision, and what is sharp enough to stop climbing it.

Its rungs are doubles, sums of two doubles, and Arb's balls at rising precision. The first two take
stacks of problems. A solver is written once, for any `Arithmetic`, and so keeps its algorithm.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import arb

from mdexact import limits
from mdexact.algebra.enclosures.arb import precision
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.enclosures.wide import WIDE

ACCURACY = 4e-7
"""The relative error of what is reported: under half a unit of its sixth digit."""
FINE = 1e-9
"""The error that work goes on to, while it `is_cheap`. It is relative only for numbers above 1."""
STACKED = DOUBLES, WIDE
"""The rungs on which a stack of problems climbs together."""
WIDE_BITS = 100
"""The name of the second rung, where rungs go by their bits."""


def has_digits(radius: Any, size: Any) -> Any:
    """Whether an error of this radius leaves six digits of a number of this size."""
    return radius < ACCURACY * size


def is_fine(radius: Any, size: Any) -> Any:
    """Whether it leaves six digits, and is within `FINE` as well."""
    return has_digits(radius, size) & ((radius <= FINE) | (radius <= FINE * size))


def is_cheap(problems: int, order: int) -> bool:
    """Whether another rung costs next to nothing."""
    return problems * order**3 <= limits.SPARE_WORK


def is_sharp(ball: arb) -> bool:
    """Whether its midpoint is positive, with six right digits."""
    return bool(has_digits(ball.rad(), ball.mid()))


def precisions(order: int, count: float = 1, wide: bool = False) -> list[int]:
    """The bits, doubles first, that so many single problems of this order can afford.

    With `wide`, sums of two doubles come second, unless Arb is as cheap.
    """
    precise = (b for b in limits.PRECISIONS if order**3 * count * b <= limits.PRECISE_WORK)
    return [DOUBLES.bits, *[WIDE_BITS] * (wide and not is_cheap(1, order)), *precise]


@contextmanager
def working(bits: int) -> Iterator[Any]:
    """The arithmetic of so many bits. Scalars are Arb's in either, and overflow proves nothing."""
    with precision(bits) as precise, np.errstate(all="ignore"):
        yield {DOUBLES.bits: DOUBLES, WIDE_BITS: WIDE}.get(bits, precise)
