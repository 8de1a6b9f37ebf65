"""The poles that only a loop can stabilise: those on the unit circle, or outside it.

A node's equation is one system. The links into it and its noise filter share such a pole, so a
controller that reads two signals has one integrator, and not two that no loop could stabilise.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Polynomial
from mdexact.algebra.parameters.parametric import names_in
from mdexact.algebra.polynomials import gcd, lcm, polynomial
from mdexact.errors import ModelError
from mdexact.model.loops import Key, Links, components
from mdexact.model.noise import Noise


class UnstablePoles(NamedTuple):
    """Its fields are those of `LDIM`."""

    unstable_links: frozenset[Key]
    marginal_links: frozenset[Key]
    unstable_noises: frozenset[int]


def common_poles(functions: Iterable[RationalFunction]) -> Polynomial:
    """Those of one system that adds up all these filters."""
    return reduce(lcm, (function.denominator for function in functions), polynomial([1]))


def unstable_poles(names: Sequence[str], links: Links, noises: Sequence[Noise]) -> UnstablePoles:
    """Find them, and refuse one that no link on a loop into the same node has."""
    moving = {key for key, link in links.items() if _moves(link)}
    fixed = {key: circle.locate(links[key].denominator) for key in links.keys() - moving}
    unstable = {key for key, poles in fixed.items() if any(poles)}
    on_loops = set[Key]().union(*components(links)) if unstable or moving else set()
    looped = defaultdict(list)
    for key in (unstable | moving) & on_loops:
        looped[key[1]].append(links[key])

    def unshared(node: int, function: RationalFunction) -> str | None:
        poles = function.denominator
        if not _moves(function) and not circle.all_inside(poles):
            poles //= gcd(poles, common_poles(looped.get(node, ())))
            return None if circle.all_inside(poles) else _place(poles)
        return None

    for source, target in sorted(unstable - on_loops):
        if place := unshared(target, links[source, target]):
            raise ModelError(
                f"The network is not internally stable: the link {names[source]} -> "
                f"{names[target]} has a pole {place}, and lies on no loop that could stabilise "
                "it. Move the pole inside the circle, or close the loop."
            )
    written = {node: e.filter for node, e in enumerate(noises) if type(e) is Noise}
    for node, shaping in written.items():
        if shaping.degree and (place := unshared(node, shaping)):
            raise ModelError(
                f"The noise filter of {names[node]} is unstable: it has a pole {place}. Its poles "
                f"must lie strictly inside the circle, or be those of a loop into {names[node]}."
            )
    return UnstablePoles(
        frozenset(unstable | {key for key in moving if key[1] in looped}),
        frozenset(key for key, poles in fixed.items() if poles.on),
        frozenset(
            node
            for node in looped.keys() & written.keys()
            if _moves(written[node]) or not circle.all_inside(written[node].denominator)
        ),
    )


def may_grow(link: RationalFunction) -> bool:
    """Whether it has a pole outside the circle, for some values at least."""
    return _moves(link) or bool(circle.locate(link.denominator).outside)


def _moves(function: RationalFunction) -> bool:
    return not function.is_rational and bool(names_in(function.denominator.coeffs()))


def _place(poles: Polynomial) -> str:
    if circle.locate(poles).outside:
        return f"at {circle.describe_outermost_root(poles)}, outside the unit circle"
    return f"on the unit circle, at {circle.describe_root_on_circle(poles)}"
