"""A plant in state-space form, driven by white noise, as a network of its outputs and states."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.exact.matrices import Matrix, stacked
from mdexact.algebra.exact.rational import RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar, sign, to_text
from mdexact.errors import InputError, ModelError
from mdexact.interop.modes import System, without_marginal_modes
from mdexact.interop.shared.assembly import (
    ROUNDING_ERROR,
    Links,
    assemble,
    node_names,
    noise_keys,
    significant,
    unused_names,
)
from mdexact.interop.shared.numbers import array, matrix, number
from mdexact.interop.shared.reduced import symmetric, without_traces
from mdexact.model.document import ROUNDED, SAMPLING_TIME, naming
from mdexact.model.ldim import LDIM


def from_state_space(
    A: Any,
    B: Any,
    C: Any,
    D: Any = None,
    covariance: Any = None,
    nodes: Iterable[str] | None = None,
    dt: Any = None,
    continuous: bool = False,
    *,
    threshold: float | None = None,
) -> LDIM:
    """The outputs of x(t+1) = A x(t) + B w(t), y(t) = C x(t) + D w(t), where w is white noise.

    A state is a latent node x1, x2, ..., unless an output reads it alone and so takes its place.
    Marginal modes that no output sees are dropped.

    Args:
        A, B, C, D: The matrices. D is zero by default.
        covariance: That of w, by default the identity.
        nodes: Names for the outputs, in place of y1, y2, …
        dt: The sampling time.
        continuous: Whether the plant is dx = A x dt + B dW, y = C x, sampled every `dt`. The
            model then has its links in s.
        threshold: Drops links, and correlations of the noises, of smaller size. With 0, no mode
            counts as marginal or unseen for being so up to rounding.

    >>> net = mx.interop.from_state_space([[0.5, 0], [0.4, 0]], [[1, 0], [0, 1]], [[0, 1]])
    >>> net.observed, net.latent
    (('y1',), ('x1',))
    """
    A, B, C, D, S = _matrices(A, B, C, D, covariance)
    outputs = node_names(nodes, len(C.rows))
    parameters = time_base(dt, continuous)
    if continuous and not D.is_zero:
        raise ModelError(
            "D must be zero in continuous time, where white noise has no finite samples. "
            "Leave it out, and add the measurement noise to the model as sensors."
        )
    if continuous or threshold:
        A = _significant_rates(A, number(dt if continuous else 1, "dt"), threshold)
    with naming("The plant"):
        plant = _connected(System(A, B, C, list(range(len(A.rows)))), S)
        plant, rounded = without_marginal_modes(plant, continuous, exactly=threshold == 0)
        if rounded:
            parameters[f"plant_{ROUNDED}"] = round(-np.log10(ROUNDING_ERROR))
        A, B, C, places = _connected(plant, S)
        states, mixing = unused_names([f"x{k + 1}" for k in places], outputs), stacked(B, D)
        spread = _untraced(mixing @ S @ mixing.mT, [*states, *outputs], threshold)
        return _network(A, C, spread, states, outputs, threshold, parameters, continuous)


def _connected(plant: System, S: Matrix) -> System:
    """Only the states on a path from a noise to an output."""
    A, B, C, places = plant
    paths = A.paths()
    driven, seen = paths @ (B @ S).pattern().any(axis=1), C.pattern().any(axis=0) @ paths
    kept = np.flatnonzero(driven & seen).tolist()
    return System(
        A.take(kept).columns(kept), B.take(kept), C.columns(kept), [places[k] for k in kept]
    )


def _significant_rates(A: Matrix, step: Scalar, threshold: float | None) -> Matrix:
    """A less its traces off the diagonal. A rate counts times the step."""
    rates = A.entries()
    places = {f"x{j + 1} -> x{i + 1}": (i, j) for i, j in rates if i != j}
    links = {key: RationalFunction.constant(rates[at] * step) for key, at in places.items()}
    for key in links.keys() - significant(links, threshold):
        del rates[places[key]]
    return Matrix.matrix(A.shape, rates)


def _untraced(spread: Matrix, names: list[str], threshold: float | None) -> list[list[Scalar]]:
    """A covariance less its traces. A singular one may need those within its blocks."""
    kept = Matrix.of(without_traces(spread.rows, names, threshold), len(names))
    if kept.rows == spread.rows or _is_semidefinite(kept):
        return kept.rows
    together = np.argwhere(kept.paths()).tolist()
    return Matrix.matrix(spread.shape, {(i, j): spread.rows[i][j] for i, j in together}).rows


def _is_semidefinite(S: Matrix) -> bool:
    # The roots of det(x I + S) are real, so none is positive exactly if no coefficient is negative.
    return all(sign(c) >= 0 for c in (-S).charpoly().coeffs())


def _network(
    A: Matrix,
    C: Matrix,
    spread: list[list[Scalar]],
    states: list[str],
    outputs: list[str],
    threshold: float | None,
    parameters: dict[str, object],
    continuous: bool,
) -> LDIM:
    """`spread` is the covariance of B w and D w, stacked."""
    size = len(states)
    signals, sensors = [*states, *outputs], {}
    own_nodes = list(range(len(signals)))
    for k, row in enumerate(C.rows, start=size):
        read = [state for state, gain in enumerate(row) if gain != 0]
        independent = all(c == 0 for j, c in enumerate(spread[k]) if j != k)
        if len(read) == 1 and independent and signals[read[0]] in states:
            signals[read[0]] = signals[k]
            own_nodes.remove(k)
            if row[read[0]] != 1 or spread[k][k] != 0:
                sensors[signals[k]] = {"filter": row[read[0]], "variance": spread[k][k]}
    latent = [name for name in states if name in signals]
    names = [*outputs, *latent]
    place = {k: names.index(signals[k]) for k in own_nodes}
    # A state is its inputs through 1/(s - A[i, i]). In discrete time it has a link to itself.
    lags = [1 / (Z - A.rows[i][i] * continuous) for i in range(size)]
    links: Links = {
        (place[j], place[i]): lags[i] * gain
        for (i, j), gain in A.entries().items()
        if not (continuous and i == j)
    }
    readings = {
        (place[j], place[size + i]): RationalFunction.constant(gain)
        for (i, j), gain in C.entries().items()
        if size + i in place
    }
    listed = sorted(own_nodes, key=place.__getitem__)
    noise, covariance = noise_keys(names, [[spread[i][j] for j in listed] for i in listed])
    # In discrete time w reaches the states a step after the outputs. That shows if it reaches both.
    if continuous or any(c != 0 for row in spread[:size] for c in row[size:]):
        for name, lag in zip(signals, lags, strict=False):
            noise[name]["filter"] = lag.in_s() if continuous else lag
    if continuous:  # The rates have met the threshold already, in their own unit.
        named = {f"{names[i]} -> {names[j]}": (i, j) for i, j in readings}
        kept = significant({key: readings[at] for key, at in named.items()}, threshold)
        readings, threshold = {named[key]: gain for key, gain in kept.items()}, 0
    keys = {"latent": latent, "covariance": covariance, "sensors": sensors}
    return assemble(
        names, links | readings, noise, threshold, parameters, continuous=continuous, **keys
    )


def _matrices(A: Any, B: Any, C: Any, D: Any, covariance: Any) -> list[Matrix]:
    """A, B, C, D and the covariance, exactly, with shapes that fit."""
    A, B, C = (_table(part, name) for part, name in zip((A, B, C), "ABC", strict=True))
    states, noises, outputs = len(A), B.shape[1], len(C)
    if not (noises and outputs):
        raise ModelError("The plant needs a noise and an output: a column of B and a row of C.")
    D = None if D is None else _table(D, "D")
    if D is None or (D.shape == (1, 1) and D[0, 0] == 0):
        D = np.zeros((outputs, noises))
    S = np.eye(noises) if covariance is None else _table(covariance, "covariance")
    parts = [
        ("A", A, (states, states), "states, states"),
        ("B", B, (states, noises), "states, noises"),
        ("C", C, (outputs, states), "outputs, states"),
        ("D", D, (outputs, noises), "outputs, noises"),
        ("covariance", S, (noises, noises), "noises, noises"),
    ]
    for name, part, shape, meaning in parts:
        if part.shape != shape:
            raise ModelError(f"{name} has the shape {part.shape}, but needs ({meaning}) = {shape}.")
    *system, spread = (matrix(part, name) for name, part, *_ in parts)
    spread = Matrix.of(symmetric(spread.rows, [f"w{k + 1}" for k in range(noises)]), noises)
    if not _is_semidefinite(spread):
        raise ModelError(
            "covariance is not positive semidefinite: it gives some combination of the noises a "
            "negative variance. If rounding did that, put a factor of it into B and D instead."
        )
    return [*system, spread]


def _table(value: Any, name: str) -> NDArray[Any]:
    values = array(value, name)
    if values.ndim not in (0, 2):
        raise ModelError(
            f"{name} has the shape {values.shape}. Give a matrix, as a list of rows: "
            "[[1, 0]] is a row, and [[1], [0]] a column."
        )
    return np.atleast_2d(values)


def time_base(dt: Any, continuous: bool) -> dict[str, object]:
    """The parameters of a model with this sampling time."""
    if dt is None or dt is True:
        if continuous:
            raise InputError("A system in continuous time needs dt, the time between two samples.")
        return {}
    step = number(dt, "dt")
    if sign(step) <= 0:
        raise InputError(f"dt must be a positive sampling time, not {dt!r}.")
    return {SAMPLING_TIME: to_text(step)}
