"""Margins that are too small for doubles, enclosed together to about 1e-25."""

from functools import cached_property

import numpy as np

from mdexact import progress
from mdexact.algebra.enclosures.balls import rounding
from mdexact.algebra.enclosures.wide import WIDE, Wide
from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Part
from mdexact.model.nodesets import Masks, bits, indicators
from mdexact.model.process import Process
from mdexact.model.realization import Wiring
from mdexact.spectral.riccati.corrected import enclose_corrected
from mdexact.spectral.riccati.innovations import balanced

_BATCH_ENTRIES = 2**14
"""Matrix entries in one batch, so that its arrays stay in the cache."""


class SmallMargins:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self._size = wiring, len(wiring.outputs)

    @np.errstate(all="ignore")
    def enclose(
        self, part: Part, source: Indices, target: Indices, pasts: Masks, presents: Masks
    ) -> tuple[Floats, Floats]:
        """Lower and upper bounds on the margin of each question: 0 and 1 if nothing is proved."""
        bit = bits(self._size)[source]
        errors = self._errors(
            np.concatenate([target, target]),
            np.concatenate([pasts if part is Part.PRESENT else pasts & ~bit, pasts]),
            np.concatenate([presents, presents if part is Part.PAST else presents | bit]),
        )
        fewer, more = errors[: len(source)], errors[len(source) :]
        gain, whole = (fewer - more).balls(), fewer.balls()
        low = (gain.mid - gain.rad) / (whole.mid + whole.rad) * (1 - rounding(3))
        high = (gain.mid + gain.rad) / (whole.mid - whole.rad) * (1 + rounding(3))
        proved = (whole.mid > whole.rad) & np.isfinite(low + high)
        return np.where(proved, np.maximum(low, 0), 0), np.where(proved, high, 1)

    def _errors(self, target: Indices, pasts: Masks, presents: Masks) -> Wide:
        """The error of each prediction. Those with the same pasts share an equation."""
        equations, equation = np.unique(pasts, return_inverse=True)
        errors = WIDE.matrix(target.shape, {})
        step = max(1, _BATCH_ENTRIES // self._wiring.order**2)
        for start in progress.track(range(0, len(equations), step), "Enclosing small margins"):
            given = indicators(equations[start : start + step], self._size)
            solved = enclose_corrected(self._process, given)
            asked = np.flatnonzero((start <= equation) & (equation < start + step))
            for rows in np.array_split(asked, 1 + len(asked) * self._size**2 // _BATCH_ENTRIES):
                known = indicators(presents[rows], self._size)
                found = solved.errors(equation[rows] - start, target[rows], known)
                errors.head[rows], errors.tail[rows] = found.head, found.tail
        return errors

    @cached_property
    def _process(self) -> Process[Wide]:
        return balanced(self._wiring, WIDE)[0]
