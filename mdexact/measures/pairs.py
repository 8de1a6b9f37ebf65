"""Granger causality of all pairs, in time and by frequency.

With F, Δ, c and V as in `withheld.py`, the error of a target without the source's past is
W = V + c Δ c'. That predictor is the best, so its later errors are uncorrelated with its present
ones, and this fixes the cross-spectrum in Geweke's formula:

    (G V)[t, t] = V - c (zI - F)^-1 F Δ c'

Both differ from V by a quadratic form in c, so a weak link loses no digits. The few pairs that
doubles leave wide are taken one at a time, at a higher precision or by a proof that they are zero.
"""

import numpy as np
from numpy.typing import NDArray

from mdexact import progress
from mdexact.algebra.enclosures.balls import DOUBLES, Balls, rounding
from mdexact.algebra.enclosures.discs import Discs, complex_balls, real_balls
from mdexact.algebra.enclosures.resolvent import response
from mdexact.algebra.precision import UNDERFLOW
from mdexact.arrays import Floats
from mdexact.errors import LimitError
from mdexact.measures.frequencies import circle_points
from mdexact.measures.geweke import geweke
from mdexact.measures.granger import Granger, Groups
from mdexact.measures.supports import Pattern, Supports
from mdexact.measures.withheld import STACK_ENTRIES, Withheld, withhold
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import indicators
from mdexact.oracle.structure import time_graph

_DIGITS = 2e-7
"""The widest radius from doubles that is kept, as a share of the value or of the pair's measure."""
_FEW_STATES, _SQUARINGS = 32, 24
_NAMED = 8
"""Pairs that one note lists."""


def all_granger(
    net: LDIM, frequencies: Floats | None, conditional: bool
) -> tuple[Floats, Floats, tuple[str, ...]]:
    """Values, their radii, and notes. The arrays are [source, target], then frequency if given."""
    wanted = _unseparated(net, conditional)
    shape = wanted.shape if frequencies is None else (*wanted.shape, len(frequencies))
    found = Balls(np.zeros(shape), np.zeros(shape))
    wide, short = wanted.copy(), np.zeros_like(wanted)
    points = None if frequencies is None else circle_points(frequencies)
    with np.errstate(all="ignore"):
        for stack in withhold(net, wanted, conditional):
            measures, narrow, falls_short = _enclose(stack, points)
            kept = wanted[stack.sources[:, None], stack.targets]
            if stack.renewal is not None and not narrow[kept].all():
                measures, narrow, falls_short = _enclose(stack.sharpened(), points)
            pairs = stack.sources[np.nonzero(kept)[0]], stack.targets[kept]
            found[pairs] = measures[kept]
            wide[pairs], short[pairs] = ~narrow[kept], falls_short[kept]
    for source, target in progress.track(np.argwhere(wide).tolist(), "Raising the precision"):
        try:
            found[source, target] = _alone(net, source, target, frequencies, conditional)
        except LimitError:
            if not np.isfinite(found.rad[source, target]).all():
                raise
        pair = found[source, target]
        wide[source, target] = _is_rough(pair.mid, pair.rad)
    diagonal = np.diag_indices(len(wanted))
    found.mid[diagonal] = found.rad[diagonal] = np.nan
    return found.mid, found.rad, _notes(net, short, wide)


def _unseparated(net: LDIM, conditional: bool) -> Pattern:
    """The pairs [source, target] that the graph does not prove to be zero."""
    size = len(net.observed)
    linked = Supports(net).whitening
    if not conditional and not (net.lag_arrays is not None and linked.all()):
        graph = time_graph(net)
        reached = (graph.reached(target, graph.pasts(1 << target)) for target in range(size))
        linked = indicators([graph.nodes_in(vertices)[0] for vertices in reached], size)
    return linked.T & ~np.eye(size, dtype=bool)


