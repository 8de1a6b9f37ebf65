"""Between the matrices (A, B, C, D) and the entries of D + C (zI - A)⁻¹ B."""

from collections import defaultdict
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.exact.rational import ZERO, RationalFunction
from mdexact.algebra.polynomials import gcd, polynomial
from mdexact.arrays import Floats
from mdexact.errors import LimitError
from mdexact.interop.shared.assembly import Links
from mdexact.interop.shared.numbers import entries, matrix, to_float
from mdexact.interop.shared.paths import reached

LINK_STATES = 200
"""States that lie between one input and one output."""


def transfer_functions(A: Floats, B: Floats, C: Floats, D: Floats) -> Links:
    """Exactly, from the floats' decimals. Each entry uses only the states on its own paths."""
    links = {(j, i): RationalFunction.constant(d) for (i, j), d in entries(D, "D").items()}
    for name, part in zip("ABC", (A, B, C), strict=True):
        entries(np.where(np.isfinite(part), 0, part), name)  # Refuses what is not finite.
    driven, seen = reached(A, B), reached(A.T, C.T)
    groups = defaultdict(list)
    for source, target in np.argwhere(driven.T.astype(float) @ seen).tolist():
        groups[tuple(np.flatnonzero(driven[:, source] & seen[:, target]))].append((source, target))
    if (largest := max(map(len, groups), default=0)) > LINK_STATES:
        raise LimitError(
            f"One link passes through {largest} states, beyond the limit of {LINK_STATES}. "
            "Reduce the system's order."
        )
    for states, pairs in groups.items():
        sources, targets = (sorted(set(ends)) for ends in zip(*pairs, strict=True))
        step = matrix(A[np.ix_(states, states)], "A")
        inputs = matrix(B[np.ix_(states, sources)], "B")
        outputs = matrix(C[np.ix_(targets, states)], "C")
        poles, markov = step.charpoly(), []
        for _ in states:
            markov.append((outputs @ inputs).rows)
            inputs = step @ inputs
        for source, target in pairs:
            i, j = targets.index(target), sources.index(source)
            # The numerator is the polynomial part of the poles times the impulse response.
            response = polynomial(term[i][j] for term in reversed(markov))
            strict = RationalFunction((poles * response).right_shift(len(states)), poles)
            links[source, target] = links.get((source, target), ZERO) + strict
    return links


def realization(links: Any, size: int) -> tuple[Floats, Floats, Floats, Floats]:
    """One companion block for each link, so that absent links stay exactly zero."""
    states = sum(function.degree for function in links.values())
    A, B = np.zeros((states, states)), np.zeros((states, size))
    C, D = np.zeros((size, states)), np.zeros((size, size))
    start = 0
    for (source, target), function in links.items():
        D[target, source] = to_float(function.at_infinity)
        if degree := function.degree:
            block, last = slice(start, start + degree), start + degree - 1
            rest = function.numerator % function.denominator
            A[block, block] = np.eye(degree, k=1)
            A[last, block] = [to_float(-function.denominator[k]) for k in range(degree)]
            B[last, source] = 1
            C[target, block] = [to_float(rest[k]) for k in range(degree)]
            start += degree
    return A, B, C, D


def controllable_form(links: Links, outputs: int, inputs: int) -> list[NDArray[Any]]:
    """Exact A, B, C and D, with one companion block for each input, which so moves every state."""
    poles = [polynomial([1])] * inputs
    for (source, _), function in links.items():
        poles[source] *= function.denominator // gcd(poles[source], function.denominator)
    starts = np.cumsum([0, *(p.degree() for p in poles)]).tolist()
    shapes = product((starts[-1], outputs), (starts[-1], inputs))
    A, B, C, D = (np.zeros(shape, object) for shape in shapes)
    for source, (start, end) in enumerate(pairwise(starts)):
        if start < end:
            A[start:end, start:end] = np.eye(end - start, k=1)
            A[end - 1, start:end], B[end - 1, source] = (-poles[source]).coeffs()[:-1], 1
    for (source, target), function in links.items():
        rest = (function.numerator * poles[source] // function.denominator % poles[source]).coeffs()
        C[target, starts[source] : starts[source] + len(rest)] = rest
        D[target, source] = function.at_infinity
    return [A, B, C, D]
