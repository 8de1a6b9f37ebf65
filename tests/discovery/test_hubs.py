"""Bounds on many sets at once, against closed forms and against listing every set."""

import random
from itertools import product

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.discovery import hubs
from mdexact.discovery.boxes import Box, Pool
from mdexact.discovery.questions import Part, Questions
from mdexact.model.nodesets import all_nodes


def star(children, parents=0, **more):
    links = {f"hub -> c{k}": 0.5 for k in range(children)}
    return mx.LDIM(links=links | {f"p{k} -> hub": 0.5 for k in range(parents)} | more)


def test_a_hub_of_children_is_proved_and_says_what_its_margins_are():
    found = mx.reconstruct(star(40), search="local")
    assert found.skeleton == {frozenset(("hub", f"c{k}")) for k in range(40)}
    assert not found.undecided
    # The other children leave the hub the variance 1 / (1 + 39/4).
    assert found.test("feedthrough", "hub", "c0").margin == pytest.approx(1 / 44, rel=1e-6)
    assert any("40 of the links" in note and "weakest set found" in note for note in found.notes)


def test_a_hub_of_parents_is_proved_and_oriented():
    found = mx.reconstruct(star(0, 40, **{"p0 -> p0": "0.5/z"}), search="local", orient=True)
    assert set(found.oriented) == {(f"p{k}", "hub") for k in range(40)}
    assert found.test("feedthrough", "p1", "hub").margin == pytest.approx(1 / 44, rel=1e-6)
    assert found.test("delayed", "p0", "hub").link and not found.undecided


def test_sets_that_can_be_listed_are():
    assert not mx.reconstruct(star(14), search="local").notes


class Known:
    """V with every past, and without that of node 0."""

    def __init__(self, more, fewer):
        self.sides = fewer, more

    def blocks(self, pasts, among):
        return self.sides[pasts[0] & 1][np.ix_(among[0], among[0])][None], np.array([1e-13])


@pytest.mark.parametrize("part", [Part.PRESENT, Part.PAST])
def test_no_box_is_proved_that_holds_a_planted_zero(part):
    rng, proved = np.random.default_rng(0), 0
    asked = Questions(
        part, 6, np.array([0]), np.array([1]), all_nodes(1, 6), np.zeros((1, 0), int),
        np.array([[2, 3, 4, 5]]),
    )  # fmt: skip
    for _ in range(8):
        root, added = np.eye(6) + 0.3 * rng.normal(size=(6, 6)), rng.normal(size=(6, 2))
        V, zero = root @ root.T + np.eye(6), {k for k in range(4) if rng.random() < 0.5}
        given = [2 + k for k in zero]
        weights = np.linalg.solve(V[np.ix_(given, given)], V[given, 1])
        if part is Part.PRESENT:
            V[0, 1] = V[1, 0] = V[0, given] @ weights
        added[1] = weights @ added[given]
        pool = Pool(Known(V, V + added @ added.T), asked)
        for roles in product(range(3), repeat=4):
            box = Box(*(tuple(k for k in range(4) if roles[k] == role) for role in (0, 1)))
            if box.free and (bound := pool.bound(box)) and bound.proved:
                proved += 1
                assert not set(box.fixed) <= zero <= set(box.corners[1])
    assert proved > 100


@pytest.mark.parametrize("seed", range(4))
def test_bounds_give_the_verdicts_of_listing(seed, monkeypatch):
    rng = random.Random(seed)
    gains = ["0.5", "-0.5", "1", "0.5 + 0.25/z"]
    links = {f"y{a} -> y{b}": rng.choice(gains) for b in range(8) for a in range(b) if (a + b) % 3}
    net = mx.LDIM(links=links)
    listed = mx.reconstruct(net, search="full-past")
    monkeypatch.setattr(limits, "SEARCH_SETS", 0)
    monkeypatch.setattr(limits, "BOUND_STEPS", 10**6)
    monkeypatch.setattr(hubs, "WIDE", 2)
    monkeypatch.setattr(hubs, "_LISTED", 1)
    monkeypatch.setattr("mdexact.discovery.md.WIDE", 2)
    bounded = mx.reconstruct(net, search="full-past")
    assert "weakest set found" in bounded.notes[-1]
    for ours, theirs in zip(bounded.tests, listed.tests, strict=True):
        assert ours.link == theirs.link
        assert ours.margin >= theirs.margin * (1 - 1e-6)
