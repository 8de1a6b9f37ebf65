"""The samples of a network in continuous time, as a network in discrete time.

Its nodes are the plant's states, and the observed nodes that are static functions of them. Its
links and covariances are the entries of the matrix exponential that some path reaches, enclosed
and not rounded. So every proof by structure or by enclosure on it is one about the plant itself.
"""

import sys
from itertools import count
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from flint import arb, arb_mat, fmpq

from mdexact import limits
from mdexact.algebra.enclosures.exponential import Entry, Exponential
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Scalar, to_arb, to_text
from mdexact.algebra.precision import working_precision
from mdexact.errors import LimitError
from mdexact.model.document import ROUNDED, SAMPLING_TIME
from mdexact.model.noise import SILENT, Noise
from mdexact.model.plant import Plant

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM

DIGITS = 15
"""Significant digits that the nearest double keeps at least."""
_SPARE_DIGITS = 6
"""Those of a double that an ill-conditioned covariance may use up. Past that it gets more."""


def sampled(net: "LDIM", plant: Plant) -> "LDIM":
    """Only states that the noise moves independently get noise, so its covariance is definite.

    Any other state is a static function of those. It is the one furthest downstream, so that
    no node comes to depend on its descendants, and a latent one if there is a choice.
    """
    wiring, (A, B, _, _, S) = plant.wiring, plant.process
    direct = {(source, target): -gain for (target, source), gain in wiring.loop.items()}
    direct = {(i, j): g + (i == j) for (i, j), g in direct.items() if g + (i == j) != 0}
    fed = {target for _, target in direct}
    own = {state: node for node, state in plant.first_state.items() if node not in fed}
    extra = [state for state in range(wiring.states) if state not in own]
    node_of = own | {state: len(net.nodes) + k for k, state in enumerate(extra)}
    direct |= {
        (node_of[plant.first_state[node]], node): fmpq(1) for node in fed & {*plant.first_state}
    }

    observed, depth = set(net.observed_indices), A.paths().sum(axis=1)
    order = sorted(node_of, key=lambda k: (depth[k], node_of[k] not in observed, k))
    A, drive = A.take(order).columns(order), (B @ S).take(order)
    span, free = drive.mT.orbit(A.mT) if order else (A, [])
    states = [node_of[order[k]] for k in free]
    direct |= {
        (states[row], node_of[order[k]]): gain
        for (row, k), gain in span.entries().items()
        if k != free[row]
    }
    step = net.parameters[SAMPLING_TIME]
    rates = A.take(free) @ span.mT * step
    spread = (drive @ B.take(order).mT).take(free).columns(free) * step
    F, G = _exponential(rates, spread)

    names = [*net.nodes, *_state_names(net.nodes, [net.nodes[plant.owner(k)] for k in extra])]
    links = {key: RationalFunction.constant(gain) for key, gain in direct.items()}
    links |= {(states[j], states[i]): RationalFunction.tap(f, 1) for (i, j), f in F.items()}
    noises = {node: Noise(variance=G[k, k]) for k, node in enumerate(states)}
    pairs = {tuple(sorted((states[i], states[j]))): g for (i, j), g in G.items() if i != j}
    return net.derived(
        _no_text,
        nodes=tuple(names),
        latent=(*net.latent, *names[len(net.nodes) :]),
        links=MappingProxyType(links),
        noise=tuple(noises.get(node, SILENT) for node in range(len(names))),
        covariance=MappingProxyType(dict(sorted(pairs.items()))),
        continuous=False,
        plant=net,
    )


def _exponential(A: Matrix, Q: Matrix) -> tuple[dict[Any, Entry], dict[Any, Entry]]:
    """The entries of F, and of G's upper triangle, that are not zero for lack of a path."""
    exponential, paths = Exponential(A.rows, Q.rows), A.paths()
    shared = paths @ Q.pattern() @ paths.T
    return (
        {(i, j): Entry(exponential, "F", i, j) for i, j in np.argwhere(paths).tolist()},
        {(i, j): Entry(exponential, "G", i, j) for i, j in np.argwhere(np.triu(shared)).tolist()},
    )


def _state_names(taken: tuple[str, ...], owners: list[str]) -> list[str]:
    names = list(taken)
    for owner in owners:
        names.append(next(n for k in count(1) if (n := f"{owner} state {k}") not in names))
    return names[len(taken) :]


def _no_text() -> NoReturn:
    raise LimitError("The samples of a plant in continuous time have no exact text.")


def rounded_document(net: "LDIM") -> dict[str, Any]:
    """The keywords of a plain model with the samples' numbers, rounded, and the same zeros."""
    samples, written = net.sampled, net.to_dict()
    names, lost = samples.nodes, _lost_digits(samples)

    def text(number: Scalar, digits: int | None = None) -> str:
        return _rounded(number, digits) if isinstance(number, Entry) else to_text(number)

    spare = DIGITS + lost if lost > _SPARE_DIGITS else None
    return {
        **{key: written[key] for key in ("every", "sensors") if key in written},
        "nodes": names,
        "latent": samples.latent,
        "parameters": written["parameters"] | {f"exponential_{ROUNDED}": DIGITS},
        "links": {
            f"{names[i]} -> {names[j]}": text(link.numerator[0]) + "/z" * link.delay
            for (i, j), link in sorted(samples.links.items())
        },
        "noise": {
            name: {"variance": text(noise.variance, spare)}
            for name, noise in zip(names, samples.noise, strict=True)
        },
        "covariance": {
            f"{names[i]} <-> {names[j]}": text(value, spare)
            for (i, j), value in samples.covariance.items()
        },
    }


def _lost_digits(samples: "LDIM") -> int:
    """How many digits smaller the variance of a state's noise can be, given the others."""
    noisy = [node for node, noise in enumerate(samples.noise) if not noise.is_silent]
    entries = {(k, k): samples.noise[k].variance for k in noisy} | dict(samples.covariance)
    for bits in limits.PRECISIONS:
        with working_precision(bits):
            G = arb_mat(
                [[to_arb(entries.get((min(i, j), max(i, j)), 0)) for j in noisy] for i in noisy]
            )
            inverse = G.inv(nonstop=True)
            inflation = sum((G[k, k] * inverse[k, k] for k in range(len(noisy))), arb(1))
            if inflation.rel_accuracy_bits() > 0:
                return int(float(inflation.log() / arb(10).log())) + 1
    raise LimitError(
        "The noise all but leaves some combination of the states at rest, and rounding would "
        "disturb it. Reduce the plant's order, or give each state noise."
    )


def _rounded(entry: Entry, digits: int | None) -> str:
    """The nearest double, or so many digits. What cancels, or is too small to write, is 0."""
    for bits in limits.PRECISIONS[:-1]:
        with working_precision(bits + 4 * (digits or 0)):
            ball = entry.to_arb()
            if ball.rel_accuracy_bits() > 4 * (digits or DIGITS) + 4:
                break
    if ball.contains(0):
        return "0"
    if digits is None and sys.float_info.min < abs(float(ball)) < sys.float_info.max:
        return repr(float(ball))
    beyond = abs(ball) < arb(10) ** (DIGITS - limits.DIGITS // 2)
    return "0" if beyond else str(ball.mid().str(digits or DIGITS + 2, radius=False))
