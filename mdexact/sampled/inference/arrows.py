"""The direction of each feedthrough, where the data give evidence for one.

Among all orders of the few nodes around a pair, take the best with a before b and the best with b
before a. The pair gets an arrow only if one of them scores clearly better.
"""

import numpy as np

from mdexact.discovery.assembly import feedthroughs
from mdexact.discovery.orientation import Proposals
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.seam import Findings
from mdexact.sampled.inference import tuning
from mdexact.sampled.inference.order import Order, least_totals, nearest, step_scores, subset_masks

_RULED_OUT = 1e9
"""A score beyond any that data give. Unlike infinity, it can be subtracted."""


def propose_arrows(order: Order, result: Reconstruction) -> Proposals:
    scores, names, knowledge = order.scores, result.nodes, result.knowledge
    pairs, linked = feedthroughs(result)
    known = {arrow for pair in pairs if (arrow := knowledge.arrow(*pair))}
    windows = [nearest(pair, linked, order) for pair in pairs]
    scores.prepare(
        (node, mask & scores.near[node])
        for window in windows
        for mask in subset_masks(window)
        for node in window
    )
    arrows, reasons = {}, {}
    for (a, b), window in zip(pairs, windows, strict=True):
        steps = step_scores(scores, window, subset_masks(window))
        subsets = np.arange(len(steps))
        # Knowledge of the other pairs narrows the orders. That of this pair is set beside them.
        for i, first in enumerate(window):
            for j, second in enumerate(window):
                if (first, second) in known and i + j > 1:
                    steps[subsets >> i & 1 == 0, j] += _RULED_OUT
        both = np.stack([steps, steps])
        both[0, subsets & 1 == 0, 1] = both[1, subsets & 2 == 0, 0] = np.inf
        forward, backward = least_totals(both)[:, -1]
        gap, arrow = abs(forward - backward), (a, b) if forward < backward else (b, a)
        first, second = (names[node] for node in arrow)
        if gap >= _RULED_OUT / 2:
            arrows[arrow] = f"{second} -> {first} would close a loop without delay"
        elif gap > tuning.ARROW:
            arrows[arrow] = f"orders with {first} before {second} score better, by {gap:.1f}"
        reasons[a, b] = (
            f"the data cannot tell: the scores of the two directions differ by {gap:.1f}, "
            f"and an arrow needs {tuning.ARROW:g}"
        )
    past_links = np.argwhere(result.findings["delayed"].verdict == Findings.LINK).tolist()
    return Proposals(arrows, reasons, {(a, b) for a, b in past_links})
