"""Two predictors of some targets, with and without the past of some sources, compared.

In the terms of `geweke.py`, let M(z) = (G V)[T, T] V[T, T]^-1 on the targets T. Then

    F = ln( det W[T, T] / det V[T, T] )        f(ω) = F - ln|det M|²

M = I + C (zI - A)^-1 B has a stable A, and det M is the ratio of the characteristic polynomials of
A - B C and A. So the mean of f is F less ln|r|² for each root r of the first outside the circle.
Precision rises until an enclosure is sharp, or the limits are reached.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, arb_mat

from mdexact import limits, progress
from mdexact.algebra.enclosures.arb import ArbMatrix, precision
from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.enclosures.discs import ComplexBalls, Discs
from mdexact.arrays import Floats
from mdexact.errors import LimitError
from mdexact.measures.filters import Filter, innovation_form
from mdexact.measures.frequencies import circle_points
from mdexact.measures.geweke import precise_geweke
from mdexact.measures.logmeans import LogModulus
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import members
from mdexact.model.realization import realize
from mdexact.model.reduction import Reducer, is_reducible
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.digits import ACCURACY
from mdexact.spectral.riccati.innovations import balanced
from mdexact.spectral.riccati.predictor import precisions, within_limit

_ABSOLUTE = 1e-9
"""A sharp enclosure has six right digits, and is no wider than this. It decides no verdict."""
_POINTS_AT_ONCE = {True: 4096, False: 16}
"""Between two reports of progress, in doubles and in Arb."""
_BALLS: Any = np.frompyfunc(arb, 2, 1)


def is_sharp(ball: arb, scale: arb | float = 0.0) -> bool:
    """Whether it is narrow, also beside its own size or `scale`, whichever is larger."""
    return bool(ball.rad() <= _ABSOLUTE) and _has_digits(ball, scale)


def _has_digits(ball: arb, scale: arb | float) -> bool:
    return bool(ball.rad() < ACCURACY * ball.mid().max(arb(scale).mid()))


@dataclass(frozen=True)
class _Solved:
    W: arb
    """The determinant of the targets' error covariance without the sources."""
    V: arb
    """The same with them."""
    M: Filter


