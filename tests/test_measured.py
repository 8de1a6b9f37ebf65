"""Drawn networks with every combination of the four keys, against the independent regression.

`python -m tests.test_measured 500` runs a survey of that many, and prints what it found.
"""

import sys
from collections import Counter
from itertools import product
from random import Random

import pytest

import mdexact as mx
from tests.reference import Reference

KEYS = ("latent", "covariance", "sensors", "every")
COMBINATIONS = [
    {key: True for key, on in zip(KEYS, switches, strict=True) if on}
    for switches in product((False, True), repeat=len(KEYS))
]
ZERO = 1e-11
"""What rounding and the cut of the regression may leave of a margin that is zero."""
LAGS = (40, 160, 640)
"""A regression is lengthened only where the shorter one disagrees."""


def answers(net):
    """(question, whether the margin is nonzero, margin, evidence) for MD and for single sets."""
    for it in mx.reconstruct(net, search="exhaustive").tests:
        ends = it.test, it.source, it.target
        yield (*ends, it.present, it.past), it.link, it.margin, it.evidence.kind
        yield ends, it.link, it.margin, it.evidence.kind
    random = Random(repr(net))
    for test, source, target in product(("feedthrough", "delayed"), net.observed, net.observed):
        if source != target:
            roles = {it: random.randrange(3) for it in net.observed if it not in (source, target)}
            present, past = (tuple(it for it in roles if roles[it] == role) for role in (0, 1))
            given = [*present, *(f"{node}/z" for node in (*past, target))]
            if test == "feedthrough":
                zero = mx.strictly_causal(net, target, source, given)
            else:
                zero = mx.separated(net, target, f"{source}/z", given)
            link = None if zero.value is None else not zero.value
            yield (test, source, target, present, past), link, zero.margin, zero.evidence.kind


def disagreements(net, found):
    """The decided answers that the reference does not confirm. No set means the weakest set."""
    left = [answer for answer in found if answer[1] is not None]
    for lags in LAGS:
        reference = Reference(net.to_dict(), lags, points=32 * lags)
        left = [answer for answer in left if not confirmed(reference, *answer[:3])]
        if not left:
            break
    return left


def confirmed(reference, question, link, margin):
    if len(question) == 3:
        expected = reference.least_margin(*question)
    else:
        expected = reference.margin(*question)
    return expected == pytest.approx(float(margin) if link else 0, rel=1e-6, abs=ZERO)


@pytest.mark.parametrize("keys", COMBINATIONS, ids=lambda keys: "-".join(keys) or "plain")
def test_margins_and_zeros_agree_with_the_regression(keys):
    for net in mx.strategies.sample(2, seed=1, min_nodes=3, max_nodes=4, **keys):
        found = list(answers(net))
        assert all(link is not None for _, link, *_ in found), net
        assert not disagreements(net, found), net


def test_a_key_that_is_ignored_would_be_noticed():
    links = {"a -> a": "0.5/z", "a -> b": "1/z"}
    found = list(answers(mx.LDIM(links=links)))
    for keys in {"every": 2}, {"sensors": {"a": {"variance": 1}}}, {"covariance": {"a <-> b": 0.1}}:
        assert disagreements(mx.LDIM(links=links, **keys), found)


def survey(count, seed=0):
    counts = Counter()
    for k, keys in enumerate(COMBINATIONS):
        share = len(range(k, count, len(COMBINATIONS)))
        for net in mx.strategies.sample(share, 16 * seed + k, max_nodes=5, **keys):
            found = list(answers(net))
            undecided = [question for question, link, *_ in found if link is None]
            wrong = disagreements(net, found)
            counts.update(f"{kind}, link {link}" for _, link, _, kind in found)
            counts.update(models=1, undecided=int(bool(undecided)), wrong=int(bool(wrong)))
            if undecided or wrong:
                print(f"{net!r}\n  undecided: {undecided}\n  wrong: {wrong}", flush=True)
    return counts


if __name__ == "__main__":
    print(dict(survey(*map(int, sys.argv[1:]))))
