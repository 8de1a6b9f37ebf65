"""What networks to draw."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from mdexact.algebra.exact import axis
from mdexact.errors import InputError, unknown, whole_number
from mdexact.model.ldim import LDIM
from mdexact.model.loops import components

MAX_NODES = 200
"""Nodes of a drawn network."""
MAX_ORDER = 20
"""Degree in z of a drawn link or noise filter."""
LEAST_OBSERVED = 2
"""No node is made latent that would leave fewer."""


@dataclass(frozen=True)
class Options:
    """A switch that is True allows its feature, and one that is False rules it out."""

    min_nodes: int = 2
    max_nodes: int = 6
    density: float | None = None
    """The chance of each possible link. By default it varies from network to network."""
    max_order: int = 2
    feedback: bool = True
    feedthrough: bool = True
    iir: bool = True
    coloured_noise: bool = True
    latent: bool = False
    """This and the next three, if True, give that key to every network that has room for it."""
    covariance: bool = False
    sensors: bool = False
    every: bool | int = False
    """True draws a stride, and a whole number fixes it."""
    continuous: bool = False
    integrators: bool = False
    """True gives every network a control loop with a marginal pole."""

    @classmethod
    def of(cls, /, **given: Any) -> "Options":
        """Checked options. A size that is left out, or None, gives way to the other."""
        known = {field.name: field.default for field in fields(cls)}
        for name in sorted(given.keys() - known.keys()):
            raise InputError(unknown("option", name, known))
        given = {name: value for name, value in given.items() if value is not None}
        for name, value in given.items():
            if name == "every" and not isinstance(value, bool):
                given[name] = whole_number("every, unless True or False,", value, 1)
            elif isinstance(known[name], bool) and value not in (True, False):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        for name, least, most in _RANGES:
            if name in given:
                given[name] = whole_number(name, given[name], least, most)
        smallest = LEAST_OBSERVED + 1 if given.get("latent") else cls.min_nodes
        given.setdefault("min_nodes", min(smallest, given.get("max_nodes", cls.max_nodes)))
        given.setdefault("max_nodes", max(cls.max_nodes, given["min_nodes"]))
        return cls(**given)

    def __post_init__(self) -> None:
        if self.min_nodes > self.max_nodes:
            raise InputError(
                f"min_nodes is {self.min_nodes}, above max_nodes, which is {self.max_nodes}. "
                "No network has such a size: lower the first or raise the second."
            )
        if self.latent and self.max_nodes <= LEAST_OBSERVED:
            raise InputError(
                f"latent=True needs a node beside {LEAST_OBSERVED} observed ones, but max_nodes, "
                f"which counts them all, is {self.max_nodes}. Raise max_nodes."
            )
        density: Any = self.density
        if density is not None and not (isinstance(density, Real) and 0 <= float(density) <= 1):
            raise InputError(f"density is the chance of each link, from 0 to 1, not {density!r}.")
        if self.max_order == 0 and not self.feedthrough:
            raise InputError(
                "max_order=0 allows only static links, and feedthrough=False rules those out. "
                "Raise max_order, or allow feedthrough."
            )
        for kind, needs in _NEEDS.items():
            for name in needs:
                if getattr(self, kind) and not (value := getattr(self, name)):
                    raise InputError(
                        f"{name}={value} rules out {kind}=True. Leave one of them out."
                    )
        if self.integrators and self.min_nodes < 2:
            raise InputError(
                "integrators=True needs a plant and its controller, but a network may have 1 node. "
                "Raise min_nodes and max_nodes to 2 or more."
            )

    @property
    def sizes(self) -> range:
        return range(self.min_nodes, self.max_nodes + 1)

    def admit(self, net: LDIM) -> bool:
        """Whether `net` is large enough, of this kind, and has nothing that a switch rules out."""
        links = net.links.values()
        return (
            len(net.nodes) >= self.min_nodes
            and (not self.integrators or has_marginal_pole(net))
            and (self.feedback or not components(net.links))
            and (self.feedthrough or all(link.delay for link in links))
            and (self.iir or all(len(link.delay_form()[1]) == 1 for link in links))
            and (self.coloured_noise or not any(noise.coloured for noise in net.noise))
        )


def has_marginal_pole(net: LDIM) -> bool:
    """Whether a link has one on the unit circle, or in continuous time on the imaginary axis."""
    if not net.continuous:
        return bool(net.marginal_links)
    return any(axis.locate(f.denominator).on for f in net.links.values() if not f.is_parametric)


_NEEDS = {
    "continuous": ("max_order", "iir", "coloured_noise"),
    "integrators": ("max_order", "iir", "feedback"),
}
_RANGES = (("min_nodes", 1, MAX_NODES), ("max_nodes", 1, MAX_NODES), ("max_order", 0, MAX_ORDER))
