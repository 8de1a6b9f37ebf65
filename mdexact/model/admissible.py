"""The values of the free parameters that give a model: stable, with a spectrum of full rank.

On a connected region of them the spectrum is analytic in the parameters, and so is every Wiener
filter. A margin is therefore zero on the whole region, or only on a set without volume.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, count, product

from flint import fmpq

from mdexact import limits
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.parser import divisors
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Polynomial, reverse
from mdexact.algebra.parameters.cells import crossings, irreducible, resultant, sample_points
from mdexact.algebra.parameters.connected import Point, contracts, one_of_each
from mdexact.algebra.parameters.parametric import (
    FIRST,
    Multivariate,
    Z,
    cleared,
    coefficients,
    is_plain,
    names_in,
    univariate,
    values_needed,
)
from mdexact.algebra.polynomials import gcd, polynomial
from mdexact.algebra.work import Budget, WorkLimitError, allowing, spend
from mdexact.errors import LimitError, ModelError
from mdexact.model.document import FREE
from mdexact.model.ldim import LDIM
from mdexact.model.loops import components
from mdexact.model.noise import UnfactoredNoise
from mdexact.model.proofs.positivity import conditions
from mdexact.model.proofs.stability import characteristic_polynomial
from mdexact.model.relations import require_full_rank

_STEPS = 1009


def boundaries(net: LDIM, low: fmpq, high: fmpq) -> list[Multivariate]:
    """Irreducible polynomials in the one free parameter. From `low` to `high`, admissibility
    changes only at their zeros."""
    try:
        loops = [modes for modes in _modes(net) if not _stays_off_circle(net, modes, low, high)]
        return irreducible([*_outside_loops(net), *_of_loops(net, loops)])
    except WorkLimitError:
        raise LimitError("The model is too large for algebra in the free parameters.") from None


def degeneracies(net: LDIM) -> list[Multivariate]:
    """Polynomials that vanish where a pole that may be unstable cancels, goes to infinity, or
    meets another of its node's equation.

    Such values may be admissible with no others near them, so continuity says nothing there.
    """
    names, found = net.free_parameters, []
    shapes = (e.spectrum if isinstance(e, UnfactoredNoise) else e.filter for e in net.noise)
    unstable = [net.links[key] for key in net.unstable_links]
    sensors = (sensor.filter for sensor in net.sensors.values())
    for function in *net.links.values(), *shapes, *sensors:
        if names_in(function.denominator.coeffs()) or function in unstable:
            top, bottom = cleared(names, function.numerator), cleared(names, function.denominator)
            found.append(coefficients(bottom, Z)[-1])
            found += [
                resultant(f, g, Z)
                for f in irreducible([top])
                for g in irreducible([bottom])
                if _may_cancel(f, g)
            ]
    for node in {target for _, target in net.unstable_links}:
        filters = [link for (_, target), link in net.links.items() if target == node]
        filters += [net.noise[node].filter] if node in net.unstable_noises else []
        poles = irreducible(cleared(names, function.denominator) for function in filters)
        moving = [f for f in poles if f.degrees()[Z] and f != f.context().gen(Z)]
        found += [resultant(f, g, Z) for f, g in combinations(moving, 2)]
    return irreducible(found)


def gaps(net: LDIM) -> list[Multivariate]:
    """Polynomials that vanish where a text divides by zero, as 1/(1 + 1/a) does at a = 0."""
    return [f for f in _divisors(net) if not f.degrees()[Z]]


def _divisors(net: LDIM) -> list[Multivariate]:
    """The irreducible factors, in z and the free parameters, of what the texts divide by."""
    document = net.to_dict()
    tables = [document.get(key, {}) for key in ("parameters", "links", "covariance")]
    tables += [entry for key in ("noise", "sensors") for entry in document.get(key, {}).values()]
    texts = (text for table in tables for text in table.values() if text != FREE)
    parts = (part for text in texts for part in divisors(text, net.parameters))
    tops = (cleared(net.free_parameters, part.numerator) for part in parts if part.is_parametric)
    return irreducible(tops)


def _may_cancel(zeros: Multivariate, poles: Multivariate) -> bool:
    """A pole is harmless where it meets a zero at 0."""
    return bool(poles.degrees()[Z] and poles.context().gen(Z) not in (zeros, poles))


def _outside_loops(net: LDIM) -> Iterator[Multivariate]:
    """The boundaries of all but the stability of the loops."""
    names = net.free_parameters
    yield from degeneracies(net)
    for value in net.parameters.values():
        yield getattr(value, "bottom", cleared(names, polynomial([1])))
    noises: list[RationalFunction] = []
    for noise in net.noise:
        if isinstance(noise, UnfactoredNoise):
            noises.append(noise.spectrum)
        else:
            noises += [noise.filter, RationalFunction.constant(noise.variance)]
    noises += [RationalFunction.constant(sensor.variance) for sensor in net.sensors.values()]
    noises += map(RationalFunction, conditions(net))
    others = [sensor.filter for sensor in net.sensors.values()]
    others += map(RationalFunction.constant, net.covariance.values())
    for function in *net.links.values(), *others, *noises:
        if function.is_parametric:
            top, bottom = cleared(names, function.numerator), cleared(names, function.denominator)
            yield from crossings(bottom)
            yield from (c.bottom for c in function.numerator.coeffs() if names_in([c]))
            if function in noises:
                yield from crossings(top)


def _modes(net: LDIM) -> list[Polynomial]:
    """The characteristic polynomial of each group of loops that has a free parameter."""
    return [
        characteristic_polynomial(net, links, Budget(limits.LOOP_WORK))
        for links in components(net.links)
        if any(link.is_parametric for link in links.values())
    ]


def _of_loops(net: LDIM, loops: Sequence[Polynomial]) -> Iterator[Multivariate]:
    for modes in loops:
        yield from crossings(cleared(net.free_parameters, modes))
        yield cleared(net.free_parameters, polynomial([modes.leading_coefficient()]))


def _stays_off_circle(net: LDIM, modes: Polynomial, low: fmpq, high: fmpq) -> bool:
    """True only if no mode meets the circle or infinity in this range. It needs no resultant.

    Write the polynomial as f_0 + f_1 s + ... + f_n s^n, with s from -1 to 1. By Cauchy's inequality
    it has no zero where |f_0|² > n (|f_1|² + ... + |f_n|²). On the circle, the difference of these
    sides is a palindrome over a power of z, whose roots are located exactly.
    """
    if names_in([modes.leading_coefficient()]):
        return False
    f = cleared(net.free_parameters, modes)
    if not coefficients(f, Z)[-1].is_constant():
        return False
    *others, s = f.context().gens()
    centred = f.compose(*others, (low + high) / 2 + (high - low) / 2 * s)
    parts = [univariate(part, Z) for part in coefficients(centred, FIRST)]
    first, *rest = (p * reverse(p).left_shift(int(f.degrees()[Z]) - p.degree()) for p in parts)
    excess = first - len(rest) * sum(rest)
    return bool(excess(1) > 0) and not circle.locate(excess).on


def _stable_values(
    net: LDIM, loops: Sequence[Polynomial], walls: Sequence[Multivariate]
) -> dict[int, fmpq] | None:
    """Values of the loops' parameters, by position, if all that make them stable are connected.

    Those parameters may be in no other wall. The weight tried for each is its lag, as in a VAR.
    """
    names = net.free_parameters

    def held(p: Multivariate) -> set[int]:
        return {k for k, degree in enumerate(p.degrees()[FIRST:]) if degree > 0}

    if any(not is_plain(modes) or names_in([modes.leading_coefficient()]) for modes in loops):
        return None
    lags = [0] * len(names)
    for link in (link for links in components(net.links) for link in links.values()):
        for power, gain in enumerate(link.numerator.coeffs()):
            for k in held(cleared(names, polynomial([gain]))):
                lags[k] = link.denominator.degree() - power
    polynomials = [cleared(names, modes) for modes in loops]
    moving = set[int]().union(*map(held, polynomials))
    if any(moving & held(p) for p in walls) or not all(contracts(p, lags) for p in polynomials):
        return None
    rng = random.Random(0)
    start = {k: fmpq(rng.randrange(300, 900), 1000) for k in sorted(moving)}
    for halvings in count():
        values = {k: value / 2 ** (halvings * lags[k]) for k, value in start.items()}
        if _is_stable(polynomials, values.items()):
            break
    return values


def _points(net: LDIM) -> list[Point]:
    """A point of every region of admissible values, and of some others."""
    # Where its leading coefficient is not zero, no divisor is, so every text has a value.
    avoided = [coefficients(f, Z)[-1] for f in _divisors(net)]
    walls, loops = [*_outside_loops(net), *avoided], _modes(net)
    if (stable := _stable_values(net, loops, walls)) is None:
        walls, stable = [*walls, *_of_loops(net, loops)], {}
    walls = irreducible(walls)
    cells = sample_points(walls, len(net.free_parameters))
    spend(100 * len(cells))
    points = (tuple(stable.get(k, value) for k, value in enumerate(cell)) for cell in cells)
    plain = [cleared(net.free_parameters, modes) for modes in loops if is_plain(modes)]
    return one_of_each((point for point in points if _is_stable(plain, enumerate(point))), walls)


def _is_stable(loops: Sequence[Multivariate], values: Iterable[tuple[int, fmpq]]) -> bool:
    at = {FIRST + k: value for k, value in values}
    return all(circle.all_inside(univariate(modes.subs(at), Z)) for modes in loops)


def _admitted(net: LDIM, point: Iterable[fmpq]) -> LDIM:
    values = dict(zip(net.free_parameters, point, strict=True))
    return require_full_rank(net.with_parameters(**values))


@lru_cache(maxsize=8)
def may_vanish_on_circle(net: LDIM) -> bool:
    """Whether the spectrum may have a zero on the circle for a whole range of values.

    A root that stays on the circle is shared with the reversed polynomial, at all values.
    """
    if net.singular in ("at points", "everywhere") or net.marginal_links:
        return True
    suspects = [net.links[key].denominator for key in net.unstable_links]
    suspects += conditions(net) if net.singular == "for some values" else ()
    return any(gcd(p, reverse(p)).degree() > 0 for p in suspects)


@lru_cache(maxsize=8)
def representatives(net: LDIM) -> list[LDIM]:
    """The model at one point or more of every region of admissible values."""
    models, example = [], "Give values, and the refusal names the cause."
    with allowing(limits.REGION_WORK):
        points = _points(net)
    for point in points:
        try:
            models.append(_admitted(net, point))
        except ModelError as error:
            example = f"At {', '.join(map(str, point))}: {error}"
    if not models:
        raise ModelError(
            f"No range of values of {', '.join(net.free_parameters)} makes the network stable with "
            f"a positive spectrum. {example}"
        )
    return models


def regions(net: LDIM) -> list[LDIM]:
    """`representatives`, or the refusal that asks for values."""
    try:
        return representatives(net)
    except LimitError:
        cause = "The regions of admissible values are too many or too intricate to examine."
        raise values_needed(net.free_parameters, cause) from None


@lru_cache(maxsize=8)
def require_region(net: LDIM) -> None:
    """Refuse unless some range of values is admissible: a generic claim would speak of none.

    A point off the `degeneracies` shows one, and a few tries cost far less than all `regions`.
    """
    rng, names = random.Random(0), net.free_parameters
    for scale, lowest in product(
        (fmpq(1, 20), fmpq(1), fmpq(4)), (1, 1, -_STEPS, -_STEPS, -_STEPS)
    ):
        point = [scale * fmpq(rng.randrange(lowest, _STEPS), _STEPS) for _ in names]
        with suppress(ModelError, LimitError):
            _admitted(net, point)
            if all(p(*[fmpq(0)] * FIRST, *point) for p in degeneracies(net)):
                return
    regions(net)
