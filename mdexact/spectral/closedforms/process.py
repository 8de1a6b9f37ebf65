"""The exact second-order description of some signals, on as few states as will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice

from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix, beside, stacked
from mdexact.algebra.exact.scalars import Polynomial, Scalar, reverse
from mdexact.algebra.polynomials import polynomial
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
        nodes = list(members(adjacency(net).ancestors({signal.node for signal in outputs})))
        split = {node: net.noise[node].unfactored() for node in nodes}
        noises = {node: noise for node, (noise, _) in split.items()}
        wiring = wire(net, nodes, [signal for signal in outputs if signal.delay], noises=noises)
        lags = [later for _, later in split.values()]
        states = wiring.states + sum(map(len, lags))
        require_size(max(states, len(wiring.outputs)), 4 * limits.EXACT_STATES)
        system, rows = wiring.close(Matrix), list(map(wiring.outputs.index, outputs))
        A, B, C, D = system.A, system.B, system.C.take(rows), system.D.take(rows)
        shift, read, N = _moving_averages(lags, len(wiring.outputs))
        BS, zeros, extra = B @ system.variances, Matrix.zeros, shift.shape[0]
        return cls(
            stacked(beside(A, B @ read), beside(zeros(extra, wiring.states), shift)),
            beside(C, D @ read),
            stacked(beside(BS @ B.mT, B @ N.mT), beside(N @ B.mT, zeros(extra, extra))),
            stacked(BS, N) @ D.mT,
            D @ system.variances @ D.mT,
        ).minimal()

    def minimal(self) -> "Process":
        """Without the states that no output shows or no noise reaches."""
        seen, pivots = self.C.orbit(self.A)
        A, C = (seen @ self.A).columns(pivots), self.C.columns(pivots)
        Q, N = seen @ self.Q @ seen.mT, seen @ self.N
        reached, pivots = beside(Q, N).mT.orbit(A.mT)
        A, C = A.take(pivots) @ reached.mT, C @ reached.mT
        process = Process(A, C, Q.take(pivots).columns(pivots), N.take(pivots), self.R)
        if len(pivots) > limits.EXACT_STATES:
            require_size(len(pivots), 3 * limits.EXACT_STATES)
            require_size(len(pivots) - process._delays(), limits.EXACT_STATES)
        return process

    @property
    def is_rational(self) -> bool:
        return all(matrix.is_rational for matrix in vars(self).values())

    def _delays(self) -> int:
        """The states that only hand one value on. They lengthen no number, and so cost little."""
        inward, outward = beside(self.A, self.Q, self.N).rows, stacked(self.A, self.C).mT.rows
        terms = (sum(map(bool, a + b)) for a, b in zip(inward, outward, strict=True))
        return sum(count <= 2 for count in terms) if self.is_rational else 0

    def determinant(self, observed: Sequence[int]) -> Polynomial:
        """det(zI - A) det(I - zA) times the determinant of the spectrum of these outputs.

        Over z^m it is a polynomial of degree m in z + 1/z, so m + 1 values give it.
        """
        A, C, N = self.A, self.C.take(observed), self.N.columns(observed)
        R, m, poles = self.R.take(observed).columns(observed), A.shape[0], A.charpoly()
        identity, value, basis = Matrix.identity(m), polynomial([]), polynomial([1])
        points = (x for k in count(2) for x in (k, -k) if reverse(poles)(x))
        for k, x in enumerate(islice(points, m + 1)):
            X = (identity * x - A.mT).solve(C.mT)
            spectrum = R + N.mT @ X + C @ (identity - A * x).solve(self.Q @ X + N) * x
            wanted = poles(x) * reverse(poles)(x) * spectrum.charpoly()[0]
            term = basis.left_shift(m - k)
            value += term * ((wanted - value(x)) / term(x))
            basis *= polynomial([x, -1 - x * x, x])
        return value


def _moving_averages(lags: list[list[Scalar]], inputs: int) -> tuple[Matrix, Matrix, Matrix]:
    """A, C and N of independent inputs with these covariances at lags 1, 2, ... Their Q is 0."""
    shift, read, N, states = {}, {}, {}, 0
    for row, later in enumerate(lags):
        for lag, covariance in enumerate(later):
            if lag:
                shift[states - 1, states] = 1
            else:
                read[row, states] = 1
            N[states, row] = covariance
            states += 1
    return (
        Matrix.matrix((states, states), shift),
        Matrix.matrix((inputs, states), read),
        Matrix.matrix((states, inputs), N),
    )


def require_size(size: int, limit: int) -> None:
    """Refuse a realization that is too large for exact arithmetic."""
    if size > limit:
        raise LimitError(
            f"Exact arithmetic here needs matrices of order {size}, beyond the limit of {limit}."
        )
