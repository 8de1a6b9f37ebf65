"""Networks that meet the paper's hypotheses by construction.

Only a link from an earlier node to a later one has feedthrough, so the network is recursive; the
nodes are shuffled last. Every link is stable, with a known bound on its gain. Links on loops are
divided by a whole number that brings the spectral radius of those bounds below 1, so every
subnetwork is stable by small gain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from mdexact.algebra.exact.rational import ONE, RationalFunction, Z
from mdexact.model.document import SAMPLING_TIME
from mdexact.model.loops import Key, components
from mdexact.strategies.choices import Choices
from mdexact.strategies.options import Options

Document = dict[str, Any]
"""A model in the shape of its file."""


def subnetwork(document: Document, names: Mapping[str, str]) -> Document:
    """The part of a model on the keys of `names`, in their order, and renamed to their values."""
    part: Document = document | {"nodes": list(names.values()), "noise": document.get("noise", {})}
    for section, arrow in ("links", "->"), ("covariance", "<->"):
        if section in part:
            pairs = {
                tuple(map(str.strip, key.split(arrow))): it for key, it in part[section].items()
            }
            part[section] = {
                f"{names[a]} {arrow} {names[b]}": it
                for (a, b), it in pairs.items()
                if a in names and b in names
            }
    for section in part.keys() & {"noise", "sensors"}:
        part[section] = {names[node]: it for node, it in part[section].items() if node in names}
    if "latent" in part:
        part["latent"] = [names[node] for node in part["latent"] if node in names]
    return part


def text(part: RationalFunction | fmpq, continuous: bool) -> str:
    return part.in_s() if continuous and isinstance(part, RationalFunction) else str(part)


def signed(sizes: str) -> tuple[fmpq, ...]:
    return tuple(sign * fmpq(size) for size in sizes.split() for sign in (1, -1))


GAINS = signed("1 1/2 2 1/3 2/3 3/2 1/4 3/4")
INSIDE = signed("1/2 1/3 1/4 2/3 1/5 3/4")
ZERO_OR_INSIDE = (fmpq(0), *INSIDE)
OUTSIDE = signed("2 3 3/2")
VARIANCES = tuple(map(fmpq, ("1", "2", "1/2", "3", "1/4", "4")))
SAMPLING_TIMES = ("1", "1/2", "1/10", "1/4", "2", "1/100")
_DENSITIES = (0.3, 0.2, 0.45, 0.6)
_BUSIEST = 5
"""In larger networks the default density falls, as if each node had only so many others."""


class Link(NamedTuple):
    function: RationalFunction
    bound: float
    """No less than the modulus of the function on the unit circle."""


class Source(NamedTuple):
    """The noise of a node."""

    filter: RationalFunction = ONE
    variance: fmpq = VARIANCES[0]


@dataclass
class Sketch:
    """A network on the nodes 0 ... size - 1, not yet named or checked."""

    size: int
    links: dict[Key, RationalFunction] = field(default_factory=dict)
    noise: dict[int, Source] = field(default_factory=dict)

    def document(self, choose: Choices, continuous: bool = False) -> Document:
        """With the nodes in a drawn order, so that names tell nothing about directions."""
        nodes = [f"y{k + 1}" for k in range(self.size)]
        place = choose.shuffled(range(self.size))
        links = {
            (place[i], place[j]): text(link, continuous) for (i, j), link in self.links.items()
        }
        noise = {
            place[node]: {
                key: text(part, continuous) for key, part in source._asdict().items() if part != 1
            }
            for node, source in self.noise.items()
        }
        time = {}
        if continuous:
            time = {
                "continuous": True,
                "parameters": {SAMPLING_TIME: choose.pick(SAMPLING_TIMES)},
            }
        return {
            "nodes": nodes,
            **time,
            "links": {f"{nodes[i]} -> {nodes[j]}": links[i, j] for i, j in sorted(links)},
            "noise": {nodes[node]: noise[node] for node in sorted(noise) if noise[node]},
        }


class Parts:
    """Draws the links and noises of one network, in discrete time."""

    def __init__(self, choose: Choices, options: Options) -> None:
        self.choose, self.options = choose, options

    def link(self, target: int, instant: bool = True) -> Link:
        return link(self.choose, self.options, instant)

    def noises(self, nodes: Sequence[int]) -> dict[int, Source]:
        return self.choose.some(nodes, 0.5, lambda _: source(self.choose, self.options))


def among(parts: Parts, sketch: Sketch, nodes: Sequence[int]) -> Sketch:
    """Add noises, and links among `nodes`, which must lie on no other loop."""
    choose, options = parts.choose, parts.options
    loops = options.feedback and options.max_order > 0
    share = density(choose, sketch.size, options)
    pairs = list((permutations if loops else combinations)(nodes, 2))
    links = choose.some(pairs, share, lambda pair: parts.link(pair[1], pair[0] < pair[1]))
    if loops:
        selves = [(node, node) for node in nodes]
        links |= choose.some(selves, min(share, 0.3), lambda pair: parts.link(pair[1], False))
    sketch.links |= _with_small_loop_gain(links)
    sketch.noise |= parts.noises(nodes)
    return sketch


def density(choose: Choices, size: int, options: Options) -> float:
    if options.density is not None:
        return float(options.density)
    return choose.pick(_DENSITIES) * _BUSIEST / max(size - 1, _BUSIEST)


def link(choose: Choices, options: Options, instant: bool = True) -> Link:
    """A stable link, which may have feedthrough if `instant`. The simplest is 1, or 1/z."""
    order = options.max_order
    delayed = order > 0 and choose.chance(0.45)
    delay = int(delayed or not (instant and options.feedthrough))
    taps = [choose.pick(GAINS)]
    while delay + len(taps) <= order and choose.chance(0.35):
        if delay and len(taps) == 1 and choose.chance(0.4):
            delay += 1
        else:
            taps.append(taps[0] * choose.pick(GAINS))
    poles = _poles(choose, order if options.iir else 0)
    function = RationalFunction.from_delay_form([0] * delay + taps) * poles.function
    return Link(function, poles.bound * sum(abs(float(tap)) for tap in taps))


def source(choose: Choices, options: Options) -> Source:
    """A noise whose filter need not be minimum phase."""
    variance = choose.pick(VARIANCES)
    if not (options.coloured_noise and options.max_order and choose.chance(0.6)):
        return Source(ONE, variance)
    return Source(shaping(choose, options.max_order), variance)


def shaping(choose: Choices, order: int) -> RationalFunction:
    """A stable filter with no zero on the unit circle."""
    function = _poles(choose, order).function
    for zeros in range(order):
        if (zeros or function != 1) and not choose.chance(0.2):
            break
        function *= ONE - choose.pick(INSIDE + OUTSIDE) * (ONE / Z)
    return function


def _poles(choose: Choices, most: int) -> Link:
    """Up to `most` stable poles, real or in conjugate pairs."""
    denominator, bound = ONE, 1.0
    while denominator.degree < most and choose.chance(0.25):
        radius = choose.pick(INSIDE)
        if denominator.degree + 2 <= most and choose.chance(0.2):
            cosine = choose.pick(ZERO_OR_INSIDE)
            factor = [1, -2 * radius * cosine, radius**2]
        else:
            factor = [1, -radius]
        denominator *= RationalFunction.from_delay_form(factor)
        bound /= (1 - abs(float(radius))) ** (len(factor) - 1)
    return Link(ONE / denominator, bound)


def _with_small_loop_gain(links: dict[Key, Link]) -> dict[Key, RationalFunction]:
    functions = {key: each.function for key, each in links.items()}
    for group in components(functions):
        bounds = np.zeros((1 + max(map(max, group)),) * 2)
        for key in group:
            bounds[key] = links[key].bound
        # The slack is irrational, so that rounding never decides the divisor.
        divisor = int(np.abs(np.linalg.eigvals(bounds)).max() * np.pi / 3) + 1
        functions |= {key: function / divisor for key, function in group.items()}
    return functions
