"""ROC curves of pooled scores. Arrays are [run, pair], and a higher score means a link."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats


def curve(scores: Floats, linked: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The false and the true positive rates at every threshold, from (0, 0) to (1, 1)."""
    thresholds = np.append(np.inf, np.unique(scores)[::-1])
    false, true = (
        1 - np.searchsorted(np.sort(group), thresholds) / len(group)
        for group in (scores[~linked], scores[linked])
    )
    return false, true


def areas(scores: Floats, linked: NDArray[np.bool_], weights: Iterable[NDArray]) -> Floats:
    """The AUC for each way of weighting the runs: the chance that a link outscores an absence.

    A tie counts half. Weights that leave no link, or no absence, are passed over.
    """
    order = np.argsort(scores[~linked])
    absent, absent_runs = scores[~linked][order], np.nonzero(~linked)[0][order]
    below, up_to = (np.searchsorted(absent, scores[linked], side) for side in ("left", "right"))
    linked_runs, found = np.nonzero(linked)[0], []
    for weight in weights:
        beaten, links = np.append(0, np.cumsum(weight[absent_runs])), weight[linked_runs]
        if contests := int(links.sum()) * int(beaten[-1]):
            found.append(int(links @ (beaten[below] + beaten[up_to])) / (2 * contests))
    return np.array(found)
