"""The models that the checker's arguments cover. `LDIM` accepts more.

Its realization gives each unstable pole states of its own, its graphs reflect such a pole in the
circle, and its proofs of a zero need a Wiener filter that is unique.
"""

from itertools import combinations

from mdexact.algebra.exact import circle
from mdexact.algebra.polynomials import gcd
from mdexact.certificates.checker.document import require_model
from mdexact.errors import InputError
from mdexact.model.ldim import LDIM


def certifiable(net: LDIM) -> LDIM:
    """The model that a certificate about `net` holds: itself, or its rounded samples."""
    net = net.rounded
    require_model(net.to_dict())
    require_covered(net)
    return net


def require_covered(net: LDIM) -> None:
    """Refuse a discrete model with values, unless the checker's proofs hold for it."""
    if cause := _obstacle(net):
        raise InputError(
            f"Certificates do not cover this model: {cause}. Reconstruct it without a certificate."
        )


def _obstacle(net: LDIM) -> str | None:
    poles = {key: net.links[key].denominator for key in sorted(net.unstable_links)}
    for (source, target), denominator in poles.items():
        if circle.locate(denominator).on:
            link = f"{net.nodes[source]} -> {net.nodes[target]}"
            return f"the link {link} has a pole on the unit circle"
    for first, second in combinations(poles, 2):
        if first[1] == second[1] and not circle.all_inside(gcd(poles[first], poles[second])):
            one, other, shared = (net.nodes[node] for node in (first[0], *second))
            return f"the links from {one} and {other} into {shared} share an unstable pole"
    if net.unstable_noises:
        return f"the noise filter of {net.nodes[min(net.unstable_noises)]} is unstable"
    if net.singular != "nowhere":
        return f"its observed spectrum is singular {net.singular}"
    return None
