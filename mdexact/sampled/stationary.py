"""A network in doubles, in coordinates where its stationary state is known and well scaled.

x(t+1) = A x(t) + B w(t)        y(t) = C x(t) + D w(t)        cov w = I
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdexact.algebra.balls import DOUBLES, ROUNDING, Floats
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM
from mdexact.model.realization import wire


@dataclass(frozen=True)
class Stationary:
    A: Floats
    B: Floats
    C: Floats
    D: Floats
    root: Floats
    """The state's covariance is root root'."""

    @classmethod
    def of(cls, net: LDIM) -> "Stationary":
        A, B, C, D, variances = (matrix.mid for matrix in vars(wire(net).close(DOUBLES)).values())
        deviations = np.sqrt(np.diagonal(variances))
        B, D = B * deviations, D * deviations
        P, F = B @ B.T, A
        for _ in range(60):
            P, F = P + F @ P @ F.T, F @ F
            scale = np.sqrt(np.where(np.diagonal(P) > 0, np.diagonal(P), 1))
            if np.linalg.norm(F * scale / scale[:, None]) ** 2 < ROUNDING:
                break
        else:
            raise LimitError("A pole of this model is too near the unit circle to simulate.")
        values, vectors = np.linalg.eigh(P / scale / scale[:, None])
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        return cls(A * scale / scale[:, None], B / scale[:, None], C * scale, D, root)

    @cached_property
    def squarings(self) -> list[Floats]:
        """A, A^2, A^4 and so on, for as long as they are above rounding."""
        powers, power = [], self.A
        while np.linalg.norm(power) > ROUNDING:
            powers.append(power)
            power = power @ power
        return powers
