"""Control loops with a marginal pole: one on the unit circle, or on the imaginary axis.

They are stable by pole placement. Let the plant be g/a, and let m hold the poles that the
controller must have. Divide a stable polynomial by a m, with quotient c and remainder d. Under the
controller d/(g m c) that polynomial, a m c + d, is the characteristic one of the loop.
"""

from collections.abc import Callable
from math import prod

from flint import fmpq

from mdexact.algebra.exact.rational import ONE, RationalFunction, Z
from mdexact.strategies.networks import GAINS, ZERO_OR_INSIDE, Parts, Sketch, Source
from mdexact.strategies.options import LEAST_OBSERVED
from mdexact.strategies.plants import RATES, S

OUTPUT, CONTROLLER, REFERENCE, ERROR = range(4)
"""A loop has the first two, three or four of these nodes."""


def _stable(parts: Parts) -> RationalFunction:
    pick = parts.choose.pick
    return S + pick(RATES) if parts.options.continuous else Z - pick(ZERO_OR_INSIDE)


def _integrator(parts: Parts) -> RationalFunction:
    return S if parts.options.continuous else Z - 1


def _resonance(parts: Parts) -> RationalFunction:
    pick = parts.choose.pick
    return (
        S**2 + pick(RATES) if parts.options.continuous else Z**2 - Z * 2 * pick(ZERO_OR_INSIDE) + 1
    )


_Factors = tuple[Callable[[Parts], RationalFunction], ...]

_DESIGNS: tuple[tuple[_Factors, _Factors], ...] = (
    ((_integrator,), ()),
    ((_stable,), (_integrator,)),
    ((_integrator, _stable), ()),
    ((_stable, _stable), (_integrator,)),
    ((_integrator,), (_integrator,)),
    ((_integrator, _integrator), ()),
    ((_stable,), (_integrator, _integrator)),
    ((_stable,), (_resonance,)),
    ((_resonance,), ()),
)
"""The factors of a, and those of m."""


def control_loop(parts: Parts, size: int) -> Sketch:
    """A loop of at most `size` nodes, whose controller may also read a reference, or the error."""
    choose, options = parts.choose, parts.options
    a, m = _poles(parts)
    gain = choose.pick(GAINS)
    controller = _placing(parts, a, m) / gain
    nodes = range(choose.pick(range(2, min(size, 4 if options.feedthrough else 3) + 1)))
    links = {(CONTROLLER, OUTPUT): ONE * gain / a}
    if ERROR in nodes:
        links |= {(REFERENCE, ERROR): ONE, (OUTPUT, ERROR): -ONE, (ERROR, CONTROLLER): controller}
    else:
        links[OUTPUT, CONTROLLER] = -controller
        if REFERENCE in nodes:
            smooth = ONE * choose.pick(GAINS) / RationalFunction(controller.denominator)
            links[REFERENCE, CONTROLLER] = smooth if choose.chance(0.3) else controller
    noise = parts.noises(nodes)
    for node, poles in (OUTPUT, a), (CONTROLLER, m):
        if poles.degree and options.coloured_noise and choose.chance(0.25):
            noise[node] = Source((ONE if options.continuous else Z**poles.degree) / poles)
    if options.latent and size > LEAST_OBSERVED and choose.chance(0.5):
        noise[ERROR if ERROR in nodes else CONTROLLER] = Source(ONE, fmpq(0))
    return Sketch(len(nodes), links, noise)


def _poles(parts: Parts) -> tuple[RationalFunction, RationalFunction]:
    """(a, m), of a design in which no link passes the highest order."""
    most, feedthrough = parts.options.max_order, parts.options.feedthrough
    fitting = [
        (a, m)
        for a, m in _DESIGNS
        if _degree(a) <= most and _degree(a) + _degree(m) - feedthrough <= most
    ]
    a, m = (prod((f(parts) for f in side), start=ONE) for side in parts.choose.pick(fitting))
    return a, m


def _degree(factors: _Factors) -> int:
    return len(factors) + factors.count(_resonance)


def _placing(parts: Parts, a: RationalFunction, m: RationalFunction) -> RationalFunction:
    """d/(m c). One more pole is placed if it must be strictly proper."""
    count = 2 * a.degree + m.degree - parts.options.feedthrough
    wanted = prod((_stable(parts) for _ in range(count)), start=ONE)
    c, d = divmod(wanted.numerator, (a * m).numerator)
    return RationalFunction(d, c) / m
