"""Sample sources with a planted fault, which show that a calibration can fail."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.balls import Floats
from mdexact.discovery.seam import Covariances, Questions
from mdexact.model.nodesets import bits
from mdexact.sampled.inference.source import SampleSource


class WrongDegreesOfFreedom(SampleSource):
    """Counts one regressor too many under test."""

    def degrees_of_freedom(self, asked: Questions) -> tuple[int, NDArray[np.intp]]:
        added, spare = super().degrees_of_freedom(asked)
        return added + 1, spare


class OwnPastLeftOut(SampleSource):
    """Leaves the target's own past out of both regressions."""

    def covariances(self, batches: Sequence[Questions]) -> Covariances:
        return super().covariances(list(map(_without_own_past, batches)))

    def answers(self, covariances: Covariances, asked: Questions) -> tuple[Floats, Floats]:
        return super().answers(covariances, _without_own_past(asked))


def _without_own_past(asked: Questions) -> Questions:
    return replace(asked, pasts=asked.pasts & ~bits(asked.size)[asked.target])


FAULTS = {"degrees-of-freedom": WrongDegreesOfFreedom, "own-past": OwnPastLeftOut}
