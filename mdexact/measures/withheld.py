"""What the best predictor loses when one past is withheld, for many pairs at once, in doubles.

Withholding it adds Δ to the covariance of the error in the predicted state, and so c Δ c' to the
error variance of a target c x + noise. Only states that the other pasts leave uncertain count: the
lags of the source in a VAR, and its star in a sparse network (`spectral/riccati/fullpast.py`).
Any other question takes all the states.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from mdexact import limits, progress
from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.arrays import Indices
from mdexact.errors import LimitError
from mdexact.measures.filters import InnovationForm, innovation_form, on_outputs
from mdexact.measures.supports import Pattern
from mdexact.model.lagarrays import LagArrays
from mdexact.model.ldim import LDIM
from mdexact.model.process import Process
from mdexact.model.realization import realize
from mdexact.model.signals import Signal
from mdexact.spectral.riccati.fullpast import FullPastCovariances, has_small_districts
from mdexact.spectral.riccati.innovations import balanced
from mdexact.spectral.riccati.predictor import within_limit

STACK_ENTRIES = 2**18
"""Matrix entries in one stack."""
_ALIKE = 16
"""Stars up to this width share a stack, since a call costs more than their padding."""
_SHARED_NODES = 48
"""Beyond so many nodes, a pair of a network is solved on its own ancestors."""
_DOUBLINGS, _NEGLIGIBLE = 12, 1e-6
"""Powers of F are squared at most so often, or until their norm is this."""
_WORK = "Withholding pasts"


class Withheld(NamedTuple):
    """A stack of predictors that each lack one past, with some targets for each."""

    sources: Indices
    targets: Indices
    """[predictor, target]. It may be padded with signals that were not asked for."""
    F: Balls
    """A - K C, which the predictor's error in the state obeys."""
    excess: Balls
    """Δ."""
    rows: Balls
    """The c of each target."""
    variance: Balls
    """Of each target's error while the past was given, in the units of `rows`."""
    renewal: Balls | None = None
    """Q of Δ = F Δ F' + Q, where Δ is a difference and so may have lost digits."""

    def sharpened(self) -> "Withheld":
        """The same with the small entries of Δ enclosed more narrowly.

        The difference d of the two predicted states has covariance Δ, and is driven by the better
        predictor's innovations through the difference G of the gains. So Q = G V G', and for any n

            Δ = Σ F^k Q F'^k + F^n Δ F'^n,  summed over k < n.

        The sum has no difference of squares, and the last term shrinks the old radius.
        """
        assert self.renewal is not None
        total, power, best = self.renewal, self.F, self.excess
        for _ in range(_DOUBLINGS):
            total, power = total + power @ total @ power.mT, power @ power
            if not (DOUBLES.norm(power) > _NEGLIGIBLE).any():
                break
        total = total + power @ best @ power.mT
        narrower = total.rad < best.rad
        mid, rad = np.where(narrower, total.mid, best.mid), np.where(narrower, total.rad, best.rad)
        return self._replace(excess=Balls(mid, rad))


def withhold(net: LDIM, wanted: Pattern, conditional: bool) -> Iterator[Withheld]:
    """Stacks that cover the pairs [source, target] that are `wanted`."""
    if not wanted.any():
        return iter(())
    if not conditional:
        return _from_pairs(net, wanted)
    if net.lag_arrays is not None:
        return _from_lags(_standardized(net.lag_arrays), wanted)
    return (_from_stars if has_small_districts(net) else _from_all_states)(net, wanted)


def _from_lags(arrays: LagArrays, wanted: Pattern) -> Iterator[Withheld]:
    """The state is the source's lags, which are certain while its past is given.

    They are seen in the equations of its children, and the noises that are correlated with those,
    or with its own, tell something too. Any other equation is mere padding.
    """
    lags, size, _ = arrays.coefs.shape
    _, district = connected_components(arrays.covariance.rad > 0, directed=False)
    own = np.eye(size, dtype=bool)
    star = (wanted | own).astype(np.float32) @ (district[:, None] == district) > 0
    sources, widths = np.flatnonzero(wanted.any(axis=1)), star.sum(axis=1)
    kinds = np.frexp(np.maximum(widths[sources], _ALIKE) - 1)[1]
    stacks = [
        chosen
        for kind in np.unique(kinds)
        for chosen in _split(sources[kinds == kind], max(2 ** int(kind), lags))
    ]
    for chosen in progress.track(stacks, _WORK):
        width = widths[chosen].max()
        outputs = np.argsort(2 - star[chosen] - own[chosen], axis=1)[:, :width]
        C = arrays.coefs[np.arange(lags), outputs[:, :, None], chosen[:, None, None]]
        S = arrays.covariance[outputs[:, :, None], outputs[:, None, :]]
        A = _exactly(np.tile(np.eye(lags, k=-1), (len(chosen), 1, 1)))
        A[:, 0] = C[:, 0]
        B, D = _exactly(np.eye(lags, 1) * np.eye(1, width)), _exactly(np.eye(width))
        process = Process(A, B, C, D, S)
        form = innovation_form(process, outputs != chosen[:, None])
        yield Withheld(chosen, outputs[:, 1:], _loop(form), form.P, C[:, 1:], _diagonal(S)[:, 1:])


