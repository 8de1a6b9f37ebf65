"""The robust test, for searches that condition on all lags of a node at once."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mdexact.arrays import Floats, Indices
from mdexact.discovery.questions import Findings, Part
from mdexact.model.nodesets import members
from mdexact.sampled import regression
from mdexact.sampled.chunks import CHUNK, chunks
from mdexact.sampled.design import KEPT, Design
from mdexact.sampled.inference.robust import Sandwich
from mdexact.sampled.moments import Moments


def robust_p_values(
    design: Design, part: Part, sets: Findings, sources: Indices, targets: Indices
) -> Floats:
    """The test of each source and target, given the set that `sets` holds for them.

    One pass gives each row's leverage among all terms, which a regression shares by its size.
    """
    moments, order = design.moments, np.argsort(sets.pasts[sources, targets], kind="stable")
    sources, targets, found = sources[order], targets[order], np.empty(len(order))
    pasts, presents = (
        np.array([int(mask).bit_count() for mask in masks[sources, targets].tolist()])
        for masks in (sets.pasts, sets.presents)
    )
    used = pasts * moments.lags + presents + (part is not Part.PAST)
    spare, left = (moments.rows - moments.spent - used).clip(1), 1 - moments.spent / moments.rows
    weights = _weights(moments, part, sets, sources, targets)
    factor = regression.root(moments.gram)  # Rounding cannot make products of it indefinite.
    for batch in chunks(len(order), len(moments.gram) * (moments.lags + 2), entries=KEPT):
        # Whiten the tested terms, and take the target less its fit on them.
        stack = np.roll(list(islice(weights, batch.stop - batch.start)), -1, axis=1)
        halves = stack @ factor
        root = regression.root(halves @ halves.mT)
        stack, width = regression.inverse_root(root) @ stack, stack.shape[1]
        sandwich, shares = Sandwich(len(stack), width - 1), used[batch, None] / len(moments.gram)
        for piece, distances in zip(design.scaled(), design.distances, strict=True):
            for tests in chunks(len(stack), width * len(distances), entries=4 * CHUNK):
                rows = stack[tests].reshape(-1, len(piece)) @ piece
                rows = rows.reshape(-1, width, len(distances))
                leverage = 1 - left / (1 + shares[tests] * distances)
                sandwich.add(tests, rows[:, :-1], rows[:, -1], leverage)
        products = moments.rows * root[:, -1, :-1] / root[:, -1, -1:]
        found[order[batch]] = sandwich.p_values(
            products, spare[batch], design.inputs[sources[batch]]
        )
    return found


def _weights(
    moments: Moments, part: Part, sets: Findings, sources: Indices, targets: Indices
) -> Iterator[Floats]:
    """For each test, the weights on a window of its target and then of its tested terms, all less
    their fit on what is given. Successive tests with the same pasts share one inverse."""
    gram, lags, size = moments.gram, moments.lags, len(moments.nodes)
    mask = None
    for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
        if mask != sets.pasts[source, target]:
            mask = sets.pasts[source, target]
            nodes = list(members(int(mask)))
            pasts = moments.pasts(np.array(nodes))
            # Each row of the inverse is a lag less its fit on all the other lags.
            duals = np.zeros((len(pasts), len(gram)))
            duals[:, pasts] = regression.inverse(regression.block(gram, pasts))
            innovations = np.eye(size, len(gram)) - gram[:size, pasts] @ duals
        given = list(members(int(sets.presents[source, target])))
        ends = [target] + [source] * (part is not Part.PAST)
        if part is Part.PRESENT:  # Either end may be the target. The order of columns has no say.
            ends.sort(key=lambda node: -(innovations[node] @ gram[node]))
        rows = innovations[given + ends]
        if part is not Part.PRESENT:
            block = slice(nodes.index(source) * lags, (nodes.index(source) + 1) * lags)
            own, tested = pasts[block], duals[block]
            rows -= regression.slopes(tested[:, own], rows[:, own].T).T @ tested
            rows[:, own] = 0
            rows = np.vstack([rows, tested])
        if count := len(given):
            covariance = rows @ gram[:, given]
            rows = (
                rows[count:]
                - regression.slopes(covariance[:count], covariance[count:].T).T @ rows[:count]
            )
        yield rows
