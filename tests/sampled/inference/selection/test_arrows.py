import numpy as np
import pytest
from scipy.stats import binom

import mdexact as mx
from tests.sampled.inference.networks import random_document

CHAIN = mx.LDIM(links={f"y{k} -> y{k + 1}": f"0.{5 + k % 4}" for k in range(1, 12)})


@pytest.mark.filterwarnings("ignore:These columns look")
@pytest.mark.parametrize(
    ("rows", "burst", "share"), [(200, 1, 0.1), (1000, 1, 0.7), (1000, 3, 0.6)]
)
def test_few_arrows_are_reversed_and_many_are_given(rows, burst, share):
    right = wrong = feedthroughs = 0
    for seed in range(40):
        net = mx.LDIM(**random_document(5 + seed % 3, seed, ("weak", "strong")[seed % 2]))
        truth = {(net.nodes[a], net.nodes[b]) for (a, b), h in net.links.items() if h.delay == 0}
        data = mx.simulate(net, rows, seed=seed)
        data.iloc[-rows // 5 :] *= burst
        arrows = set(mx.infer(data, orient=True).oriented)
        right, wrong = right + len(arrows & truth), wrong + sum(a[::-1] in truth for a in arrows)
        feedthroughs += len(truth)
    assert wrong <= binom.isf(0.05, right + wrong, 0.02) and right >= share * feedthroughs


@pytest.mark.parametrize("rows", [200, 1000, 50_000])
def test_equivalent_orders_give_no_arrow(rows):
    result = mx.infer(mx.simulate(CHAIN, rows, seed=0), orient=True)
    assert len(result.feedthrough) >= 11 and not result.oriented
    assert all("cannot tell" in reason for reason in result.reasons.values())


def test_strong_terms_alone_give_no_arrow():
    """Every order of a complete graph fits alike, though the sizes of its terms differ."""
    rng = np.random.default_rng(0)
    gains = [[0, 3, 0.5, -2], [0, 0, 4, 0.7], [0, 0, 0, 1.5], [0, 0, 0, 0]]
    data = rng.standard_normal((100_000, 4)) @ np.linalg.inv(np.eye(4) - gains)
    result = mx.infer(data, orient=True)
    assert len(result.feedthrough) == 6 and not result.oriented


def test_a_plain_collider_is_oriented():
    net = mx.LDIM(links={"a -> c": "0.8", "b -> c": "0.8"})
    found = [mx.infer(mx.simulate(net, 1000, seed=k), orient=True).oriented for k in range(20)]
    assert {arrow for arrows in found for arrow in arrows} == {("a", "c"), ("b", "c")}
    assert sum(len(arrows) == 2 for arrows in found) >= 14


@pytest.mark.parametrize(
    "knowledge", [{"order": ["y1", "y2"]}, {"required": ["y1 -> y2"]}, {"forbidden": ["y2 -> y1"]}]
)
def test_a_known_arrow_orients_what_follows_it(knowledge):
    net = mx.LDIM(links={"y1 -> y2": "0.8", "y2 -> y3": "0.8", "y3 -> y4": "0.8"})
    result = mx.infer(mx.simulate(net, 2000, seed=0), orient=True, **knowledge)
    assert result.oriented == [("y1", "y2"), ("y2", "y3"), ("y3", "y4")]


def test_knowledge_overrules_the_scores_with_a_note():
    data = mx.simulate(mx.load("benchmark"), 10_000, seed=0)
    result = mx.infer(data, orient=True, order=["y2", "y4"])
    assert ("y2", "y4") in result.oriented and "overrules y4 -> y2" in result.notes[0]
