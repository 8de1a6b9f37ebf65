"""Real algebraic numbers that are enclosed at once, and computed exactly only on demand.

The factor of a spectrum of order 12 lies in a field of degree 4096, but most proofs use balls.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, partialmethod
from typing import Any

from flint import arb, fmpq, fmpq_poly

from mdexact.algebra.exact.scalars import Scalar, exact, sign, to_arb
from mdexact.algebra.fields.numberfield import Algebraic
from mdexact.algebra.polynomials import RATIONAL, polynomial
from mdexact.algebra.precision import working_precision

_DEPTH = 3
"""Operations in a row that stay deferred. Longer computations are exact ones."""


class Deferred:
    """A scalar given by `to_arb()`, which narrows with the precision, and by `exact()`."""

    def __init__(self, ball: Callable[[], arb], value: Callable[[], Scalar], depth: int = 0):
        self.to_arb, self.exact, self._depth = ball, cache(value), depth

    def sign(self) -> int:
        """-1, 0 or 1."""
        ball = self.to_arb()
        return (ball > 0) - (ball < 0) or sign(self.exact())

    def _apply(self, operation: Callable[[Any, Any], Any], reflected: bool, other: Any) -> Any:
        if isinstance(other, fmpq_poly):
            return operation(*(polynomial([self]), other)[:: -1 if reflected else 1])
        if not isinstance(other, (*RATIONAL, Algebraic, Deferred)):
            return NotImplemented
        if isinstance(other, RATIONAL) and (operation, other) in _NEUTRAL:
            return self
        if isinstance(other, RATIONAL) and operation is operator.mul and not other:
            return fmpq(0)
        a, b = (other, self) if reflected else (self, other)
        if operation is operator.truediv and b == 0:
            raise ZeroDivisionError("division by zero")
        depth = 1 + max(self._depth, getattr(other, "_depth", 0))
        result = Deferred(
            lambda: operation(to_arb(a), to_arb(b)), lambda: operation(exact(a), exact(b)), depth
        )
        return result if depth <= _DEPTH else result.exact()

    __add__ = __radd__ = partialmethod(_apply, operator.add, False)
    __mul__ = __rmul__ = partialmethod(_apply, operator.mul, False)
    __sub__ = partialmethod(_apply, operator.sub, False)
    __rsub__ = partialmethod(_apply, operator.sub, True)
    __truediv__ = partialmethod(_apply, operator.truediv, False)
    __rtruediv__ = partialmethod(_apply, operator.truediv, True)

    def __neg__(self) -> Any:
        return self * -1

    def __pow__(self, exponent: int) -> Any:
        return self.exact() ** exponent

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (*RATIONAL, Algebraic, Deferred)):
            return NotImplemented
        if other is self:
            return True
        for precision in 128, 1024:
            with working_precision(precision):
                if not self.to_arb().overlaps(to_arb(other)):
                    return False
        return bool(self.exact() == exact(other))

    def __bool__(self) -> bool:
        return self != 0

    def __hash__(self) -> int:
        return hash(self.exact())


_NEUTRAL = ((operator.add, 0), (operator.mul, 1))
