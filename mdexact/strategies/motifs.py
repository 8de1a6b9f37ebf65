"""Families of small hard networks, with a cancellation or another difficulty built in."""

from collections.abc import Callable
from typing import NamedTuple

from flint import fmpq

from mdexact.algebra.exact.rational import ONE, RationalFunction, Z
from mdexact.strategies.choices import Choices
from mdexact.strategies.networks import (
    GAINS,
    INSIDE,
    OUTSIDE,
    VARIANCES,
    ZERO_OR_INSIDE,
    Sketch,
    Source,
    link,
    source,
)
from mdexact.strategies.options import Options

DELAY = ONE / Z
_FIRST_ORDER = Options(max_order=1)


class Motif(NamedTuple):
    size: int
    build: Callable[[Choices], Sketch]
    takes_input: bool = True
    """Whether the trouble survives links from other nodes into node 0."""


def _gain(choose: Choices) -> RationalFunction:
    return ONE * choose.pick(GAINS)


def _link(choose: Choices) -> RationalFunction:
    return link(choose, _FIRST_ORDER).function


def _noises(choose: Choices, size: int) -> dict[int, Source]:
    return choose.some(range(size), 0.6, lambda _: source(choose, _FIRST_ORDER))


def _paths(choose: Choices) -> Sketch:
    """The link 0 -> 2 cancels the path through 1, so 2 is independent of 0."""
    f, g = _link(choose), _link(choose)
    return Sketch(3, {(0, 2): -f * g, (0, 1): f, (1, 2): g}, _noises(choose, 3))


def _feedthrough(choose: Choices) -> Sketch:
    """The same at lag 0 alone, so the feedthrough 0 -> 2 passes for a delayed link."""
    a, b = _gain(choose), _gain(choose)
    links = {(0, 2): -a * b + _gain(choose) * DELAY, (0, 1): a, (1, 2): b}
    return Sketch(3, links, _noises(choose, 3))


def _collider(choose: Choices) -> Sketch:
    """Given the present of their child, the innovations of 0 and 1 are uncorrelated."""
    b, c = _gain(choose), _gain(choose)
    # These filters are minimum phase, so each variance is that of an innovation.
    noise = {
        node: Source(ONE + DELAY * choose.pick(ZERO_OR_INSIDE), choose.pick(VARIANCES))
        for node in range(3)
    }
    a = b * c * noise[1].variance / noise[2].variance
    return Sketch(3, {(0, 1): a, (0, 2): b, (1, 2): c}, noise)


def _confounder(choose: Choices) -> Sketch:
    """Their common parent cancels the link 1 -> 2, so the cross-spectrum of the two is 0."""
    # The zero of h is outside the circle, so that h(1/z) has a stable inverse.
    h = _gain(choose) * (1 + DELAY * choose.pick((0, *OUTSIDE)))
    g, variance = _gain(choose) * DELAY ** choose.below(2), choose.pick(VARIANCES)
    links = {(0, 2): -g * (h + (ONE * variance) / h.reflected()), (0, 1): h, (1, 2): g}
    return Sketch(3, links, {1: Source(ONE, variance), 2: source(choose, _FIRST_ORDER)})


def _irrational(choose: Choices) -> Sketch:
    """The past of 1 adds nothing to that of 2, whose own predictor holds sqrt(3)."""
    a, b, step = choose.pick(GAINS), choose.pick(GAINS), DELAY * choose.pick((1, -1))
    links = {
        (1, 2): step * b / a,
        (0, 1): -(3 + step) * a / 2,
        (0, 2): (2 + 5 * step + step**2) * b / 2,
    }
    return Sketch(3, links, {1: Source(ONE, a**2), 2: Source(ONE, b**2)})


def _blanket(choose: Choices) -> Sketch:
    """A common child cancels the chain 0 -> 1 -> 2 out of the inverse spectrum."""
    a, b, c = _gain(choose), _gain(choose), _gain(choose)
    links = {(1, 2): b * DELAY, (0, 1): a * DELAY, (2, 3): c * DELAY}
    return Sketch(4, links | {(1, 3): b / c * DELAY**2, (0, 3): a * c / b * DELAY**3})


