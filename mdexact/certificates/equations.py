"""Find the matrices from which the checker proves that a margin is positive."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import numpy as np
from flint import arb, fmpq

from mdexact.algebra.enclosures.arb import ArbMatrix, precision
from mdexact.algebra.enclosures.arithmetic import Arithmetic
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import BITS, Rejected
from mdexact.certificates.checker.enclosure import Encloser
from mdexact.certificates.checker.margins import Covariances
from mdexact.certificates.checker.measured import MeasuredSystem
from mdexact.certificates.checker.sets import Nodes
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM
from mdexact.model.realization import Wiring
from mdexact.model.signals import Signal
from mdexact.spectral.riccati.doubling import solve_riccati
from mdexact.spectral.riccati.sandwich import sandwich

_PRECISIONS = (DOUBLES.bits, 128, 320, 1024, 4096, BITS)


class Equations(dict[Nodes, Covariances]):
    """The enclosure of each set of pasts that was asked for, and the entries that prove them."""

    def __init__(self, net: LDIM, pasts: set[Nodes], budget: Budget) -> None:
        self._net, self._encloser = net, Encloser(net, budget)
        self.entries: dict[Nodes, dict[str, Any]] = {}
        for nodes in pasts:
            self._encloser.afford(nodes, _PRECISIONS[0])

    def bits(self, pasts: Nodes) -> int:
        return self.entries[pasts]["bits"] if pasts in self.entries else 0

    def refine(self, pasts: Nodes) -> None:
        """Solve an equation at the next precision that the checker accepts."""
        for bits in (bits for bits in _PRECISIONS if bits > self.bits(pasts)):
            if bits > _PRECISIONS[0]:
                self._encloser.afford(pasts, bits)
            with suppress(Rejected):
                entry = _equation(self._net, self._encloser.system(pasts), pasts, bits)
                self[pasts] = self._encloser.enclose(pasts, entry)
                self.entries[pasts] = entry
                return
        raise LimitError(
            f"A link is too weak, or the model too badly scaled, for a certificate's {BITS} bits."
        )


@np.errstate(all="ignore")
def _equation(net: LDIM, stored: MeasuredSystem, pasts: Nodes, bits: int) -> dict[str, Any]:
    """K and P ± eX, in the checker's coordinates."""
    size = len(net.observed)
    entries: dict[str, Any] = {name: dict(part) for name, part in stored.entries.items()}
    entries["covariance"] = entries.pop("variances")
    if stored.size > size:
        entries["show"] = dict.fromkeys(enumerate(stored.outputs), fmpq(1))
    outputs = tuple(map(Signal, range(size)))
    wiring = Wiring(outputs, stored.size, stored.size, stored.states, **entries)
    wiring.subsample(net.every)
    working: AbstractContextManager[Arithmetic]
    working = nullcontext(DOUBLES) if bits == DOUBLES.bits else precision(bits)
    with working as arithmetic:
        system = wiring.close(arithmetic)
        ones = dict.fromkeys(enumerate(sorted(pasts)), fmpq(1))
        seen = arithmetic.approximate(arithmetic.matrix((len(pasts), size), ones))
        guess = solve_riccati(system, seen.mT @ seen, arithmetic)
        bounds = sandwich(system, seen.mT @ seen, guess, arithmetic)
        # Wide enough that neither rounding to `bits` nor the checker's resolution hides it.
        P, V, K, F = map(
            arithmetic.norm, (guess.P, bounds.V, guess.K, system.A - guess.K @ system.C)
        )
        rounding = 4 * arithmetic.resolution * (1 + P + V) * (1 + F**2 + K**2)
        spread = guess.X * (4 * bounds.step + rounding)
        return {
            "pasts": [net.observed[node] for node in sorted(pasts)],
            "bits": bits,
            "gain": _dyadic(guess.K @ seen.mT, bits, symmetric=False),
            "lower": _dyadic(guess.P - spread, bits, symmetric=True),
            "upper": _dyadic(guess.P + spread, bits, symmetric=True),
        }


def _dyadic(matrix: Any, bits: int, symmetric: bool) -> dict[str, Any]:
    """A matrix rounded to integers of so many bits, times one power of two."""
    rows = (matrix.flint if isinstance(matrix, ArbMatrix) else matrix).tolist()
    balls = [list(map(arb, row[: k + 1] if symmetric else row)) for k, row in enumerate(rows)]
    if not all(ball.is_finite() for row in balls for ball in row):
        raise Rejected("the iteration diverged")
    parts = [[tuple(map(int, ball.mid().man_exp())) for ball in row] for row in balls]
    top = max([-2 * bits, *(m.bit_length() + e for row in parts for m, e in row if m)])
    if top > 4 * bits:
        raise Rejected("the numbers are too large for this precision")
    exponent = top - bits

    def rounded(mantissa: int, shift: int) -> str:
        twice = mantissa << shift + 1 if shift >= 0 else mantissa >> -shift - 1
        return str(fmpq(twice + 1 >> 1))

    return {
        "exponent": exponent,
        "rows": [[rounded(m, e - exponent) for m, e in row] for row in parts],
    }
