"""The score of a node, given the presents that come before it.

It is rows * log(error) plus the penalties, after a stepwise regression on those presents and on
the past. The score of an order is the sum over its nodes. Every order fits about equally well, so
the best is the one that needs the fewest terms.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from mdexact.model.nodesets import indicators, mask_of
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.stepwise import Marks, stepwise
from mdexact.sampled.inference.selection.terms import Terms

_DOUBTFUL = 1e-7
"""An error so small may be only that of the ridge, and is computed again without one."""

Family = tuple[int, int]
"""A node, and the mask of the presents that it may use."""


class Scores(dict[Family, float]):
    """Each node draws on a pool: the terms that predict it, with and without the other presents."""

    def __init__(self, terms: Terms) -> None:
        self.terms, size = terms, terms.size
        others = ~np.eye(size, dtype=bool)
        allowed = terms.with_presents(np.vstack([others, np.zeros_like(others)]))
        both = terms.regress(np.tile(np.arange(size), 2), allowed)
        for row in np.flatnonzero(both.error <= _DOUBTFUL).tolist():
            self._refuse_if_predictable(row % size, both.chosen[row])
        helped = np.round(both.error[:size] / both.error[size:], 9)
        self.first_order = np.lexsort((both.error[size:], -helped))
        """Those that the other presents help least come first, in any order of columns."""
        chosen = both.chosen[:size] | both.chosen[size:]
        merit = (terms.rows * both.margin - terms.penalty).reshape(2, size, -1).max(axis=0)
        near = (chosen[:, :size] | (merit[:, :size] > -tuning.NEAR)) & others
        near |= near.T
        # A present that removes most of a node's error can take that node's place in an order.
        proxies = both.margin[:size, :size] * others > tuning.PROXY_SHARE
        inherited = proxies @ near.astype(np.float32) > 0
        near |= (inherited | inherited.T) & others
        self.neighbours = [np.flatnonzero(row).tolist() for row in near]
        """The presents in each node's pool."""
        self.near = [mask_of(nodes) for nodes in self.neighbours]
        merit[:, :size] = np.where(near, np.inf, -np.inf)
        merit[chosen] = np.inf
        width = (merit == np.inf).sum(axis=1).max() + tuning.POOL
        self._pools = np.argsort(-merit, axis=1)[:, :width]
        self._pools[np.take_along_axis(merit, self._pools, 1) == -np.inf] = terms.padding
        self._start = np.take_along_axis(chosen, self._pools, 1)
        self._chosen: dict[Family, Marks] = {}

    def prepare(self, families: Iterable[Family]) -> None:
        """Score all that are not known yet, in one batch."""
        missing = list(set(families).difference(self))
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

    def _refuse_if_predictable(self, node: int, chosen: Marks) -> None:
        (lags,) = np.nonzero(self.terms.on_lags(chosen[None].astype(float))[0])
        self.terms.moments.factor(np.append(lags, node))
