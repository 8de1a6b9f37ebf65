"""V(U) where U is every signal, or all but one, from Riccati equations of a neighbourhood's size.

Write y = T r + what the given pasts determine, where T = (I - H(∞))^-1 on the observed signals.
With every past given, r holds the innovations of the districts, each cut off from the exposed nodes
that feed it, so its covariance R has one block for each district. Withholding the past of an
exposed node i changes r only on its star, that is on its own district and on those of its children,
because no other equation involves that past. The star of a sensor is its district. So

    V(all) = T R T'        V(all - i) = V(all) + T (R_star - R) T'

where R_star comes from the network that has the links out of i as well. An unstable link keeps an
uncertain state even when its input is known, so it stays with its target throughout.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from mdexact import limits, progress
from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.arrays import Floats, Indices
from mdexact.model.adjacency import adjacency
from mdexact.model.districts import districts
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, indicators, mask_of, members
from mdexact.model.process import Process
from mdexact.model.realization import Wiring, stack, wire
from mdexact.model.signals import Signal
from mdexact.spectral.riccati.innovations import balanced, enclose_blocks, enclose_innovations

_BAND = 32
_NARROW = 16
"""A wider star is shared by the questions that need it, and not copied for each."""
_STACK_ENTRIES = 2**18
"""Matrix entries in one stack of Riccati equations."""
_STATES_A_NODE = 3
"""Typical, with its links and its sensor."""


class _Star(NamedTuple):
    wiring: Wiring
    """Its last rows are the signals."""
    signals: list[int]


class StarStack(NamedTuple):
    """Stars of like size, each with one past withheld."""

    chosen: list[int]
    """Their places in the list that was asked for."""
    signals: Indices
    """The outputs of each, padded with -1."""
    given: NDArray[np.bool_]
    system: Process[Any]
    exponents: NDArray[Any]
    """As `balanced` returns them with the system."""
    loop: Balls
    """It takes errors in the outputs, in their own units, to r."""


def has_small_districts(net: LDIM) -> bool:
    """Whether stars are within reach: each signal takes an equation on its district at least."""
    work = sum(len(district) ** 4 for district in districts(net).all)
    return (
        net.every == 1
        and net.singular == "nowhere"
        and work * _STATES_A_NODE**3 <= limits.SEARCH_WORK
    )


class FullPastCovariances:
    """For a model that is observed at every step. It keeps `T`, and V(all) as `V`."""

    def __init__(self, net: LDIM) -> None:
        self._net, self._districts, self._children = net, districts(net), adjacency(net).children
        self._unstable_into: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for link in net.unstable_links:
            self._unstable_into[link[1]].append(link)
        self._changes: dict[int, tuple[Indices, Balls]] = {}
        with np.errstate(all="ignore"):
            self._solve_districts()
            self._close_feedthroughs()

    def _solve_districts(self) -> None:
        """Keep each signal's row of R within its district, its place there, and that district."""
        size, alone = len(self._net.observed), [*map(self._star, self._districts.all)]
        self._rows = DOUBLES.matrix((size, max(len(star.signals) for star in alone)), {})
        self._place, self._district = np.zeros((2, size), np.intp)
        for chosen, padded, R in map(_residual_covariances, _stacked(alone, [-1] * len(alone))):
            which, place = np.nonzero(padded >= 0)
            signals = padded[which, place]
            self._rows[signals, : padded.shape[1]] = R[which, place]
            self._place[signals], self._district[signals] = place, np.array(chosen)[which]

    def _R(self, among: Indices) -> Balls:
        rows, columns = among[..., :, None], among[..., None, :]
        together = self._district[rows] == self._district[columns]
        entries = self._rows[rows, self._place[columns]]
        return Balls(np.where(together, entries.mid, 0), np.where(together, entries.rad, 0))

    def _close_feedthroughs(self) -> None:
        net, size, every_node = self._net, len(self._net.observed), range(len(self._net.nodes))
        loop = DOUBLES.matrix((len(every_node),) * 2, wire(net, known=every_node).loop)
        modelled = np.array(net.observed_indices)
        exposed = indicators([self._districts.exposed], len(every_node))[0]
        signal_of = np.zeros(len(every_node), np.intp)
        signal_of[modelled] = range(size)
        self.T, self.V = (DOUBLES.matrix((size, size), {}) for _ in range(2))
        bands = _bands(net)
        for rows, ancestors in progress.track(bands, "Closing feedthroughs"):
            T = DOUBLES.inverse(loop[np.ix_(ancestors, ancestors)])
            kept = np.flatnonzero(exposed[ancestors])
            within = np.ix_(np.searchsorted(ancestors, modelled[rows]), kept)
            self.T[np.ix_(rows, signal_of[ancestors[kept]])] = T[within]
        for node, sensor in net.sensors.items():
            row = signal_of[node]
            self.T[row] = self.T[row] * DOUBLES.matrix((1,), {0: sensor.filter.at_infinity})
            self.T[row, row] = Balls(np.ones(()), np.zeros(()))
        for rows, ancestors in bands:
            feeding = self._district[signal_of[ancestors[exposed[ancestors]]]]
            among = np.flatnonzero(np.isin(self._district, [*feeding, *self._district[rows]]))
            T = self.T[:, among]
            self.V[rows] = T[rows] @ self._R(among) @ T.mT

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        """For each row, V(pasts) on the nodes `among`, and its slack."""
        everyone = (1 << len(self._net.observed)) - 1
        missing = [everyone ^ mask for mask in pasts.tolist()]
        if any(mask & (mask - 1) for mask in missing):
            raise ValueError("At most one past may be withheld.")
        withheld = np.array([mask.bit_length() - 1 for mask in missing])
        V = self.V[among[:, :, None], among[:, None, :]]
        with np.errstate(all="ignore"):
            groups = defaultdict(list)
            for row in np.flatnonzero(withheld >= 0):
                width = len(self._changes[withheld[row]][0])
                groups[width, withheld[row] if width > _NARROW else None].append(row)
            for (_, hub), rows in groups.items():
                centres = withheld[rows] if hub is None else [hub]
                stars, changes = zip(*(self._changes[node] for node in centres), strict=True)
                change = Balls(
                    np.array([c.mid for c in changes]), np.array([c.rad for c in changes])
                )
                T = self.T[among[rows][:, :, None], np.array(stars)[:, None, :]]
                V[rows] = V[rows] + T @ change @ T.mT
            innovations = enclose_blocks(V)
        return innovations.V, innovations.slack

    @np.errstate(all="ignore")
    def withhold(self, nodes: set[int]) -> None:
        """Get ready to leave out the past of each of these: keep its star and R_star - R.

        Stars are padded to a common width with entries that count for nothing.
        """
        centres = sorted(nodes - self._changes.keys())
        for chosen, padded, R in map(_residual_covariances, self.stars(centres)):
            real = (padded[:, :, None] >= 0) & (padded[:, None, :] >= 0)
            change = (R - self._R(padded)) * real
            for row, k in enumerate(chosen):
                self._changes[centres[k]] = padded[row], change[row]

    def stars(self, centres: Sequence[int], arithmetic: Any = DOUBLES) -> Iterator[StarStack]:
        """The systems on which withholding the past of each of these signals has an effect."""
        stars = [self._star_of(self._net.observed_indices[centre]) for centre in centres]
        return _stacked(stars, centres, arithmetic)

    def _star_of(self, centre: int) -> _Star:
        near = centre, *members(self._children[centre])
        return self._star(sorted({k for node in near for k in self._districts.of[node]}), centre)

    def _star(self, nodes: list[int], centre: int = -1) -> _Star:
        """Whole districts, with their unstable links and those out of a past that is not given."""
        net, exposed = self._net, self._districts.exposed
        unseen = [node for node in nodes if not exposed >> node & 1]
        seen = [node for node in nodes if exposed >> node & 1]
        links = {
            (source, target)
            for source in (unseen if centre < 0 else {centre, *unseen})
            for target in (source, *members(self._children[source]))
            if (source, target) in net.links
        }
        loose = {link for node in nodes for link in self._unstable_into[node]} - links
        wiring = wire(net, unseen + seen, links=sorted(links), loose=sorted(loose))
        for row, node in enumerate(unseen):
            if node in net.sensors:
                wiring.add_sensor(row, net.sensors[node])
        return _Star(wiring, self._districts.signals(seen + unseen))


