"""`mx.fit`: the steps from data to a fitted network."""

import warnings
from typing import Any

from mdexact.discovery.result import Reconstruction
from mdexact.errors import InputError
from mdexact.sampled.fitting.estimates import estimate, standard_errors
from mdexact.sampled.fitting.lags import choose_structure
from mdexact.sampled.fitting.model import instability
from mdexact.sampled.fitting.result import Fit
from mdexact.sampled.fitting.structure import Structure, outline
from mdexact.sampled.inference.infer import infer
from mdexact.sampled.inference.lags import choose_lags
from mdexact.sampled.preparation.cleaning import prepared
from mdexact.sampled.preparation.stationarity import NonStationaryWarning, nonstationarity
from mdexact.sampled.series import Series, whole_lags

_QUICK_STATES = 1000
"""Up to so many nodes times lags, the poles take about a second, and instability gets a note."""
_DENSE = (
    "The network looks dense: links too weak for infer to find one by one matter together, so "
    "every pair got lags. To fit the found links alone, pass the graph."
)
_UNPREPARED = (
    "The plain VAR keeps what infer would take out of these trials, such as an evoked response or "
    "line noise, and that can look like links. Leave the graph out to fit the data without it."
)


def fit(
    data: Any,
    graph: Reconstruction | str | None = None,
    lags: int | None = None,
    *,
    covariates: Any = None,
) -> Fit:
    """The lag, sign and size of each link, and a model that the rest of the product takes.

    Args:
        data, covariates: As for `infer`.
        graph: A reconstruction, from data or from a model, or "full" for the plain VAR.
            By default it is `infer(data, orient=True)`.
        lags: Every link gets the lags from 1 to this. By default each gets those that it needs.
    Returns: A `Fit`, whose standard errors hold under changing variance.

    >>> data = mx.simulate(mx.LDIM(links={"a -> b": "0.5/z^2"}), 2000, seed=0)
    >>> mx.fit(data).coefficients.round(1).to_numpy().tolist()
    [['a', 'b', 2, 0.5, 0.0]]
    """
    full = isinstance(graph, str) and graph == "full"
    if not (full or graph is None or isinstance(graph, Reconstruction)):
        given = repr(graph) if isinstance(graph, str) else f"a {type(graph).__name__}"
        raise InputError(f'graph must be "full" or a result of infer or reconstruct, not {given}.')
    if isinstance(data, Series) and covariates is not None:
        raise InputError("Give the covariates to the Series, which is prepared with them.")
    lags = None if lags is None else whole_lags(lags)
    series = data if isinstance(data, Series) else Series(data, covariates=covariates)

    if isinstance(graph, str):
        graph, notes = None, list(series.notes)
        series.require(lags or 1, len(series.nodes) * (lags or 1), "Use fewer lags or columns.")
        structure = Structure.full(len(series.nodes), lags or choose_lags(series))
        if len(series.trial_starts) > 1 and prepared(series) is not series:
            notes.append(_UNPREPARED)
    else:
        notes, fixed = [], graph is not None
        if graph is None:
            graph = infer(series, lags=lags, orient=True)
            notes += graph.notes
        links = outline(graph, series.nodes)
        series = prepared(series) if graph.settings.get("robust", True) else series
        notes = list(dict.fromkeys([*notes, *series.notes, *links.notes]))
        if lags:
            series.require(lags, lags, "Use fewer lags.")
            structure = links.with_lags(lags)
        else:
            structure = choose_structure(series, links, graph.settings.get("lags"), fixed)
            if (structure.terms[1:] & ~links.pasts).any():
                notes.append(_DENSE)
    found = estimate(series, structure)
    if len(series.nodes) * structure.lags <= _QUICK_STATES and (unstable := instability(found)):
        notes.append(unstable)
    elif drifting := nonstationarity(series, series.moments(structure.lags)):
        notes += [drifting] * (drifting not in notes)
        if not isinstance(data, Series):
            warnings.warn(drifting, NonStationaryWarning, stacklevel=2)
    errors = standard_errors(series, structure, found)[0]
    return Fit(series, graph, structure, found, errors, tuple(notes))
