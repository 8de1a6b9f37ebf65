"""Sampling dx = A x dt + dV, where V has the covariance Q t, at steps of 1: x(t+1) = F x(t) + v(t).

F = exp(A), and v has the covariance G = ∫ exp(A s) Q exp(A' s) ds over [0, 1]. Both come from
Taylor series on a short step, which is then doubled. Their entries are transcendental, so they are
kept as balls that narrow with the precision.
"""

import math
from typing import Any, Literal, NoReturn

from flint import arb, arb_mat, ctx

from mdexact import limits
from mdexact.algebra.exact.deferred import Deferred
from mdexact.algebra.exact.scalars import Scalar, to_arb
from mdexact.algebra.precision import working_precision
from mdexact.errors import LimitError

Rows = list[list[Scalar]]
Block = Literal["F", "G"]
_GUARD_BITS = 50


class Exponential:
    """F and G, for exact A and Q that leave no state without variance."""

    def __init__(self, A: Rows, Q: Rows) -> None:
        self._A, self._Q, self._bits = A, Q, 0
        self._blocks: dict[Block, arb_mat] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Exponential, (self._A, self._Q)

    def block(self, name: Block) -> arb_mat:
        """Balls that have the working precision, beside the deviations of the states."""
        wanted = max(ctx.prec, 128)
        bits = wanted + _GUARD_BITS
        while self._bits < wanted:
            if bits > 2 * wanted + limits.PRECISIONS[-1]:
                raise LimitError("The plant's rates or noises are too far apart to be sampled.")
            with working_precision(bits):
                F, G = self._enclosed()
            self._blocks = {"F": F, "G": G}
            self._bits = min(G[k, k].rel_accuracy_bits() for k in range(G.nrows()))
            bits *= 2
        return self._blocks[name]

    def _enclosed(self) -> tuple[arb_mat, arb_mat]:
        size = len(self._A)
        A, Q = (arb_mat([list(map(to_arb, row)) for row in rows]) for rows in (self._A, self._Q))
        norm = max(sum(map(abs, row), arb(1)).upper() for row in A.tolist())
        halvings = math.ceil(float(norm.log()) / math.log(2) + 1.01)
        A, Q = A / 2**halvings, Q / 2**halvings
        # No row of A sums to 1/2 now. So the k-th terms are at most 1/k! times the first, entry by
        # entry, and so are all later ones together.
        F = power = arb_mat(size, size, 1)
        G, term, share, k = Q, Q, arb(1), 0
        while not share < arb(2) ** -ctx.prec:
            k += 1
            power, term, share = A * power / k, A * term / (k + 1), share / k
            term += term.transpose()
            F, G = F + power, G + term
        rest = arb_mat(size, size, [arb(0, share.upper())] * size**2)
        F, G = F + rest, G + rest * max(Q[k, k].upper() for k in range(size))
        for _ in range(halvings):
            F, G = F * F, G + F * G * F.transpose()
        return F, G


class Entry(Deferred):
    """An entry of F or G. It has no exact value, and equals no other scalar, not even zero.

    So it counts as a link in every graph, and only its ball can prove that it is one.
    """

    def __init__(self, exponential: Exponential, name: Block, row: int, column: int) -> None:
        self._place, self._depth = (exponential, name, row, column), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, self._place

    def to_arb(self) -> arb:
        exponential, name, row, column = self._place
        return +exponential.block(name)[row, column]

    def exact(self) -> NoReturn:  # type: ignore[override]
        raise LimitError("The samples of a plant in continuous time have no exact algebra.")

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)
