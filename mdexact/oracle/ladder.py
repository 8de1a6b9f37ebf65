"""The ladder of proofs: does adding some signals to a prediction leave its error unchanged?

1. Zero, by structure.
2. Nonzero, by enclosure: in doubles, then in ball arithmetic of rising precision.
3. Zero, by algebra.
4. Undecided, with the tightest enclosure found.

Rungs 2 and 3 take turns by cost, so neither a weak link nor a true zero waits for the other's
dearest step. They need only the process, and are here; `exact.py` adds what needs the graph.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

from flint import arb

from mdexact import limits
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.enclosures.ladder import is_sharp, precisions, working
from mdexact.algebra.fields.numberfield import Algebraic
from mdexact.errors import LimitError
from mdexact.model.realization import Wiring
from mdexact.model.signals import Prediction
from mdexact.oracle.digits import bounds, enclosed, positive
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.oracle.zeros import Finding, ZeroTest
from mdexact.spectral.closedforms.problem import Pencils
from mdexact.spectral.riccati.predictor import Errors, errors

_CHEAP_BITS, _MODERATE_BITS, _MANY_BITS, _CHEAP_DEGREE = 128, 320, 1024, 16
_KEPT_BITS = 400_000_000
"""Memory for one matrix of each solution that is kept, with 400 bits of overhead an entry."""
_FEW_STATES = 12
"""Above this, exact linear algebra can cost more than an enclosure at `_MANY_BITS`."""


class Ladder:
    """Decides questions on one process, and shares Riccati solutions between them.

    `wire` gives the outputs that a prediction needs, and `pencils` the same in exact arithmetic.
    """

    def __init__(self, wire: Callable[[Prediction], Wiring], pencils: Pencils, keep: bool) -> None:
        self._wiring = lru_cache(maxsize=8)(wire)
        self._predictor = lru_cache(maxsize=16)(self._solve)
        self._kept: dict[tuple[Prediction, int], Errors] = {}
        self._room = _KEPT_BITS if keep else 0
        self._zero_test = lru_cache(maxsize=16)(partial(ZeroTest, pencils))

    def by_numbers(
        self,
        fewer: Prediction,
        more: Prediction,
        skip_doubles: bool = False,
        quick: bool = False,
        weak: bool = False,
    ) -> Verdict:
        """The rungs above structure. With `quick`, undecided once the cheap steps have failed.

        Where a `weak` link is likelier than a zero, more enclosures go before algebra.
        """
        return self.climb(fewer, more, arb(0, 1), skip_doubles, quick, weak)

    def climb(
        self,
        fewer: Prediction,
        more: Prediction,
        margin: arb,
        skip_doubles: bool,
        quick: bool,
        weak: bool,
    ) -> Verdict:
        """The same, from a ball that is known to hold the margin."""
        try:
            wiring = self._wiring(self._equation(fewer))
        except LimitError:
            if not margin.rad() < 1:
                raise
            return enclosed(margin) if margin > 0 else _undecided(margin, DOUBLES.bits)
        is_narrow = skip_doubles and margin.rad() < 1  # Then algebra is the likelier to settle it.
        ladder = precisions(wiring.order, wide=not is_narrow)[skip_doubles:]
        if margin > 0:
            return self._nonzero(fewer, more, margin, ladder)
        first = _bits_before_algebra(wiring, weak)
        cheap = [bits for bits in ladder if bits <= first]
        test = self._zero_test(fewer, more)
        steps: list[int | Callable[[], Finding | None]] = [*cheap, test.in_base_field]
        if not quick:
            steps += [bits for bits in ladder if first < bits <= _MODERATE_BITS]
            steps += [partial(test.in_number_field, _CHEAP_DEGREE)]
            steps += [bits for bits in ladder if bits > max(first, _MODERATE_BITS)]
            steps += [partial(test.in_number_field, limits.FIELD_DEGREE)]
        tried, finding = DOUBLES.bits, None
        for step in steps:
            if isinstance(step, int):
                if self._gives_up(tried):
                    continue
                margin, tried = _tighter(margin, self.margin(fewer, more, step)), step
                if margin > 0:
                    return self._nonzero(fewer, more, margin, [b for b in ladder if b > step])
            elif limits.FIELD_DEGREE and (finding := finding or step()) and finding.zero:
                return Verdict(True, Evidence("algebra", finding.detail), 0.0)
        if finding and not quick:  # An enclosure would have given the margin's size as well.
            return positive(margin, "algebra", finding.detail)
        return _undecided(margin, tried)

    def _nonzero(
        self, fewer: Prediction, more: Prediction, margin: arb, finer: list[int]
    ) -> Verdict:
        """The verdict on a margin that is proved positive, with enough digits to report."""
        for bits in finer:
            if is_sharp(margin):
                break
            margin = _tighter(margin, self.margin(fewer, more, bits))
        return enclosed(margin)

    def margin(self, fewer: Prediction, more: Prediction, bits: int) -> arb:
        """A ball round 1 - error with / error without."""
        with working(bits):
            return 1 - self.error(more, bits) / self.error(fewer, bits)

    def error(self, prediction: Prediction, bits: int) -> arb:
        """A ball round the error variance of a prediction that is not perfect."""
        solved = self._predictor(self._equation(prediction), bits)
        return solved.error(prediction.target, prediction.presents)

    def _gives_up(self, bits: int) -> bool:
        """Whether a margin that so many bits leave open is not worth taking higher."""
        return False

    def _equation(self, prediction: Prediction) -> Prediction:
        """A stand-in shared by the predictions that need the same Riccati equation."""
        return prediction

    def _solve(self, equation: Prediction, bits: int) -> Errors:
        """A search goes round the same equations, so the first are kept while there is room."""
        if solved := self._kept.get((equation, bits)):
            return solved
        wiring = self._wiring(equation)
        solved = errors(wiring, equation.pasts, bits)
        self._room -= (wiring.states + wiring.size) ** 2 * (bits + 400)
        if self._room > 0:
            self._kept[equation, bits] = solved
        return solved


def _tighter(old: arb, new: arb) -> arb:
    """The better of two balls round one margin: a positive one, or else the narrower."""
    return new if (new > 0, old.rad()) > (old > 0, new.rad()) else old


def _undecided(margin: arb, bits: int) -> Verdict:
    low, high = bounds(margin)
    detail = f"at {bits} bits the margin is still only known to lie in [0, {high:.3g}]"
    return Verdict(None, Evidence("enclosure", detail, (low, high)), 0.0)


def _bits_before_algebra(wiring: Wiring, weak: bool) -> float:
    """Many states, or constants of high degree, make algebra dearer than many bits."""
    entries = (entry for table in wiring.tables for entry in table.values())
    fields = {entry.field for entry in entries if isinstance(entry, Algebraic)}
    degree = math.prod(field.degree for field in fields)
    if degree > _CHEAP_DEGREE and wiring.states <= _FEW_STATES:
        return math.inf
    return _MANY_BITS if weak or wiring.states * degree > _FEW_STATES else _CHEAP_BITS
