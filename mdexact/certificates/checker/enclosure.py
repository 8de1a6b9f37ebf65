"""Check a positive margin, by bounds on the errors of prediction from one set of pasts.

Let W(P) be the covariance of the next state's error and the outputs' errors, when the state's error
has covariance P. The best predictor has a stable error, of covariance P*.

Upper: P+ > 0 and P+ > [I -K] W(P+) [I -K]' make the predictor of gain K stable, with an error
below P+. So P* <= P+.

Lower: W(P-) > diag(P-, 0) on the states and observed outputs says that every gain takes P- to
something larger. The best gain does so too, and iterating it converges to P*. So P- <= P*.

The outputs' block of W(P*) then lies between those of W(P-) and W(P+), as do its Schur complements.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import Rejected
from mdexact.certificates.checker.matrices import Ball, Rows, is_positive
from mdexact.certificates.checker.measured import MeasuredSystem
from mdexact.certificates.checker.sets import Given, Nodes
from mdexact.model.ldim import LDIM

_GUARD_BITS = 32


class Enclosure:
    """One entry of "equations", confirmed on construction."""

    def __init__(self, net: LDIM, pasts: Nodes, equation: dict[str, Any], budget: Budget) -> None:
        system, bits = MeasuredSystem(net, pasts), equation["bits"] + _GUARD_BITS
        m, n, p = system.states, system.size, len(pasts)

        def part(name: str, rows: int, columns: int) -> Ball:
            return Ball.of((rows, columns), system.entries[name], 2 * bits)

        def picking(columns: Iterable[int], width: int) -> Ball:
            entries = dict.fromkeys(enumerate(columns), 1)
            return Ball.of((len(entries), width), entries, bits)

        K = _matrix(equation, "gain", m, p)
        lower, upper = _matrix(equation, "lower", m), _matrix(equation, "upper", m)
        closed, feed = part("loop", n, n).inverse(), part("feed", m, n)
        C, D = closed @ part("read", n, m), closed @ part("direct", n, n)
        A, B = part("shift", m, m) + feed @ C, part("drive", m, n) + feed @ D
        S, shown = part("variances", n, n), picking(system.outputs, n)
        C, D, seen = shown @ C, shown @ D, picking(sorted(pasts), len(system.outputs))
        # From one kept sample to the next: the first step's noise, and the covariance of the rest.
        unseen = Ball(fmpq_mat(m, m))
        if net.every > 1:
            rest, unseen = _steps(A, B @ S @ B.mT, net.every - 1)
            A, B = rest @ A, rest @ B

        F, N = A - K @ seen @ C, B - K @ seen @ D
        excess = upper - F @ upper @ F.mT - N @ S @ N.mT - unseen
        if not (upper.is_positive(bits) and excess.is_positive(bits)):
            raise Rejected("the upper bound does not hold")

        top, bottom = picking(range(m), m + p).mT, picking(range(m, m + p), m + p).mT @ seen
        G, J = top @ A + bottom @ C, top @ B + bottom @ D
        direct = D @ S @ D.mT
        below = (C @ lower @ C.mT + direct).integers(2 * bits, -1)
        growth = G @ lower @ G.mT + J @ S @ J.mT + top @ (unseen - lower) @ top.mT
        if not (growth.is_positive(bits) and is_positive(below)):
            raise Rejected("the lower bound does not hold")

        self.unit = 2 * bits
        self.below = _Minors(below, budget)
        self.above = _Minors((C @ upper @ C.mT + direct).integers(self.unit, +1), budget)


def _steps(A: Ball, Q: Ball, count: int) -> tuple[Ball, Ball]:
    """A^count, and the covariance that so many steps add to the state if one step adds Q."""
    power, total = A, Q
    for bit in f"{count:b}"[1:]:
        power, total = power @ power, total + power @ total @ power.mT
        if bit == "1":
            power, total = A @ power, Q + A @ total @ A.mT
    return power, total


class _Minors(dict[Nodes, int]):
    """The principal minors of an integer matrix, each computed once."""

    def __init__(self, rows: Rows, budget: Budget) -> None:
        self._rows, self._budget = [list(map(fmpz, row)) for row in rows], budget
        self._bits = max(row[k] for k, row in enumerate(rows)).bit_length()

    def __missing__(self, nodes: Nodes) -> int:
        self._budget.spend(len(nodes) ** 3, self._bits / 2)
        block = [self._rows[i][j] for i in nodes for j in nodes]
        minor = self[nodes] = int(fmpz_mat(len(nodes), len(nodes), block).det())
        return minor


class Margin(NamedTuple):
    """Bounds on 1 - error with / error without, each the nearest double to the exact one."""

    positive: bool
    """Decided in integers."""
    low: float
    high: float


def margin(target: int, fewer: Given, less: Enclosure, more: Given, most: Enclosure) -> Margin:
    """The margin of one set. `less` and `most` enclose the pasts of `fewer` and of `more`."""
    without, with_ = fewer.presents | {target}, more.presents | {target}

    def bound(old: _Minors, new: _Minors) -> tuple[int, int]:
        whole = old[without] * new[more.presents] << most.unit
        gain = whole - (new[with_] * old[fewer.presents] << less.unit)
        return max(gain, 0), whole

    low, high = bound(less.below, most.above), bound(less.above, most.below)
    return Margin(low[0] > 0, low[0] / low[1], high[0] / high[1])


def _matrix(equation: dict[str, Any], name: str, height: int, width: int | None = None) -> Ball:
    """A stored matrix. With no `width` it is symmetric, and only its lower triangle is stored."""
    rows, exponent = equation[name]["rows"], equation[name]["exponent"]
    if list(map(len, rows)) != [k + 1 if width is None else width for k in range(height)]:
        raise Rejected(f"the matrix {name!r} does not fit the model's {height} states")
    rows = [list(map(fmpz, row)) for row in rows]
    if width is None:
        rows = [row + [later[k] for later in rows[k + 1 :]] for k, row in enumerate(rows)]
    entries = [entry for row in rows for entry in row]
    bits = equation["bits"]
    if abs(exponent) > 4 * bits or any(entry.bit_length() > bits + 1 for entry in entries):
        raise Rejected(f"the matrix {name!r} is not written at the stated precision")
    shape = height, height if width is None else width
    return Ball(fmpq_mat(*shape, entries) * fmpq(2) ** exponent)
