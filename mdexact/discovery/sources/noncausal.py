"""The non-causal Wiener filter of each node on all others, whose pattern is that of Φ⁻¹.

A pair's margin is its squared partial coherence, averaged over frequency: the share of either
node's error that the other removes.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
from flint import arb, arb_poly

from mdexact import progress
from mdexact.algebra.exact.rational import ZERO, RationalFunction
from mdexact.algebra.exact.scalars import to_arb
from mdexact.algebra.precision import working_precision
from mdexact.arrays import Complexes, Floats
from mdexact.discovery.questions import Findings
from mdexact.errors import InputError
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import bits
from mdexact.model.noise import Noise
from mdexact.oracle.digits import is_sharp, positive
from mdexact.oracle.verdict import Evidence
from mdexact.spectral.average import Power, circle_mean
from mdexact.spectral.grid.samplers import powers

_FIRST_BITS = 128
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
    if not net.is_directly_observed:
        raise InputError('The exact non-causal filter needs every node. Pass engine="grid".')
    findings = all_pairs(len(net.nodes))
    pairs = findings.standing(symmetric=True)
    findings.verdict[pairs], findings.evidence[pairs] = Findings.NO_LINK, _APART
    inverse = inverse_spectrum(net)
    at_point = inverse if point is net else inverse_spectrum(point)
    coherences = _Coherences(point)
    for (i, j), entry in progress.track(list(inverse.items()), "Averaging coherences"):
        findings.evidence[i, j] = _NONZERO if entry else _CANCELS
        if entry:
            findings.verdict[i, j] = Findings.LINK
        if cross := at_point.get((i, j)):
            found = positive(coherences.mean(i, j, cross), _NONZERO.kind, _NONZERO.detail)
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


class _Coherences:
    """Works in balls, since exact quotients would join the number fields of all the gains."""

    def __init__(self, net: LDIM) -> None:
        self._columns: dict[int, list[tuple[RationalFunction, Noise]]] = defaultdict(list)
        for equation, noise in zip(_equations(net), net.noise, strict=True):
            for node, entry in equation.items():
                self._columns[node].append((entry, noise))
        self._diagonals: dict[tuple[int, int], tuple[Power, Power]] = {}
        self._bits = [_FIRST_BITS] * len(net.nodes)

    def mean(self, i: int, j: int, cross: RationalFunction) -> arb:
        """The margin of a pair whose entry of Φ⁻¹ is `cross`, which is not zero."""
        # The precision that either node needed before will be needed again.
        bits = max(self._bits[i], self._bits[j])
        while True:
            with working_precision(bits):
                top, bottom = Power.of(cross.numerator), Power.of(cross.denominator)
                for node in i, j:
                    if (node, bits) not in self._diagonals:
                        self._diagonals[node, bits] = self._diagonal(node)
                    above, below = self._diagonals[node, bits]
                    top, bottom = top * below, bottom * above
                if is_sharp(mean := circle_mean(top, bottom)):
                    self._bits[i] = self._bits[j] = bits
                    return mean
            bits *= 2

    def _diagonal(self, node: int) -> tuple[Power, Power]:
        """The numerator and denominator of a node's own entry of Φ⁻¹."""
        by_poles: dict[tuple[RationalFunction, ...], list[Power]] = defaultdict(list)
        for entry, noise in self._columns[node]:
            weight = Power(arb_poly([1 / to_arb(noise.variance)]))
            poles = RationalFunction(entry.denominator), RationalFunction(noise.filter.numerator)
            term = weight * Power.of(entry.numerator) * Power.of(noise.filter.denominator)
            by_poles[poles].append(term)
        top, bottom = Power(arb_poly([])), Power(arb_poly([1]))
        for (link, colour), terms in by_poles.items():
            shared = Power.of(link.numerator) * Power.of(colour.numerator)
            top, bottom = top * shared + sum(terms[1:], terms[0]) * bottom, bottom * shared
        return top, bottom
