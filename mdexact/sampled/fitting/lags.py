"""The lags of each link."""

from mdexact.sampled.fitting.structure import Outline, Structure
from mdexact.sampled.inference.lags import choose_lags
from mdexact.sampled.series import Series


def choose_structure(series: Series, links: Outline, reach: int | None) -> Structure:
    return links.with_lags(choose_lags(series))
