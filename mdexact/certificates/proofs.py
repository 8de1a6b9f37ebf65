"""Find the numbers that a certificate stores. The checker confirms each before it is kept."""

from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpq_poly

from mdexact.algebra.balls import DOUBLES
from mdexact.algebra.conjugates import isolates
from mdexact.algebra.numberfield import NumberField, common_field, rising_precision
from mdexact.algebra.precise import ArbMatrix, precision
from mdexact.algebra.scalars import Polynomial
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import BITS, Rejected
from mdexact.certificates.checker.enclosure import Enclosure
from mdexact.certificates.checker.sets import Given, Nodes
from mdexact.certificates.checker.system import System
from mdexact.certificates.checker.witness import FIELD_DEGREE, check_witness
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM
from mdexact.model.realization import Wiring
from mdexact.model.signals import Prediction, Signal
from mdexact.spectral.closedform import Problem
from mdexact.spectral.riccati import solve_riccati
from mdexact.spectral.sandwich import sandwich

_PRECISIONS = (DOUBLES.bits, 128, 320, 1024, 4096, BITS)


class Equations(dict[Nodes, Enclosure]):
    """The enclosure of each set of pasts that was asked for, and the entries that prove them."""

    def __init__(self, net: LDIM, pasts: set[Nodes], budget: Budget) -> None:
        self._net, self._budget = net, budget
        self.entries: dict[Nodes, dict[str, Any]] = {}
        for nodes in pasts:
            self._budget.spend_on_equation(nodes, _PRECISIONS[0])

    def bits(self, pasts: Nodes) -> int:
        return self.entries[pasts]["bits"] if pasts in self.entries else 0

    def refine(self, pasts: Nodes) -> None:
        """Solve an equation at the next precision that the checker accepts."""
        for bits in (bits for bits in _PRECISIONS if bits > self.bits(pasts)):
            if bits > _PRECISIONS[0]:
                self._budget.spend_on_equation(pasts, bits)
            with suppress(Rejected):
                entry = _equation(self._net, pasts, bits)
                self[pasts] = Enclosure(self._net, pasts, entry, self._budget)
                self.entries[pasts] = entry
                return
        raise LimitError(f"A link is too weak to enclose in a certificate's {BITS} bits.")


@np.errstate(all="ignore")
def _equation(net: LDIM, pasts: Nodes, bits: int) -> dict[str, Any]:
    """K and P ± eX, in the checker's coordinates."""
    stored, size = System(net, pasts), len(net.nodes)
    entries: dict[str, Any] = stored.entries
    wiring = Wiring(tuple(map(Signal, range(size))), stored.states, **entries)
    arithmetic: Any
    with nullcontext(DOUBLES) if bits == DOUBLES.bits else precision(bits) as arithmetic:
        system = wiring.close(arithmetic)
        ones = dict.fromkeys(enumerate(sorted(pasts)), fmpq(1))
        seen = arithmetic.approximate(arithmetic.matrix((len(pasts), size), ones))
        guess = solve_riccati(system, seen.mT @ seen, arithmetic)
        # Wide enough that rounding to `bits` cannot undo the sandwich's inequalities.
        step = 4 * sandwich(system, seen.mT @ seen, guess, arithmetic).step
        step += 64 * arithmetic.resolution * (1 + arithmetic.norm(guess.P))
        spread = guess.X * step
        return {
            "pasts": [net.nodes[node] for node in sorted(pasts)],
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


def witness(net: LDIM, target: int, fewer: Given, more: Given, budget: Budget) -> dict[str, Any]:
    """The exact Wiener filter of a set that separates. It is the same from either side."""
    for degree, given in (4, fewer), (4, more), (FIELD_DEGREE, fewer), (FIELD_DEGREE, more):
        pasts = frozenset(Signal(node, 1) for node in given.pasts)
        with suppress(LimitError):
            problem = Problem(net, Prediction(Signal(target), pasts, given.presents))
            components = problem.exact_filter(problem.solve(degree)).components
            break
    else:
        raise LimitError(
            f"A cancellation in the prediction of {net.nodes[target]} has no exact filter within "
            f"a certificate's limits (a field of degree {FIELD_DEGREE}). Try the 'local' search."
        )
    filters = {node: part for node, part in sorted(components.items()) if part}
    field, _ = common_field(
        c for f in filters.values() for c in f.numerator.coeffs() + f.denominator.coeffs()
    )

    def written(p: Polynomial) -> list[list[str]]:
        terms = common_field(p.coeffs())[1]
        polys = (field.coordinates(c) if field else fmpq_poly([c]) for c in terms)
        return [list(map(str, poly.coeffs())) for poly in polys]

    stored = {
        "field": _field(field) if field else None,
        "filters": [
            {
                "node": net.nodes[node],
                "numerator": written(part.numerator),
                "denominator": written(part.denominator),
            }
            for node, part in filters.items()
        ],
    }
    check_witness(net, target, fewer, more, stored, budget)
    return stored


def _field(field: NumberField) -> dict[str, Any]:
    for bits in rising_precision():
        root = +field.root()
        with ctx.workprec(2 * bits):
            if isolates(field.modulus, arb(root.mid(), 16 * root.rad())):
                break
    mid, radius = root.mid().fmpq(), root.rad().fmpq()
    modulus = list(map(str, field.modulus.coeffs()))
    return {"modulus": modulus, "low": str(mid - radius), "high": str(mid + radius)}
