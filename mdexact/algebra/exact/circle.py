"""Where the roots of a real polynomial lie against the unit circle, decided exactly.

Roots on the circle are shared with the reversed polynomial, so a gcd isolates them. All others are
counted by Graeffe's root squaring in ball arithmetic, which drives them towards 0 or ∞ until one
coefficient outweighs the rest and Rouché's theorem applies.
"""

from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_poly, fmpq_poly

from mdexact.algebra.exact.scalars import Polynomial, reverse, to_arb
from mdexact.algebra.precision import working_precision


class Location(NamedTuple):
    """How many distinct roots lie on the unit circle, and how many outside it."""

    on: int
    outside: int


def all_inside(p: Polynomial) -> bool:
    """Whether every root of the nonzero polynomial `p` has modulus below 1."""
    return locate(p) == (0, 0)


def locate(p: Polynomial) -> Location:
    """Count the distinct roots of the nonzero polynomial `p` on and outside the unit circle."""
    rational = isinstance(p, fmpq_poly)
    inside = _dominant(p.numer().coeffs() if rational else [to_arb(c) for c in p.coeffs()])
    if inside is not None and inside >= p.degree() - 1:  # No root outside can be repeated.
        return Location(0, p.degree() - inside)
    p = _squarefree(p)
    mirrored = p.gcd(reverse(p))
    # Cohn: a self-reciprocal polynomial has as many roots outside as its derivative has. If it is
    # squarefree, the derivative has none on the circle, where Re(z g'/g) = deg(g)/2.
    pairs = _count_outside(mirrored.derivative()) if mirrored.degree() > 0 else 0
    return Location(mirrored.degree() - 2 * pairs, pairs + _count_outside(p // mirrored))


def describe_root_on_circle(p: Polynomial) -> str:
    """Text such as "z = -1" for a root that `locate` found on the circle. For messages only."""
    for point in (1, -1):
        if p(point) == 0:
            return f"z = {point}"
    roots = approximate_roots(_squarefree(p.gcd(reverse(p))))
    return root_text(min(roots, key=lambda root: abs(abs(root) - 1), default=1), 6)


def describe_outermost_root(p: Polynomial) -> str:
    """Text such as "z = 2" for the root of largest modulus. For messages only."""
    p = _squarefree(p)
    roots = approximate_roots(p)
    if len(roots) < p.degree():
        return "a very large z"
    root = max(roots, key=abs)
    return root_text(root, 15 if 1e-14 < abs(abs(root) - 1) < 1e-5 else 6)


def _squarefree(p: Polynomial) -> Polynomial:
    """The polynomial with the nonzero roots of `p`, each once."""
    p = reverse(reverse(p))
    return p // p.gcd(p.derivative())


def _dominant(coefficients: list[Any]) -> int | None:
    """The index of a coefficient proved to outweigh all others: that many roots are inside."""
    sizes = list(map(abs, coefficients))
    total = sum(sizes)
    for k, size in enumerate(sizes):
        if 2 * size > total:
            return k
    return None


def _count_outside(p: Polynomial) -> int:
    """The number of roots outside the circle. It ends because `p` has none on it."""
    precision = 64
    while True:
        with working_precision(precision):
            coefficients = [to_arb(c) for c in p.coeffs()]
            for _ in range(precision):
                if (inside := _dominant(coefficients)) is not None:
                    return p.degree() - inside
                if not sum(map(abs, coefficients), arb(0)).rel_accuracy_bits() > 2:
                    break
                even, odd = arb_poly(coefficients[::2]), arb_poly(coefficients[1::2])
                coefficients = (even * even - (odd * odd).left_shift(1)).coeffs()
        precision *= 2


def approximate_roots(p: Polynomial) -> list[complex]:
    largest = max(abs(to_arb(c)).mid() for c in p.coeffs())
    scaled = np.array([float(to_arb(c) / largest) for c in reversed(p.coeffs())])
    return [complex(root) for root in np.roots(np.where(abs(scaled) < 1e-290, 0, scaled))]


def root_text(root: complex, digits: int, variable: str = "z") -> str:
    real, imaginary = (x if abs(x) > 1e-12 * abs(root) else 0 for x in (root.real, root.imag))
    pair = f" ± {abs(imaginary):.{digits}g}i" if imaginary else ""
    return f"{variable} = {real:.{digits}g}{pair}"
