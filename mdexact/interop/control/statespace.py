"""Between the matrices (A, B, C, D) and the entries of D + C (zI - A)⁻¹ B."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.exact.rational import ZERO, RationalFunction
from mdexact.arrays import Floats
from mdexact.errors import LimitError
from mdexact.interop.shared.assembly import Links
from mdexact.interop.shared.numbers import entries, matrix, to_float

LINK_STATES = 200
"""States that lie between one input and one output."""


def transfer_functions(A: Floats, B: Floats, C: Floats, D: Floats) -> Links:
    """Exactly, from the floats' decimals. Each entry uses only the states on its own paths."""
    links = {(j, i): RationalFunction.constant(d) for (i, j), d in entries(D, "D").items()}
    for name, part in zip("ABC", (A, B, C), strict=True):
        entries(np.where(np.isfinite(part), 0, part), name)  # Refuses what is not finite.
    driven, seen = _reached(A, B), _reached(A.T, C.T)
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
        block = step.transfer(inputs, outputs)
        for source, target in pairs:
            strict = block[targets.index(target)][sources.index(source)]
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


def _reached(A: Floats, B: Floats) -> NDArray[np.bool_]:
    """[state, input]: whether a path leads there. A may be far too large for an exact matrix."""
    from scipy.sparse import csr_array

    steps, found = csr_array(A != 0), B != 0
    while (fresh := (steps @ found) & ~found).any():
        found |= fresh
    return found
