"""State-space realization of a network, in any arithmetic.

    x(t+1) = A x(t) + B w(t)        y(t) = C x(t) + D w(t)        cov w = variances

Each link and noise filter gets a minimal chain of states. Stable links that leave one node with one
denominator share a chain, which drops only stable modes, so A is stable exactly when the network is
internally stable. A static network has no states.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from flint import fmpq

from mdexact.algebra.exact.scalars import Scalar
from mdexact.model.signals import Signal

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM
    from mdexact.model.noise import Noise

Matrix = TypeVar("Matrix")
Entries = dict[tuple[int, ...], Scalar]
Link = tuple[int, int]
Coefficients = Sequence[Scalar]

_ONE = fmpq(1)


@dataclass(frozen=True)
class StateSpace(Generic[Matrix]):
    A: Matrix
    B: Matrix
    C: Matrix
    D: Matrix
    variances: Matrix


@dataclass
class Wiring:
    """The exact, sparse entries of a network before its loops are closed.

    x(t+1) = shift x + feed y + drive w        loop y = read x + direct w
    """

    outputs: tuple[Signal, ...]
    """What each row of y, and each entry of w, stands for: the nodes, then any delayed signals."""
    states: int = 0
    shift: Entries = field(default_factory=dict)
    feed: Entries = field(default_factory=dict)
    drive: Entries = field(default_factory=dict)
    loop: Entries = field(default_factory=dict)
    read: Entries = field(default_factory=dict)
    direct: Entries = field(default_factory=dict)
    variances: Entries = field(default_factory=dict)
    batch: tuple[int, ...] = ()
    """The leading shape of a stack of wirings."""

    def close(self, arithmetic: Any) -> StateSpace[Any]:
        """The closed loop. `arithmetic` has `matrix(shape, entries)` and `inverse(matrix)`."""
        m, p = self.states, len(self.outputs)

        def matrix(shape: tuple[int, int], entries: Entries) -> Any:
            return arithmetic.matrix((*self.batch, *shape), entries)

        closed = arithmetic.inverse(matrix((p, p), self.loop))
        C = closed @ matrix((p, m), self.read)
        D = closed @ matrix((p, p), self.direct)
        feed = matrix((m, p), self.feed)
        A = matrix((m, m), self.shift) + feed @ C
        B = matrix((m, p), self.drive) + feed @ D
        return StateSpace(A, B, C, D, matrix((p, p), self.variances))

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


def wire(
    net: "LDIM",
    nodes: Iterable[int] | None = None,
    delayed: Iterable[Signal] = (),
    known: Collection[int] = (),
    links: Iterable[Link] | None = None,
    loose: Iterable[Link] = (),
    noises: "Mapping[int, Noise] | None" = None,
) -> Wiring:
    """Wire the subnetwork on `nodes` (all by default), with `delayed` signals as further outputs.

    Stable links out of a `known` node keep only their feedthrough. Where the whole past of those
    nodes is given, that changes the predictions but not their errors, and saves states. To the
    same end, `links` may name the only links to wire, and `loose` ones get states but no input.
    `noises` stand in for the network's own.
    """
    row_of = {
        node: row for row, node in enumerate(range(len(net.nodes)) if nodes is None else nodes)
    }
    wiring = Wiring((*(Signal(node) for node in row_of), *delayed))
    chains: dict[Any, list[tuple[int, Coefficients]]] = defaultdict(list)
    for row, (node, delay) in enumerate(wiring.outputs):
        wiring.loop[row, row] = _ONE
        if delay:
            chains[node, (_ONE,), None].append((row, (*[fmpq(0)] * delay, _ONE)))
        else:
            noise = (noises or net.noise)[node]
            b, a = noise.filter.delay_form()
            wiring.direct[row, row] = b[0]
            wiring.variances[row, row] = noise.variance
            wiring.add_chain(a, [(row, b)], wiring.drive, row)
    for source, target in loose:
        b, a = net.links[source, target].delay_form()
        wiring.add_chain(a, [(row_of[target], b)], {}, 0)
    for source, target in net.links if links is None else links:
        if source not in row_of or target not in row_of:
            continue
        b, a = net.links[source, target].delay_form()
        if b[0] != 0:
            wiring.loop[row_of[target], row_of[source]] = int(source == target) - b[0]
        if (source, target) in net.unstable_links:
            chains[source, a, target].append((row_of[target], b))
        elif source not in known:
            chains[source, a, None].append((row_of[target], b))
    for (source, a, _), taps in chains.items():
        wiring.add_chain(a, taps, wiring.feed, row_of[source])
    return wiring


def stack(wirings: Sequence[Wiring]) -> Wiring:
    """Many wirings as one batch, padded with idle states and with outputs of white noise."""
    widest = max((wiring.outputs for wiring in wirings), key=len)
    stacked = Wiring(widest, max(wiring.states for wiring in wirings), batch=(len(wirings),))
    for index, wiring in enumerate(wirings):
        for name, entries in vars(wiring).items():
            if isinstance(entries, dict):
                vars(stacked)[name].update({(index, *at): value for at, value in entries.items()})
        for row in range(len(wiring.outputs), len(widest)):
            for entries in stacked.loop, stacked.direct, stacked.variances:
                entries[index, row, row] = _ONE
    return stacked
