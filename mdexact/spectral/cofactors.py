"""The inverse of a spectrum up to a scalar, as polynomials of balls. It needs no exact algebra.

With χ(z) = det(zI - A) of degree m, every minor of Φ times χ(z) χ(1/z) has only the powers of z
from -m to m. So has N = χ(z) χ(1/z) det(Φ) Φ⁻¹, which is then known from over 2m of its values.
"""

import numpy as np
from flint import acb, acb_mat, arb_poly, fmpq

from mdexact import progress
from mdexact.algebra.enclosures.arb import ArbMatrix
from mdexact.model.process import Process
from mdexact.spectral.average import Power


def cofactors(process: Process[ArbMatrix]) -> dict[tuple[int, int], arb_poly]:
    """z^m N[i, j] for i <= j, at the working precision. Not finite if Φ is too near singular."""
    A, B, C, D, S = (acb_mat(matrix.flint) for matrix in process)
    states, pairs = A.nrows(), np.transpose(np.triu_indices(C.nrows())).tolist()
    poles, identity = process.A.flint.charpoly(), acb_mat(states, states, 1)
    # Half of an even grid that misses ±1 and ±i, where filters most often vanish. N is real.
    count = 2 * (states // 2 + 1)
    points = [acb(fmpq(2 * k + 1, 2 * count)).exp_pi_i() for k in range(count)]
    values = []
    for z in progress.track(points, "Inverting the spectrum"):
        mixing = (identity * z - A).transpose().solve(
            C.transpose(), nonstop=True
        ).transpose() * B + D
        spectrum = mixing * S * mixing.conjugate().transpose()
        inverse = spectrum.inv(nonstop=True) * (spectrum.det() * abs(poles(z)) ** 2)
        values.append([inverse[i, j] for i, j in pairs])
    waves = acb_mat([[z**-power / count for z in points] for power in range(-states, states + 1)])
    columns = (waves * acb_mat(values)).real.transpose().tolist()
    return {(i, j): arb_poly(column) for (i, j), column in zip(pairs, columns, strict=True)}


def partial_coherence(
    N: dict[tuple[int, int], arb_poly], states: int, i: int, j: int
) -> tuple[Power, Power]:
    """The numerator and the denominator of its square."""
    terms = [N[i, j][k] for k in range(2 * states + 1)]
    cross = Power(N[i, j] * arb_poly(terms[::-1]), 2 * states)
    return cross, Power(N[i, i] * N[j, j], 2 * states)
