"""Geweke's measure by frequency (JASA 77, 1982, and 79, 1984).

Let G(z) take the innovations of all the signals in question, of covariance V, to those of the
signals without the source, of covariance W. On the block of the targets,

    f(ω) = ln( det W det V / |det(G V)|² )        z = exp(iω)

G V is the cross-spectrum of the two innovations, so f is -ln of their squared coherence. It is
never negative, and it is infinite where that cross-spectrum is singular.
"""

from typing import Any

import numpy as np
from flint import acb, arb

from mdexact.algebra.enclosures.balls import Balls, rounding
from mdexact.algebra.precision import UNDERFLOW

_LOGARITHM = rounding(16)
"""The relative error allowed to NumPy's logarithm, which is within 4 units in the last place."""


def geweke_value(product: Any, cross: Any) -> Any:
    """f in plain floats, from det W det V and |det(G V)|."""
    return np.log(product / cross / cross)


@np.errstate(all="ignore")
def geweke(W: Balls, V: Balls, cross: Any) -> Balls:
    """f from the three determinants, which for one target t are the entries [t, t].

    They broadcast. `cross` has a complex `mid`, and a `rad` that bounds the distance from it. The
    radius is infinite where these balls do not bound f.
    """
    product, size = W * V, np.abs(cross.mid)
    value = geweke_value(product.mid, size)
    # Each factor is within 1 ± r of its midpoint, and so its logarithm is within r / (1 - r).
    shares = [part / (1 - part) for part in (product.rad / product.mid, cross.rad / size)]
    radius = (shares[0] + 2 * shares[1]) * (1 + rounding(16)) + _LOGARITHM * (1 + np.abs(value))
    bounded = (2 * product.rad < product.mid) & (2 * cross.rad + UNDERFLOW < size)
    bounded &= np.isfinite(radius)
    return Balls(np.maximum(value, 0), np.where(bounded, radius, np.inf))


def precise_geweke(W: arb, V: arb, cross: acb) -> arb:
    """The same at one frequency, at the working precision."""
    return (W * V / abs(cross) ** 2).log()