class Contrast:
    """The measure from `sources` to `targets`, on a model with values. All are observed positions.

    Only the errors of the two predictors matter, so it works on the part of the model that bears
    on them, and without the states that the given pasts determine (see `model/reduction.py`).
    """

    def __init__(
        self, net: LDIM, sources: Sequence[int], targets: Sequence[int], given: Sequence[int]
    ) -> None:
        net, place = _relevant_part(net, sources, targets, given)
        kept = [place[node] for node in (*targets, *given) if node in place]
        outputs = [*kept, *(place[node] for node in sources if node in place)]
        self._wiring = within_limit(realize(net, [*map(Signal, outputs)], known=frozenset(kept)))
        self._targets, self._kept = len(targets), np.arange(len(outputs)) < len(kept)
        self._precisions, self.states = precisions(self._wiring), self._wiring.states
        self._solved: dict[int, _Solved | None] = {}
        self._logarithms: dict[int, list[LogModulus]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solved": {}, "_logarithms": {}}  # Arb's balls cannot be pickled.

    def in_time(self) -> arb:
        """A ball round F."""
        best = None
        for bits, solved in self._attempts(self._precisions):
            with precision(bits):
                if is_sharp(best := (solved.W / solved.V).log()):
                    break
        assert best is not None
        return best

    def by_frequency(self, cycles: Floats) -> list[arb]:
        """Balls round f, sharp beside the larger of f and F. Not finite where f may be infinite."""
        scale, balls = self.in_time(), [arb("nan")] * len(cycles)
        wide = np.arange(len(cycles))
        for bits, solved in self._attempts(self._precisions):
            batches = np.array_split(wide, len(wide) // _POINTS_AT_ONCE[bits == DOUBLES.bits] + 1)
            for batch in progress.track(batches, "Enclosing a spectrum"):
                with _working(bits) as arithmetic:
                    values = solved.M.at(circle_points(cycles[batch], arithmetic))
                    for index, M in zip(batch, _matrices(values), strict=True):
                        balls[index] = precise_geweke(solved.W, solved.V, M.det() * solved.V)
            wide = np.array([k for k in wide if not is_sharp(balls[k], scale)], int)
            if len(wide) * self.states**3 * bits > limits.PRECISE_WORK:  # Six digits must do.
                wide = np.array([k for k in wide if not _has_digits(balls[k], scale)], int)
            if not wide.size:
                break
        return balls

    def band(self, low: float, high: float) -> arb:
        """A ball round the mean of f between two frequencies, in cycles a sample."""
        for bits, solved, (top, bottom) in self._factored():
            with precision(bits):
                ends, whole = (arb(low), arb(high)), (solved.W / solved.V).log()
                if is_sharp(best := whole - top.mean(*ends) + bottom.mean(*ends)):
                    break
        return best

    def shortfall(self) -> tuple[arb, list[complex] | None]:
        """A ball round F less the mean of f, and det M's zeros outside the circle, if proved."""
        for bits, _, (top, _) in self._factored():
            with precision(bits):
                gap, outside = top.whole_mean(), top.roots_outside()
            if outside == []:
                return arb(0), outside
            if outside and is_sharp(gap):
                break
        return gap, outside

    def _attempts(self, ladder: Sequence[int]) -> Iterator[tuple[int, _Solved]]:
        """The precisions at which both predictors are proved: at least one, or it refuses."""
        found = False
        for bits in ladder:
            if bits not in self._solved:
                self._solved[bits] = self._solve(bits)
            if solved := self._solved[bits]:
                found = True
                yield bits, solved
        if not found:
            raise LimitError(
                f"This measure is too ill-conditioned for {self._precisions[-1]} bits, the most "
                f"that is tried at {self.states} states."
            )

    def _solve(self, bits: int) -> _Solved | None:
        with _working(bits) as arithmetic:
            process, _ = balanced(self._wiring, arithmetic)
            full = innovation_form(process, np.ones_like(self._kept), arithmetic)
            reduced = innovation_form(process, self._kept, arithmetic)
            if not (full.proved and reduced.proved):
                return None
            first: Any = np.eye(self._targets, len(self._kept))
            pick = first if arithmetic is DOUBLES else arithmetic.exactly(first)
            W, V = (pick @ form.V @ pick.mT for form in (reduced, full))
            G, regression = reduced.whitening_of(full), full.V @ pick.mT @ arithmetic.inverse(V)
            solved = _Solved(_det(W), _det(V), Filter(G.A, G.B @ regression, pick @ G.C))
            return solved if solved.W > 0 and solved.V > 0 else None

    def _factored(self) -> Iterator[tuple[int, _Solved, list[LogModulus]]]:
        """At each precision of Arb, the numerator and the denominator of det M."""
        ladder = [b for b in self._precisions[1:] if self.states**4 * b <= limits.BAND_WORK]
        if not ladder:
            raise LimitError(
                f"A proved mean over frequencies takes the roots of a polynomial of degree "
                f"{self.states}, which is beyond limits.BAND_WORK. Average the spectrum instead."
            )
        for bits, solved in self._attempts(ladder):
            if bits not in self._logarithms:
                A, B, C = solved.M.A, solved.M.B, solved.M.C
                with precision(bits):
                    matrices = progress.track([A - B @ C, A], "Finding zeros and poles")
                    self._logarithms[bits] = [_characteristic(each.flint) for each in matrices]
            yield bits, solved, self._logarithms[bits]


def _relevant_part(
    net: LDIM, sources: Sequence[int], targets: Sequence[int], given: Sequence[int]
) -> tuple[LDIM, dict[int, int]]:
    """A smaller network with the same errors, and the place in it of each signal that it keeps."""
    if is_reducible(net):
        reducer, kept = Reducer(net), [*targets, *given]
        fewer, more = (
            Prediction(
                Signal(targets[0]), frozenset(Signal(k, 1) for k in pasts), frozenset(targets[1:])
            )
            for pasts in (kept, [*kept, *sources])
        )
        nodes, known = reducer.relevant(fewer, more)
        # `realize` itself drops the known states of a network that is directly observed.
        gains = nodes.bit_count() < len(net.nodes) or (given and not net.is_directly_observed)
        if gains and (smaller := reducer.network(nodes, known)):
            return smaller, {node: k for k, node in enumerate(members(reducer.signals(nodes)))}
    return net, {node: node for node in range(len(net.observed))}


@contextmanager
def _working(bits: int) -> Iterator[Any]:
    """The arithmetic of so many bits. Scalars are Arb's in either."""
    with precision(bits) as precise, np.errstate(all="ignore"):
        yield DOUBLES if bits == DOUBLES.bits else precise


def _det(matrix: ArbMatrix | Balls) -> arb:
    if isinstance(matrix, Balls):
        return arb_mat(_BALLS(matrix.mid, matrix.rad).tolist()).det()
    return matrix.flint.det()


def _matrices(stack: ComplexBalls) -> list[acb_mat]:
    """A stack of complex balls as Arb's matrices."""
    if isinstance(stack, Discs):
        stack = _BALLS(stack.mid.real, stack.rad) + _BALLS(stack.mid.imag, stack.rad) * acb(0, 1)
    return [acb_mat(matrix.tolist()) for matrix in stack]


def _characteristic(matrix: arb_mat) -> LogModulus:
    guesses = acb_mat(matrix.mid()).eig(algorithm="approx") if matrix.nrows() else []
    return LogModulus(matrix.charpoly(), guesses)
