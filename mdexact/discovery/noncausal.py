"""The non-causal Wiener filter of each node on all others, whose pattern is that of Φ⁻¹.

A pair's margin is its squared partial coherence, averaged over frequency: the share of either
node's error that the other removes.
"""

from collections import defaultdict
from functools import cache
from itertools import combinations

import numpy as np

from mdexact import progress
from mdexact.algebra.balls import Complexes, Floats
from mdexact.algebra.rational import ZERO, RationalFunction
from mdexact.discovery.seam import Findings
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import bits
from mdexact.oracle.digits import positive
from mdexact.oracle.verdict import Evidence
from mdexact.spectral.average import circle_mean
from mdexact.spectral.grid.samplers import powers

_APART = Evidence("structure", "no equation of the model holds both nodes")
_CANCELS = Evidence("algebra", "the terms of this entry of the inverse spectrum cancel")
_NONZERO = Evidence("algebra", "this entry of the inverse spectrum is a nonzero rational function")


def inverse_spectrum(net: LDIM) -> dict[tuple[int, int], RationalFunction]:
    """Above its diagonal, the entries of (I - H)* Φₑ⁻¹ (I - H) that some equation adds to."""
    inverse: dict[tuple[int, int], RationalFunction] = defaultdict(lambda: ZERO)
    for equation, noise in zip(_equations(net), net.noise, strict=True):
        left = {k: entry.reflected() / noise.spectrum for k, entry in equation.items()}
        for i, j in combinations(sorted(equation), 2):
            inverse[i, j] += left[i] * equation[j]
    return dict(inverse)


def proved_pairs(net: LDIM, point: LDIM) -> Findings:
    """The exact pattern of `net`, with the margins of `point`, which has no free parameter."""
    findings = all_pairs(len(net.nodes))
    pairs = findings.standing(symmetric=True)
    findings.verdict[pairs], findings.evidence[pairs] = Findings.NO_LINK, _APART
    inverse = inverse_spectrum(net)
    at_point = inverse if point is net else inverse_spectrum(point)
    own, mean = _diagonal(point), cache(circle_mean)
    for (i, j), entry in progress.track(list(inverse.items()), "Averaging coherences"):
        findings.evidence[i, j] = _NONZERO if entry else _CANCELS
        if entry:
            findings.verdict[i, j] = Findings.LINK
        if cross := at_point.get((i, j)):
            coherence = cross / own[i] * (cross.reflected() / own[j])
            found = positive(mean(coherence), _NONZERO.kind, _NONZERO.detail)
            findings.margin[i, j], findings.evidence[i, j] = found.margin, found.evidence
    return findings


def all_pairs(size: int) -> Findings:
    """Empty findings, in which every test is given all other nodes."""
    findings = Findings(size)
    findings.pasts[:] = findings.presents[:] = bits(size).sum()
    return findings


def mean_coherence(inverse: Complexes) -> Floats:
    """The margins of all pairs, from Φ⁻¹ at evenly spaced frequencies from 0 to π."""
    own = powers(inverse)
    squares = abs(inverse) ** 2 / own[:, :, None] / own[:, None]
    return np.asarray(np.trapezoid(squares, axis=0) / (len(squares) - 1))


def _equations(net: LDIM) -> list[dict[int, RationalFunction]]:
    """The rows of I - H."""
    rows = [{node: 1 - net.links.get((node, node), ZERO)} for node in range(len(net.nodes))]
    for (source, target), link in net.links.items():
        rows[target].setdefault(source, -link)
    return rows


def _diagonal(net: LDIM) -> list[RationalFunction]:
    """The diagonal of Φ⁻¹."""
    own = [ZERO] * len(net.nodes)
    for equation, noise in zip(_equations(net), net.noise, strict=True):
        for node, entry in equation.items():
            own[node] += entry * entry.reflected() / noise.spectrum
    return own
