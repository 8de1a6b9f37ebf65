"""The number of wrong answers on data at which an implementation fails.

A sound implementation treats each data set on its own. On each, it gives any one pair a false link
with a chance of at most alpha, and misses a link of any one pair with a chance of at most `MISS`.
Nothing is assumed about how errors within a data set are related. Four kinds of check share `RISK`:

- One pair has a false link in too many of its network's data sets. The count is at most binomial.
- One pair has a missed link in too many. Likewise.
- Over all data sets, the shares of pairs with a false link sum to too much.
- The shares of pairs with a missed link do.

Each share lies in [0, 1] with a mean of at most p, and they are independent. So, for any convex
increasing f, E f(sum) ≤ E f(B) with B binomial, and P(sum ≥ t) ≤ E (B - h)₊ / (t - h) for h < t.
"""

from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import special

RISK = 0.00096
"""A bound on the chance that a sound implementation fails a run of the whole suite."""
MISS = 0.2
"""Reasonable power: the links of a pair are found in at least four data sets out of five."""
_SHARE = RISK / 4


class Tolerance(NamedTuple):
    """A pair fails with this many false links, or misses, in so many data sets of its network."""

    data_sets: int
    false: int
    missed: int

    @classmethod
    def of(cls, alpha: float, pairs: int, linked: int, data_sets: int | None = None) -> "Tolerance":
        """For a suite with so many pairs in all, of which so many are linked.

        By default, with the fewest data sets at which a constant error fails with one to spare.
        """

        def at(runs: int) -> "Tolerance":
            return cls(runs, _too_many(runs, alpha, pairs), _too_many(runs, MISS, linked))

        if data_sets:
            return at(data_sets)
        return next(it for it in map(at, count(2)) if max(it.false, it.missed) < it.data_sets)


EXACT = Tolerance(1, 1, 1)
"""On a model, there is one answer and it must be right."""


def too_large_a_share(data_sets: int, chance: float) -> float:
    """The mean share of pairs in error at which so many data sets fail."""
    at_least = special.bdtrc(np.arange(data_sets), data_sets, chance)
    excess = np.cumsum(at_least[::-1])[::-1]
    return float((np.arange(data_sets) + excess / _SHARE).min() / data_sets)


def _too_many(runs: int, chance: float, pairs: int) -> int:
    """The least count that a binomial reaches, for any of these pairs, within its share of risk."""
    reached = special.bdtrc(np.arange(runs + 1), runs, chance)
    return 1 + int(np.argmax(pairs * reached <= _SHARE))
