"""`mx.fit`: the steps from data to a fitted network."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mdexact.discovery.result import Reconstruction
from mdexact.errors import InputError
from mdexact.sampled.fitting.estimates import Solution, View
from mdexact.sampled.fitting.lags import choose_structure
from mdexact.sampled.fitting.model import instability
from mdexact.sampled.fitting.result import Fit
from mdexact.sampled.fitting.structure import Mask, Outline, Structure, full_outline, outline
from mdexact.sampled.inference.infer import drift_finding, filter_finding, infer
from mdexact.sampled.inference.lags import choose_lags, covariate_lags
from mdexact.sampled.inference.selection.pilot import row_weights
from mdexact.sampled.inference.selection.reach import choose_reach
from mdexact.sampled.inference.weights import Weights
from mdexact.sampled.preparation.cleaning import cleaned
from mdexact.sampled.series import Series, as_series, whole_lags

_QUICK_STATES = 1000
"""Up to so many nodes times lags, the poles take about a second, and instability gets a note."""
_DENSE = (
    "The network looks dense: links too weak for infer to find one by one matter together, so "
    "every pair got lags. To fit the found links alone, pass the graph."
)
_UNCLEANED = (
    "The plain VAR keeps what infer would take out of these trials, such as an evoked response or "
    "line noise, and that can look like links. To fit the data without it, set clean=True."
)


def fit(
    data: Any,
    graph: Reconstruction | str | None = None,
    lags: int | None = None,
    *,
    covariates: Any = None,
    inputs: str | Iterable[str] | None = None,
    robust: bool = True,
    clean: bool | None = None,
) -> Fit:
    """The lag, sign and size of each link, and a model that the rest of the product takes.

    Args:
        data, covariates, inputs: As for `infer`.
        graph: A reconstruction, from data or from a model, or "full" for the plain VAR.
            By default it is `infer(data, orient=True)`.
        lags: Every link gets the lags from 1 to this. By default each gets those that it needs.
        robust: False counts all rows alike, as the plain VAR always does.
        clean: As for `infer`. By default as the graph was inferred, and not for the plain VAR.
    Returns: A `Fit`, whose standard errors hold under changing variance.

    >>> data = mx.simulate(mx.LDIM(links={"a -> b": "0.5/z^2"}), 2000, seed=0)
    >>> mx.fit(data).coefficients.round(1).to_numpy().tolist()
    [['a', 'b', 2, 0.5, 0.0]]
    """
    full = isinstance(graph, str) and graph == "full"
    if not (full or graph is None or isinstance(graph, Reconstruction)):
        given = repr(graph) if isinstance(graph, str) else f"a {type(graph).__name__}"
        raise InputError(f'graph must be "full" or a result of infer or reconstruct, not {given}.')
    lags = None if lags is None else whole_lags(lags)
    series, notes, fixed = as_series(data, covariates, inputs), [], graph is not None
    if graph is None:
        graph = infer(series, lags=lags, orient=True, robust=robust, clean=clean)
        notes += graph.notes
    found = None if isinstance(graph, str) else graph
    settings = found.settings if found else {"robust": False}
    if (named := np.isin(series.nodes, settings.get("inputs", ()))).any() and fixed:
        series = series.with_inputs(named)
    weighted = robust and settings.get("robust", True)
    if full and clean is None and len(series.trial_starts) > 1 and _has_cleaning(series):
        notes.append(_UNCLEANED)
    parts = _parts(series, settings.get("clean", weighted) if clean is None else clean, found)
    series = parts[0][0]
    notes += [*series.notes, *filter_finding(series, robust and lags is None and not found)]

    links = outline(found, series) if found else full_outline(series)
    if full and not lags:
        series.require(1, len(series.nodes), "Use fewer columns.")
    reach = lags or max(choose_reach(series, weighted), settings.get("lags") or 1) if found else 0
    views = [_view(*part, reach if weighted else 0) for part in parts]
    structure = _structure(series, views, links, lags, reach, fixed)
    if (structure.terms[1:] & ~links.pasts).any():
        notes.append(_DENSE)
    solution = Solution(views, structure)
    quick = len(series.nodes) * structure.lags <= _QUICK_STATES
    if quick and (unstable := instability(solution.estimate)):
        notes.append(unstable)
    else:
        notes += drift_finding(series, warn=not isinstance(data, Series))
    return Fit(series, found, solution, tuple(dict.fromkeys([*notes, *links.notes])))


def _has_cleaning(series: Series) -> bool:
    try:
        return cleaned(series).series.values is not series.values
    except InputError:  # Its refusals are for those who ask for it.
        return True


def _parts(series: Series, clean: bool, graph: Reconstruction | None) -> list[tuple[Series, Mask]]:
    """The data, each with the nodes whose equations they serve. A carrier is an input, unless the
    graph has feedback into it. That shows only once its cycle is taken out, as in `infer`."""
    everyone = np.ones(len(series.nodes), bool)
    if not clean:
        return [(series, everyone)]
    kept, carriers, induced = cleaned(series)
    if graph is None or not carriers.any():
        return [(kept, everyone)]
    links = outline(graph, kept)
    driven = carriers & (links.pasts[:, : len(carriers)].sum(axis=1) > 1)
    return [
        (kept.with_inputs(carriers & ~driven), ~driven),
        *[(induced, driven)] * bool(driven.any()),
    ]


def _view(series: Series, targets: Mask, lags: int) -> View:
    """With the weights of a regression on so many lags, or with none."""
    series = series.with_covariates_as_inputs()
    series.require(lags, lags, "Use fewer lags.")
    weights = row_weights(series, lags) if lags else Weights(None, [None] * len(series.nodes))
    return View(series, weights, targets)


def _structure(
    series: Series, views: list[View], links: Outline, lags: int | None, reach: int, fixed: bool
) -> Structure:
    if lags:
        structure = links.with_lags(lags)
    elif reach:
        structure = choose_structure(views, links, reach, fixed)
    else:
        order = choose_lags(series)
        structure = links.with_lags(max(order, covariate_lags(series, robust=False)))
        structure.terms[order + 1 :, :, : len(series.nodes)] = False
    views[0].series.require(structure.lags, 1, "Use fewer lags.")
    return structure.without_collinear(views[0].series.design(structure.lags))
