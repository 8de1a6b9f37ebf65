"""Planted faults, which show that a calibration can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats
from mdexact.discovery.questions import Covariances, Questions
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


@dataclass(frozen=True)
class Procedure:
    """What a calibration puts to the test. The defaults have no fault."""

    source: type[SampleSource] = SampleSource
    """Makes the F-tests."""
    method: str = "md"
    """That of `infer`."""


FAULTS = {
    "degrees-of-freedom": Procedure(source=WrongDegreesOfFreedom),
    "own-past": Procedure(source=OwnPastLeftOut),
    "no-presents": Procedure(method="granger"),
}
