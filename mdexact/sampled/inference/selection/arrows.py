"""The direction of each feedthrough, where the data give evidence for one.

Among all orders of the few nodes around a pair, take the best with a before b and the best with b
before a. The pair gets an arrow only if one of them scores clearly better.

An order wins by needing fewer terms, and is wrong if one of them has only cancelled. A strong term
is less likely to cancel by chance, so the evidence also counts the log of each term's t².
"""

import numpy as np

from mdexact.arrays import Floats
from mdexact.discovery.assembly import feedthroughs
from mdexact.discovery.orientation.rules import Proposals
from mdexact.discovery.questions import Findings
from mdexact.discovery.result import Reconstruction
from mdexact.sampled import regression
from mdexact.sampled.inference.selection import tuning
from mdexact.sampled.inference.selection.order import (
    CausalOrder,
    least_totals,
    nearest,
    step_scores,
    subset_masks,
    window_families,
)
from mdexact.sampled.inference.selection.scores import Family, Scores
from mdexact.sampled.inference.selection.stepwise import marked_first

_RULED_OUT = 1e9
"""A score beyond any that data give. Unlike infinity, it can be subtracted."""


def propose_arrows(order: CausalOrder, result: Reconstruction) -> Proposals:
    scores, names, knowledge = order.scores, result.nodes, result.knowledge
    pairs, linked = feedthroughs(result)
    inputs = scores.terms.design.inputs
    known = {arrow for pair in pairs if (arrow := knowledge.arrow(*pair))}
    windows = [nearest(pair, linked, order) for pair in pairs]
    scores.prepare(f for w in windows for f in window_families(scores, w, subset_masks(w)))
    scarcity = max(tuning.ARROW_ROWS / scores.terms.rows, 1)
    least_lead = tuning.ARROW * (scarcity * _design_effect(order)) ** 0.5
    strengths, arrows, reasons = _Strengths(scores), {}, {}
    for (a, b), window in zip(pairs, windows, strict=True):
        if inputs[a] != inputs[b]:
            arrow = (a, b) if inputs[a] else (b, a)
            arrows[arrow] = reasons[a, b] = f"{names[arrow[0]]} is an input"
            continue
        steps = step_scores(scores, window, subset_masks(window))
        subsets = np.arange(len(steps))
        # Rule out the orders that contradict a known arrow, except that of this pair itself.
        for i, source in enumerate(window):
            for j, target in enumerate(window):
                if (source, target) in known and i + j > 1:
                    steps[subsets >> i & 1 == 0, j] += _RULED_OUT
        both = np.array([[steps, steps + tuning.ARROW_STRENGTH * strengths.of(window)]] * 2)
        both[0][:, subsets & 1 == 0, 1] = both[1][:, subsets & 2 == 0, 0] = np.inf
        forward, backward = least_totals(both)[..., -1]
        arrow = (a, b) if forward[0] < backward[0] else (b, a)
        plain, weighted = (backward - forward) * (1 if arrow == (a, b) else -1)
        # Equivalent orders differ in strengths alone, so these may only multiply a plain lead.
        lead = max(min(tuning.ARROW_BOOST * plain, weighted), 0)
        first, second = (names[node] for node in arrow)
        if lead >= _RULED_OUT / 2:
            arrows[arrow] = f"{second} -> {first} would close a loop without delay"
        elif lead > least_lead:
            arrows[arrow] = f"orders with {first} before {second} score better, by {lead:.1f}"
        reasons[a, b] = (
            f"the data cannot tell: the scores of the two directions differ by {lead:.1f}, "
            f"and an arrow needs {least_lead:.1f}"
        )
    past_links = np.argwhere(result.findings["delayed"].verdict == Findings.LINK).tolist()
    return Proposals(arrows, reasons, {(a, b) for a, b in past_links})


def _design_effect(order: CausalOrder) -> float:
    """How much a shared change of variance inflates each t²: the mean of e² f² over pairs of
    standardized innovations, which is 1 if they are independent."""
    terms, total = order.scores.terms, 0.0
    (nodes,) = np.nonzero(~terms.design.inputs)
    if len(nodes) < 2:
        return 1.0
    parents, padding = marked_first(order.parents()[nodes])
    errors = regression.less_fit(terms.gram, nodes[:, None], np.where(padding, -1, parents))[:, 0]
    whitening = terms.on_lags(
        errors / np.sqrt(abs(np.vecdot(errors @ terms.gram, errors)))[:, None]
    )
    for piece in terms.design.scaled():
        squares = (whitening @ piece) ** 2
        total += (squares.sum(axis=0) ** 2).sum() - (squares**2).sum()
    return max(total / (terms.design.rows * len(nodes) * (len(nodes) - 1)), 1.0)


class _Strengths(dict[Family, float]):
    """For each regression, the sum over its terms of log(t² / penalty), where that is positive."""

    def __init__(self, scores: Scores) -> None:
        self._scores = scores

    def of(self, window: list[int]) -> Floats:
        """Laid out as `step_scores` is, which must have been called."""
        scores, terms = self._scores, self._scores.terms
        families = window_families(scores, window, subset_masks(window))
        if missing := [family for family in set(families) if family not in self]:
            chosen = scores.chosen(missing)
            counts, nodes = chosen.sum(axis=1), np.array([node for node, _ in missing])
            sums = np.zeros(len(missing))
            for count in np.unique(counts[counts > 0]):
                mine = counts == count
                used = np.nonzero(chosen[mine])[1].reshape(-1, count)
                table = np.c_[nodes[mine], used]
                inverse = regression.inverse(regression.block(terms.gram, table))
                diagonal = inverse.diagonal(axis1=1, axis2=2)
                margin = inverse[:, 0, 1:] ** 2 / (diagonal[:, :1] * diagonal[:, 1:])
                squares = terms.rows * margin / np.maximum(1 - margin, regression.COLLINEAR)
                sums[mine] = np.log(np.maximum(squares / terms.penalty[used], 1)).sum(axis=1)
            self.update(zip(missing, sums.tolist(), strict=True))
        return np.array([self[family] for family in families]).reshape(-1, len(window))
