"""From a model to its `Process`: `realize(net, signals).close(arithmetic)`.

Each stable link and noise filter gets a minimal chain of states, and links that leave one node
with one denominator share theirs. The unstable parts of a node's equation are one minimal system.
So A is stable exactly when the network is internally stable. A static network has no states. A
sensor is one more row, chain and noise.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

from flint import fmpq

from mdexact.algebra.enclosures.arithmetic import Matrices
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Scalar
from mdexact.model.adjacency import adjacency
from mdexact.model.loops import nodes_of
from mdexact.model.measurement import Sensor
from mdexact.model.nodesets import members
from mdexact.model.poles import common_poles
from mdexact.model.process import Process
from mdexact.model.signals import Signal

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM
    from mdexact.model.noise import Noise

Entries = dict[tuple[int, ...], Scalar]
Link = tuple[int, int]
Coefficients = Sequence[Scalar]

_ONE = fmpq(1)


@dataclass(eq=False)
class Wiring:
    """A process in no arithmetic yet: its exact, sparse entries, before the loops are closed.

    x(t+1) = shift x + feed y + drive w        loop y = read x + direct w        cov w = covariance
    """

    outputs: tuple[Signal, ...]
    size: int
    """The rows of y: nodes, sensors and delays. They are the outputs, unless `show` has any."""
    noises: int
    states: int = 0
    shift: Entries = field(default_factory=dict)
    feed: Entries = field(default_factory=dict)
    drive: Entries = field(default_factory=dict)
    loop: Entries = field(default_factory=dict)
    read: Entries = field(default_factory=dict)
    direct: Entries = field(default_factory=dict)
    covariance: Entries = field(default_factory=dict)
    show: Entries = field(default_factory=dict)
    """The matrix that takes y to the outputs."""
    batch: tuple[int, ...] = ()
    """The leading shape of a stack of wirings."""
    every: int = 1
    """The steps of the tables in one step of the closed process. Set it with `subsample`."""
    fast: int = 0
    """The first so many states take each of those steps. The rest delay the kept samples."""
    unstable_states: list[int] = field(default_factory=list)
    """Those whose poles a loop must stabilise."""
    noisy_rows: set[int] | None = None
    """Those with a noise of their own. It is None where the spectrum is known to be positive."""

    @property
    def order(self) -> int:
        """The size of the largest square matrix that closing it or solving with it takes."""
        return max(self.states, self.size, self.noises)

    @property
    def tables(self) -> tuple[Entries, ...]:
        """All the matrices but `show`."""
        return self.shift, self.feed, self.drive, self.loop, self.read, self.direct, self.covariance

    def close(self, arithmetic: Matrices[Any]) -> Process[Any]:
        """The process of the outputs, in this arithmetic."""
        m, p, q = self.states, self.size, self.noises

        def matrix(shape: tuple[int, int], entries: Entries) -> Any:
            return arithmetic.matrix((*self.batch, *shape), entries)

        closed = arithmetic.inverse(matrix((p, p), self.loop))
        C = closed @ matrix((p, m), self.read)
        D = closed @ matrix((p, q), self.direct)
        feed = matrix((m, p), self.feed)
        A = matrix((m, m), self.shift) + feed @ C
        B = matrix((m, q), self.drive) + feed @ D
        if self.show:
            show = matrix((len(self.outputs), p), self.show)
            C, D = show @ C, show @ D
        process = Process(A, B, C, D, matrix((q, q), self.covariance))
        return self._lifted(process, arithmetic) if self.fast else process

    def subsample(self, every: int) -> None:
        """Keep one sample in `every`. States that are added later move once for each kept sample.

        Each state so far gets one more noise: all that reaches it between two kept samples. The
        tables leave those last columns empty, and `close` fills them.
        """
        if every > 1:
            self.every, self.fast = every, self.states
            self.noises += self.fast

    def _lifted(self, process: Process[Any], arithmetic: Matrices[Any]) -> Process[Any]:
        """The process of the kept samples, at a cost that grows with the logarithm of `every`."""
        m, q = self.states, self.noises

        def ones(width: int, states: range, offset: int = 0) -> Any:
            stacks = product(*map(range, self.batch))
            entries = {(*at, state, state + offset): _ONE for at in stacks for state in states}
            return arithmetic.matrix((*self.batch, m, width), entries)

        A, B, C, D, S = process
        if self.fast < m:
            fast = ones(m, range(self.fast))
            A, B = fast @ A, fast @ B
        power, between = _skipped(A, B @ S @ B.mT, self.every - 1)
        gather = ones(q, range(self.fast), q - self.fast)
        A, B = power @ A, power @ B + gather
        if self.fast < m:
            slow = ones(m, range(self.fast, m))
            A, B = A + slow @ process.A, B + slow @ process.B
        return Process(A, B, C, D, S + gather.mT @ between @ gather)

    def add_row(self) -> int:
        """One more row of y, which is zero so far."""
        row, self.size = self.size, self.size + 1
        self.loop[row, row] = _ONE
        return row

    def add_sensor(self, source: int, sensor: Sensor) -> int:
        """The new row that reads the row `source` through a sensor."""
        row, (b, a) = self.add_row(), sensor.filter.delay_form()
        if b[0] != 0:
            self.loop[row, source] = -b[0]
        self.add_chain(a, [(row, b)], self.feed, source)
        if sensor.variance != 0:
            noise, self.noises = self.noises, self.noises + 1
            self.direct[row, noise], self.covariance[noise, noise] = _ONE, sensor.variance
        return row

    def add_memory(self, noise: int, covariances: Coefficients) -> None:
        """Give a noise these covariances at lags 1, 2, ..., with no need to factor its spectrum.

        Each lag takes a state, and a noise of variance 0 that covaries with this one. So S is
        indefinite, and only the spectrum of the process has a meaning.
        """
        for lag, covariance in enumerate(covariances):
            state, partner = self.states, self.noises
            self.states, self.noises = state + 1, partner + 1
            if lag:
                self.shift[state - 1, state] = _ONE
            else:
                for on_state, on_noise in (self.shift, self.drive), (self.read, self.direct):
                    on_state |= {
                        (i, state): gain for (i, j), gain in on_noise.items() if j == noise
                    }
            self.drive[state, partner] = _ONE
            self.covariance[noise, partner] = self.covariance[partner, noise] = covariance

    def add_chain(
        self, a: Coefficients, taps: Sequence[tuple[int, Coefficients]], into: Entries, column: int
    ) -> None:
        """For one input, add the strictly causal part of b/a to each (row, b): controller form."""
        first = self.states
        order = max(len(a), *(len(b) for _, b in taps)) - 1
        if order == 0:
            return
        self.states += order
        into[first, column] = _ONE
        for lag in range(1, order):
            self.shift[first + lag, first + lag - 1] = _ONE
        for state, pole_term in enumerate(a[1:], start=first):
            self.shift[first, state] = -pole_term
        for row, b in taps:
            for lag in range(1, max(len(a), len(b))):
                tap = b[lag] if lag < len(b) else fmpq(0)
                self.read[row, first + lag - 1] = tap - b[0] * a[lag] if lag < len(a) else tap

    def add_equation(
        self, row: int, terms: Sequence[tuple[RationalFunction, Entries, int]]
    ) -> None:
        """Add to a row the strictly causal part of each (filter, table, input): observer form."""
        poles = common_poles(function for function, _, _ in terms)
        first, order = self.states, poles.degree()
        if order == 0:
            return
        self.states += order
        self.unstable_states += range(first, self.states)
        self.read[row, first] = _ONE
        columns = [(self.shift, first, -poles)] + [
            (into, column, function.numerator * (poles // function.denominator) % poles)
            for function, into, column in terms
        ]
        for lag in range(order):
            if lag:
                self.shift[first + lag - 1, first + lag] = _ONE
            for into, column, p in columns:
                if p[order - 1 - lag] != 0:
                    into[first + lag, column] = p[order - 1 - lag]


def _skipped(A: Any, Q: Any, steps: int) -> tuple[Any, Any]:
    """A^steps, and the covariance Q + A Q A' + ... that so many steps gather, by doubling."""
    power, total = A, Q
    for bit in f"{steps:b}"[1:]:
        power, total = power @ power, total + power @ total @ power.mT
        if bit == "1":
            power, total = power @ A, total + power @ Q @ power.mT
    return power, total


