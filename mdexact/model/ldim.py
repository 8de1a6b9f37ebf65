"""The linear dynamic influence model y = H(z) y + e (Definition 9)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property, partial
from itertools import count
from types import MappingProxyType
from typing import Any, NoReturn

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.rational import RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar, to_text
from mdexact.algebra.parameters.parametric import Parametric, names_in
from mdexact.display import Description, Drawn, Table, nodes_text
from mdexact.errors import ModelError, require_known
from mdexact.model.document import endpoints, naming, normalised, with_values
from mdexact.model.lagarrays import LagArrays
from mdexact.model.loops import components, nodes_of
from mdexact.model.measurement import Sensor, read_covariance, read_every, read_number, read_sensors
from mdexact.model.noise import Noise, from_filter, from_spectrum
from mdexact.model.proofs.hypotheses import Hypotheses
from mdexact.model.proofs.positivity import require_positive
from mdexact.model.proofs.stability import require_stable
from mdexact.model.signals import ObservedNames

FREE = "free"
"""The value of a parameter that stays symbolic."""
ROUNDED = "rounded_to_digits"
"""Ends the name of the parameter by which a model, and its file, say what an import rounded."""
_WHITE = Noise()


class LDIM(Drawn):
    """An immutable network, proved on construction to be stable with a positive spectrum.

    Two models are equal when their nodes, links, noises and measurement are, however spelt.

    Args:
        nodes: The names, in order. By default, those that the links and noises mention.
        parameters: A value for each name, or "free" for all values that pass the proof.
        links: {"a -> b": transfer function in z}.
        noise: For each node, a "variance" and "filter", or a "spectrum". By default white, of 1.
        latent: The nodes that nobody observes.
        covariance: {"a <-> b": covariance of the white noises that enter their noise filters}.
        sensors: For an observed node, the "filter" it is seen through, and the "variance" of
            the white noise that is then added.
        every: Only one sample in so many is kept. In results, z is one kept sample.
        other: Refused, as an unknown key of a model file is.

    >>> mx.LDIM(links={"a -> b": "0.5/(z - 0.2)"}, noise={"b": {"variance": 0.16}}).nodes
    ('a', 'b')
    """

    nodes: tuple[str, ...]
    """All that are modelled. Links and noises are numbered by these, and signals by `observed`."""
    parameters: Mapping[str, Scalar]
    links: Mapping[tuple[int, int], RationalFunction]
    """(source index, target index) -> H[target, source], for the nonzero entries of H."""
    noise: tuple[Noise, ...]
    latent: tuple[str, ...]
    covariance: Mapping[tuple[int, int], Scalar]
    """(i, j) with i < j -> the covariance of their white noises, where it is not zero."""
    sensors: Mapping[int, Sensor]
    """By node index, those that filter their node or add noise to it."""
    every: int
    unstable_links: frozenset[tuple[int, int]]
    """The links with a pole outside the unit circle, each stabilised by its loop, and the links on
    a loop whose poles depend on a free parameter."""
    passive_links: frozenset[tuple[int, int]] = frozenset()
    """The links of the loops whose proof of stability also shows them well posed."""
    free_parameters: tuple[str, ...]
    """The parameters that are declared without a value, unless nothing depends on any of them."""
    _write: Callable[[], dict[str, Any]]
    _indices: dict[str, int]

    def __init__(
        self,
        /,
        nodes: Iterable[str] | None = None,
        parameters: Mapping[str, object] | None = None,
        links: Mapping[str, object] | None = None,
        noise: Mapping[str, Mapping[str, object]] | None = None,
        *,
        latent: Iterable[str] | None = None,
        covariance: Mapping[str, object] | None = None,
        sensors: Mapping[str, Mapping[str, object]] | None = None,
        every: int | str | None = None,
        **other: object,
    ) -> None:
        document = normalised(
            {"nodes": nodes, "parameters": parameters, "links": links, "noise": noise, **other}
            | {"latent": latent, "covariance": covariance, "sensors": sensors, "every": every}
        )
        indices = {name: k for k, name in enumerate(document["nodes"])}
        values = _parameter_values(document.get("parameters", {}))
        functions, unstable = {}, set()
        for key, text in document["links"].items():
            with naming(f"Link {key}", text):
                function = parse(text, values)
            if function:
                source, target = (indices[name] for name in endpoints(key))
                functions[source, target] = function
                if _count_unstable_poles(key, function):
                    unstable.add((source, target))
        moving = {key for key, link in functions.items() if names_in(link.denominator.coeffs())}
        if moving:
            unstable |= moving & {key for loop in components(functions) for key in loop}
        entries = document.get("noise", {})
        pairs = read_covariance(document, indices, values)
        correlated = set(nodes_of(pairs))
        noises = tuple(
            _noise(name, entries.get(name), values, k in correlated) for name, k in indices.items()
        )
        sensed = read_sensors(document, indices, values)
        parts: list[Noise | RationalFunction | Sensor]
        parts = [*functions.values(), *noises, *sensed.values()]
        free = names_in(values.values())
        if free and not names_in(pairs.values()) and not any(part.is_parametric for part in parts):
            free = ()
        self.__dict__.update(
            _write=document.copy,
            _indices=indices,
            nodes=tuple(indices),
            parameters=MappingProxyType(values),
            links=MappingProxyType(functions),
            unstable_links=frozenset(unstable),
            noise=noises,
            latent=tuple(document.get("latent", ())),
            covariance=MappingProxyType(pairs),
            sensors=MappingProxyType(sensed),
            every=read_every(document, values),
            free_parameters=free,
        )
        self.__dict__.update(passive_links=require_stable(self))
        require_positive(self)

    @cached_property
    def observed(self) -> tuple[str, ...]:
        """The nodes of signals, results and simulated columns: those that are not latent."""
        if not (latent := set(self.latent)):
            return self.nodes
        names = ObservedNames(name for name in self.nodes if name not in latent)
        names.latent = self.latent
        return names

    @cached_property
    def observed_indices(self) -> tuple[int, ...]:
        """For each observed node, its position in `nodes`."""
        return tuple(self._indices[name] for name in self.observed)

    @cached_property
    def is_directly_observed(self) -> bool:
        """Whether every node is seen as it is, and has an independent noise of its own.

        Each shortcut that reads an answer off the nodes' own equations asks this first.
        """
        measured = self.latent or self.covariance or self.sensors or self.every > 1
        return not (measured or any(noise.is_silent for noise in self.noise))

    @property
    def notes(self) -> tuple[str, ...]:
        """What every result on this model must say."""
        return tuple(
            f"The model's {name.removesuffix(f'_{ROUNDED}')} was rounded on import. This result is "
            "about the rounded model, in which terms that cancel may leave a tiny link."
            for name in self.parameters
            if name.endswith(f"_{ROUNDED}")
        )

    def index(self, name: str) -> int:
        """The position of a node."""
        require_known("node", name, self._indices)
        return self._indices[name]

    @cached_property
    def hypotheses(self) -> Hypotheses:
        """Definitions 11, 12, 14 and 15 of the paper, each decided with its reason."""
        return Hypotheses.of(self)

    @cached_property
    def lag_arrays(self) -> LagArrays | None:
        """Enclosures of its coefficients and covariance if it is a plain VAR, and else None."""
        return LagArrays.of(self)

    def with_parameters(self, /, **values: object) -> LDIM:
        """The same model with other values for some of its parameters."""
        return LDIM(**with_values(self._document, values))

    def with_probes(self, probes: Sequence[tuple[int, RationalFunction]]) -> LDIM:
        """The model with one more node for each (node, stable filter), which it reads in noise.

        Probes feed nothing, so this model's proofs cover them. Their text is written on demand.
        """
        names = (f"probe {k}" for k in count() if f"probe {k}" not in self._indices)
        added = dict(zip(names, probes, strict=False))
        indices = {name: k for k, name in enumerate([*self.nodes, *added])}
        links = {(node, indices[name]): link for name, (node, link) in added.items()}
        white = {
            name: (self.noise[node].variance or _WHITE.variance)
            for name, (node, _) in added.items()
        }

        def write() -> dict[str, Any]:
            document = self.to_dict()
            document["nodes"] = list(indices)
            for name, (node, link) in added.items():
                document["links"][f"{self.nodes[node]} -> {name}"] = str(link)
                document.setdefault("noise", {})[name] = {"variance": to_text(white[name])}
            return document

        probed = object.__new__(LDIM)
        probed.__dict__.update(
            _write=write,
            _indices=indices,
            nodes=tuple(indices),
            parameters=self.parameters,
            links=MappingProxyType({**self.links, **links}),
            unstable_links=self.unstable_links,
            noise=(*self.noise, *(Noise(variance=variance) for variance in white.values())),
            latent=self.latent,
            covariance=self.covariance,
            sensors=self.sensors,
            every=self.every,
            free_parameters=self.free_parameters,
        )
        return probed

    def to_dict(self) -> dict[str, Any]:
        """The model in the shape of its file, with the expressions as they were written."""
        return deepcopy(self._document)

    @cached_property
    def _document(self) -> dict[str, Any]:
        return self._write()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LDIM):
            return NotImplemented
        return self is other or self._meaning == other._meaning

    @property
    def _meaning(self) -> tuple[object, ...]:
        measurement = self.latent, self.every, self.covariance, self.sensors
        return self.nodes, *measurement, self.links, self.noise

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Of the shape alone, since exact coefficients are slow to hash."""
        return hash((self.nodes, self.latent, self.every, frozenset(self.links)))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(LDIM, **self._document), ()

    def __setattr__(self, name: str, value: object) -> NoReturn:
        self.__delattr__(name)

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("An LDIM is immutable. Use with_parameters, or edit its to_dict().")

    def describe(self) -> Description:
        written = self._document
        noise, sensors = (
            [
                (node, ", ".join(f"{key} {text}" for key, text in entry.items()))
                for node, entry in written.get(section, {}).items()
            ]
            for section in ("noise", "sensors")
        )
        white = f"All {'other ' * bool(noise)}noise is white, of variance 1."
        body: list[Table | str] = [
            Table(["link", "transfer function"], list(written["links"].items())),
            Table(["parameter", "value"], list(written.get("parameters", {}).items())),
            Table(["node", "noise"], noise),
            white * (len(noise) < len(self.nodes)),
            Table(["white noises", "covariance"], list(written.get("covariance", {}).items())),
            Table(["node", "sensor"], sensors),
            f"Latent: {', '.join(self.latent)}." * bool(self.latent),
            f"One sample in {self.every} is kept." * (self.every > 1),
        ]
        return Description(f"Model y = H(z) y + e on {nodes_text(self.nodes)}", body)

    def __str__(self) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"LDIM({', '.join(f'{key}={value!r}' for key, value in self._document.items())})"


