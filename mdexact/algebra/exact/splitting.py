"""Factor a polynomial exactly into its roots inside and outside the unit circle."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import combinations, count, product
from math import comb, gcd, lcm
from typing import Any

from flint import acb, acb_poly, arb, ctx, fmpq, fmpq_mpoly_ctx, fmpq_poly

from mdexact import limits
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.deferred import Deferred
from mdexact.algebra.exact.scalars import Polynomial, reverse, to_arb
from mdexact.algebra.fields.conjugates import Rows
from mdexact.algebra.fields.modular import size_of
from mdexact.algebra.fields.numberfield import NumberField, adjoin, common_field, require_degree
from mdexact.algebra.fields.roots import Imprecise, isolated_roots, rising_precision
from mdexact.algebra.polynomials import evaluate, monic, polynomial
from mdexact.algebra.polynomials import gcd as common_divisor
from mdexact.algebra.precision import working_precision
from mdexact.algebra.work import spend
from mdexact.errors import LimitError

_EAGER_DEGREE = 4


def stable_factor(
    p: Polynomial, max_degree: int = limits.JOINED_DEGREE, operations: int = 0
) -> Polynomial:
    """The monic factor with the roots inside the circle, of a palindromic `p` with none on it.

    Roots at 0 are ignored. The coefficients lie in one field. Where that could have a degree above
    `max_degree` over Q, a `LimitError` comes before the work. So it does where its numbers are too
    long for so many `operations`.
    """
    field, coefficients = common_field(reverse(p).coeffs())
    p = monic(polynomial(coefficients))
    if p != reverse(p) or circle.locate(p).on:
        raise ValueError("The polynomial must be palindromic, with no root on the unit circle.")
    step, p = _deflated(p)
    stable, mixed = polynomial([1]), list[tuple[int, Polynomial, int, int]]()
    for factor, times in irreducible_factors(p, field):
        inside = factor.degree() - circle.locate(factor).outside
        mirror = monic(reverse(factor))
        if inside == factor.degree():
            stable *= factor**times
        elif inside and all(mirror != seen[1] for seen in mixed):
            choices = 2**inside if mirror == factor else comb(factor.degree(), inside)
            require_degree(choices * (field.degree if field else 1), max_degree)
            mixed.append((choices, factor, inside, times))
    for choices, factor, inside, times in sorted(mixed, key=lambda piece: piece[0]):
        require_degree(choices * (field.degree if field else 1), max_degree)
        field, part = _inside_part(factor, inside, field, operations)
        if factor != reverse(factor):
            part *= monic(reverse(factor // part))
        stable *= part**times
    if field is not None:
        stable = polynomial(field.element(field.coordinates(c)) for c in stable.coeffs())
    if stable * reverse(stable) != p * stable[0] or not circle.all_inside(stable):
        raise AssertionError("The stable factor failed its exact confirmation.")
    return _inflated(stable, step)


def irreducible_factors(p: Polynomial, field: NumberField | None) -> list[tuple[Polynomial, int]]:
    """The monic irreducible factors of `p` over `field` (None is Q), with their multiplicities."""
    if field is None:
        return [(monic(factor), times) for factor, times in p.factor()[1]]
    return [(f, times) for part, times in squarefree_parts(p) for f in _trager(part, field)]


def squarefree_parts(p: Polynomial) -> Iterator[tuple[Polynomial, int]]:
    """For each multiplicity that occurs, the monic polynomial with the roots that have it."""
    layers = []
    while p.degree() > 0:
        repeated = p.gcd(p.derivative())
        layers.append(monic(p // repeated))
        p = repeated
    for times, layer in enumerate(layers, start=1):
        part = layer // layers[times] if times < len(layers) else layer
        if part.degree() > 0:
            yield part, times


def _trager(p: Polynomial, field: NumberField) -> list[Polynomial]:
    """Factor the norm of p(x + kθ) over Q, for a k that leaves it squarefree."""
    if p.degree() == 1:
        return [p]
    ring = fmpq_mpoly_ctx.get(("x", "t"))
    x, t = ring.gens()
    terms = [evaluate(field.coordinates(c), t) for c in p.coeffs()]
    bits = max(size_of(field.coordinates(c)) for c in (*p.coeffs(), field.generator**field.degree))
    for k in count():
        spend((p.degree() * field.degree) ** 2 * bits / 3000)
        shifted = sum(term * (x + k * t) ** power for power, term in enumerate(terms))
        norm = evaluate(field.modulus, t).resultant(shifted, "t").to_dict()
        size = p.degree() * field.degree
        factors = fmpq_poly([norm.get((power, 0), 0) for power in range(size + 1)]).factor()[1]
        if all(times == 1 for _, times in factors):
            break
    if len(factors) == 1:
        return [p]
    back, found = polynomial([-k * field.generator, 1]), []
    for factor, _ in factors:
        remainder = polynomial([])
        for c in reversed(factor.coeffs()):
            remainder = (remainder * back + c) % p
        found.append(common_divisor(p, remainder))
    return found


def _inside_part(
    p: Polynomial, inside: int, field: NumberField | None, operations: int
) -> tuple[Any, Polynomial]:
    """The extension of `field`, and the factor of the monic squarefree `p` with its inner roots.

    The conjugates of that factor are among the other choices of as many roots: one from each
    reciprocal pair, if `p` is palindromic.
    """
    paired = p == reverse(p)
    terms = [field.coordinates(c) if field else fmpq_poly([c]) for c in p.coeffs()]
    scale = lcm(*(int(term.denom()) for term in terms))  # times a product of roots, it is integral

    def conjugates() -> Rows:
        rows: list[list[acb]] = []
        for theta in field.conjugates() if field else [acb(0)]:
            values = [acb_poly(term)(theta) for term in terms]
            if paired:
                choices = list(product(*_reciprocal_pairs(values)))
            else:
                roots = sorted(isolated_roots(values), key=lambda root: abs(root).mid())
                choices = list(combinations(roots, inside))
            if not rows and not all(abs(root) < 1 for root in choices[0]):
                raise Imprecise
            for choice in choices:
                lower = acb_poly.from_roots(list(choice)).coeffs()[:-1]
                rows.append([theta, *(c * scale for c in lower)])
        return rows

    extension, lower = adjoin(field, conjugates, operations)
    return extension, polynomial([*(c / fmpq(scale) for c in lower), 1])


def _reciprocal_pairs(palindrome: list[acb]) -> list[list[acb]]:
    """The roots r and 1/r, the smaller first, from those of a polynomial in w = z + 1/z."""
    middle = len(palindrome) // 2
    w = acb_poly([0, 1])
    folded, before, current = acb_poly([palindrome[middle]]), acb_poly([2]), w
    for c in palindrome[middle + 1 :]:
        folded += current * c
        before, current = current, w * current - before
    pairs = []
    for total in isolated_roots(folded.coeffs()):
        square = total * total - 4
        gap = square.sqrt() if square.real.mid() > 0 else (-square).sqrt() * acb(0, 1)
        pairs.append(sorted([(total + gap) / 2, (total - gap) / 2], key=lambda r: abs(r).mid()))
    return pairs


def deferred_stable_factor(p: Polynomial) -> Polynomial:
    """`stable_factor(p)`, with `Deferred` coefficients unless its field is small."""
    with suppress(LimitError):
        return stable_factor(p, _EAGER_DEGREE)
    step, folded = _deflated(reverse(p))
    parts = list(squarefree_parts(folded))
    solved = cache(lambda: stable_factor(p))

    @cache
    def balls(precision: int) -> list[arb]:
        for _ in rising_precision(2 * precision):
            with suppress(Imprecise):
                roots = [
                    pair[0]
                    for part, times in parts
                    for pair in _reciprocal_pairs([acb(to_arb(c)) for c in part.coeffs()]) * times
                ]
                if all(abs(r) < 1 and r.rel_accuracy_bits() > precision for r in roots):
                    break
        with working_precision(precision + len(roots)):
            return [c.real for c in acb_poly.from_roots(roots).coeffs()]

    def coefficient(k: int) -> Deferred:
        return Deferred(lambda: balls(max(ctx.prec, 128))[k], lambda: solved()[k * step])

    return _inflated(polynomial([*map(coefficient, range(folded.degree() // 2)), 1]), step)


def _deflated(p: Polynomial) -> tuple[int, Polynomial]:
    """The largest k, and the q, with p(z) = q(z^k). Seasonal spectra have a large k."""
    step = gcd(*(k for k, c in enumerate(p.coeffs()) if c != 0)) or 1
    return step, polynomial(p.coeffs()[::step])


def _inflated(q: Polynomial, step: int) -> Polynomial:
    return polynomial(c for term in q.coeffs() for c in (term, *[0] * (step - 1)))
