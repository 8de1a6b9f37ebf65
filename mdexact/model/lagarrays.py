"""A vector autoregression as enclosed arrays: y(t) = Σ coefs[lag - 1] y(t - lag) + u(t)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mdexact.algebra.enclosures.balls import DOUBLES, Balls
from mdexact.algebra.precision import ROUNDING, UNDERFLOW
from mdexact.arrays import Floats
from mdexact.model.process import Process

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM


@dataclass(frozen=True, eq=False)
class LagArrays:
    """Balls that hold a model's exact numbers. An entry is zero if and only if its radius is."""

    coefs: Balls
    """[lag - 1, target, source]. The last lag has a nonzero entry, so there may be no lags."""
    covariance: Balls
    """That of u, which is the innovation of y."""

    @classmethod
    def of_floats(cls, coefs: Floats, covariance: Floats) -> "LagArrays":
        """Enclose the shortest decimal of each double, which is within half a unit of it."""
        return cls(_decimals(coefs), _decimals(covariance))

    @classmethod
    def of(cls, net: "LDIM") -> "LagArrays | None":
        """None unless the model is a numerical, strictly causal autoregression, seen as it is."""
        if net.continuous or net.free_parameters or net.latent or net.sensors or net.every != 1:
            return None
        if net.singular != "nowhere" or not all(noise.filter.is_constant for noise in net.noise):
            return None
        taps = {}
        for (source, target), link in net.links.items():
            b, a = link.delay_form()
            if len(a) > 1 or b[0] != 0:
                return None
            taps.update({(lag, target, source): c for lag, c in enumerate(b[1:]) if c != 0})
        gains = [noise.filter.at_infinity for noise in net.noise]
        white = {(k, k): noise.variance for k, noise in enumerate(net.noise)}
        for (i, j), value in net.covariance.items():
            white[i, j] = white[j, i] = value
        spread = {(i, j): gains[i] * value * gains[j] for (i, j), value in white.items()}
        size, lags = len(net.nodes), max((lag + 1 for lag, _, _ in taps), default=0)
        return cls(DOUBLES.matrix((lags, size, size), taps), DOUBLES.matrix((size, size), spread))

    @cached_property
    def process(self) -> Process[Balls]:
        """The companion form, whose state is y(t - 1), ..., y(t - lags), and whose noise is u."""
        lags, size, _ = self.coefs.shape
        states = lags * size
        parts = self.coefs.mid, self.coefs.rad
        C = Balls(*(part.transpose(1, 0, 2).reshape(size, states) for part in parts))
        A = _exactly(np.eye(states, k=-size))
        if lags:
            A[:size] = C
        B, D = _exactly(np.eye(states, size)), _exactly(np.eye(size))
        return Process(A, B, C, D, self.covariance)


def _decimals(values: Floats) -> Balls:
    return Balls(values, np.where(values == 0, 0, 2 * ROUNDING * np.abs(values) + UNDERFLOW))


def _exactly(values: Floats) -> Balls:
    return Balls(values, np.zeros_like(values))
