from itertools import product

import pytest
from hypothesis import find

import mdexact as mx
from mdexact.strategies import hunt, ldims, sample, shrink

KEYS = ("latent", "covariance", "sensors", "every")
ALL = dict.fromkeys(KEYS, True)


def keys_of(net):
    return tuple(map(bool, (net.latent, net.covariance, net.sensors, net.every > 1)))


@pytest.mark.parametrize("switches", list(product((False, True), repeat=4)))
def test_each_draw_has_exactly_the_keys_asked_for(switches):
    for net in sample(8, **dict(zip(KEYS, switches, strict=True))):
        assert keys_of(net) == switches
        assert len(net.observed) >= 2


def test_nodes_of_each_kind_are_drawn_free_of_noise():
    kinds = {
        "latent" if node in net.latent else "sensed" if k in net.sensors else "exact"
        for net in sample(40, **ALL)
        for k, node in enumerate(net.nodes)
        if net.noise[k].variance == 0
    }
    assert kinds == {"latent", "sensed", "exact"}


def test_a_number_fixes_the_stride():
    assert [{net.every for net in sample(3, every=k)} for k in (1, 5)] == [{1}, {5}]


def test_hypothesis_shrinks_to_one_entry_of_each_key():
    net = find(ldims(**ALL), lambda _: True)
    assert (len(net.nodes), len(net.links), net.every) == (3, 0, 2)
    assert len(net.latent) == len(net.covariance) == len(net.sensors) == 1


@pytest.mark.parametrize(
    ("key", "smallest"),
    [
        ("latent", [{"nodes": ["y1", "y2"], "latent": [node]} for node in ("y1", "y2")]),
        ("covariance", [{"nodes": ["y1", "y2"], "covariance": {"y1 <-> y2": "1/2"}}]),
        ("sensors", [{"nodes": ["y1"], "sensors": {"y1": {"variance": "1"}}}]),
        ("every", [{"nodes": ["y1"], "every": 2}]),
    ],
)
def test_shrinking_simplifies_the_key_that_matters_and_drops_the_others(key, smallest):
    net = mx.LDIM(
        links={"h -> a": "0.8/z", "h -> b": "0.5/z^2", "b -> c": 0.7},
        noise={"b": {"variance": 0}},
        latent=["h"],
        covariance={"a <-> c": 0.37, "h <-> a": 0.21},
        sensors={name: {"filter": "(2 + 1/z)/3", "variance": 0.27} for name in "abc"},
        every=6,
    )
    small = shrink(net, lambda net: keys_of(net)[KEYS.index(key)])
    assert small in [mx.LDIM(**document) for document in smallest]


def test_a_hunt_finds_that_sensor_noise_reverses_a_link():
    def nothing_runs_backwards(net):
        backwards = {(net.nodes[b], net.nodes[a]) for a, b in net.links if (b, a) not in net.links}
        found = mx.reconstruct(net)
        return not any(found.test("delayed", *pair).link for pair in backwards)

    net = hunt(nothing_runs_backwards, 100, max_nodes=2, sensors=True, feedthrough=False)
    assert len(net.sensors) == 1
    assert not nothing_runs_backwards(net)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"latent": True, "max_nodes": 2}, "Raise max_nodes"),
        ({"every": 0}, "every, unless True or False"),
        ({"sensors": "y1"}, "True or False"),
        ({"family": "cancellations", "latent": True}, "cannot take latent"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(mx.Error, match=cause):
        sample(1, **options)
