"""A bound that proves a link at every set between a least and a greatest: a box of sets.

Let C(S) be the 2 by 2 covariance of two variables given the presents S, and c(S) its entry off the
diagonal. Conditioning on more only lowers it, so C(greatest) ⪯ C(S) ⪯ C(least). The two gaps are
positive semidefinite, and their diagonals add up to the amounts a² and b² by which the variances
fall from the least set to the greatest. By Cauchy and Schwarz, then,

    |2 c(S) - c(least) - c(greatest)| ≤ ab

In Test 1 the variables are the two presents, and c(S) ≠ 0 is the link. In Test 2 one is the target.
The other is a fixed combination of what the source's past adds to the predictions of the presents.
If the target's error without that past is correlated with it, then that past lowers the error.
"""

from typing import NamedTuple

import numpy as np

from mdexact.algebra.enclosures.balls import Balls, rounding
from mdexact.arrays import Floats
from mdexact.discovery.questions import Covariances, Part, Questions
from mdexact.spectral.riccati.innovations import LOOSEST_SLACK, enclose_blocks


class Box(NamedTuple):
    """The sets that hold all of `fixed` and any of `free`. Both are places in a pool."""

    fixed: tuple[int, ...]
    free: tuple[int, ...]

    @property
    def corners(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return self.fixed, self.fixed + self.free

    def halves(self, member: int) -> tuple["Box", "Box"]:
        rest = tuple(place for place in self.free if place != member)
        return Box(self.fixed, rest), Box((*self.fixed, member), rest)


class Bound(NamedTuple):
    proved: bool
    """Whether every set of the box leaves a link. The other fields only guide the search."""
    correlations: list[float]
    """In size, at the least set and at the greatest; 0 if lost in the error."""
    member: int
    """The free member that does most to widen the bound."""


class _Pair(NamedTuple):
    V: Floats
    """Of the members of a box, and then the two variables."""
    slack: float
    drift: float = 0.0
    """A further error of c(S), for each unit of the first variable's deviation given S."""
    deviation: float = 0.0
    """That of the second variable, where V has another in its place. It only ranks sets."""


class Pool:
    """The covariances of one row of questions, with no fixed presents, on its pool and its ends."""

    def __init__(self, covariances: Covariances, asked: Questions) -> None:
        present = asked.part is Part.PRESENT
        ends = [asked.source, asked.target] if present else [asked.target]
        sides = [asked.pasts] if present else [asked.pasts_without, asked.pasts]
        among, self._ends = np.column_stack([asked.pool, *ends]), range(-len(ends), 0)
        with np.errstate(all="ignore"):
            blocks = [covariances.blocks(pasts, among) for pasts in sides]
        self._sides = [V[0] for V, _ in blocks]
        self._slack = sum(float(slack[0]) for _, slack in blocks)

    @np.errstate(all="ignore")
    def bound(self, box: Box) -> Bound | None:
        """For a box with a free member. None if doubles cannot enclose its covariances.

        The slack covers the factorization. Each C lies below twice its diagonal, so moving the
        diagonals out by three times the error covers the slack and the rounding here as well.
        """
        if not self._slack < LOOSEST_SLACK:
            return None
        order, start = [*box.fixed, *box.free, *self._ends], len(box.fixed)
        V, *more = (side[np.ix_(order, order)] for side in self._sides)
        pair = _with_past(V, more[0], self._slack, start) if more else _Pair(V, self._slack)
        if not pair.slack < LOOSEST_SLACK:
            return None
        factor = np.linalg.cholesky(pair.V)[start:, start:]
        ends = factor[-2:]
        least, greatest = ends @ ends.T, ends[:, -2:] @ ends[:, -2:].T
        error = 3 * (pair.slack + rounding(len(V) + 8))
        falls = least.diagonal() * (1 + error) - greatest.diagonal() * (1 - error)
        reach = np.sqrt(falls).prod() + 2 * pair.drift * np.sqrt(least[0, 0])
        proved = abs(least[0, 1] + greatest[0, 1]) > reach * (1 + rounding(8))

        def correlation(C: Floats) -> float:
            first, second = np.sqrt(C.diagonal())
            clear = abs(C[0, 1]) > first * (error * second + pair.drift)
            return float(abs(C[0, 1]) / first / (pair.deviation or second)) if clear else 0.0

        members = factor[:-2] / np.linalg.norm(factor[:-2], axis=1, keepdims=True)
        shares = ((members @ (ends / np.sqrt(falls)[:, None]).T) ** 2).sum(axis=1)
        correlations = [correlation(least), correlation(greatest)]
        return Bound(bool(proved), correlations, box.free[shares.argmax()])


def _with_past(fewer: Floats, more: Floats, slack: float, fixed: int) -> _Pair:
    """`fewer`, bordered by the second variable of Test 2.

    What the past adds to the predictions has the covariance Δ = fewer - more, with itself and with
    the presents. So the border is g = Δw. Any weights w are sound; these are the target's errors at
    the two corners, less the directions in which Δ is lost in the slack and that would only add
    error. The variable's variance t enters neither c(S) nor a fall, and may be anything that keeps
    the matrix M definite.

    The two sides' slacks add up to s. With b the weights of the target's error, c(S) = b'g, so the
    error of g moves it by at most s √(w' fewer w) √(b' fewer b), up to a factor near 1: the drift.
    The error of `fewer` itself is at most s t / r times M, where r is M's last Schur complement.
    """
    size = len(fewer)
    whole = Balls(fewer, np.zeros_like(fewer))
    added = whole - Balls(more, whole.rad)
    weights = np.zeros(size)
    for given in [*range(fixed), -1], [*range(size - 1), -1]:
        error = np.zeros(size)
        error[given] = np.linalg.solve(more[np.ix_(given, given)], np.eye(len(given))[-1])
        weights += error / np.sqrt(abs(error @ (added.mid + slack * fewer) @ error))
    weights -= np.linalg.solve(added.mid + 10 * slack * fewer, 10 * slack * fewer @ weights)
    w = Balls(weights[:, None], np.zeros((size, 1)))
    border, spread = added @ w, w.mT @ whole @ w
    g, drift = border.mid[:, 0], 1.02 * slack * np.sqrt(spread.mid + spread.rad).item()
    variance = 2 * g @ np.linalg.solve(fewer, g) + drift**2 / slack
    if not np.isfinite(variance):
        return _Pair(fewer, np.inf)
    joint = Balls(*np.zeros((2, 1, size + 1, size + 1)))
    joint[0, :-1, :-1], joint[0, :-1, -1:], joint[0, -1:, :-1] = whole, border, border.mT
    joint.mid[0, -1, -1] = variance
    found = enclose_blocks(joint)
    rest = np.linalg.cholesky(found.V[0])[-1, -1] ** 2
    whole_slack = 1.01 * (found.slack[0] + slack * variance / rest)
    return _Pair(found.V[0], whole_slack, drift, float(abs(weights @ g) ** 0.5))
