"""A network in continuous time as dx = A x dt + dV, exactly, with a proof that it is stable.

Each node's equation is one system in observer form, whose first state is the node less its
feedthroughs. So the zeros that the model's author wrote are zeros of A. Marginal modes that no
observed node sees, such as the common angle of a grid, are dropped.
"""

from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from mdexact import limits
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact import axis, circle
from mdexact.algebra.exact.matrices import Matrix, stacked
from mdexact.algebra.exact.scalars import reverse
from mdexact.algebra.polynomials import gcd, polynomial
from mdexact.errors import LimitError, ModelError
from mdexact.model.loops import listing
from mdexact.model.process import Process
from mdexact.model.realization import wire

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM


class Plant:
    """For a continuous model without free parameters."""

    def __init__(self, net: "LDIM") -> None:
        self.wiring = wiring = wire(net)
        if wiring.states > limits.PLANT_STATES:
            raise LimitError(
                f"The model has {wiring.states} states, beyond the limit of {limits.PLANT_STATES} "
                "in continuous time. Reduce its order."
            )
        try:
            self.process = wiring.close(Matrix)
        except ZeroDivisionError:
            raise ModelError(
                "I - H(inf) is singular: a loop of feedthroughs has no unique solution. "
                "Change one of its gains, or give one of its links a pole."
            ) from None
        self.first_state = {at[0]: at[1] for at in wiring.read}
        """Of each node that has states. Its others follow."""
        if not _has_lyapunov_certificate(self.process.A):
            self._drop_unseen_modes(net)
            _require_stable_exactly(net, self)

    def _drop_unseen_modes(self, net: "LDIM") -> None:
        """Take the states modulo those modes. One state for each then stays at rest."""
        A, B, C, D, S = self.process
        V, resting = unseen_modes(A, C.take(net.observed_indices), continuous=True)
        pick = Matrix.identity(A.shape[0]).take(resting)
        keep = Matrix.identity(A.shape[0]) - V @ pick
        self.process = Process(keep @ A - pick.mT @ pick, keep @ B, C, D, S)

    def owner(self, state: int) -> int:
        """The node in whose equation a state is."""
        return max((first, node) for node, first in self.first_state.items() if first <= state)[1]


def unseen_modes(A: Matrix, C: Matrix, continuous: bool) -> tuple[Matrix, list[int]]:
    """Columns that span the marginal modes that C does not see, and their rows of the identity.

    A marginal pole is its own mirror image in the axis, or in the circle.
    """
    poles = A.charpoly()
    mirrored = polynomial(c * (-1) ** k for k, c in enumerate(poles.coeffs()))
    marginal = gcd(poles, mirrored if continuous else reverse(poles))
    if not marginal.degree() or (axis if continuous else circle).locate(marginal).outside:
        return Matrix.zeros(A.shape[0], 0), []
    seen = accumulate([A] * (marginal.degree() - 1), Matrix.__matmul__, initial=C)
    return stacked(A.substituted_in(marginal), *seen).kernel()


@np.errstate(all="ignore")
def _has_lyapunov_certificate(A: Matrix) -> bool:
    """Whether some X > 0 provably has A X + X A' < 0."""
    from scipy.linalg import matrix_balance, schur
    from scipy.linalg.lapack import dtrsyl

    rates = DOUBLES.matrix(A.shape, A.entries())
    if not (A.shape[0] and np.isfinite(rates.mid).all()):
        return False
    scale = np.frexp(matrix_balance(rates.mid, permute=False, separate=True)[1][0])[1]
    rates = DOUBLES.scaled(rates, -scale, scale)
    T, U = schur(rates.mid)
    X = U @ dtrsyl(T, T, -np.eye(len(T)), tranb="T")[0] @ U.T
    X = (X + X.T) / 2
    return bool(DOUBLES.exceeds(X, 0.0) and DOUBLES.exceeds(-(rates @ X + X @ rates.mT), 0.0))


def _require_stable_exactly(net: "LDIM", plant: Plant) -> None:
    for states in plant.process.A.blocks():
        modes = plant.process.A.take(states).columns(states).charpoly()
        if any(location := axis.locate(modes)):
            where = "right of" if location.outside else "on"
            raise ModelError(
                "The network is not internally stable: at "
                f"{listing(net.nodes, set(map(plant.owner, states)))} it has a pole at "
                f"{axis.describe_rightmost_root(modes)}, {where} the imaginary axis. Every pole "
                "needs a negative real part: give an integrator a leak, or a loop that holds it."
            )
