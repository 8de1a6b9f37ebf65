"""Where the roots of a real polynomial in s lie against the imaginary axis, decided exactly.

Cayley's map z = (1 + s)/(1 - s) takes the axis to the unit circle, and its left to the inside.
"""

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.scalars import Polynomial
from mdexact.algebra.polynomials import polynomial


def locate(p: Polynomial) -> circle.Location:
    """Count the distinct roots of the nonzero polynomial `p` on the axis, and right of it."""
    image, power = polynomial([]), polynomial([1])
    for c in reversed(p.coeffs()):
        image, power = (
            image * polynomial([-1, 1]) + power * polynomial([c]),
            power * polynomial([1, 1]),
        )
    on, outside = circle.locate(image)
    return circle.Location(on, outside + (image.degree() < p.degree()))  # s = 1 goes to infinity.


def describe_rightmost_root(p: Polynomial) -> str:
    """Text such as "s = 0" for the root of largest real part. For messages only."""
    roots = circle.approximate_roots(p // p.gcd(p.derivative()))
    return circle.root_text(max(roots, key=lambda root: root.real, default=0), 6, "s")
