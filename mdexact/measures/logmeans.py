"""The mean of ln|p(z)|² over an arc of the unit circle, for a monic polynomial of balls.

For one root r inside the circle, ln|z - r|² = -2 Re Σ (r/z)^k / k, whose integral over the angle is
2 Im Li₂(r/z). A root outside adds ln|r|² to the same for its mirror image. So no peak is too
narrow, and a root on the circle is no special case.

The roots need no enclosures, which are poor for multiple ones. Any guesses are the exact roots of
some q, and the coefficients of p - q bound the error.
"""

from collections.abc import Sequence

from flint import acb, acb_poly, arb, arb_poly, ctx


class LogModulus:
    """ln|p|² on the circle, from guesses at all the roots of p. Use it at one precision."""

    def __init__(self, p: arb_poly, guesses: Sequence[acb]) -> None:
        self.roots = [_off_circle(guess.mid()) for guess in guesses]
        difference = acb_poly(p) - acb_poly.from_roots(self.roots)
        self._gap = sum(map(abs, difference.coeffs()), arb(0)).upper()

    def mean(self, low: arb, high: arb) -> arb:
        """Over the frequencies from `low` to `high`, in cycles a sample."""
        first, last = (acb(-2 * end).exp_pi_i() for end in (low, high))
        width, total = 2 * arb.pi() * (high - low), arb(0)
        for root in self.roots:
            inside = 1 / root.conjugate() if abs(root) > 1 else root
            total += _dilogarithm(inside * last) - _dilogarithm(inside * first)
        return 2 * total / width + self._outside() + self._error(width)

    def whole_mean(self) -> arb:
        """Over the whole circle: by Jensen's formula, Σ ln|r|² over the roots outside it."""
        return self._outside() + self._error(2 * arb.pi())

    def roots_outside(self) -> list[complex] | None:
        """Guesses at the roots outside. Their number is proved, by Rouché's theorem, or None."""
        if not self._gap < self._least(arb(0)):
            return None
        return [complex(root) for root in self.roots if abs(root) > 1]

    def _outside(self) -> arb:
        return sum((2 * abs(root).max(arb(1)).log() for root in self.roots), arb(0))

    def _least(self, reach: arb) -> arb:
        """A lower bound on |q| at the points of the circle that are `reach` from every root."""
        least = arb(1)
        for root in self.roots:
            least *= abs(abs(root) - 1).lower().max(reach)
        return least.lower()

    def _error(self, width: arb) -> arb:
        """A ball round the mean of ln|p/q|² over any arc of this angle."""
        bounds = (self._bound(arb(2) ** -(ctx.prec >> k), width) for k in range(1, 6))
        return arb(0, 2 * min((b.upper() for b in bounds if b.is_finite()), default=arb("inf")))

    def _bound(self, reach: arb, width: arb) -> arb:
        """Away from the roots, |p/q - 1| is small. Near them, the arcs are short.

        Within `reach` of a root lies an angle of at most π reach. Over a set of angle a, any root r
        has -a (1 + ln(π/a)) <= ∫ ln|z - r|, so ln|p| and ln|q| are integrable, whatever p's roots.
        """
        share = self._gap / self._least(reach)
        if not share < 0.5:
            return arb("inf")
        near = sum(not abs(abs(root) - 1) > reach for root in self.roots)
        if not near:
            return 2 * share
        angle = near * arb.pi() * reach
        if not angle < 1:
            return arb("inf")
        below = len(self.roots) * (1 + (arb.pi() / angle).log())
        above = sum(((1 + abs(root)).log() for root in self.roots), self._gap)
        return 2 * share + angle * (below + above) / width


def _off_circle(point: acb) -> acb:
    """The point, or one next to it whose side of the circle this precision can tell."""
    if abs(point) < 1 or abs(point) > 1:
        return point
    return (point * (1 - arb(2) ** (8 - ctx.prec))).mid()


def _dilogarithm(w: acb) -> arb:
    """Im Li₂(w) inside the circle. Next to 1, where Arb meets the cut, it is bounded."""
    distance = abs(1 - w).upper()
    if distance < arb(2) ** -(ctx.prec // 2):
        # Li₂(w) = π²/6 - ln w ln(1 - w) - Li₂(1 - w), and the bound rises with the distance.
        distance = distance.max(arb(2) ** -ctx.prec)
        return arb(0, (2 * distance * (5 - distance.log())).upper())
    return w.polylog(2).imag