def _delay(steps: int) -> Coefficients:
    return (*[fmpq(0)] * steps, _ONE)


def realize(
    net: "LDIM",
    signals: Sequence[Signal] | None = None,
    known: Collection[int] = (),
    unfactored: bool = False,
) -> Wiring:
    """What is observed of a model: the newest values of `signals`, by default of every node.

    A caller that has the whole past of the `known` nodes, and wants only errors, may get fewer
    states. One that wants only the spectrum avoids irrational noise filters with `unfactored`.
    """
    net = net.sampled
    outputs = tuple(map(Signal, range(len(net.observed))) if signals is None else signals)
    rows = [Signal(net.observed_indices[node], delay) for node, delay in outputs]
    nodes: Sequence[int] = range(len(net.nodes))
    if len(needed := {node for node, _ in rows}) < len(nodes):
        nodes = list(members(adjacency(net).ancestors(needed)))
    correlated = set(nodes_of(net.covariance)) if unfactored else ()
    split = {
        node: (net.noise[node], []) if node in correlated else net.noise[node].unfactored()
        for node in nodes
        if unfactored
    }
    # The delays of a node that is seen as it is, at every step, share the states of its links.
    shared = [s for s in rows if s.delay and s.node not in net.sensors and net.every == 1]
    wiring = wire(
        net,
        nodes,
        delayed=shared,
        known=_exposed(net, known),
        noises={node: noise for node, (noise, _) in split.items()},
    )
    for noise, (_, covariances) in enumerate(split.values()):
        wiring.add_memory(noise, covariances)
    row_of = {signal: row for row, signal in enumerate(wiring.outputs)}
    for node in sorted(needed & net.sensors.keys()):
        row_of[Signal(node)] = wiring.add_sensor(row_of[Signal(node)], net.sensors[node])
    if net.singular != "nowhere":
        noisy = [node for node in nodes if node not in net.without_own_noise]
        wiring.noisy_rows = {wiring.outputs.index(Signal(node)) for node in noisy}
        wiring.noisy_rows.update(row for row, _ in wiring.direct if row >= len(wiring.outputs))
    wiring.subsample(net.every)
    delays = defaultdict(list)
    for signal in rows:
        if signal not in row_of:
            row_of[signal] = wiring.add_row()
            delays[signal.node].append((row_of[signal], _delay(signal.delay)))
    for node, taps in delays.items():
        wiring.add_chain((_ONE,), taps, wiring.feed, row_of[Signal(node)])
    if tuple(rows) != wiring.outputs or len(rows) < wiring.size:
        wiring.show = {(output, row_of[signal]): _ONE for output, signal in enumerate(rows)}
    wiring.outputs = outputs
    return wiring


