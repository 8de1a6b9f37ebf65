"""Enclose the roots of polynomials, raising the precision until the caller can decide."""

from collections.abc import Iterator
from typing import Any

from flint import acb, acb_poly, arb, arb_poly, ctx, fmpq_poly

from mdexact.algebra.precision import working_precision


class Imprecise(Exception):
    """The current precision is too low."""


def rising_precision(start: int = 64) -> Iterator[int]:
    """Run the body of a `for` loop at ever higher precision, until it breaks."""
    while True:
        with working_precision(start):
            yield start
        start *= 2


def complex_roots(p: fmpq_poly) -> list[acb]:
    """Balls round the roots, each as often as it is repeated. Real ones are exactly real."""
    found: Any = p.complex_roots()
    return [root for root, times in found for _ in range(times)]


def real_roots(p: fmpq_poly) -> list[arb]:
    """Balls round the real roots, ascending, each as often as it is repeated."""
    return sorted((root.real for root in complex_roots(p) if root.imag == 0), key=arb.mid)


def isolated_roots(coefficients: list[acb]) -> list[acb]:
    """The roots of a squarefree polynomial, to three quarters of the current precision."""
    try:
        return acb_poly(coefficients).roots(tol=arb(2) ** (-ctx.prec * 3 // 4))
    except ValueError:
        raise Imprecise from None


def isolates(p: fmpq_poly, ball: arb) -> bool:
    """Whether `p` is close to linear on `ball`: it has at most one root there."""
    slope = arb_poly(p.derivative())(ball)
    return not slope.contains(arb(0)) and slope.rel_accuracy_bits() > 8
