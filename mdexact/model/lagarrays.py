"""A vector autoregression as enclosed arrays: y(t) = Σ coefs[lag - 1] y(t - lag) + u(t)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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

    coefs: Any
    """[lag - 1, target, source]. The last lag has a nonzero entry, so there may be no lags."""
    covariance: Any
    """That of u, which is the innovation of y."""

    @classmethod
    def of_floats(cls, coefs: Floats, covariance: Floats) -> "LagArrays":
        """Enclose the shortest decimal of each double, which is within half a unit of it."""
        return cls(_decimals(coefs), _decimals(covariance))

    @classmethod
    def of(cls, net: "LDIM", arithmetic: Any = DOUBLES) -> "LagArrays | None":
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
        coefs = arithmetic.matrix((lags, size, size), taps)
        return cls(coefs, arithmetic.matrix((size, size), spread))

    def process(self, arithmetic: Any = DOUBLES) -> Process[Any]:
        """The companion form, whose state is y(t - 1), ..., y(t - lags), and whose noise is u."""
        lags, size, _ = self.coefs.shape
        states, exactly = np.arange(lags * size), arithmetic.exactly
        C = self.coefs[states // size, np.arange(size)[:, None], states % size]
        A = exactly(np.eye(len(states), k=-size))
        if lags:
            A[:size] = C
        return Process(
            A, exactly(np.eye(len(states), size)), C, exactly(np.eye(size)), self.covariance
        )

    def standardized(self, arithmetic: Any) -> "LagArrays":
        """In units near the deviations of the innovations, where zeros have radii too."""
        units = DOUBLES.exponents(arithmetic.approximate(self.covariance))
        coefs = arithmetic.scaled(self.coefs, -units, units)
        return LagArrays(coefs, arithmetic.scaled(self.covariance, -units, -units))


def _decimals(values: Floats) -> Balls:
    return Balls(values, np.where(values == 0, 0, 2 * ROUNDING * np.abs(values) + UNDERFLOW))
