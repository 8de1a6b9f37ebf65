"""The score of a node, given the presents that come before it.

It is rows * log(error) plus the penalties, after a stepwise regression on those presents and on
the past. The score of an order is the sum over its nodes. Every order fits about equally well, so
the best is the one that needs the fewest terms.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from mdexact.arrays import Indices
from mdexact.model.nodesets import indicators, mask_of
from mdexact.sampled.design import DITHER
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.stepwise import Marks, stepwise
from mdexact.sampled.inference.selection.terms import Terms

Family = tuple[int, int]
"""A node, and the mask of the presents that it may use."""


class Scores(dict[Family, float]):
    """Each node draws on a pool: the terms that predict it, with and without the other presents."""

    def __init__(self, terms: Terms) -> None:
        self.terms, size = terms, terms.size
        inputs, alone = terms.design.inputs, terms.on_the_past
        others = ~np.eye(size, dtype=bool)
        helped = terms.regress(np.arange(size), terms.with_presents(others) & ~inputs[:, None])
        for fit in helped, alone:
            # An error so small may be only that of the ridge, and is computed again without one.
            for node in np.flatnonzero((fit.error <= 10 * DITHER) & ~inputs).tolist():
                self._refuse_if_predictable(node, fit.chosen[node])
        self.first_order = np.lexsort(
            (alone.error, -np.round(helped.error / alone.error, 9), ~inputs)
        )
        """Inputs, then those that the other presents help least, in any order of columns."""
        chosen = (helped.chosen | alone.chosen) & ~inputs[:, None]
        merit = terms.rows * np.maximum(helped.margin, alone.margin) - terms.penalty
        merit[inputs] = -np.inf
        near = (chosen[:, :size] | (merit[:, :size] > -tuning.NEAR)) & others
        near |= near.T
        # A present that removes most of a node's error can take that node's place in an order.
        proxies = helped.margin[:, :size] * (others & ~inputs[:, None]) > tuning.PROXY_SHARE
        inherited = proxies @ near.astype(np.float32) > 0
        near |= (inherited | inherited.T) & others
        self.neighbours = [np.flatnonzero(row).tolist() for row in near]
        """The presents in each node's pool."""
        self.near = [mask_of(nodes) for nodes in self.neighbours]
        merit[:, :size] = np.where(near & ~inputs[:, None], np.inf, -np.inf)
        merit[chosen] = np.inf
        width = (merit == np.inf).sum(axis=1).max() + tuning.POOL
        self._pools = np.argsort(-merit, axis=1)[:, :width]
        self._pools[np.take_along_axis(merit, self._pools, 1) == -np.inf] = terms.intercept
        self._start = np.take_along_axis(chosen, self._pools, 1)
        self._chosen: dict[Family, Marks] = {}

    def prepare(self, families: Iterable[Family]) -> None:
        """Score all that are not known yet, in one batch."""
        missing = [family for family in set(families) if family not in self]
        if not missing:
            return
        terms, nodes = self.terms, np.array([node for node, _ in missing])
        pools = self._pools[nodes]
        # One bit beyond the nodes stands for every past term.
        allowed = indicators((mask | 1 << terms.size for _, mask in missing), terms.size + 1)
        allowed = np.take_along_axis(allowed, np.minimum(pools, terms.size), 1)
        penalty = np.where(allowed, terms.penalty[pools], np.inf)
        fit = stepwise(terms.gram, terms.rows, nodes, pools, penalty, self._start[nodes])
        score = terms.rows * np.log(fit.error)
        score += np.where(fit.chosen, penalty, 0).sum(axis=1)
        self.update(zip(missing, score.tolist(), strict=True))
        self._chosen.update(zip(missing, fit.chosen, strict=True))

    def chosen(self, families: Sequence[Family]) -> Marks:
        """The terms behind some scores that are known."""
        chosen = np.zeros((len(families), len(self.terms.all)), bool)
        pools = self._pools[[node for node, _ in families]]
        np.put_along_axis(chosen, pools, np.array([self._chosen[key] for key in families]), 1)
        return chosen

    def nearly_paying(self, nodes: Indices, allowed: Marks, start: Marks) -> Marks:
        """The terms of each node's pool that it selects under a lighter penalty."""
        terms, pools, each = self.terms, self._pools[nodes], np.arange(len(nodes))[:, None]
        penalty = np.where(allowed[each, pools], terms.penalty[pools] - tuning.NEAR, np.inf)
        fit = stepwise(terms.gram, terms.rows, nodes, pools, penalty, start[each, pools])
        chosen = np.zeros_like(allowed)
        chosen[each, pools] = fit.chosen
        return chosen

    def _refuse_if_predictable(self, node: int, chosen: Marks) -> None:
        (lags,) = np.nonzero(self.terms.on_lags(chosen[None].astype(float))[0])
        self.terms.moments.factor(np.append(lags, node))
