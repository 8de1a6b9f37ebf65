"""One irrational function of the free parameters: a quadratic's root inside the circle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from mdexact.algebra.parameters.parametric import Names, Symbolic, cleared, coefficients
from mdexact.algebra.parameters.parametric import Z as _Z
from mdexact.algebra.polynomials import polynomial


@dataclass(frozen=True)
class InnerRoot:
    """The r with r² + linear r + constant = 0 and |r| < 1, where the other root is outside.

    The quadratic is irreducible. Both roots are real, and r is the one of smaller modulus.
    """

    names: Names
    linear: Any
    constant: Any

    def surd(self, p: Any, q: Any) -> Any:
        """p + q r."""
        return Surd(self, p, q) if q else p


class Surd(Symbolic):
    """`p + q r` with a nonzero q. Made by `InnerRoot.surd`."""

    __slots__ = ("names", "p", "q", "root")

    def __init__(self, root: InnerRoot, p: Any, q: Any) -> None:
        self.names, self.root, self.p, self.q = root.names, root, p, q

    def _plus(self, other: Any) -> Any:
        if isinstance(other, Surd):
            return self.root.surd(self.p + other.p, self.q + other.q)
        return Surd(self.root, self.p + other, self.q)

    def _times(self, other: Any) -> Any:
        if not isinstance(other, Surd):
            return Surd(self.root, self.p * other, self.q * other)
        square = self.q * other.q
        return self.root.surd(
            self.p * other.p - square * self.root.constant,
            self.p * other.q + self.q * other.p - square * self.root.linear,
        )

    @property
    def conjugate(self) -> Surd:
        """The same expression in the other root."""
        return Surd(self.root, self.p - self.q * self.root.linear, -self.q)

    def inverse(self) -> Any:
        return self.conjugate / (self * self.conjugate)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Surd) and (self.root, self.p, self.q) == (
            other.root,
            other.p,
            other.q,
        )

    def __hash__(self) -> int:
        return hash((self.p, self.q))


def vanishing(names: Names, scalar: Any) -> Any:
    """A polynomial in the parameters that is 0 wherever `scalar` is 0, or tends to it."""
    if not isinstance(scalar, Surd):
        return cleared(names, polynomial([scalar]))
    other = scalar.conjugate
    return coefficients(cleared(names, polynomial([scalar * other, -scalar - other, 1])), _Z)[0]
