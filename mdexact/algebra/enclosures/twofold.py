"""Numbers that are sums of two doubles, under NumPy's names, for algorithms with a known error.

Unlike `Wide`, they carry no radius. Each operation errs by under `ROUNDING` of its result, or in a
difference, of the sum of its operands' sizes. With u = 2^-53, a tail is at most u times its head.
So each term that is rounded or left out below costs a few u²: in all, under 4 u² in a difference,
9 u² in a product, 8 u² in a root and 24 u² in a quotient (Dekker, 1971). Underflow adds less than
1e-300, and overflow gives NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats

DTYPE = np.dtype([("head", float), ("tail", float)])
ROUNDING = 2.0**-101
Twofold = NDArray[Any]
_SPLITTER = 2.0**27 + 1


def of(first: Floats, second: Floats, out: Twofold | None = None) -> Twofold:
    """The exact sum."""
    head, tail = two_sum(first, second)
    out = np.empty(head.shape, DTYPE) if out is None else out
    out["head"], out["tail"] = head, tail
    return out


def exactly(floats: Floats) -> Twofold:
    return of(floats, np.zeros(floats.shape))


def ldexp(numbers: NDArray[Any], exponents: NDArray[Any]) -> NDArray[Any]:
    """Times powers of two. Doubles stay doubles."""
    if numbers.dtype != DTYPE:
        return np.ldexp(numbers, exponents)
    return of(np.ldexp(numbers["head"], exponents), np.ldexp(numbers["tail"], exponents))


def rounded(numbers: NDArray[Any]) -> Floats:
    """The nearest doubles. Doubles stay as they are."""
    return numbers["head"] if numbers.dtype == DTYPE else numbers


def subtract(a: Twofold, b: Twofold, out: Twofold | None = None) -> Twofold:
    head, lost = two_sum(a["head"], -b["head"])
    return of(head, lost + (a["tail"] - b["tail"]), out)


def multiply(a: Twofold, b: Twofold, out: Twofold | None = None) -> Twofold:
    head, lost = _two_product(a["head"], b["head"])
    return of(head, lost + (a["head"] * b["tail"] + a["tail"] * b["head"]), out)


def divide(a: Twofold, b: Twofold) -> Twofold:
    first = a["head"] / b["head"]
    back, lost = _two_product(first, b["head"])
    rest = (a["head"] - back - lost) + (a["tail"] - first * b["tail"])
    return of(first, rest / b["head"])


def sqrt(a: Twofold) -> Twofold:
    first = np.sqrt(a["head"])
    back, lost = _two_product(first, first)
    return of(first, (a["head"] - back - lost + a["tail"]) / (2 * first))


def two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and exactly what it lost (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def _two_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded product, and exactly what it lost. Products of halves are exact."""
    product, (a1, a2), (b1, b2) = a * b, _halves(a), _halves(b)
    return product, (a1 * b1 - product + a1 * b2 + a2 * b1) + a2 * b2


def _halves(a: Floats) -> tuple[Floats, Floats]:
    """Two doubles of 26 bits that add up to it (Veltkamp)."""
    spread = _SPLITTER * a
    first = spread - (spread - a)
    return first, a - first
