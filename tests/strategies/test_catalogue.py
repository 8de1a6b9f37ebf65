from random import Random

import pytest
from hypothesis import find, given, settings

import mdexact as mx
from mdexact import strategies
from mdexact.model.loops import components

FEATURES = {
    "feedthrough": lambda net: any(link.delay == 0 for link in net.links.values()),
    "feedback": lambda net: any(i != j for loop in components(net.links) for i, j in loop),
    "iir": lambda net: any(len(link.delay_form()[1]) > 1 for link in net.links.values()),
    "coloured_noise": lambda net: any(noise.coloured for noise in net.noise),
}


def drawn(strategy, count):
    examples = []

    @settings(max_examples=count)
    @given(strategy)
    def collect(example):
        examples.append(example)

    collect()
    return examples


def test_default_draws_meet_the_hypotheses_and_are_varied():
    nets = drawn(strategies.ldims(), 150)
    assert all(net.hypotheses.hold for net in nets)
    assert {len(net.nodes) for net in nets} == {2, 3, 4, 5, 6}
    for name, has in FEATURES.items():
        assert sum(map(has, nets)) >= 0.15 * len(nets), name


@pytest.mark.parametrize("seed", range(4))
def test_a_feedthrough_shrinks_to_one_link_that_prints_as_code(seed):
    net = find(strategies.ldims(), FEATURES["feedthrough"], random=Random(seed))
    assert repr(net) == "LDIM(nodes=['y1', 'y2'], links={'y1 -> y2': '1'})"


@pytest.mark.parametrize("feature", FEATURES)
def test_a_switch_rules_its_feature_out(feature):
    nets = drawn(strategies.ldims(3, 4, **{feature: False}), 25)
    assert not any(map(FEATURES[feature], nets))
    assert any(net.links for net in nets)


@pytest.mark.parametrize("order", [0, 1, 4])
def test_the_order_is_reached_and_kept(order):
    nets = strategies.sample(40, max_order=order)
    parts = [f for net in nets for f in (*net.links.values(), *(e.filter for e in net.noise))]
    assert max(f.degree for f in parts) == order


def test_density_is_the_chance_of_a_link():
    for density in 0, 0.25, 1:
        nets = strategies.sample(30, min_nodes=5, max_nodes=5, density=density)
        share = sum(i != j for net in nets for i, j in net.links) / (30 * 20)
        assert share == pytest.approx(density, abs=0.07 if 0 < density < 1 else 0)
        assert all(net.hypotheses.hold for net in nets)


def test_one_size_bound_moves_the_other():
    assert {len(net.nodes) for net in drawn(strategies.ldims(min_nodes=9), 3)} == {9}
    assert {len(net.nodes) for net in drawn(strategies.ldims(max_nodes=1), 3)} == {1}


def loses_a_link(net):
    found = mx.reconstruct(net)
    assert not found.undecided
    pairs = set(map(frozenset, found.feedthrough))
    for (i, j), link in net.links.items():
        ends = net.nodes[i], net.nodes[j]
        if not (i == j or frozenset(ends) in pairs or (link.delay and ends in found.delayed)):
            return True
    return False


@pytest.mark.parametrize("kind", ["paths", "feedthrough", "collider", "confounder", "irrational"])
def test_a_cancellation_survives_in_a_larger_network(kind):
    for net in strategies.sample(4, 0, "cancellations", kind=kind, max_nodes=4):
        assert net.hypotheses.hold
        assert loses_a_link(net)
    for net in strategies.sample(2, 0, "near_cancellations", kind=kind, max_nodes=3):
        assert not loses_a_link(net)


def test_the_blanket_cancellation_zeroes_entries_of_the_inverse_spectrum():
    for net in strategies.sample(3, 0, "cancellations", kind="blanket", max_nodes=4):
        M = {(k, k): 1 for k in range(4)} | {key: -link for key, link in net.links.items()}
        star = {key: f if f == 1 else f.reflected() for key, f in M.items()}
        entries = [
            sum(star.get((i, k), 0) * M.get((j, k), 0) for k in range(4)) for i, j in net.links
        ]
        assert sum(not entry for entry in entries) >= 2


def test_troublesome_draws_meet_the_hypotheses():
    assert all(net.hypotheses.hold for net in drawn(strategies.troublesome(), 60))


@pytest.mark.parametrize("kind", ["recursive", "causal", "well_posed"])
def test_one_hypothesis_is_broken_at_a_time(kind):
    for net in drawn(strategies.broken(kind), 15):
        holds = {name: each.holds for name, each in net.hypotheses.items()}
        assert holds == {name: name != kind for name in holds}


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("detectable", "vanishes"),
        ("stable", "not internally stable"),
        ("proper", "not causal"),
        ("solvable", "singular"),
    ],
)
def test_refused_documents_are_refused_for_their_fault(kind, cause):
    for document in drawn(strategies.refused(kind), 8):
        with pytest.raises(mx.Error, match=cause):
            mx.LDIM(**document)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("ldims", {"min_nodes": 5, "max_nodes": 3}, "min_nodes is 5, above max_nodes"),
        ("ldims", {"min_nodes": 0}, "min_nodes must be a whole number"),
        ("ldims", {"max_nodes": 2.5}, "max_nodes must be a whole number"),
        ("ldims", {"max_nodes": 10**6}, "limit"),
        ("ldims", {"density": 1.5}, "density"),
        ("ldims", {"density": float("nan")}, "density"),
        ("ldims", {"feedback": "no"}, "feedback must be True or False"),
        ("ldims", {"max_order": 0, "feedthrough": False}, "only static links"),
        ("ldims", {"colored_noise": False}, "Did you mean 'coloured_noise'"),
        ("cancellations", {"max_nodes": 2}, "at least 3 nodes"),
        ("cancellations", {"iir": False}, "cannot take iir"),
        ("broken", {"kind": "recursve"}, "Did you mean 'recursive'"),
    ],
)
def test_impossible_options_are_refused_at_once(name, options, cause):
    with pytest.raises(mx.Error, match=cause):
        getattr(strategies, name)(**options)
