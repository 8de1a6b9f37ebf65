"""The mean over the unit circle of a rational function that is nonnegative there, as a ball.

The average of n/d at z and at -z is a function of z², with the same mean, the numerator's even part
of n(z) d(-z), and the denominator d(z) d(-z). This is Graeffe's step: it squares every pole, so a
peak of width w is flat after about log2(1/w) steps. Once d stays within a factor 1 ± δ of its
constant term, the mean is the ratio of the constant terms within that factor, as n has one sign.
"""

from flint import arb, arb_poly

from mdexact.algebra.precise import precision
from mdexact.algebra.rational import RationalFunction
from mdexact.algebra.scalars import to_arb

_FIRST_BITS, _GOAL_BITS = 128, 50


def circle_mean(function: RationalFunction) -> arb:
    """To nearly a double's relative accuracy. The function is finite and >= 0 on the circle."""
    if not function:
        return arb(0)
    bits = _FIRST_BITS
    while True:
        with precision(bits):
            mean = _mean(function)
        if mean.rel_accuracy_bits() >= _GOAL_BITS:
            return mean
        bits *= 2


def _mean(function: RationalFunction) -> arb:
    """The whole line if the working precision runs out."""
    parts = function.numerator.coeffs(), function.denominator.coeffs()
    # Both are symmetric about one power of z, which each step leaves in its place.
    centre = (next(k for k, c in enumerate(parts[1]) if c != 0) + len(parts[1]) - 1) // 2
    top, bottom = ([to_arb(c) for c in part] for part in parts)
    while True:
        constant = bottom[centre]
        if constant.rel_accuracy_bits() < _GOAL_BITS:
            return arb(0, float("inf"))
        ripple = sum((abs(c) for k, c in enumerate(bottom) if k != centre), arb(0)) / abs(constant)
        if ripple < 2.0 ** -(_GOAL_BITS + 4):
            return arb_poly(top)[centre] / (constant * arb(1, ripple.upper()))
        mirrored = arb_poly([-c if k % 2 else c for k, c in enumerate(bottom)])
        top, bottom = ((arb_poly(part) * mirrored).coeffs()[::2] for part in (top, bottom))
