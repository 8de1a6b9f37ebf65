"""False links among many pairs: how many a level allows, and how to bound their share."""

from collections.abc import Mapping

import numpy as np

from mdexact.discovery.questions import Findings

TESTS_OF_A_PAIR = 3
"""One for a feedthrough, and one for a delayed link each way. They share the pair's level."""
SMALL_NETWORK = 10
"""Nodes up to which no note counts the false links, whatever alpha."""


def control(findings: Mapping[str, Findings], rate: float) -> float:
    """Keep the links that pass Benjamini and Hochberg's rule, and give the level of a pair.

    The tests must have run with `rate` as the level of a pair, which the rule never exceeds.
    A pair's p-value is Bonferroni's bound over its tests. If the k-th least of m pairs is the last
    that is at most `rate` k / m, that becomes the level, and the links above it are dropped.
    """
    bounds = [
        np.where(found.verdict == Findings.LINK, -TESTS_OF_A_PAIR * found.strength, np.inf)
        for found in findings.values()
    ]
    least = np.min(bounds, axis=0)
    pairs = np.sort(np.minimum(least, least.T)[np.triu_indices(len(least), 1)])
    levels = rate * np.arange(1, len(pairs) + 1) / len(pairs)
    level = float(levels[pairs <= levels].max(initial=levels[0]))
    for found, bound in zip(findings.values(), bounds, strict=True):
        found.verdict[(found.verdict == Findings.LINK) & (bound > level)] = Findings.NO_LINK
    return level


def allowance(nodes: int, alpha: float) -> list[str]:
    """A note, if a network of so many nodes is large enough to expect a false link."""
    pairs = nodes * (nodes - 1) // 2
    if pairs * alpha < 1 or nodes <= SMALL_NETWORK:
        return []
    return [
        f"Among {pairs:,} pairs, alpha={alpha:g} allows about {pairs * alpha:,.0f} to be linked "
        "by chance. To bound the share of false links instead, use fdr, such as 0.05."
    ]
