"""The cases that an implementation is given. The oracle supplies their answers at run time."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from math import comb
from numbers import Real
from typing import Any
from zlib import crc32

from mdexact.arrays import Floats
from mdexact.discovery import searches
from mdexact.discovery.reconstruct import reconstruct
from mdexact.discovery.result import Reconstruction
from mdexact.errors import InputError, require_known, whole_number
from mdexact.model.ldim import LDIM
from mdexact.sampled.simulation.simulator import DISTRIBUTIONS, Simulator
from mdexact.testing.graphs import Graph, graph_of
from mdexact.testing.networks import fixed_networks, random_networks
from mdexact.testing.sizing import samples_for
from mdexact.testing.thresholds import EXACT, Tolerance

ALPHAS = (1e-9, 0.5)
"""The least and the greatest level that an implementation may claim."""
_RANDOM = {"model": 12, "data": 3}
_DRAWS = 40
"""Random networks from which the first that are fit are taken."""
_WEAK, _STRONG = 0.005, 0.02
"""On data, the least margin of any link, and of a link in a random network."""


@dataclass(frozen=True)
class Options:
    takes: str
    alpha: float
    search: str | None
    """None, on data alone, stands for any search."""
    skeleton_only: bool
    seed: int
    distribution: str

    @classmethod
    def of(
        cls,
        takes: str = "model",
        alpha: Any = 0.01,
        search: str | None = None,
        skeleton_only: bool = False,
        seed: int | None = 0,
        distribution: str = "gaussian",
    ) -> "Options":
        """Checked options, with the defaults filled in."""
        require_known("value of takes", takes, _RANDOM)
        require_known("search", "exhaustive" if search is None else search, searches.NAMES)
        require_known("distribution", distribution, DISTRIBUTIONS)
        if not isinstance(alpha, Real) or not ALPHAS[0] <= float(alpha) <= ALPHAS[1]:
            raise InputError(f"alpha must be from {ALPHAS[0]} to {ALPHAS[1]}, not {alpha!r}.")
        if skeleton_only not in (True, False):
            raise InputError(f"skeleton_only must be True or False, not {skeleton_only!r}.")
        seed = secrets.randbelow(10**9) if seed is None else whole_number("The seed", seed, 0)
        search = search or ("exhaustive" if takes == "model" else None)
        return cls(takes, float(alpha), search, bool(skeleton_only), seed, distribution)

    @property
    def group(self) -> str:
        """What a JUnit report files the checks under."""
        return self.takes

    @property
    def summary(self) -> str:
        settings = [f"{self.search or 'any'} search", f"seed {self.seed}"]
        settings += [f"alpha {self.alpha:g}"] * (self.takes == "data")
        settings += ["skeleton only"] * self.skeleton_only
        return f"{'data' if self.takes == 'data' else 'models'} ({', '.join(settings)})"


@dataclass(frozen=True)
class Case:
    name: str
    net: LDIM
    options: Options
    samples: int | None = None
    """The rows of each data set."""

    def __post_init__(self) -> None:
        if not self.net.is_directly_observed or self.net.marginal_links:
            raise InputError(
                f"The case {self.name} has latent nodes, correlated noise, sensors, subsampling, "
                "continuous time or an integrator. The suite grades only networks that are "
                "observed as they are, with a positive spectrum, as MD assumes."
            )

    @cached_property
    def result(self) -> Reconstruction:
        return reconstruct(self.net, search=self.options.search or "exhaustive")

    @cached_property
    def expected(self) -> Graph:
        return graph_of(self.result, self.options.skeleton_only)

    def data_sets(self, count: int) -> Iterator[Floats]:
        """Independent of each other, and of those of every other case."""
        assert self.samples
        simulator = Simulator(self.net, self.options.distribution)
        for k in range(count):
            yield simulator.draw(self.samples, [crc32(self.name.encode()), k, self.options.seed])


def fit_case(name: str, net: LDIM, options: Options, least_margin: float = _WEAK) -> Case | None:
    """The case of this network, unless it has no proved answer or is no fair test on data."""
    case = Case(name, net, options)
    if case.result.undecided:
        return None
    if options.takes == "model":
        return case
    samples = samples_for(net, case.result, options.alpha, least_margin)
    others = () if options.search else set(searches.NAMES) - {"exhaustive"}
    graph = graph_of(case.result)
    if not samples or any(graph_of(reconstruct(net, search=other)) != graph for other in others):
        return None
    return Case(name, net, options, samples)


@dataclass(frozen=True)
class Suite:
    options: Options
    cases: tuple[Case, ...]
    data_sets: int | None = None
    """For each case, if that was settled when the suite was exported."""

    @cached_property
    def tolerance(self) -> Tolerance:
        if self.options.takes == "model":
            return EXACT
        pairs = sum(comb(len(case.net.nodes), 2) for case in self.cases)
        linked = sum(len(case.result.skeleton) for case in self.cases)
        return Tolerance.of(self.options.alpha, pairs, linked, self.data_sets)


@lru_cache(maxsize=8)
def build_suite(options: Options) -> Suite:
    takes, seed = options.takes, options.seed
    fixed = (fit_case(name, net, options) for name, net in fixed_networks(takes, seed))
    drawn = (
        fit_case(f"random-{k}", net, options, _STRONG)
        for k, net in enumerate(random_networks(takes, seed, _DRAWS), 1)
        if any(source != target for source, target in net.links)
    )
    return Suite(options, (*filter(None, fixed), *islice(filter(None, drawn), _RANDOM[takes])))
