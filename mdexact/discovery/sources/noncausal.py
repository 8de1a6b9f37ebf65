"""The non-causal Wiener filter of each node on all others, whose pattern is that of Φ⁻¹.

A pair's margin is its squared partial coherence, averaged over frequency: the share of either
node's error that the other removes.
"""

from collections import defaultdict
from math import prod

import numpy as np
from flint import arb, arb_poly

from mdexact import progress
from mdexact.algebra.enclosures.arb import precision
from mdexact.algebra.enclosures.ladder import is_sharp, precisions
from mdexact.algebra.exact.rational import ZERO, RationalFunction
from mdexact.algebra.precision import working_precision
from mdexact.arrays import Complexes, Floats
from mdexact.discovery.questions import Findings
from mdexact.measures.supports import Supports
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import bits
from mdexact.model.realization import realize
from mdexact.oracle.digits import enclosed, positive
from mdexact.oracle.verdict import Evidence
from mdexact.spectral.average import Power, circle_mean
from mdexact.spectral.cofactors import cofactors, partial_coherence
from mdexact.spectral.grid.samplers import powers
from mdexact.spectral.inverse import Sparse, equations, term, total
from mdexact.spectral.riccati.innovations import balanced
from mdexact.spectral.riccati.predictor import within_limit

_FIRST_BITS = 128
_SOME_TERM = "a term of this entry of the inverse spectrum is enclosed away from zero"
_OPEN = Evidence("enclosure", "this entry of the inverse spectrum could not be told from zero")
_APART = Evidence("structure", "no district's equations hold both nodes")
_CANCELS = Evidence("algebra", "the terms of this entry of the inverse spectrum cancel")
_NONZERO = Evidence("algebra", "this entry of the inverse spectrum is a nonzero rational function")


def inverse_spectrum(net: LDIM) -> Sparse:
    """Above its diagonal, the entries of Φ⁻¹ that some district adds to."""
    return total(map(term, equations(net)))


def proved_pairs(net: LDIM, point: LDIM) -> Findings:
    """The exact pattern of `net`, with the margins of `point`, which has no free parameter."""
    findings = all_pairs(len(net.observed))
    pairs = findings.standing(symmetric=True)
    findings.verdict[pairs], findings.evidence[pairs] = Findings.NO_LINK, _APART
    if net.plant:
        _enclosed_pairs(net, findings)
        return findings
    coherences = _Coherences(point)
    at_point = coherences.inverse
    inverse = at_point if point is net else inverse_spectrum(net)
    for (i, j), entry in progress.track(list(inverse.items()), "Averaging coherences"):
        findings.evidence[i, j] = _NONZERO if entry else _CANCELS
        if entry:
            findings.verdict[i, j] = Findings.LINK
        if cross := at_point.get((i, j)):
            found = positive(coherences.mean(i, j, cross), _NONZERO.kind, _NONZERO.detail)
            findings.margin[i, j], findings.evidence[i, j] = found.margin, found.evidence
    return findings


def _enclosed_pairs(net: LDIM, findings: Findings) -> bool:
    """Prove the links, with their margins, by enclosure alone. False if some pair stays open."""
    wiring = within_limit(realize(net))
    pairs = [(i, j) for i, j in np.argwhere(np.triu(Supports(net).inverse_spectrum, 1)).tolist()]
    for pair in pairs:
        findings.verdict[pair], findings.evidence[pair] = Findings.UNDECIDED, _OPEN
    for rung in precisions(wiring.order)[1:]:
        if not pairs:
            break
        with precision(rung) as arithmetic:
            N = cofactors(balanced(wiring, arithmetic)[0])
            for pair in progress.track(pairs.copy(), "Averaging coherences"):
                mean = circle_mean(*partial_coherence(N, wiring.states, *pair))
                if mean > 0 or any(not term.contains(0) for term in N[pair].coeffs()):
                    found = enclosed(mean) if mean > 0 else positive(mean, "enclosure", _SOME_TERM)
                    findings.verdict[pair], findings.margin[pair] = Findings.LINK, found.margin
                    findings.evidence[pair] = found.evidence
                if is_sharp(mean):
                    pairs.remove(pair)
    return not pairs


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


class _Coherences:
    """Works in balls, since exact quotients would join the number fields of all the gains."""

    def __init__(self, net: LDIM) -> None:
        self._own: dict[int, list[list[RationalFunction]]] = defaultdict(list)
        """For each node, the factors of each term of its own entry of Φ⁻¹."""
        terms, self._has_poles_on_circle = [], net.singular != "nowhere"
        for district in equations(net):
            terms.append(term(district, diagonal=not district.is_plain))
            if district.is_plain:
                weight = 1 / district.noise[0, 0]
                for node, entry in district.rows[0].items():
                    self._own[node].append([entry, entry.reflected(), weight])
            for (i, j), entry in terms[-1].items():
                if i == j:
                    self._own[i].append([entry])
        self.inverse = total(terms)
        self._diagonals: dict[tuple[int, int], tuple[Power, Power]] = {}
        self._bits = [_FIRST_BITS] * len(net.observed)

    def mean(self, i: int, j: int, cross: RationalFunction) -> arb:
        """The margin of a pair whose entry of Φ⁻¹ is `cross`, which is not zero."""
        # The precision that either node needed before will be needed again.
        bits = max(self._bits[i], self._bits[j])
        while True:
            with working_precision(bits):
                if is_sharp(mean := circle_mean(*self._quotient(i, j, cross, bits))):
                    self._bits[i] = self._bits[j] = bits
                    return mean
            bits *= 2

    def _quotient(self, i: int, j: int, cross: RationalFunction, bits: int) -> tuple[Power, Power]:
        """The squared partial coherence. Poles of Φ⁻¹ on the circle must cancel in it exactly."""
        if self._has_poles_on_circle:
            first, second = (sum(map(prod, self._own[node]), ZERO) for node in (i, j))
            ratio = cross * cross.reflected() / (first * second)
            return Power.centred([ratio.numerator]), Power.centred([ratio.denominator])
        top, bottom = Power.of(cross.numerator), Power.of(cross.denominator)
        for node in i, j:
            if (node, bits) not in self._diagonals:
                self._diagonals[node, bits] = self._diagonal(node)
            above, below = self._diagonals[node, bits]
            top, bottom = top * below, bottom * above
        return top, bottom

    def _diagonal(self, node: int) -> tuple[Power, Power]:
        """The numerator and denominator of a node's own entry of Φ⁻¹."""
        by_poles: dict[tuple[RationalFunction, ...], list[Power]] = defaultdict(list)
        for factors in filter(all, self._own[node]):
            poles = tuple(RationalFunction(factor.denominator) for factor in factors)
            by_poles[poles].append(Power.centred(factor.numerator for factor in factors))
        top, bottom = Power(arb_poly([])), Power(arb_poly([1]))
        for poles, terms in by_poles.items():
            shared = Power.centred(factor.numerator for factor in poles)
            top, bottom = top * shared + sum(terms[1:], terms[0]) * bottom, bottom * shared
        return top, bottom
