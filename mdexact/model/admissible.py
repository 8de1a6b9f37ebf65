"""The values of the free parameters that give a model: stable, with a positive spectrum.

On a connected region of them the spectrum is analytic in the parameters, and so is every Wiener
filter. A margin is therefore zero on the whole region, or only on a set without volume.
"""

import random
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product

from flint import fmpq

from mdexact import limits
from mdexact.algebra.exact.parser import divisors
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.parameters.cells import crossings, irreducible, resultant, sample_points
from mdexact.algebra.parameters.parametric import (
    FIRST,
    Multivariate,
    Z,
    cleared,
    coefficients,
    names_in,
    values_needed,
)
from mdexact.algebra.polynomials import polynomial
from mdexact.algebra.work import Budget, WorkLimitError, allowing, spend
from mdexact.errors import LimitError, ModelError
from mdexact.model.ldim import FREE, LDIM
from mdexact.model.loops import components
from mdexact.model.noise import UnfactoredNoise
from mdexact.model.proofs.positivity import conditions
from mdexact.model.proofs.stability import characteristic_polynomial

_STEPS = 1009


def boundaries(net: LDIM) -> list[Multivariate]:
    """Irreducible polynomials in the free parameters. Admissibility changes only at their zeros."""
    try:
        return irreducible(_boundaries(net))
    except WorkLimitError:
        raise LimitError("The model is too large for algebra in the free parameters.") from None


def degeneracies(net: LDIM) -> list[Multivariate]:
    """Polynomials that vanish where a pole that may be unstable cancels, or goes to infinity.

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


def _boundaries(net: LDIM) -> Iterator[Multivariate]:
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
    for links in components(net.links):
        if any(link.is_parametric for link in links.values()):
            modes = characteristic_polynomial(links, Budget(limits.LOOP_WORK))
            yield from crossings(cleared(names, modes))
            yield cleared(names, polynomial([modes.leading_coefficient()]))


@lru_cache(maxsize=8)
def representatives(net: LDIM) -> list[LDIM]:
    """The model at one point or more of every region of admissible values."""
    models = []
    with allowing(limits.REGION_WORK):
        # Where its leading coefficient is not zero, no divisor is, so every text has a value.
        avoided = [coefficients(f, Z)[-1] for f in _divisors(net)]
        points = sample_points([*boundaries(net), *avoided], len(net.free_parameters))
        spend(100 * len(points))
    for point in points:
        with suppress(ModelError):
            models.append(net.with_parameters(**dict(zip(net.free_parameters, point, strict=True))))
    if not models:
        raise ModelError(
            f"No range of values of {', '.join(net.free_parameters)} makes the network stable with "
            "a positive spectrum. Give values, and the refusal names the cause."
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
            net.with_parameters(**dict(zip(names, point, strict=True)))
            if all(p(*[fmpq(0)] * FIRST, *point) for p in degeneracies(net)):
                return
    regions(net)
