"""When a table of enclosed values is good enough: with six digits of its largest value.

Its small entries get digits of their own only while that costs next to nothing.
"""

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import Balls, rounding
from mdexact.algebra.enclosures.ladder import has_digits, is_cheap, is_fine
from mdexact.arrays import Floats

SMALLEST = 1e-280
"""A radius below this is as good as doubles can hold."""


def largest(table: Balls) -> float:
    """A lower bound on the largest modulus."""
    bounded = np.isfinite(table.rad)
    return float(np.max(np.abs(table.mid[bounded]) - table.rad[bounded], initial=0))


def is_rough(table: Balls) -> NDArray[np.bool_]:
    """The entries that lack six digits of the largest, as far as doubles can hold those."""
    return np.asarray(~has_digits(table.rad, largest(table)) & ~(table.rad <= SMALLEST))


def worth_refining(table: Balls, sizes: Floats, order: int, axes: int) -> NDArray[np.bool_]:
    """The entries for the next rung. Each place on so many leading axes is one problem.

    While they are cheap, entries are held to their own `sizes`.
    """
    vague = ~is_fine(table.rad, sizes) & ~(table.rad <= SMALLEST)
    problems = vague.any(axis=tuple(range(axes, vague.ndim))).sum()
    return np.asarray(vague) if is_cheap(int(problems), order) else is_rough(table)


def narrower(old: Balls, new: Balls) -> Balls:
    """Of two enclosures of the same values, the better at each place."""
    kept = old.rad < np.where(np.isnan(new.rad), np.inf, new.rad)
    return Balls(np.where(kept, old.mid, new.mid), np.where(kept, old.rad, new.rad))


def centred(table: Balls) -> Balls:
    """A ball that holds zero is centred there, so that it shows no false digits."""
    size = np.abs(table.mid)
    bounded = np.isfinite(size + table.rad)
    kept = (size > table.rad) | np.isinf(size)
    around_zero = np.where(bounded, (size + table.rad) * (1 + rounding(16)), np.inf)
    return Balls(np.where(kept, table.mid, 0), np.where(kept & bounded, table.rad, around_zero))
