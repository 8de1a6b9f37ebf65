"""Check a positive margin, by bounds on the errors of prediction from one set of pasts.

Let W(P) be the covariance of the next state's error and the outputs' errors, when the state's error
has covariance P. The best predictor has a stable error, of covariance P*.

Upper: P+ > 0 and P+ > [I -K] W(P+) [I -K]' make the predictor of gain K stable, with an error
below P+. So P* <= P+.

Lower: W(P-) > diag(P-, 0) on the states and observed outputs says that every gain takes P- to
something larger. The best gain does so too, and iterating it converges to P*. So P- <= P*.

The outputs' block of W(P*) then lies between those of W(P-) and W(P+), as do its Schur complements.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from flint import fmpz, fmpz_mat

from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import Rejected
from mdexact.certificates.checker.margins import Covariances
from mdexact.certificates.checker.matrices import Ball, is_positive
from mdexact.certificates.checker.measured import MeasuredSystem
from mdexact.certificates.checker.sets import Nodes
from mdexact.model.ldim import LDIM

_GUARD_BITS = 32


class Encloser:
    """Confirms the entries of "equations" for one model."""

    def __init__(self, net: LDIM, budget: Budget) -> None:
        self._net, self._budget = net, budget
        self._systems: dict[Nodes, MeasuredSystem] = {}
        self._loops: dict[int, tuple[Ball, ...]] = {}

    def afford(self, pasts: Nodes, bits: int) -> None:
        """Count the work of an equation, before any is checked."""
        self._budget.spend_on_equation(self.system(pasts), bits)

    def system(self, pasts: Nodes) -> MeasuredSystem:
        if pasts not in self._systems:
            self._systems[pasts] = MeasuredSystem(self._net, pasts)
        return self._systems[pasts]

    def enclose(self, pasts: Nodes, equation: dict[str, Any]) -> Covariances:
        """The bounds that an equation proves on the covariance of the presents."""
        system, bits = self.system(pasts), equation["bits"] + _GUARD_BITS
        m, n, p = system.states, system.size, len(pasts)

        def part(name: str, rows: int, columns: int) -> Ball:
            return Ball.of((rows, columns), system.entries[name], 2 * bits)

        K = _matrix(equation, "gain", m, p)
        lower, upper = _matrix(equation, "lower", m), _matrix(equation, "upper", m)
        shown = _picking(tuple(system.outputs), n)
        seen = _picking(tuple(sorted(pasts)), len(system.outputs))
        if bits not in self._loops:  # These parts have no states, so all pasts share them.
            closed, S = part("loop", n, n).inverse(), part("variances", n, n)
            instant = closed @ part("direct", n, n)
            D = shown @ instant
            self._loops[bits] = closed, instant, S, D, D @ S @ D.mT
        (closed, instant, S, D, direct), feed = self._loops[bits], part("feed", m, n)
        C = closed @ part("read", n, m)
        A, B, C = part("shift", m, m) + feed @ C, part("drive", m, n) + feed @ instant, shown @ C
        # From one kept sample to the next: the first step's noise, and the covariance of the rest.
        unseen = Ball(fmpz_mat(m, m), fmpz(1))
        if self._net.every > 1:
            rest, unseen = _steps(A, B @ S @ B.mT, self._net.every - 1)
            A, B = rest @ A, rest @ B

        C_seen, D_seen = seen @ C, seen @ D
        F, N = A - K @ C_seen, B - K @ D_seen
        excess = upper - unseen - N @ S @ N.mT - F @ upper @ F.mT
        if not (upper.is_positive(bits) and excess.is_positive(bits)):
            raise Rejected("the upper bound does not hold")

        top, bottom = _picking(range(m), m + p).mT, _picking(range(m, m + p), m + p).mT
        G, J = top @ A + bottom @ C_seen, top @ B + bottom @ D_seen
        unit = 2 * bits
        below = (C @ lower @ C.mT + direct).integers(unit, -1)
        growth = J @ S @ J.mT + top @ (unseen - lower) @ top.mT + G @ lower @ G.mT
        if not (growth.is_positive(bits) and is_positive(below)):
            raise Rejected("the lower bound does not hold")
        above = (C @ upper @ C.mT + direct).integers(unit, +1)
        return Covariances(below, above, unit, self._budget)


@lru_cache(maxsize=64)
def _picking(columns: Sequence[int], width: int) -> Ball:
    """These rows of the identity."""
    return Ball.of((len(columns), width), dict.fromkeys(enumerate(columns), 1), 0)


def _steps(A: Ball, Q: Ball, count: int) -> tuple[Ball, Ball]:
    """A^count, and the covariance that so many steps add to the state if one step adds Q."""
    power, total = A, Q
    for bit in f"{count:b}"[1:]:
        power, total = power @ power, total + power @ total @ power.mT
        if bit == "1":
            power, total = A @ power, Q + A @ total @ A.mT
        power, total = power.reduced(), total.reduced()
    return power, total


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
    return Ball(fmpz_mat(*shape, entries) * 2 ** max(exponent, 0), fmpz(2) ** max(-exponent, 0))
