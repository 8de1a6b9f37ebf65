"""Which part of the measurement opens a path between two nodes that a test should separate.

A *flaw* is a latent node, a correlated pair of noises, a sensor, or subsampling. In a recursive
network without flaws, the pasts of a pair's ancestors and the presents of its instantaneous
ancestors block every path but a direct link. So a false link has an open path given that set, in
the network unrolled in time. Its flaws are cut down to those without which, in a network that has
no others, every path closes. These are named, with the latent nodes on that path, and mended, and
the search repeats.

This explains verdicts, and decides none.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.discovery.result import LinkTest
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of

CauseKind = Literal["latent-path", "latent-cause", "correlated-noise", "sensor", "subsampling"]
_WORDS = {
    "latent-path": "a path through the latent {}",
    "latent-cause": "the latent common cause {}",
    "correlated-noise": "the correlated noises of {}",
    "sensor": "the sensor of {}",
    "subsampling": "subsampling, which skips values of {}",
}


@dataclass(frozen=True)
class Origin:
    """One cause of a link, the nodes at fault, and a path that it opens, as in "a <- h -> b"."""

    cause: CauseKind
    nodes: tuple[str, ...]
    path: str

    def __str__(self) -> str:
        return f"{_WORDS[self.cause].format(' and '.join(self.nodes))} ({self.path})"


class _Series(NamedTuple):
    """A signal of the unrolled network. It belongs to the first of its `nodes`."""

    role: Literal["node", "noise", "reading", "state", "shared"]
    nodes: tuple[int, ...]
    number: int = 0


class _Step(NamedTuple):
    """A vertex of a walk, and whether it was reached from one of its children."""

    series: _Series
    lag: int
    rising: bool


class _Flaw(NamedTuple):
    kind: Literal["latent", "correlated-noise", "sensor", "subsampling"]
    nodes: tuple[int, ...] = ()


class _Question(NamedTuple):
    """A test of modelled nodes, with masks of those whose pasts and presents are given."""

    instant: bool
    source: int
    target: int
    pasts: int
    presents: int


_SUBSAMPLING = _Flaw("subsampling")
_Flaws = frozenset[_Flaw]
_Walk = list[_Step]


class Causes:
    """The network of a model, unrolled in time as far as a search goes."""

    def __init__(self, net: LDIM) -> None:
        self.net = net
        self._parents: dict[_Series, list[tuple[_Series, int]]] = defaultdict(list)
        self._children: dict[_Series, list[tuple[_Series, int]]] = defaultdict(list)
        self._latent = [net.index(name) for name in net.latent]
        self._flaws = frozenset(
            [_Flaw("latent", (node,)) for node in self._latent]
            + [_Flaw("correlated-noise", pair) for pair in net.covariance]
            + [_Flaw("sensor", (node,)) for node in net.sensors]
            + [_SUBSAMPLING] * (net.every > 1)
        )
        self._inputs: dict[_Series, tuple[_Series, int]] = {}
        """What each state remembers, and from which lag on."""
        self._recovered_after = {
            node: sensor.filter.delay
            for node, sensor in net.sensors.items()
            if sensor.variance == 0 and _is_minimum_phase(sensor.filter)
        }
        """The delays of the sensors that lose nothing else."""
        if self._flaws:
            self._wire()

    def of(self, kind: str, ends: tuple[str, str], test: LinkTest | None) -> tuple[Origin, ...]:
        """The causes of a link, with or without its test. None, if the measurement is blameless."""
        if not self._flaws:
            return ()
        graph, index = adjacency(self.net), self.net.index
        instant = kind == "feedthrough"
        source, target = map(index, (test.source, test.target) if test else ends)
        pasts = graph.ancestors([source, target])
        presents = graph.instantaneous_ancestors(1 << target | instant << source)
        best = _Question(instant, source, target, pasts, presents)
        origins = list(self._origins(best))
        if test and not origins:
            # A rival or a restricted search may never try that set, and fail at its own.
            latent, tried = mask_of(self._latent), mask_of(map(index, test.present))
            own = best._replace(
                pasts=pasts & latent | tried | mask_of([source, target, *map(index, test.past)]),
                presents=presents & latent | tried,
            )
            origins = list(self._origins(own))
        found: dict[tuple[str, tuple[str, ...]], Origin] = {}
        for origin in origins:
            found.setdefault((origin.cause, origin.nodes), origin)
        return tuple(found.values())

    def _origins(self, question: _Question) -> Iterator[Origin]:
        if any(self._walks(question, frozenset())):
            return
        left = self._flaws
        while walk := next(self._walks(question, left), None):
            needed = left & {_SUBSAMPLING, *(flaw for step in walk for flaw in _flaws_at(step))}
            for flaw in sorted(needed):
                if any(self._walks(question, needed - {flaw})):
                    needed -= {flaw}
            for path in self._walks(question, needed):
                yield from self._named(path, needed)
            left -= needed or left

    def _walks(self, question: _Question, flaws: _Flaws) -> Iterator[_Walk]:
        """With these flaws alone, the shortest open walks from the source to the target: one that
        leaves the source along an arrow, and one against. This is Bayes-ball, from the target."""
        every = self.net.every if _SUBSAMPLING in flaws else 1
        horizon = 2 * every + (len(flaws) + 2) * self._longest

        def seen(node: int) -> _Series:
            exact = _Flaw("sensor", (node,)) not in flaws or (
                every == 1 and self._recovered_after.get(node) == 0
            )
            return _Series("node" if exact else "reading", (node,))

        def present_given(node: int) -> bool:
            """A delayed reading tells only of the past, so it is given with the pasts."""
            late = _Flaw("sensor", (node,)) in flaws and self.net.sensors[node].filter.delay
            chosen = question.pasts if late else question.presents
            return node not in (question.source, question.target) and bool(chosen >> node & 1)

        def past_known(series: _Series, lag: int) -> bool:
            """Whether the given pasts determine a signal at this lag and all earlier times."""
            if series.role == "state":
                remembered, delay = self._inputs[series]
                return past_known(remembered, lag + delay)
            node = series.nodes[0]
            lost = 0 if series == seen(node) else self._recovered_after.get(node, horizon)
            return (
                (series.role, every) == ("node", 1)
                and (lag > lost or (0 < lag == lost and present_given(node)))
                and bool(question.pasts >> node & 1)
                and _Flaw("latent", (node,)) not in flaws
                and (question.instant or node != question.source)
            )

        def given(series: _Series, lag: int) -> bool:
            node = series.nodes[0]
            if past_known(series, lag):
                return True
            if lag % every or series != seen(node) or _Flaw("latent", (node,)) in flaws:
                return False
            return bool(question.pasts >> node & 1) if lag else present_given(node)

        source, start = seen(question.source), _Step(seen(question.target), 0, True)
        before: dict[_Step, _Step | None] = {start: None}
        pending, arrivals = deque([start]), set()
        while pending:
            series, lag, rising = step = pending.popleft()
            if series == source and lag % every == 0 and (lag == 0) == question.instant:
                if rising not in arrivals:
                    arrivals.add(rising)
                    walk = [step]
                    while earlier := before[walk[-1]]:
                        walk.append(earlier)
                    yield walk
                continue
            blocked, onward = given(series, lag), []
            if rising != blocked:
                onward += [_Step(parent, lag + k, True) for parent, k in self._parents[series]]
            if not blocked:
                onward += [_Step(child, lag - k, False) for child, k in self._children[series]]
            for following in onward:
                role, nodes, _ = following.series
                mended = role == "shared" and _Flaw("correlated-noise", nodes) not in flaws
                if 0 <= following.lag <= horizon and following not in before and not mended:
                    before[following] = step
                    pending.append(following)

    def _named(self, walk: _Walk, flaws: _Flaws) -> Iterator[Origin]:
        names, path = self.net.nodes, self._text(walk)
        # A fork is where the walk stops rising. A latent node that is no fork, nor lies between
        # a latent fork and a collider, only passes something on.
        stretches: list[list[int]] = [[]]
        forks: dict[int, int] = {}
        for step, earlier in pairwise([*walk, walk[-1]]):
            node = step.series.nodes[0]
            if step.series.role != "shared" and node in self._latent:
                stretches[-1].append(node)
            if earlier.rising and not step.rising and earlier.series.role != "shared":
                forks[len(stretches) - 1] = earlier.series.nodes[0]
            if step.rising and not earlier.rising:
                stretches.append([])
        for k, stretch in enumerate(stretches):
            if forks.get(k) in stretch:
                yield Origin("latent-cause", (names[forks[k]],), path)
            elif stretch:
                yield Origin("latent-path", tuple(names[n] for n in dict.fromkeys(stretch)), path)
        for kind, nodes in sorted(flaws & {flaw for step in walk for flaw in _flaws_at(step)}):
            if kind != "latent":
                yield Origin(kind, tuple(names[node] for node in nodes), path)
        if _SUBSAMPLING in flaws:
            skipped = [s for s in walk if s.lag % self.net.every and s.series.role == "node"]
            at_fault = dict.fromkeys(names[step.series.nodes[0]] for step in skipped or walk)
            yield Origin("subsampling", tuple(at_fault), path)

    def _text(self, walk: _Walk) -> str:
        """The nodes along a walk, with the arrows between them."""
        last = walk[0].series.nodes[0]
        words = [self.net.nodes[last]]
        for step, earlier in pairwise(walk):
            node = earlier.series.nodes[0]
            if node != last and earlier.series.role != "shared":
                arrow = "<->" if step.series.role == "shared" else "->" if step.rising else "<-"
                words += [arrow, self.net.nodes[last := node]]
        return " ".join(words)

    def _wire(self) -> None:
        net = self.net
        for (source, target), link in net.links.items():
            self._filter(_Series("node", (source,)), link, _Series("node", (target,)))
        for node, noise in enumerate(net.noise):
            white, own = _Series("noise", (node,)), _Series("node", (node,))
            self._edge(white, 0, own)
            if noise.coloured:
                self._remember(white, 0, own)
        for node, sensor in net.sensors.items():
            self._filter(_Series("node", (node,)), sensor.filter, _Series("reading", (node,)))
        for pair in net.covariance:
            for node in pair:
                self._edge(_Series("shared", pair), 0, _Series("noise", (node,)))
        self._longest = 1 + max(lag for edges in self._parents.values() for _, lag in edges)

    def _filter(self, source: _Series, function: RationalFunction, target: _Series) -> None:
        taps, denominator = function.delay_form()
        if len(denominator) > 1:
            self._remember(source, function.delay, target)
        else:
            for lag, tap in enumerate(taps):
                if tap != 0:
                    self._edge(source, lag, target)

    def _remember(self, source: _Series, delay: int, target: _Series) -> None:
        """An influence at every lag from `delay` on, through a state of its own."""
        state = _Series("state", target.nodes, len(self._parents))
        self._inputs[state] = source, delay
        self._edge(source, delay, state)
        self._edge(state, 1, state)
        self._edge(state, 0, target)

    def _edge(self, parent: _Series, lag: int, child: _Series) -> None:
        self._parents[child].append((parent, lag))
        self._children[parent].append((child, lag))


def _flaws_at(step: _Step) -> list[_Flaw]:
    """Those that could touch a vertex."""
    role, nodes, _ = step.series
    if role == "shared":
        return [_Flaw("correlated-noise", nodes)]
    return [_Flaw("latent", nodes), _Flaw("sensor", nodes)]


def _is_minimum_phase(function: RationalFunction) -> bool:
    """Whether a filter's output has the same past as its input, but for a delay."""
    if not function or function.is_parametric:
        return False
    return not circle.locate(function.numerator).outside
