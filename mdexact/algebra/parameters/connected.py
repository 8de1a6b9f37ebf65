"""Proofs that values of the free parameters lie in one region, with no cell decomposition."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, combinations

from flint import fmpq, fmpq_poly

from mdexact.algebra.parameters.parametric import FIRST, Multivariate, Z, coefficients, univariate

Point = tuple[fmpq, ...]


def one_of_each(points: Iterable[Point], walls: Sequence[Multivariate]) -> list[Point]:
    """The points, less those joined to an earlier one by a path on which no wall is zero.

    Each point shrinks one or two coordinates at a time to 0, while it can. Those that meet are
    joined.
    """

    @cache
    def destination(point: Point) -> Point:
        nonzero = [k for k, value in enumerate(point) if value][::-1]
        for moved in chain(combinations(nonzero, 1), combinations(nonzero, 2)):
            if all(_is_clear(wall, point, moved) for wall in walls):
                return destination(tuple(x * int(k not in moved) for k, x in enumerate(point)))
        return point

    firsts: dict[Point, Point] = {}
    for point in points:
        firsts.setdefault(destination(point), point)
    return list(firsts.values())


def _is_clear(wall: Multivariate, point: Point, moved: Sequence[int]) -> bool:
    """True only if `wall` has no zero as these coordinates shrink to 0, by Descartes' rule."""
    t, one = wall.context().gen(Z), wall.context().constant(1)
    line = (value * (t if k in moved else one) for k, value in enumerate(point))
    along = univariate(wall.compose(*[one] * FIRST, *line), Z)
    # With t = 1 / (1 + s), the segment 0 < t <= 1 is s >= 0.
    terms = fmpq_poly(along.coeffs()[::-1])(fmpq_poly([1, 1])).coeffs()
    return bool(along(0)) and all(term * along(0) > 0 for term in terms)


def contracts(modes: Multivariate, weights: Sequence[int]) -> bool:
    """Whether multiplying each parameter by t to its weight multiplies every root in z by t.

    If so, the values at which all roots are inside the circle are connected. As t falls from 1 to
    0 the roots stay inside, and the values reach the linear space on which all parameters of
    positive weight are 0. The polynomial is a constant times a power of z on all of that space.
    """
    order = modes.degrees()[Z]
    lags = ((order - powers[Z], powers[FIRST:]) for powers in modes.monoms())
    return coefficients(modes, Z)[-1].is_constant() and all(
        lag == sum(w * k for w, k in zip(weights, powers, strict=True)) for lag, powers in lags
    )
