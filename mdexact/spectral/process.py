"""The exact second-order description of some signals, on as few states as will do."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdexact import limits
from mdexact.algebra.matrices import Matrix, beside
from mdexact.errors import LimitError
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.realization import wire
from mdexact.model.signals import Signal


@dataclass(frozen=True)
class Process:
    """x(t+1) = A x + v and y = C x + w, with A stable and white (v, w) of covariance [Q N; N' R].

    Only the spectrum of y matters, so that matrix need not be positive.
    """

    A: Matrix
    C: Matrix
    Q: Matrix
    N: Matrix
    R: Matrix

    @classmethod
    def of(cls, net: LDIM, outputs: Sequence[Signal]) -> "Process":
        """The minimal process whose outputs are the newest values of these signals."""
        nodes = members(adjacency(net).ancestors({signal.node for signal in outputs}))
        wiring = wire(net, nodes, [signal for signal in outputs if signal.delay])
        require_size(max(wiring.states, len(wiring.outputs)), 4 * limits.EXACT_STATES)
        system, rows = wiring.close(Matrix), list(map(wiring.outputs.index, outputs))
        B, D = system.B, system.D.take(rows)
        BS, DS = B @ system.variances, D @ system.variances
        return cls(system.A, system.C.take(rows), BS @ B.mT, BS @ D.mT, DS @ D.mT).minimal()

    def minimal(self) -> "Process":
        """Without the states that no output shows or no noise reaches."""
        seen, pivots = self.C.orbit(self.A)
        A, C = (seen @ self.A).columns(pivots), self.C.columns(pivots)
        Q, N = seen @ self.Q @ seen.mT, seen @ self.N
        reached, pivots = beside(Q, N).mT.orbit(A.mT)
        require_size(len(pivots), limits.EXACT_STATES)
        A, C = A.take(pivots) @ reached.mT, C @ reached.mT
        return Process(A, C, Q.take(pivots).columns(pivots), N.take(pivots), self.R)


def require_size(size: int, limit: int) -> None:
    """Refuse a realization that is too large for exact arithmetic."""
    if size > limit:
        raise LimitError(
            f"Exact arithmetic here needs matrices of order {size}, beyond the limit of {limit}."
        )
