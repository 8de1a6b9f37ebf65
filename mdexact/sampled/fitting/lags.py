"""The lags of each link.

A link gets one unbroken run of lags, its delay and its length, by Schwarz's criterion. That is
strict, so a term hardly ever enters by chance, and the intervals of those that do still cover.
It also drops terms that are real but weak, as in a decaying tail or a dense network. Those show
when they are pooled, so all runs then grow together while the added terms jointly matter.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.design import Design
from mdexact.sampled.fitting.structure import Mask, Outline, Structure
from mdexact.sampled.fitting.views import View
from mdexact.sampled.inference.selection.tuning import PROXY_SHARE

ROWS_A_TERM = 3
"""No equation is given more terms than the rows over this."""
GROWTH_LEVEL = 0.005
"""The chance that terms without effect pass as a pool."""
CROWDING = 7
"""Where most terms of a pool entered alone, the rest are likely real and cost little. The level
rises to their share to this power, which is about `GROWTH_LEVEL` at one half."""
LEAST_MEAN_GAIN = 1.25, 4
"""A pool also needs a mean χ² of a + b terms / rows, with all the model's terms. Those without
effect have 1, and few rows must not carry many."""
MOST_SWEEPS = 5


def choose_structure(views: list[View], links: Outline, reach: int, fixed: bool) -> Structure:
    """Up to `reach`. Unless the graph is `fixed`, the links that it lacks are a pool too."""
    terms = np.zeros((reach + 1, *links.pasts.shape), bool)
    for view in views:
        view.series.require(1, int(links.presents.sum(axis=1).max()) + 1)
        search = _Search(view, links, reach)
        own = strong = search.start
        for target in np.flatnonzero(view.targets).tolist():
            search.choose_runs(target, own[:, target])
        while (grown := search.grown(own, strong, fixed)) is not None:
            own = grown
        terms |= search.shared_by_twins(own) & view.targets[:, None]
    return Structure(terms[: _longest(terms) + 1], links.blocks)


class _Search:
    """Scores sets of terms [lag, target, column], all on the same rows."""

    def __init__(self, view: View, links: Outline, reach: int) -> None:
        design = view.series.design(reach, view.weights.common)
        self._links, self._reach, (self._size, self._width) = links, reach, links.pasts.shape
        self._gram, self._spare = design.moments.gram, design.rows - design.moments.spent
        self._driven = view.targets & ~design.inputs[: self._size]
        self._most = max(self._spare // ROWS_A_TERM, 1)
        self._inflation = np.ones(self._size)
        """For each node, the factor by which the variance that changes yet inflates a χ²."""
        self.start = self._common_orders()
        self._inflation = _inflation(design, self.start)

    def _common_orders(self) -> Mask:
        """The start: for each node, as many lags of all its sources as Akaike's criterion picks."""
        terms = self._links.with_lags(self._reach).terms
        for target in range(self._size):
            counts = terms[:, target].sum(axis=1).cumsum()
            counts = counts[: max(np.count_nonzero(counts <= self._most), 1)]
            gains = self._gains(target, np.flatnonzero(terms[:, target])[: counts[-1]])
            terms[1 + (gains[counts] - 2 * counts).argmax() :, target] = False
        return terms

    def choose_runs(self, target: int, chosen: Mask) -> None:
        """Give each source in turn its best run given the others, in `chosen` [lag, source]."""
        for _ in range(MOST_SWEEPS):
            before = chosen.copy()
            for source in np.flatnonzero(self._links.pasts[target]).tolist():
                chosen[1:, source] = False
                chosen[self._best_run(target, source, np.flatnonzero(chosen)), source] = True
            if (chosen == before).all():
                return

    def _best_run(self, target: int, source: int, given: Indices) -> slice:
        reach, steps = self._reach, np.arange(self._reach)
        own = np.append(source + self._width * (steps + 1), target)
        across = self._gram[given[:, None], own]
        explained = across.T @ regression.slopes(self._gram[given[:, None], given], across)
        # Row k of `runs` lists the lags from k + 1 on, then padding, then the target.
        padded = np.eye(2 * reach + 1)
        places = np.append(steps, 2 * reach)
        padded[places[:, None], places] = (
            regression.ridged(self._gram[own[:, None], own]) - explained
        )
        ends = steps[:, None] + steps
        runs = np.column_stack([ends, np.full(reach, 2 * reach)])
        factors = regression.root(regression.block(padded, runs))
        gains = self._chi_squares(target, factors[:, -1], len(given))[:, 1:]
        # A run also pays for its place, since a late one is the best of many.
        net = gains - np.log(self._spare) * (steps + 1) - 2 * np.log(steps + 1)[:, None]
        net[(ends >= reach) | (steps >= max(self._most - len(given), 1))] = -np.inf
        first, extra = divmod(int(net.argmax()), reach)
        required = self._links.delayed[target, source]
        if not required and (net[first, extra] <= 0 or len(given) >= self._most):
            return slice(0)
        return slice(first + 1, first + extra + 2)

    def shared_by_twins(self, terms: Mask) -> Mask:
        """Nodes of a block whose errors nearly coincide get the same terms. Or else their small
        difference, on which others may depend, would get dynamics that the data do not have."""
        errors = _errors(self._gram, terms)
        covariance = errors @ self._gram @ errors.T
        alike = covariance**2 > PROXY_SHARE * np.outer(*[covariance.diagonal()] * 2)
        labels = connected_components(alike & (self._links.blocks[:, None] == self._links.blocks))[
            1
        ]
        return np.asarray((labels[:, None] == labels) @ terms.astype(np.float32) > 0)

    def grown(self, terms: Mask, strong: Mask, fixed: bool) -> Mask | None:
        """The terms with the pool that matters most, if any does. `strong` ones entered alone."""
        best, lead = None, 0.0
        for pools in self._pools(terms, fixed):
            pools = [pool for pool in pools if (pool | terms).sum(axis=(0, 2)).max() <= self._most]
            for pool, count, gain in self._nested_gains(terms, pools) if pools else ():
                across = pool & ~np.eye(self._size, self._width, dtype=bool)
                share = (across & strong).sum() / (across.sum() + 1)
                level = max(GROWTH_LEVEL, share**CROWDING)
                least = np.dot(LEAST_MEAN_GAIN, [1, (terms.sum() + count) / self._spare])
                excess = gain - max(chdtri(count, level), least * count)
                if excess > lead:
                    best, lead = pool | terms, excess
        return best

    def _pools(self, terms: Mask, fixed: bool) -> Iterator[list[Mask]]:
        """The lag after each run; and the first so many lags of each run, or of every source.
        In each list, a pool is the one before it with later lags added."""
        later = np.zeros_like(terms)
        later[2:] = terms[1:-1]
        yield [later]
        lags = np.arange(len(terms))[:, None, None]
        orders = range(1, min(_longest(terms) + 1, self._reach) + 1)
        kinds = [terms[1:].any(axis=0), self._links.pasts]
        kinds += [self._links.pasts | self._driven[:, None]] * (not fixed)
        for sources in kinds:
            yield [(lags > 0) & (lags <= order) & sources for order in orders]

    def _nested_gains(self, terms: Mask, pools: list[Mask]) -> Iterator[tuple[Mask, int, float]]:
        """Each pool that adds terms, with their number and their χ². The terms of one pool come
        first in the next, so one factorization for each target serves them all."""
        added, totals = pools[-1] & ~terms, np.zeros(len(pools))
        counts = np.array([(pool & added).sum(axis=(0, 2)) for pool in pools])
        for target in np.flatnonzero(counts[-1]).tolist():
            old, new = np.flatnonzero(terms[:, target]), np.flatnonzero(added[:, target])
            gains = self._gains(target, np.concatenate([old, new]))
            totals += gains[len(old) + counts[:, target]] - gains[len(old)]
        return (each for each in zip(pools, counts.sum(axis=1), totals, strict=True) if each[1])

    def _gains(self, target: int, regressors: Indices) -> Floats:
        """The χ² of the first 0, 1, 2, ... regressors."""
        terms = np.append(regressors, target)
        factor = regression.root(self._gram.take(terms, 0).take(terms, 1))
        return self._chi_squares(target, factor[-1], 0)

    def _chi_squares(self, target: int, last_rows: Floats, given: int) -> Floats:
        """The same from the target's row of a Cholesky factor, after `given` other regressors."""
        errors = np.cumsum(last_rows[..., ::-1] ** 2, axis=-1)[..., ::-1]
        spare = np.maximum(self._spare - given - np.arange(errors.shape[-1]) + 0.5, 0)
        falls = -np.diff(np.log(errors), prepend=np.log(errors[..., :1]))
        return np.asarray(np.cumsum(falls * spare, axis=-1) / self._inflation[target])


def _errors(gram: Floats, terms: Mask) -> Floats:
    """[node, term]: the weights that give each node's residual."""
    each = enumerate(terms.swapaxes(0, 1))
    return np.vstack(
        [regression.less_fit(gram, np.array([k]), np.flatnonzero(own)) for k, own in each]
    )


def _inflation(design: Design, terms: Mask) -> Floats:
    """For each node, the mean of e² x² over its terms x, where e is its error and both have
    variance 1. That is 1 if the weights are right."""
    gram = design.moments.gram
    errors, terms = _errors(gram, terms), terms.swapaxes(0, 1).reshape(terms.shape[1], -1)
    shares = terms / gram.diagonal() / np.vecdot(errors @ gram, errors)[:, None]
    totals = sum(np.vecdot((errors @ piece) ** 2, shares @ piece**2) for piece in design.scaled())
    # A node without terms yet takes the network's mean.
    overall = np.sum(totals) / max(terms.sum(), 1)
    return np.asarray(np.maximum((totals + overall) / (terms.sum(axis=1) + 1) / design.rows, 1))


def _longest(terms: Mask) -> int:
    return int(np.flatnonzero(terms.any(axis=(1, 2))).max(initial=1))
