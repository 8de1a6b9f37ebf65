"""Verdicts from a spectrum on a grid. They are numerical: a margin too small to see counts as 0."""

from typing import TypeVar

from mdexact.arrays import Floats
from mdexact.model.signals import Prediction
from mdexact.oracle.verdict import Evidence, Verdict
from mdexact.spectral.grid.spectrum import Spectrum, unsettled

Errors = TypeVar("Errors", float, Floats)


class GridOracle:
    def __init__(self, spectrum: Spectrum) -> None:
        self._spectrum = spectrum

    def decide(self, fewer: Prediction, more: Prediction) -> Verdict:
        """Whether `more`, which may use all that `fewer` does, has the same error."""
        if more.is_perfect:
            evidence = Evidence("grid", "the target is among the values given, on any grid")
            return Verdict(fewer.is_perfect, evidence, float(not fewer.is_perfect))
        errors, slack, points = [], 0.0, 0
        for prediction in more, fewer:
            error, settled = self._spectrum.error(prediction)
            errors.append(error)
            slack, points = slack + float(settled.error[0]), max(points, int(settled.points[0]))
            if not slack < 1:
                return undecided(points)
        return judge(1 - errors[0] / errors[1], resolution(slack), points)


def resolution(slack: Errors) -> Errors:
    """The least margin that is told from zero, given the summed errors of its covariances."""
    return 2 * slack


def judge(margin: float, least: float, points: int) -> Verdict:
    zero = margin <= least
    side = "below" if zero else f"{margin:.6g}, above"
    detail = f"the margin is {side} the resolution {least:.2g} on {points:,} points (not a proof)"
    bounds = (0.0, max(margin, 0) + least) if zero else (margin - least, min(margin + least, 1.0))
    return Verdict(zero, Evidence("grid", detail, bounds), 0.0 if zero else margin)


def undecided(points: int) -> Verdict:
    return Verdict(None, Evidence("grid", unsettled(points)), 0.0)