CANCELLATIONS = {
    "paths": Motif(3, _paths),
    "feedthrough": Motif(3, _feedthrough),
    "collider": Motif(3, _collider),
    "confounder": Motif(3, _confounder, takes_input=False),
    "irrational": Motif(3, _irrational, takes_input=False),
    "blanket": Motif(4, _blanket, takes_input=False),
}


def _nearly(motif: Motif) -> Motif:
    """Each cancellation lists first a link on which it depends."""

    def build(choose: Choices) -> Sketch:
        sketch = motif.build(choose)
        error = fmpq(choose.pick((1, -1)), 10 ** choose.pick((3, 6, 9, 12, 20)))
        sketch.links[next(iter(sketch.links))] *= 1 + error
        return sketch

    return motif._replace(build=build)


NEAR_CANCELLATIONS = {name: _nearly(motif) for name, motif in CANCELLATIONS.items()}


def _near_root(choose: Choices) -> RationalFunction:
    """A polynomial in 1/z with roots just inside the circle: one real, or a conjugate pair."""
    radius = 1 - fmpq(1, 10 ** choose.pick((2, 3, 4, 6)))
    if choose.chance(0.3):
        return 1 - DELAY * (2 * radius * choose.pick(ZERO_OR_INSIDE)) + DELAY**2 * radius**2
    return 1 - DELAY * (radius * choose.pick((1, -1)))


def _noise_zero(choose: Choices) -> Sketch:
    shaping = _near_root(choose)
    if choose.chance(0.4):
        shaping = shaping.reflected() * DELAY**shaping.degree
    return Sketch(1, noise={0: Source(shaping)})


def _loop(choose: Choices, difference: RationalFunction) -> Sketch:
    """Two nodes in a loop, with det(I - H) = `difference`."""
    gain = _gain(choose)
    return Sketch(2, {(0, 1): gain, (1, 0): (1 - difference) / gain}, _noises(choose, 2))


NEAR_CIRCLE = {
    "self-loop": Motif(1, lambda c: Sketch(1, {(0, 0): 1 - _near_root(c)}, _noises(c, 1))),
    "noise-zero": Motif(1, _noise_zero),
    "noise-pole": Motif(1, lambda c: Sketch(1, noise={0: Source(1 / _near_root(c))})),
    "link-pole": Motif(2, lambda c: Sketch(2, {(0, 1): _link(c) / _near_root(c)}, _noises(c, 2))),
    "loop": Motif(2, lambda c: _loop(c, _near_root(c))),
}


def _unstable_link(choose: Choices) -> Sketch:
    """Feedback moves the link's pole to 0."""
    gain, pole = _gain(choose), choose.pick(OUTSIDE)
    return Sketch(2, {(0, 1): gain / (Z - pole), (1, 0): -ONE * pole / gain}, _noises(choose, 2))


def _unstable_subnetwork(choose: Choices) -> Sketch:
    """Node 0 is unstable alone, and the loop through node 1 cancels its self-loop."""
    own = DELAY * choose.pick(OUTSIDE)
    sketch = _loop(choose, 1 + own)
    sketch.links[0, 0] = own
    return sketch


BROKEN = {
    "recursive": Motif(2, lambda c: _loop(c, ONE - c.pick(INSIDE))),
    "causal": Motif(2, _unstable_link),
    "well_posed": Motif(2, _unstable_subnetwork),
}

REFUSED = {
    "detectable": Motif(1, lambda c: Sketch(1, noise={0: Source(1 + DELAY * c.pick((1, -1)))})),
    "stable": Motif(1, lambda c: Sketch(1, {(0, 0): DELAY * c.pick((1, -1, *OUTSIDE))})),
    "proper": Motif(2, lambda c: Sketch(2, {(0, 1): _gain(c) * Z})),
    "solvable": Motif(2, lambda c: _loop(c, ONE - 1)),
}
