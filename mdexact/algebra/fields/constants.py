"""The real algebraic constants that a model may be written with."""

from collections.abc import Callable
from typing import Any

from flint import arb, fmpq, fmpq_poly, fmpz, fmpz_poly, nmod_poly

from mdexact import limits
from mdexact.algebra.fields.numberfield import Algebraic, NumberField, real_root
from mdexact.algebra.fields.roots import real_roots
from mdexact.algebra.polynomials import as_ball
from mdexact.errors import LimitError, ModelError


def positive_root(base: Any, order: int) -> Any:
    """The root of a number that is not negative."""
    if base == 0:
        return base
    if base < 0:
        raise ModelError(
            "This root of a negative number is not real, and constants must be. Write a pair of "
            "complex poles as one real quadratic, and a real cube root with cbrt."
        )
    exact = isinstance(base, Algebraic)
    minimal = base.minimal_polynomial() if exact else fmpq_poly([-base, 1])
    require_small(minimal.degree() * order, minimal.numer().height_bits())
    root = real_root(minimal(fmpq_poly([1]).left_shift(order)), lambda: as_ball(base).root(order))
    if isinstance(root, Algebraic) and root.field.degree > (base.field.degree if exact else 1):
        _spell(root, lambda scale: ("root", scale, base, fmpq(order)))
    return root


def cube_root(base: Any) -> Any:
    """The real cube root, of a number of either sign."""
    return positive_root(abs(base), 3) * (-1 if base < 0 else 1)


def cosine(turn: fmpq) -> Any:
    """cos(turn π)."""
    order = int((turn / 2).q)
    require_small(int(fmpz(order).euler_phi()) // 2 if order < 10**6 else order)
    twice = real_root(fmpq_poly(fmpz_poly.cos_minpoly(order)), lambda: 2 * arb.cos_pi_fmpq(turn))
    _spell(twice, lambda _: ("cos", turn))
    return twice / 2


def sine(turn: fmpq) -> Any:
    """sin(turn π)."""
    return cosine(fmpq(1, 2) - turn)


def tangent(turn: fmpq) -> Any:
    """tan(turn π)."""
    return sine(2 * turn) / (1 + cosine(2 * turn))


def indexed_root(p: fmpq_poly, index: int) -> Any:
    """The real root of `p` at this position, from the lowest at 0, as in SymPy's CRootOf."""
    require_small(p.degree())
    if not 0 <= index < len(real_roots(p)):
        raise ModelError(f"The polynomial has no real root number {index}. They count from 0.")
    return real_root(p, lambda: real_roots(p)[index])


def _spell(number: Any, spelling: Callable[[fmpq], tuple[Any, ...]]) -> None:
    """Remember how the field of `number`, a multiple of its generator, was written."""
    if isinstance(number, Algebraic) and number.field.spelling is None:
        number.field.spelling = spelling(1 / number.poly[1])


def require_joinable(first: NumberField, second: NumberField) -> None:
    """Refuse two fields whose join is plainly too large for a constant, before it is built.

    If one modulus has a simple root modulo a prime and the other is irreducible there, the second
    is irreducible over the first field, and the degrees multiply.
    """
    small, large = sorted((first, second), key=lambda field: field.degree)
    if first is second or first.degree * second.degree <= limits.CONSTANT_DEGREE:
        return
    for prime in (n for n in range(1001, 20_000, 2) if fmpz(n).is_prime()):
        if nmod_poly(small.modulus.numer(), prime).factor()[1][0][0].degree() == small.degree:
            p, x = nmod_poly(large.modulus.numer(), prime), nmod_poly([0, 1], prime)
            roots = p.gcd(x.pow_mod(prime, p) - x)
            if roots.gcd(p.derivative()).degree() < roots.degree():
                require_small(first.degree * second.degree)


def require_small(degree: int, bits: int = 0) -> None:
    """Refuse a constant whose polynomial has too high a degree, or too many bits."""
    if degree > limits.CONSTANT_DEGREE or degree * bits > limits.CONSTANT_BITS:
        raise LimitError(
            f"A constant in it is beyond the limit of degree {limits.CONSTANT_DEGREE} over the "
            "rationals, or has too many digits for its degree. Write it as a decimal."
        )
