"""The robust score test, for searches that condition on all lags of a node at once."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse import csr_array

from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Findings, Part
from mdexact.model.nodesets import members
from mdexact.sampled.chunks import chunks
from mdexact.sampled.inference.robust import score_p_values
from mdexact.sampled.moments import Moments
from mdexact.sampled.series import Series, found_once

_MOST_WEIGHTS = 2**22
"""Held for one pass over the rows."""


def robust_p_values(
    series: Series, moments: Moments, part: Part, sets: Findings, sources: Indices, targets: Indices
) -> Floats:
    """The score test of each source and target, given the set that `sets` holds for them."""
    given = sets.pasts[sources, targets].tolist(), sets.presents[sources, targets].tolist()
    asked = zip(sources.tolist(), targets.tolist(), *given, strict=True)
    tests, known = [(moments.lags, part, *test) for test in asked], _known_p_values(series)
    new = [k for k, test in enumerate(tests) if test not in known]
    found = _from_rows(series, moments, part, sets, sources[new], targets[new])
    known.update(zip((tests[k] for k in new), found.tolist(), strict=True))
    return np.array([known[test] for test in tests])


@found_once
def _known_p_values(series: Series) -> dict[tuple[object, ...], float]:
    """Methods on the same data make many of the same tests."""
    return {}


def _from_rows(
    series: Series, moments: Moments, part: Part, sets: Findings, sources: Indices, targets: Indices
) -> Floats:
    order = np.argsort(sets.pasts[sources, targets], kind="stable")
    weights = _weights(moments, part, sets, sources[order], targets[order])
    found, width = np.empty(len(order)), len(moments.gram) * (moments.lags + 2)
    for batch in chunks(len(order), width, entries=_MOST_WEIGHTS):
        stack = np.array(list(islice(weights, batch.stop - batch.start)))
        errors, tested = csr_array(stack[:, 0]), csr_array(np.vstack(list(stack[:, 1:])))
        found[order[batch]] = score_p_values(series, moments.lags, errors, tested)
    return found


def _weights(
    moments: Moments, part: Part, sets: Findings, sources: Indices, targets: Indices
) -> Iterator[Floats]:
    """For each test, the weights on a window of its target and then of its tested terms, all less
    their fit on what is given. Successive tests with the same pasts share one inverse."""
    gram, lags, size = moments.gram, moments.lags, len(moments.nodes)
    mask = None
    for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
        if mask != sets.pasts[source, target]:
            mask = sets.pasts[source, target]
            nodes = list(members(int(mask)))
            pasts = moments.pasts(np.array(nodes))
            # Each row of the inverse is a lag less its fit on all the other lags.
            duals = np.zeros((len(pasts), len(gram)))
            duals[:, pasts] = cho_solve((moments.factor(pasts), True), np.eye(len(pasts)))
            innovations = np.eye(size, len(gram)) - gram[:size, pasts] @ duals
        given = list(members(int(sets.presents[source, target])))
        rows = innovations[[*given, target] + [source] * (part is not Part.PAST)]
        if part is not Part.PRESENT:
            block = slice(nodes.index(source) * lags, (nodes.index(source) + 1) * lags)
            own, tested = pasts[block], duals[block]
            rows -= np.linalg.solve(tested[:, own], rows[:, own].T).T @ tested
            rows[:, own] = 0
            rows = np.vstack([rows, tested])
        if count := len(given):
            covariance = rows @ gram[:, given]
            fit = np.linalg.solve(covariance[:count], covariance[count:].T).T
            rows = rows[count:] - fit @ rows[:count]
        yield rows
