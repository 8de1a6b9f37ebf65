"""The non-causal Wiener filter of each node on all others, whose pattern is that of Φ⁻¹.

A pair's margin is its squared partial coherence, averaged over frequency: the share of either
node's error that the other removes.
"""

import math
from collections import defaultdict
from itertools import combinations

import numpy as np

from mdexact.algebra.balls import Complexes, Floats
from mdexact.algebra.rational import ZERO, RationalFunction
from mdexact.discovery.seam import Findings
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import bits
from mdexact.oracle.verdict import Evidence
from mdexact.spectral.grid.samplers import frequencies, powers

_POINTS = 1024
"""Of the circle, for the margins of a model. They are reported, and decide nothing."""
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
    margins = _margins(point)
    for pair, entry in inverse_spectrum(net).items():
        findings.evidence[pair] = _NONZERO if entry else _CANCELS
        if entry:
            findings.verdict[pair] = Findings.LINK
            findings.margin[pair] = max(math.ulp(0), margins.get(pair, 0))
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


@np.errstate(all="ignore")
def _margins(net: LDIM) -> dict[tuple[int, int], float]:
    """As `mean_coherence`, for a sparse inverse that is never formed whole."""
    z = np.exp(1j * frequencies(_POINTS, offset=0.5))

    own = np.zeros((len(net.nodes), len(z)))
    cross: dict[tuple[int, int], Complexes] = defaultdict(lambda: np.zeros_like(z))
    for equation, noise in zip(_equations(net), net.noise, strict=True):
        deviation = np.sqrt(abs(noise.spectrum.in_floats(z)))
        white = {k: entry.in_floats(z) / deviation for k, entry in equation.items()}
        own[list(white)] += np.abs(list(white.values())) ** 2
        for i, j in combinations(sorted(white), 2):
            cross[i, j] += white[i].conj() * white[j]
    root = np.sqrt(own)
    return {(i, j): float(np.mean(abs(c / root[i] / root[j]) ** 2)) for (i, j), c in cross.items()}
