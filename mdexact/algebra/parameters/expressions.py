"""Scalars with free parameters in SymPy, as expressions in plain symbols of the same names."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import sympy

from mdexact.algebra.fields.radicals import number_to_sympy
from mdexact.algebra.parameters.cells import irreducible
from mdexact.algebra.parameters.parametric import (
    FIRST,
    Multivariate,
    Names,
    Parametric,
    Z,
    cleared,
    coefficients,
    fraction,
)
from mdexact.algebra.parameters.surds import InnerRoot, Surd
from mdexact.algebra.polynomials import polynomial


def scalar_to_sympy(scalar: Any) -> sympy.Expr:
    """The exact expression of any scalar that is not deferred."""
    if isinstance(scalar, Surd):
        p, q, unit = _split(scalar)
        return scalar_to_sympy(p) + scalar_to_sympy(q) * unit
    if not isinstance(scalar, Parametric):
        return number_to_sympy(scalar)
    theta = number_to_sympy(scalar.field.generator) if scalar.field else 0
    return _factored(scalar.names, scalar.top, theta) / _factored(scalar.names, scalar.bottom)


def nonzero_denominators(names: Names, scalars: Iterable[Any]) -> Any:
    """The condition that `scalar_to_sympy` of these divides by no zero."""
    parts = (x for c in scalars for x in (_split(c)[:2] if isinstance(c, Surd) else [c]))
    bottoms = irreducible(x.bottom for x in parts if isinstance(x, Parametric))
    return sympy.And(*(sympy.Ne(_expanded(names, f), 0) for f in bottoms if not _definite(f)))


def all_vanish(names: Names, polynomials: list[Multivariate]) -> Any:
    """The condition that these polynomials, none of which is 0, are all 0."""
    common = reduce(lambda a, b: a.gcd(b), polynomials)

    def zero(p: Multivariate) -> Any:
        factors = (f for f in irreducible([p]) if not _definite(f))
        return sympy.Or(*(sympy.Eq(_expanded(names, f), 0) for f in factors))

    return zero(common) | sympy.And(*(zero(p / common) for p in polynomials))


def all_smaller(names: Names, pairs: Iterable[tuple[Multivariate, Multivariate]]) -> Any:
    """The condition that the first of each pair is the smaller in absolute value."""
    return sympy.And(*(abs(_expanded(names, a)) < abs(_expanded(names, b)) for a, b in pairs))


def _definite(p: Multivariate) -> int:
    """1 or -1 if `p` has that sign everywhere, as a constant plus squares; otherwise 0."""
    terms = p.to_dict()
    signs = {c > 0 for c in terms.values()}
    even = not any(power % 2 for powers in terms for power in powers)
    return (1 if True in signs else -1) * (even and len(signs) == 1 and not any(min(terms)))


def _split(surd: Surd) -> tuple[Any, Any, sympy.Expr]:
    """p + q u, where u is the square root or the inner root, whichever needs fewer denominators."""
    A, B, C, radical = _quadratic(surd.root)
    root = -2 * scalar_to_sympy(C) / (scalar_to_sympy(B) + radical)
    forms = [(surd.p - surd.q * B / (2 * A), surd.q / (2 * A), radical), (surd.p, surd.q, root)]
    return min(forms, key=lambda form: sum(_poles(form[:2])))


def _poles(scalars: Iterable[Any]) -> Iterator[int]:
    return (int(c.bottom.total_degree()) for c in scalars if isinstance(c, Parametric))


def _quadratic(root: InnerRoot) -> tuple[Any, Any, Any, sympy.Expr]:
    """A r² + B r + C = 0, and s = 2 A r + B. The smaller root has the s with the sign of B."""
    names = root.names
    C, B, A = coefficients(cleared(names, polynomial([root.constant, root.linear, 1])), Z)
    if _definite(B) < 0:
        A, B, C = -A, -B, -C
    scale = B.coeffs()[-1].q if B else 1
    A, B, C = A * scale, B * scale, C * scale
    middle = _expanded(names, B)
    radical = sympy.sqrt(middle**2 - 4 * _factored(names, A * C))
    a, b, c = (fraction(names, p, p**0) for p in (A, B, C))
    return a, b, c, radical if _definite(B) else sympy.sign(middle) * radical


def _factored(names: Names, p: Multivariate, theta: Any = 0) -> sympy.Expr:
    content, factors = p.factor()
    parts = (_expanded(names, f, theta) ** int(times) for f, times in factors)
    return sympy.Mul(number_to_sympy(content), *parts)


def _expanded(names: Names, p: Multivariate, theta: Any = 0) -> sympy.Expr:
    symbols = [sympy.Symbol(name) for name in names]
    return sympy.Add(
        *(
            number_to_sympy(c)
            * theta ** int(powers[0])
            * sympy.Mul(*(x ** int(k) for x, k in zip(symbols, powers[FIRST:], strict=True)))
            for powers, c in p.terms()
        )
    )
