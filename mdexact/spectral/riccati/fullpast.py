"""V(U) where U is every node, or all but one, from Riccati equations the size of a neighbourhood.

Write (I - H(∞)) y = r + what the given pasts determine. With every past given, the entries of r are
the innovations of the nodes' own noises, and independent. Withholding the past of node i changes r
only on its star, that is on i and its children, because no other equation involves that past. So

    V(all) = T R T'        V(all - i) = V(all) + T (R_star - R) T'        T = (I - H(∞))^-1

where R is diagonal and R_star comes from the network that has only the links out of i. An unstable
link keeps an uncertain state even when its input is known, so it stays with its target throughout.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mdexact import progress
from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.arrays import Floats, Indices
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import Masks, mask_of, members
from mdexact.model.realization import Wiring, stack, wire
from mdexact.spectral.riccati.innovations import balanced, enclose_blocks, enclose_innovations

_BAND = 32
_NARROW = 16
"""A wider star is shared by the questions that need it, and not copied for each."""
_STACK_ENTRIES = 2**18
"""Matrix entries in one stack of Riccati equations."""


class FullPastCovariances:
    """For a model that is directly observed."""

    def __init__(self, net: LDIM) -> None:
        self._net, size = net, len(net.nodes)
        self._unstable_into: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for link in net.unstable_links:
            self._unstable_into[link[1]].append(link)
        self._changes: dict[int, tuple[Indices, Balls]] = {}
        self._own = Balls(np.zeros(size), np.zeros(size))
        alone = [self._wire([node], hidden=False) for node in range(size)]
        with np.errstate(all="ignore"):
            for nodes, R in _residual_covariances(alone, hidden=False):
                self._own[nodes] = R[:, 0, 0]
            loop = DOUBLES.matrix((size, size), wire(net, known=range(size)).loop)
            self._T, self._V = (DOUBLES.matrix((size, size), {}) for _ in range(2))
            bands = _bands(net)
            for rows, ancestors in progress.track(bands, "Closing feedthroughs"):
                T = DOUBLES.inverse(loop[np.ix_(ancestors, ancestors)])
                self._T[np.ix_(rows, ancestors)] = T[np.searchsorted(ancestors, rows)]
            for rows, ancestors in bands:
                T = self._T[:, ancestors]
                self._V[rows] = (T[rows] * self._own[ancestors]) @ T.mT

    def blocks(self, pasts: Masks, among: Indices) -> tuple[Floats, Floats]:
        """For each row, V(pasts) on the nodes `among`, and its slack."""
        everyone = (1 << len(self._net.nodes)) - 1
        missing = [everyone ^ mask for mask in pasts.tolist()]
        if any(mask & (mask - 1) for mask in missing):
            raise ValueError("At most one past may be withheld.")
        withheld = np.array([mask.bit_length() - 1 for mask in missing])
        V = self._V[among[:, :, None], among[:, None, :]]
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
                T = self._T[among[rows][:, :, None], np.array(stars)[:, None, :]]
                V[rows] = V[rows] + T @ change @ T.mT
            innovations = enclose_blocks(V)
        return innovations.V, innovations.slack

    @np.errstate(all="ignore")
    def withhold(self, nodes: set[int]) -> None:
        """Get ready to leave out the past of each of these: keep its star and R_star - R.

        Stars are padded to a common width with entries that count for nothing.
        """
        centres = sorted(nodes - self._changes.keys())
        children = adjacency(self._net).children
        stars = [[centre, *members(children[centre])] for centre in centres]
        wirings = [self._wire(star, hidden=True) for star in stars]
        for chosen, R in _residual_covariances(wirings, hidden=True):
            width = R.shape[-1]
            padded = np.array([stars[k] + [-1] * (width - len(stars[k])) for k in chosen])
            real = (padded[:, :, None] >= 0) & (padded[:, None, :] >= 0)
            change = (R - self._own[padded[:, None, :]] * np.eye(width)) * real
            for row, k in enumerate(chosen):
                self._changes[centres[k]] = padded[row], change[row]

    def _wire(self, star: list[int], hidden: bool) -> Wiring:
        """A star's noises and unstable links, and the links out of its centre if it is hidden."""
        links = {(star[0], node) for node in star if hidden and (star[0], node) in self._net.links}
        loose = {link for node in star for link in self._unstable_into[node]} - links
        return wire(self._net, star, links=sorted(links), loose=sorted(loose))


def _bands(net: LDIM) -> list[tuple[Indices, Indices]]:
    """Bands of rows of T, each with its ancestors by feedthrough, outside which it is zero.

    On such a set T is the inverse of that block of I - H(∞). One band takes all if that is cheaper.
    """
    everyone, above = np.arange(len(net.nodes)), adjacency(net).instantaneous_ancestors
    bands = [
        (rows, np.fromiter(members(above(mask_of(rows))), np.intp))
        for rows in np.array_split(everyone, len(everyone) // _BAND + 1)
    ]
    cheaper = sum(len(ancestors) ** 3 for _, ancestors in bands) < len(everyone) ** 3
    return bands if cheaper else [(everyone, everyone)]


def _residual_covariances(
    wirings: Sequence[Wiring], hidden: bool
) -> Iterator[tuple[list[int], Balls]]:
    """The covariance of r for each wiring, in stacks of like size. The first node may be hidden."""
    by_size = defaultdict(list)
    for index, wiring in enumerate(wirings):
        by_size[(max(wiring.order, 4) - 1).bit_length()].append(index)
    stacks = [
        alike[start : start + step]
        for power, alike in by_size.items()
        for step in [max(1, _STACK_ENTRIES >> 2 * power)]
        for start in range(0, len(alike), step)
    ]
    for chosen in progress.track(stacks, "Factoring neighbourhoods"):
        stacked = stack([wirings[index] for index in chosen])
        system, exponents = balanced(stacked)
        given = np.ones(exponents.shape, bool)
        given[:, 0] = not hidden
        V = DOUBLES.scaled(enclose_innovations(system, given).balls(), exponents, exponents)
        loop = DOUBLES.matrix(V.shape, stacked.loop)
        yield chosen, loop @ V @ loop.mT