def _from_stars(net: LDIM, wanted: Pattern) -> Iterator[Withheld]:
    """Feedthroughs carry the errors of a star to targets outside it."""
    full_past, sources = FullPastCovariances(net), np.flatnonzero(wanted.any(axis=1))
    variance = _diagonal(full_past.V)
    for stars in full_past.stars(sources.tolist()):
        chosen, signals = sources[stars.chosen], stars.signals[:, None, :]
        targets = _padded(wanted[chosen])
        fewer = innovation_form(stars.system, stars.given)
        more = innovation_form(stars.system, np.ones_like(stars.given))
        T = full_past.T[targets[:, :, None], signals] * (signals >= 0) @ stars.loop
        units = DOUBLES.exponents(variance.mid[targets][..., None, None])[..., 0]
        rows = DOUBLES.scaled(T, -units, stars.exponents) @ stars.system.C
        scaled = variance[targets] * np.ldexp(1.0, -2 * units)
        excess, renewal = fewer.P - more.P, _renewal(more.K - fewer.K, more.V)
        yield Withheld(chosen, targets, _loop(fewer), excess, rows, scaled, renewal)


def _from_all_states(net: LDIM, wanted: Pattern) -> Iterator[Withheld]:
    process, everyone = _process(net), np.arange(len(wanted))
    sources = np.flatnonzero(wanted.any(axis=1))
    _require_within_reach(len(sources), process)
    more = innovation_form(process, everyone >= 0)
    for chosen in progress.track(_split(sources, max(process.B.shape)), _WORK):
        fewer, targets = (
            innovation_form(process, everyone != chosen[:, None]),
            _padded(wanted[chosen]),
        )
        rows, variance = process.C[targets], _diagonal(more.V)[targets]
        excess, renewal = fewer.P - more.P, _renewal(more.K - fewer.K, more.V)
        yield Withheld(chosen, targets, _loop(fewer), excess, rows, variance, renewal)


def _from_pairs(net: LDIM, wanted: Pattern) -> Iterator[Withheld]:
    """Without conditioning, the two directions of a pair share the predictor from both pasts."""
    pairs, nodes = np.argwhere(np.triu(wanted | wanted.T)), np.arange(len(wanted))
    if len(nodes) <= _SHARED_NODES or wanted.sum() == len(nodes) * (len(nodes) - 1):
        yield from _among(_process(net), nodes, pairs, wanted, progress.track)
        return
    for pair in progress.track(list(pairs), _WORK):
        process, _ = balanced(within_limit(realize(net, [*map(Signal, pair.tolist())])))
        yield from _among(process, pair, np.array([[0, 1]]), wanted, lambda stacks, _: stacks)


def _among(
    process: Process[Balls], nodes: Indices, pairs: Indices, wanted: Pattern, track: Any
) -> Iterator[Withheld]:
    """These pairs of the outputs of a process, which are the signals `nodes`."""

    def predictor(outputs: Indices) -> InnovationForm:
        return innovation_form(on_outputs(process, outputs), outputs >= 0)

    _require_within_reach(len(pairs), process)
    order, states = max(process.B.shape), process.A.shape[-1]
    F, P = (_exactly(np.zeros((len(nodes), states, states))) for _ in range(2))
    K = _exactly(np.zeros((len(nodes), states, 1)))
    for outputs in _split(np.unique(pairs), order):
        alone = predictor(outputs[:, None])
        F[outputs], P[outputs], K[outputs] = _loop(alone), alone.P, alone.K
    for chosen in track(_split(pairs, order), _WORK):
        both = predictor(chosen)
        which, side = np.nonzero(wanted[nodes[chosen[:, ::-1]], nodes[chosen]])
        sources, targets = chosen[which, 1 - side], chosen[which, side]
        rows, variance = process.C[targets][:, None], both.V[which, side, side][:, None]
        excess = P[targets] - both.P[which]
        renewal = _renewal(both.K[which] - K[targets] * np.eye(2)[side, None], both.V[which])
        ends = nodes[sources], nodes[targets][:, None]
        yield Withheld(*ends, F[targets], excess, rows, variance, renewal)


def _require_within_reach(equations: int, process: Process[Balls]) -> None:
    states = process.A.shape[-1]
    if equations * states**3 > limits.SEARCH_WORK:
        raise LimitError(
            f"All pairs would take {equations} Riccati equations of {states} states, which is "
            "beyond the limit. Ask mx.granger for the pairs that matter."
        )


def _process(net: LDIM) -> Process[Balls]:
    if net.lag_arrays is not None:
        return _standardized(net.lag_arrays).process
    return balanced(within_limit(realize(net)))[0]


def _standardized(arrays: LagArrays) -> LagArrays:
    """In units near the deviations of the innovations. The measures do not depend on them."""
    units = DOUBLES.exponents(arrays.covariance.mid)
    coefs, S = arrays.coefs, arrays.covariance
    scaled = DOUBLES.scaled(coefs, -units, units), DOUBLES.scaled(S, -units, -units)
    kept = zip(scaled, (coefs, S), strict=True)
    return LagArrays(*(Balls(new.mid, new.rad * (old.rad > 0)) for new, old in kept))


def _renewal(gains: Balls, V: Balls) -> Balls:
    return gains @ V @ gains.mT


def _loop(form: InnovationForm) -> Balls:
    return form.whitening().A


def _split(items: Indices, order: int) -> list[Indices]:
    """Stacks of square matrices of this order that fit in memory."""
    step = max(1, STACK_ENTRIES // order**2)
    return [items[start : start + step] for start in range(0, len(items), step)]


def _padded(pattern: Pattern) -> Indices:
    """The true columns of each row, followed by others up to a common width."""
    return np.argsort(~pattern, axis=1, kind="stable")[:, : pattern.sum(axis=1).max()]


def _diagonal(matrix: Balls) -> Balls:
    every = np.arange(matrix.shape[-1])
    return matrix[..., every, every]


def _exactly(values: NDArray[Any]) -> Balls:
    return Balls(values, np.zeros_like(values))
