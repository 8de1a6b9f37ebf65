"""Dense blocks of feedthroughs, and what else would explain them.

Feedthroughs only say that innovations are correlated. A hidden driver, mixing and slow sampling
correlate them too, and then no few nodes separate the others, so the graph is dense.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from mdexact.arrays import Floats
from mdexact.sampled.regression import COLLINEAR

UNEXPLAINED = 0.05
"""The share of a block's mutual information that factors which fit may leave, beyond chance."""


def dense_blocks(
    nodes: tuple[str, ...], linked: NDArray[np.bool_], covariance: Callable[[], Floats], rows: int
) -> list[str]:
    """A note for each dense block of the symmetric matrix `linked`. Only if there may be one is
    `covariance` called, for that of the nodes' innovations."""
    if _core(linked, 2).sum() < 4:
        return []
    scales = np.sqrt((innovations := covariance()).diagonal())
    correlation = innovations / np.outer(scales, scales)
    # Among hundreds of nodes, chance links alone make a core. Few of them reach this size.
    linked = linked & (rows * correlation**2 > 2 * np.log(linked.size))
    notes, named = [], np.zeros(len(nodes), bool)
    # On few rows a driver leaves fewer links. Such a block is named only if factors fit it.
    for degree in 3, 2:
        inside = _core(linked & ~named & ~named[:, None], degree)
        while (joining := ~inside & ~named & (linked[:, inside].sum(axis=1) >= 2)).any():
            inside |= joining
        labels = connected_components(linked & np.outer(inside, inside))[1]
        for label in np.flatnonzero(np.bincount(labels) >= 4):
            pairs = np.ix_(*[block := np.flatnonzero(labels == label)] * 2)
            factors = _factors(correlation[pairs], int(linked[pairs].sum()) // 2, rows)
            if factors or degree == 3:
                notes.append(_note([nodes[k] for k in block], factors))
                named[block] = True
    return notes


def _core(linked: NDArray[np.bool_], degree: int) -> NDArray[np.bool_]:
    """The most nodes that each have so many links among them. One driver of four series gives
    three, and a tree or a hub has no such nodes."""
    inside = np.ones(len(linked), bool)
    while (leaving := inside & (linked[:, inside].sum(axis=1) < degree)).any():
        inside &= ~leaving
    return inside


def _factors(correlation: Floats, links: int, rows: int) -> int | None:
    """The fewest common factors, up to three, that fit with no more parameters than `links`."""
    size = len(correlation)
    total = -np.log(np.maximum(np.linalg.eigvalsh(correlation), COLLINEAR)).sum()
    for count in 1, 2, 3:
        parameters = size * count - count * (count - 1) // 2
        if parameters > links:
            break
        # Maximum likelihood, by turns for the loadings and for each node's own variance.
        own = np.full(size, 0.5)
        for _ in range(30):
            values, vectors = np.linalg.eigh(correlation / np.sqrt(np.outer(own, own)))
            common = own * (vectors[:, -count:] ** 2 @ np.maximum(values[-count:] - 1, 0))
            own = np.maximum(1 - common, COLLINEAR)
        left = np.maximum(values[:-count], COLLINEAR)
        chance = (size * (size - 1) / 2 - parameters) / max(rows - size / 3, 1)
        if (left - np.log(left) - 1).sum() <= chance + UNEXPLAINED * total:
            return count
    return None


def _note(names: list[str], factors: int | None) -> str:
    shown = ", ".join(names[:12]) + f" and {len(names) - 12} more" * (len(names) > 12)
    cause = {
        None: "Several hidden drivers can give such a block",
        1: "One hidden driver explains them as well",
    }.get(factors, f"{factors} hidden drivers explain them as well")
    return (
        f"The feedthroughs among {shown} form a dense block, and need not be direct links. "
        f"{cause}. So can mixed signals (volume conduction, a common reference), or sampling that "
        "is slower than the links. If a driver was recorded, name it in `covariates`."
    )
