"""A plant y = G(z) w, driven by independent white noises, as a network y = H(z) y + e.

Row k of G⁻¹ y = w is the equation of node k. Divided by the leading term c z^d of its own entry,
it is row k of I - H, and e is w delayed by d steps and divided by c.
"""

from typing import Any

from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar
from mdexact.errors import InputError, LimitError, ModelError
from mdexact.interop.shared.assembly import Links
from mdexact.interop.shared.numbers import number

INVERSION_BITS = 30_000_000
"""The size of all the rows that inverting a plant may write: a few seconds' work."""


def network_of(plant: Links, names: list[str], variances: Any) -> tuple[Links, dict[str, Any]]:
    """H and the noise table that give the plant's spectrum. Input k is the noise of output k."""
    powers = _powers(variances, len(names))
    links, noise = {}, {}
    for node, row in enumerate(_inverse(plant, len(names))):
        own = row[node]
        if not own or any(_degree_excess(entry) > _degree_excess(own) for entry in row if entry):
            raise ModelError(
                f"Input {node} of the plant is not the noise of {names[node]}: it does not reach "
                "that output first. List the inputs in the order of the outputs that they drive."
            )
        shift = Z ** _degree_excess(own)
        gain = (own / shift).at_infinity
        lead = RationalFunction.constant(gain) * shift
        for source, entry in enumerate(row):
            links[source, node] = (ONE if source == node else ZERO) - entry / lead
        noise[names[node]] = {"variance": powers[node] / (gain * gain)}
    return links, noise


def _powers(variances: Any, size: int) -> list[Scalar]:
    values = [1] * size if variances is None else variances
    if not isinstance(values, list) or len(values) != size:
        raise InputError(f"For a plant, noise must list the variances of its {size} inputs.")
    return [number(value, f"noise[{k}]") for k, value in enumerate(values)]


def _degree_excess(function: RationalFunction) -> int:
    return int(function.numerator.degree() - function.denominator.degree())


def _inverse(plant: Links, size: int) -> list[list[RationalFunction]]:
    """By Gauss-Jordan elimination on [G, I]."""
    span = range(size)
    rows = [
        [plant.get((j, i), ZERO) for j in span] + [ONE if j == i else ZERO for j in span]
        for i in span
    ]
    written = 0
    for k in span:
        pivot = next((i for i in span[k:] if rows[i][k]), None)
        if pivot is None:
            raise ModelError(
                "The plant is singular: one output follows exactly from the others. Drop it."
            )
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [entry / rows[k][k] for entry in rows[k]]
        for i in span:
            if i != k and (factor := rows[i][k]):
                rows[i] = [
                    a - factor * b if b else a for a, b in zip(rows[i], rows[k], strict=True)
                ]
                written += sum(map(_bits, rows[i]))
                if written > INVERSION_BITS:
                    raise LimitError(
                        "The plant is too large to invert exactly. Round its matrices to fewer "
                        "digits or, if its outputs are its states, pass [A] and B Bᵀ to from_var."
                    )
    return [row[size:] for row in rows]


def _bits(function: RationalFunction) -> int:
    parts: Any = function.numerator, function.denominator
    return sum(len(part) * part.numer().height_bits() for part in parts)
