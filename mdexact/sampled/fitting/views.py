"""The data on which a fit's equations are estimated, with the weights of their rows."""

from typing import NamedTuple

import numpy as np

from mdexact.discovery.result import Reconstruction
from mdexact.sampled.fitting.structure import Mask, outline
from mdexact.sampled.inference.selection.pilot import row_weights
from mdexact.sampled.inference.weights import Weights
from mdexact.sampled.preparation.cleaning import cleaned
from mdexact.sampled.series import Series


class View(NamedTuple):
    series: Series
    """Covariates are inputs in it."""
    weights: Weights
    targets: Mask
    """The nodes whose equations it serves."""

    @classmethod
    def of(cls, series: Series, targets: Mask, lags: int) -> "View":
        """With the weights of a regression on so many lags, or with none if that is 0."""
        series = series.with_covariates_as_inputs()
        series.require(lags, lags, "Use fewer lags.")
        return cls(series, row_weights(series, lags), targets)


def parts(series: Series, clean: bool, graph: Reconstruction | None) -> list[tuple[Series, Mask]]:
    """The data, each with the nodes that they serve. A carrier is an input, unless the graph has
    feedback into it. That shows only once its cycle is taken out, as in `infer`."""
    everyone = np.ones(len(series.nodes), bool)
    if not clean:
        return [(series, everyone)]
    kept, carriers, induced = cleaned(series)
    if graph is None or not carriers.any():
        return [(kept, everyone)]
    driven = carriers & (outline(graph, kept).pasts[:, : len(carriers)].sum(axis=1) > 1)
    first = kept.with_inputs(carriers & ~driven), ~driven
    return [first, (induced, driven)] if driven.any() else [first]
