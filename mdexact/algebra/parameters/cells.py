"""Where polynomials in the free parameters vanish, and a point in each region that they bound."""

from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from math import floor
from typing import Any, TypeAlias

from flint import arb, fmpq, fmpq_poly

from mdexact.algebra.fields.numberfield import Algebraic, real_root
from mdexact.algebra.fields.roots import real_roots, rising_precision
from mdexact.algebra.parameters.parametric import FIRST, Multivariate, Z, coefficients, univariate
from mdexact.algebra.polynomials import as_ball, evaluate
from mdexact.algebra.work import spend

Number: TypeAlias = Any
"""An `fmpq` or an `Algebraic`."""

_INTERPOLATED_DEGREE = 3
"""Above this, FLINT's multivariate resultant is far slower than many univariate ones."""
_OFF_CENTRE = fmpq(41, 97)
"""Samples keep clear of round numbers, where paths tend to cancel."""


def irreducible(polynomials: Iterable[Multivariate]) -> list[Multivariate]:
    """The distinct irreducible factors of all of them."""
    return list({f.str(): f for p in polynomials for f, _ in p.factor()[1]}.values())


def resultant(p: Multivariate, q: Multivariate, variable: int) -> Multivariate:
    """Eliminate a variable, at a charge that follows a bound on the size of the result."""
    m, n = p.degrees()[variable], q.degrees()[variable]
    terms = 1
    for k, (a, b) in enumerate(zip(p.degrees(), q.degrees(), strict=True)):
        terms *= 1 if k == variable else int(a * n + b * m + 1)
    others = [k for k, d in enumerate((p * q).degrees()) if d > 0 and k != variable]
    if len(others) == 1 and min(m, n) > _INTERPOLATED_DEGREE:
        spend(terms * int(m + n) * (1 + int(n * _bits(p) + m * _bits(q)) / 1000) + terms**2)
        return _interpolated(p, q, variable, others[0], terms)
    terms = min(terms, len(p) ** int(n) * len(q) ** int(m))
    spend(1 + terms * int(m + n) ** 3 / 300 * (1 + int(n * _bits(p) + m * _bits(q)) / 100))
    return p.resultant(q, p.context().names()[variable])


def _interpolated(
    p: Multivariate, q: Multivariate, variable: int, other: int, terms: int
) -> Multivariate:
    """The resultant in one other variable, from its values, by Newton's formula."""
    value, basis, point = fmpq_poly([]), fmpq_poly([1]), 0
    while basis.degree() < terms:
        point = (point <= 0) - point
        f, g = (univariate(each.subs({other: point}), variable) for each in (p, q))
        if (f.degree(), g.degree()) == (p.degrees()[variable], q.degrees()[variable]):
            value += basis * ((f.resultant(g) - value(point)) / basis(point))
            basis *= fmpq_poly([-point, 1])
    return evaluate(value, p.context().gen(other)) + 0 * p


def _bits(p: Multivariate) -> int:
    return max((c.height_bits() for c in p.coeffs()), default=0)


def crossings(p: Multivariate) -> Iterator[Multivariate]:
    """Polynomials of which one vanishes where a root in z meets the circle, or infinity."""
    z = p.context().gen(Z)
    for f in irreducible([p]):
        terms = coefficients(f, Z)
        yield terms[-1]
        if len(terms) > 1 and any(f.degrees()[FIRST:]):
            mirror = sum(c * z**k for k, c in enumerate(reversed(terms)))
            yield from (f.subs({Z: 1}), f.subs({Z: -1}))
            # The roots of a palindrome leave the circle, or reach it, only where two of them meet.
            yield resultant(f, f.derivative(Z) if mirror in (f, -f) else mirror, Z)


def roots_of(polynomials: Iterable[fmpq_poly], low: Any = None, high: Any = None) -> list[Number]:
    """The distinct real roots from `low` to `high`, ascending. No polynomial is zero."""
    roots = []
    for f in {str(f): f for p in polynomials for f, _ in p.factor()[1]}.values():
        for index, ball in enumerate(real_roots(f)):
            if low is None or not (ball < as_ball(low) or ball > as_ball(high)):
                roots.append(_indexed(f, index))
    return sorted(r for r in roots if low is None or not (r < low or r > high))


def _indexed(p: fmpq_poly, index: int) -> Number:
    return real_root(p, lambda: real_roots(p)[index])


def between(low: Number, high: Number, share: fmpq = _OFF_CENTRE) -> fmpq:
    """A short decimal strictly between two numbers, at about this share of the way."""
    for _ in rising_precision():
        start, end = as_ball(low), as_ball(high)
        if (end - start).rel_accuracy_bits() > 40:
            room = (end - start) * min(share, 1 - share) / 100
            unit = fmpq(10) ** floor(float(room.log() / arb(10).log()))
            steps: Any = ((start + (end - start) * share) / unit).mid().floor().unique_fmpz()
            break
    return steps * unit


def sample_points(polynomials: Iterable[Multivariate], count: int) -> list[tuple[fmpq, ...]]:
    """At least one rational point in each connected region where none of them vanishes.

    These are the open cells of a cylindrical decomposition, for which leading coefficients,
    discriminants and resultants are enough (McCallum, 1993). There are `count` parameters.
    """
    if not count:
        return [()]
    last = FIRST + count - 1
    factors = irreducible(polynomials)
    moving = [f for f in factors if f.degrees()[last]]
    projected = [coefficients(f, last)[-1] for f in factors]
    projected += [resultant(f, f.derivative(last), last) for f in moving if count > 1]
    projected += [resultant(f, g, last) for f, g in combinations(moving, 2) if count > 1]
    points = []
    for base in sample_points(projected, count - 1):
        fibre = [univariate(f.subs(dict(enumerate(base, FIRST))), last) for f in moving]
        spend(20 + sum(p.degree() ** 2 * (10 + p.numer().height_bits() / 50) for p in fibre))
        roots = roots_of(fibre)
        ends = [roots[0] - 1, *roots, roots[-1] + 1] if roots else [fmpq(0), fmpq(1)]
        share = _OFF_CENTRE + fmpq(count % 7, 23)
        points += [(*base, between(a, b, share)) for a, b in pairwise(ends)]
    return points


def as_value(number: Number) -> str:
    """Exact text that a model takes as the value of a parameter."""
    if not isinstance(number, Algebraic):
        return str(number)
    from mdexact.algebra.fields.radicals import number_to_sympy

    return str(number_to_sympy(number))