def _enclose(stack: Withheld, points: Discs | None) -> tuple[Balls, Pattern, Pattern]:
    """The measures of a stack, which of them are narrow, and whose mean is proved to fall short."""
    inverse = real_balls(1 / complex_balls(stack.variance))
    rows, weighted = stack.rows, stack.rows * inverse[..., None]
    loss = ((rows @ stack.excess)[..., None, :] @ weighted[..., None])[..., 0, 0]
    in_time = _log_of_one_plus(loss)
    least = in_time.mid - in_time.rad
    if points is None:
        return in_time, in_time.rad < _DIGITS * least, np.zeros(loss.shape, bool)
    drive, shape = stack.F @ stack.excess, (*loss.shape, points.shape[0])
    spectra, reach = Balls(np.empty(shape), np.empty(shape)), np.zeros(loss.shape)
    step = max(1, 4 * STACK_ENTRIES // (loss.mid.size * min(rows.shape[1:])))
    for start in range(0, points.shape[0], step):
        shift = _quadratic_forms(stack.F, drive, rows, weighted, points[start : start + step])
        spectra[..., start : start + step] = _by_frequency(loss[..., None], shift)
        reach = np.maximum(reach, np.abs(shift.mid).max(axis=-1))
    narrow = (spectra.rad < _DIGITS * np.maximum(spectra.mid, least[..., None])).all(axis=-1)
    # A zero outside the circle takes a shift of 1 somewhere on it. Large systems wait for a hint.
    suspects = (reach > 0.5) | (rows.shape[-1] <= _FEW_STATES)
    return spectra, narrow & (least > 0), _has_zero_outside(stack, drive, weighted, suspects)


def _quadratic_forms(F: Balls, drive: Balls, rows: Balls, weighted: Balls, points: Discs) -> Discs:
    """c (zI - F)^-1 F Δ c' / V as [predictor, target, point]. Many targets share one response."""
    count, targets, states = rows.shape
    if targets < states:
        forms = response(F, drive @ weighted.mT, rows, points).diagonal(-2, -1).mT
        return forms
    identity = np.broadcast_to(np.eye(states), F.shape)
    shared = response(F, drive, Balls(identity, np.zeros(F.shape)), points)
    products = rows[..., :, None] * weighted[..., None, :]
    left = Balls(*(part.reshape(count, targets, -1) for part in (products.mid, products.rad)))
    right = Discs(*(part.reshape(count, -1, states**2) for part in (shared.mid, shared.rad)))
    return (right @ left.mT).mT


def _by_frequency(loss: Balls, shift: Discs) -> Balls:
    """Geweke's formula in units of V, or its first order, loss + 2 Re shift, if that is narrower.

    For |x| <= 1/2, ln(1 + x) is within |x|² of x.
    """
    one = Balls(np.ones(()), np.zeros(()))
    full = geweke(loss + one, one, 1 - shift)
    a, b = np.abs(loss.mid) + loss.rad, shift.size_bound
    linear = real_balls(shift) * np.array(2.0) + loss
    rad = (linear.rad + a * a + 2 * b * b) * (1 + rounding(8)) + UNDERFLOW
    better = (rad < full.rad) & (a < 0.5) & (b < 0.5)
    mid = np.where(better, np.maximum(linear.mid, 0), full.mid)
    return Balls(mid, np.where(better, rad, full.rad))


def _log_of_one_plus(loss: Balls) -> Balls:
    """The true loss is not negative, and there the slope of the logarithm is at most 1."""
    value = np.log1p(np.maximum(loss.mid, 0))
    slope = 1 / (1 + np.maximum(loss.mid - loss.rad, 0))
    rad = (loss.rad * slope + rounding(16) * value) * (1 + rounding(8)) + UNDERFLOW
    return Balls(value, np.where(np.isfinite(rad), rad, np.inf))


def _has_zero_outside(
    stack: Withheld, drive: Balls, weighted: Balls, suspects: Pattern
) -> NDArray[np.bool_]:
    """Where (G V)[t, t] provably has a zero outside the circle, so that the mean falls short.

    F is stable, so such zeros are the unstable eigenvalues of M = F + F Δ c' c / V. There is one
    if the trace of some power of M exceeds its order, and none if a power has a norm below 1.
    """
    proved, states = np.zeros(suspects.shape, bool), stack.F.shape[-1]
    gains, places = weighted @ drive.mT, np.argwhere(suspects)
    step = max(1, STACK_ENTRIES // max(states, 1) ** 2)
    for start in range(0, len(places), step):
        which, target = places[start : start + step].T
        M = stack.F[which] + gains[which, target][:, :, None] * stack.rows[which, target][:, None]
        for _ in range(_SQUARINGS):
            M = M @ M
            mid, rad = (np.diagonal(part, 0, -2, -1) for part in (M.mid, M.rad))
            error = (rad + rounding(states) * np.abs(mid)).sum(axis=-1)
            unstable = np.abs(mid.sum(axis=-1)) > 1.01 * (states + error)
            proved[which[unstable], target[unstable]] = True
            still_open = ~unstable & (DOUBLES.norm(M) >= 1) & np.isfinite(error)
            M, which, target = M[still_open], which[still_open], target[still_open]
            if not len(which):
                break
    return proved


def _alone(
    net: LDIM, source: int, target: int, frequencies: Floats | None, conditional: bool
) -> Balls:
    """One pair, at whatever precision it needs."""
    names = net.observed
    given = [name for k, name in enumerate(names) if conditional and k not in (source, target)]
    pair = Granger(net, Groups((names[source],), (names[target],), tuple(given)), frequencies)
    if pair.spectrum is not None and pair.radius is not None:
        return Balls(pair.spectrum, pair.radius)
    low, high = pair.enclosure
    radius = max(high - pair.value, pair.value - low)
    return Balls(np.array(pair.value), np.array(radius and np.nextafter(radius, np.inf)))


def _is_rough(values: Floats, radius: Floats) -> bool:
    """Whether a pair lacks six digits beside its largest value, as far as doubles can hold them."""
    largest = np.max(values, where=np.isfinite(values), initial=0)
    return not np.all(radius <= 1e-6 * largest + np.finfo(float).tiny)


def _notes(net: LDIM, short: Pattern, wide: Pattern) -> tuple[str, ...]:
    def named(pairs: Pattern) -> str:
        places = np.argwhere(pairs)
        names = ", ".join(f"{net.observed[s]} -> {net.observed[t]}" for s, t in places[:_NAMED])
        return names + (f" and {len(places) - _NAMED} more" if len(places) > _NAMED else "")

    notes = []
    if short.any():
        notes.append(
            f"The mean over all frequencies falls short of the measure in time for {named(short)}: "
            "the cross-spectrum of the target's innovations, with and without the source, has a "
            "zero outside the unit circle. mx.granger decides this for any one pair."
        )
    if wide.any():
        notes.append(
            f"Within the limits on precision, fewer than six digits were proved for {named(wide)}. "
            "The radii hold, and are infinite where the measure itself may be."
        )
    return tuple(notes)
