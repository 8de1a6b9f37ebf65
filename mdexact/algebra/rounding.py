"""Closed forms in decimals, as text or LaTeX. Each is rounded once, from its exact value."""

from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal

from flint import arb, fmpq

from mdexact import limits
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Polynomial, Scalar, exact, to_arb
from mdexact.algebra.fields.roots import rising_precision
from mdexact.algebra.polynomials import RATIONAL
from mdexact.errors import whole_number


def require_digits(digits: object) -> int:
    return whole_number("digits", digits, most=limits.DIGITS)


def rounded_form(value: RationalFunction | Scalar, digits: int, latex: bool) -> str:
    """A scalar, or a function in powers of 1/z whose denominator starts with 1."""
    if not isinstance(value, RationalFunction):
        value = RationalFunction.constant(value)
    shift = value.denominator.degree()
    top, bottom = (_terms(p, shift, digits, latex) for p in (value.numerator, value.denominator))
    if len(bottom) == 1:
        return _sum(top)
    if latex:
        return rf"\frac{{{_sum(top)}}}{{{_sum(bottom)}}}"
    return f"({_sum(top)})/({_sum(bottom)})" if len(top) > 1 else f"{_sum(top)}/({_sum(bottom)})"


def nearest_decimal(scalar: Scalar, digits: int) -> Decimal:
    """With so many significant digits, or fewer if those are exact. A tie goes to the even one."""
    context = Context(digits, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX, traps=[])

    def nearest(number: fmpq) -> Decimal:
        return context.divide(int(number.p), int(number.q))

    if isinstance(scalar := exact(scalar), RATIONAL):
        return nearest(fmpq(scalar))
    for _ in rising_precision(64 + 4 * digits):  # It ends, as an irrational number is no tie.
        ball = to_arb(scalar)
        low, high = nearest(ball.lower().fmpq()), nearest(ball.upper().fmpq())
        if low == high:
            break
    return low.quantize(Decimal((0, (1,), low.adjusted() + 1 - digits)), context=context)


def enclosed_digits(ball: arb, most: int) -> str | None:
    """The longest decimal that every number in the ball rounds to, without its trailing zeros."""
    if not ball.is_finite():
        return None
    middle, radius = ball.mid().fmpq(), ball.rad().fmpq()
    for digits in range(most, 0, -1):
        low, high = (nearest_decimal(middle + side * radius, digits) for side in (-1, 1))
        if low == high:
            return _number(low.normalize(Context(digits, None, MIN_EMIN, MAX_EMAX)), digits, False)
    return None


def _terms(p: Polynomial, shift: int, digits: int, latex: bool) -> list[str]:
    terms = []
    for power, coefficient in reversed(list(enumerate(p.coeffs(), -shift))):
        if coefficient == 0:
            continue
        text = _number(nearest_decimal(coefficient, digits), digits, latex)
        if power:
            delay = f"z^{{{power}}}" if latex else f"z^{power}"
            bare = coefficient == 1 or coefficient == -1
            text = "-" * text.startswith("-") if bare else text + (" " if latex else "*")
            text += delay
        terms.append(text)
    return terms


def _number(number: Decimal, digits: int, latex: bool) -> str:
    if -5 < (exponent := number.adjusted()) < digits:
        return f"{number:f}"
    mantissa = f"{number:e}".partition("e")[0]
    return rf"{mantissa} \cdot 10^{{{exponent}}}" if latex else f"{mantissa}e{exponent}"


def _sum(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ") or "0"