def _exposed(net: "LDIM", signals: Collection[int]) -> set[int]:
    """The nodes whose own past is known when that of these signals is.

    A node without noise may need the links out of them to find its zeros on the circle.
    """
    if net.every > 1 or not (net.is_directly_observed or net.singular == "nowhere"):
        return set()
    return {net.observed_indices[signal] for signal in signals} - net.sensors.keys()


def wire(
    net: "LDIM",
    nodes: Iterable[int] | None = None,
    delayed: Iterable[Signal] = (),
    known: Collection[int] = (),
    links: Iterable[Link] | None = None,
    loose: Iterable[Link] = (),
    noises: "Mapping[int, Noise] | None" = None,
) -> Wiring:
    """The equations of some modelled `nodes` (all by default) and `delayed` values, all shown.

    Stable links out of a `known` node keep only their feedthrough. Where the whole past of those
    nodes is given, that changes the predictions but not their errors, and saves states. To the
    same end, `links` may name the only links to wire, and `loose` ones get states but no input.
    `noises` stand in for the network's own. Sensors and `every` are left to `realize`.
    In continuous time each equation is one system, and x(t+1) stands for the derivative.
    """
    row_of = {
        node: row for row, node in enumerate(range(len(net.nodes)) if nodes is None else nodes)
    }
    rows = (*map(Signal, row_of), *delayed)
    wiring = Wiring(rows, size=len(rows), noises=len(row_of))
    chains: dict[Any, list[tuple[int, Coefficients]]] = defaultdict(list)
    joint: dict[int, list[tuple[RationalFunction, Entries, int]]] = defaultdict(list)
    for row, (node, delay) in enumerate(rows):
        wiring.loop[row, row] = _ONE
        if delay:
            chains[node, ()].append((row, _delay(delay)))
        else:
            noise = (noises or net.noise)[node]
            b, a = noise.filter.delay_form()
            wiring.direct[row, row] = b[0]
            wiring.covariance[row, row] = noise.variance
            if net.continuous or node in net.unstable_noises:
                joint[row].append((noise.filter, wiring.drive, row))
            else:
                wiring.add_chain(a, [(row, b)], wiring.drive, row)
    for (first, second), covariance in net.covariance.items():
        if first in row_of and second in row_of:
            i, j = row_of[first], row_of[second]
            wiring.covariance[i, j] = wiring.covariance[j, i] = covariance
    for source, target in loose:
        joint[row_of[target]].append((net.links[source, target], {}, 0))
    for source, target in net.links if links is None else links:
        if source not in row_of or target not in row_of:
            continue
        b, a = net.links[source, target].delay_form()
        if b[0] != 0:
            wiring.loop[row_of[target], row_of[source]] = int(source == target) - b[0]
        if net.continuous or (source, target) in net.unstable_links:
            joint[row_of[target]].append((net.links[source, target], wiring.feed, row_of[source]))
        elif source not in known:
            chains[source, a[1:]].append((row_of[target], b))
    for (source, poles), taps in chains.items():
        wiring.add_chain((_ONE, *poles), taps, wiring.feed, row_of[source])
    for row, terms in joint.items():
        wiring.add_equation(row, terms)
    return wiring


def stack(wirings: Sequence[Wiring]) -> Wiring:
    """Wirings that show every row, as one batch padded with idle states and with white rows.

    Those that are subsampled must be so alike, with no delayed signal.
    """
    (every,) = {wiring.every for wiring in wirings}
    if any(wiring.fast < wiring.states for wiring in wirings if every > 1):
        raise ValueError("delays of kept samples cannot be stacked")
    widest = max(wirings, key=lambda wiring: wiring.size)
    noises = widest.size + max(wiring.noises - wiring.fast - wiring.size for wiring in wirings)
    states = max(wiring.states for wiring in wirings)
    stacked = Wiring(widest.outputs, widest.size, noises, states, batch=(len(wirings),))
    for index, wiring in enumerate(wirings):
        for table, entries in zip(stacked.tables, wiring.tables, strict=True):
            table.update({(index, *at): value for at, value in entries.items()})
        for noise, row in enumerate(
            range(wiring.size, widest.size), start=wiring.noises - wiring.fast
        ):
            stacked.loop[index, row, row] = stacked.direct[index, row, noise] = _ONE
            stacked.covariance[index, noise, noise] = _ONE
    stacked.subsample(every)
    return stacked