def _parameter_values(texts: Mapping[str, str]) -> dict[str, Scalar]:
    """Each parameter may use those declared before it."""
    values: dict[str, Scalar] = {}
    free = tuple(name for name, text in texts.items() if text == FREE)
    for name, text in texts.items():
        with naming(f"Parameter {name}", text):
            values[name] = (
                Parametric.variable(free, name) if text == FREE else read_number(text, values)
            )
    return values


def _count_unstable_poles(key: str, link: RationalFunction) -> int:
    """Also refuses a link that no loop can make part of a stationary network of full rank."""
    if not link.is_causal:
        raise ModelError(
            f"The link {key} is not causal: it uses the future of its source. "
            f"A delay is written 1/z; divide the link by {Z**-link.delay} to make it causal."
        )
    if names_in(link.denominator.coeffs()):
        return 0
    poles = circle.locate(link.denominator)
    if poles.on:
        raise ModelError(
            f"The link {key} has a pole on the unit circle, at "
            f"{circle.describe_root_on_circle(link.denominator)}. Move it inside the circle."
        )
    return poles.outside


def _noise(
    node: str, entry: Mapping[str, str] | None, values: Mapping[str, Scalar], correlated: bool
) -> Noise:
    if not entry:
        return _WHITE
    key = "spectrum" if "spectrum" in entry else "filter"
    function = _WHITE.filter
    if key in entry:
        with naming(f"Noise {key} of {node}", entry[key]):
            function = parse(entry[key], values)
    if key == "spectrum":
        return from_spectrum(node, function)
    with naming(f"Noise variance of {node}", text := entry.get("variance", "1")):
        variance = read_number(text, values)
    return from_filter(node, function, variance, correlated)
