"""An exact process on as few states as will do. Only its spectrum is kept: A, C, Q, N and R."""

from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix, beside, stacked
from mdexact.errors import LimitError
from mdexact.model.process import Process
from mdexact.model.realization import Wiring


def exact_process(wiring: Wiring) -> Process[Matrix]:
    """The minimal process of a wiring, or a `LimitError` if it is too large."""
    require_size(wiring.order, 4 * limits.EXACT_STATES)
    return minimal(wiring.close(Matrix))


def minimal(process: Process[Matrix]) -> Process[Matrix]:
    """Without the states that no output shows or no noise reaches."""
    A, B, C, D, S = process
    seen, pivots = C.orbit(A)
    A, B, C, D, S = shown = Process((seen @ A).columns(pivots), seen @ B, C.columns(pivots), D, S)
    reached, pivots = beside(shown.Q, shown.N).mT.orbit(A.mT)
    if len(pivots) < A.shape[0]:
        shown = Process(A.take(pivots) @ reached.mT, B.take(pivots), C @ reached.mT, D, S)
    if len(pivots) > limits.EXACT_STATES:
        require_size(len(pivots), 3 * limits.EXACT_STATES)
        require_size(len(pivots) - _delays(shown), limits.EXACT_STATES)
    return shown


def spectral_matrices(process: Process[Matrix]) -> tuple[Matrix, ...]:
    """All that the spectrum depends on."""
    return process.A, process.C, process.Q, process.N, process.R


def is_rational(process: Process[Matrix]) -> bool:
    return all(matrix.is_rational for matrix in spectral_matrices(process))


def _delays(process: Process[Matrix]) -> int:
    """The states that only hand one value on. They lengthen no number, and so cost little."""
    A, C, Q, N, _ = spectral_matrices(process)
    pairs = zip(beside(A, Q, N).rows, stacked(A, C).mT.rows, strict=True)
    return sum(sum(map(bool, a + b)) <= 2 for a, b in pairs) if is_rational(process) else 0


def require_size(size: int, limit: int) -> None:
    """Refuse a realization that is too large for exact arithmetic."""
    if size > limit:
        raise LimitError(
            f"Exact arithmetic here needs matrices of order {size}, beyond the limit of {limit}."
        )
