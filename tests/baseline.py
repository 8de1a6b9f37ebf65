"""Exhaustive Mixed Delay as a careful researcher would write it with SciPy, without proofs.

It uses a minimal realization, one cached Riccati solution per subset and one cached small solve
per conditional variance. A test stops at the first set whose margin is below a threshold.
"""

from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import scipy.linalg
import sympy

THRESHOLD = 1e-12

Filter = tuple[np.ndarray, np.ndarray]
"""Numerator and denominator in ascending powers of 1/z, of one length; denominator[0] is 1."""


class FloatModel(NamedTuple):
    """A sensor is one more node, which reads the measured one."""

    observed: dict[str, int]
    links: dict[tuple[int, int], Filter]
    noises: list[Filter]
    covariance: np.ndarray
    every: int


def float_model(document: dict) -> FloatModel:
    """The coefficients of a document from `random_document`, however it is measured."""
    nodes = document["nodes"]
    links = {
        tuple(nodes.index(name) for name in key.split(" -> ")): _filter(text)
        for key, text in document["links"].items()
    }
    entries = [document["noise"][node] for node in nodes]
    observed = {name: k for k, name in enumerate(nodes) if name not in document.get("latent", ())}
    for name, sensor in document.get("sensors", {}).items():
        links[observed[name], len(entries)] = _filter(sensor.get("filter", "1"))
        observed[name] = len(entries)
        entries.append({"variance": sensor.get("variance", 0)})
    covariance = np.diag([float(entry["variance"]) for entry in entries])
    for key, value in document.get("covariance", {}).items():
        first, second = map(nodes.index, key.split(" <-> "))
        covariance[first, second] = covariance[second, first] = float(value)
    noises = [_filter(entry.get("filter", "1")) for entry in entries]
    return FloatModel(observed, links, noises, covariance, document.get("every", 1))


def _filter(text: str) -> Filter:
    numerator, denominator = (
        np.array(sympy.Poly(part, sympy.Symbol("z")).all_coeffs(), float)
        for part in sympy.fraction(sympy.cancel(sympy.sympify(text, rational=True)))
    )
    numerator = np.pad(numerator, (len(denominator) - len(numerator), 0))
    return numerator / denominator[0], denominator / denominator[0]


def realize(model: FloatModel) -> tuple[np.ndarray, ...]:
    """A minimal (A, B, C, D) from white noise of unit variance to what is observed."""
    n = len(model.noises)
    filters = model.links | {(n + node, node): noise for node, noise in enumerate(model.noises)}
    states = sum(len(denominator) - 1 for _, denominator in filters.values())
    # The open loop, whose inputs are the nodes and then the noises.
    A, B = np.zeros((states, states)), np.zeros((states, 2 * n))
    C, D = np.zeros((n, states)), np.zeros((n, 2 * n))
    first = 0
    for (source, target), (numerator, denominator) in filters.items():
        D[target, source] = numerator[0]
        if order := len(denominator) - 1:
            block = slice(first, first + order)
            A[block, block] = scipy.linalg.companion(denominator)
            B[first, source] = 1
            C[target, block] = numerator[1:] - numerator[0] * denominator[1:]
            first += order
    loop = np.linalg.inv(np.eye(n) - D[:, :n])
    C, D = loop @ C, loop @ D[:, n:]
    A, B = A + B[:, :n] @ C, B[:, n:] + B[:, :n] @ D
    variances, axes = np.linalg.eigh(model.covariance)
    root, rows = axes * np.sqrt(variances.clip(0)), list(model.observed.values())
    B, C, D = B @ root, C[rows], D[rows] @ root
    *early, A = (np.linalg.matrix_power(A, k) for k in range(model.every + 1))
    B = np.hstack([power @ B for power in reversed(early)])
    D = np.pad(D, ((0, 0), (0, B.shape[1] - n)))
    A, B, C = _reachable_part(A, B, C)
    A, C, B = (matrix.T for matrix in _reachable_part(A.T, C.T, B.T))
    return A, B, C, D


def _reachable_part(A: np.ndarray, B: np.ndarray, C: np.ndarray) -> tuple[np.ndarray, ...]:
    blocks = [B]
    for _ in A:
        blocks.append(A @ blocks[-1])
    basis = scipy.linalg.orth(np.hstack(blocks))
    return basis.T @ A @ basis, basis.T @ B, C @ basis


def mixed_delay(model: FloatModel) -> dict[str, list[list[str]]]:
    """The `feedthrough` and `delayed` links, after all three tests of every pair."""
    A, B, C, D = realize(model)
    Q, R, S = B @ B.T, D @ D.T, B @ D.T

    @cache
    def innovations(subset: frozenset[int]) -> np.ndarray:
        rows = sorted(subset)
        P = A
        if len(A):
            P = scipy.linalg.solve_discrete_are(A.T, C[rows].T, Q, R[rows][:, rows], s=S[:, rows])
        return C @ P @ C.T + R

    @cache
    def error(target: int, pasts: frozenset[int], presents: frozenset[int]) -> float:
        V, rows = innovations(pasts), list(presents)
        if not rows:
            return V[target, target]
        cross = V[target, rows]
        return V[target, target] - cross @ np.linalg.solve(V[rows][:, rows], cross)

    def has_feedthrough(i: int, j: int, sets: list) -> bool:
        return all(
            1 - error(j, past | {i, j}, present | {i}) / error(j, past | {i, j}, present)
            > THRESHOLD
            for present, past in sets
        )

    def has_delay(i: int, j: int, sets: list) -> bool:
        return all(
            1 - error(j, past | {i, j}, present) / error(j, past | {j}, present) > THRESHOLD
            for present, past in sets
        )

    names = list(model.observed)
    feedthrough, delayed = [], []
    for i, j in combinations(range(len(names)), 2):
        sets = _conditioning_sets([k for k in range(len(names)) if k not in (i, j)])
        directions = [[names[a], names[b]] for a, b in ((i, j), (j, i)) if has_delay(a, b, sets)]
        if has_feedthrough(i, j, sets):
            feedthrough.append([names[i], names[j]])
        else:
            delayed += directions
    return {"feedthrough": feedthrough, "delayed": delayed}


def _conditioning_sets(others: list[int]) -> list[tuple[frozenset[int], frozenset[int]]]:
    """Every (present, past) with present within past, the likeliest to separate first."""
    sets = [(frozenset(), frozenset())]
    for node in others:
        choices = [(set(), {node}), ({node}, {node}), (set(), set())]
        sets = [
            (present | now, past | before)
            for (now, before), (present, past) in product(choices, sets)
        ]
    return sets