def _bands(net: LDIM) -> list[tuple[Indices, Indices]]:
    """Bands of rows of T, each with its ancestors by feedthrough, outside which it is zero.

    On such a set T is the inverse of that block of I - H(∞). One band takes all if that is cheaper.
    """
    signals, above = np.arange(len(net.observed)), adjacency(net).instantaneous_ancestors
    modelled = np.array(net.observed_indices)
    bands = [
        (rows, np.fromiter(members(above(mask_of(modelled[rows]))), np.intp))
        for rows in np.array_split(signals, len(signals) // _BAND + 1)
    ]
    cheaper = sum(len(ancestors) ** 3 for _, ancestors in bands) < len(net.nodes) ** 3
    return bands if cheaper else [(signals, np.arange(len(net.nodes)))]


def _residual_covariances(stars: StarStack) -> tuple[list[int], Indices, Balls]:
    """The stars, their signals, and the covariances of r."""
    V = enclose_innovations(stars.system, stars.given).balls()
    V = DOUBLES.scaled(V, stars.exponents, stars.exponents)
    return stars.chosen, stars.signals, stars.loop @ V @ stars.loop.mT


def _stacked(
    stars: Sequence[_Star], withheld: Sequence[int], arithmetic: Any = DOUBLES
) -> Iterator[StarStack]:
    by_size = defaultdict(list)
    for index, (wiring, signals) in enumerate(stars):
        by_size[(max(wiring.order, 4) - 1).bit_length(), wiring.size - len(signals)].append(index)
    stacks = [
        (unseen, alike[start : start + step])
        for (power, unseen), alike in by_size.items()
        for step in [max(1, _STACK_ENTRIES >> 2 * power)]
        for start in range(0, len(alike), step)
    ]
    for unseen, chosen in progress.track(stacks, "Factoring neighbourhoods"):
        stacked = stack([stars[k].wiring for k in chosen])
        width = stacked.size - unseen
        padded = np.array([(stars[k].signals + [-1] * width)[:width] for k in chosen])
        loop = DOUBLES.matrix((len(chosen), stacked.size, stacked.size), stacked.loop)
        if unseen:
            stacked.outputs = tuple(map(Signal, range(width)))
            shown = product(range(len(chosen)), range(width))
            stacked.show = {(k, row, unseen + row): fmpq(1) for k, row in shown}
            loop = DOUBLES.inverse(DOUBLES.inverse(loop)[:, unseen:, unseen:])
        system, exponents = balanced(stacked, arithmetic)
        given = (padded < 0) | (padded != np.array([withheld[k] for k in chosen])[:, None])
        yield StarStack(chosen, padded, given, system, exponents, loop)
