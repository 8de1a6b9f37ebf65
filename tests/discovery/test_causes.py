import json
import random
from collections import Counter
from itertools import permutations

import pytest

import mdexact as mx
from mdexact.discovery.methods import METHODS
from tests.discovery import mending

NOISY = {"variance": 1}
CHAIN = {"a -> m": "0.8/z", "m -> b": "0.7/z"}
FORK = {"m -> a": "0.8/z", "m -> b": "0.7/z^2"}
BYSTANDERS = {"b -> c": "0.5/z", "c -> g": "0.5/z", "g -> d": "0.5/z"}


def origins(net, pair=("a", "b"), kind=("false", "indirect"), **options):
    differences = mx.compare(net, mx.reconstruct(net, **options)).differences
    (found,) = (d for d in differences if d.kind in kind and {d.source, d.target} == {*pair})
    assert found.causes == {origin.cause for origin in found.origins}
    assert all(origin.path in found.explanation for origin in found.origins)
    return {(origin.cause, *origin.nodes): origin.path for origin in found.origins}


@pytest.mark.parametrize(
    ("links", "keys", "expected"),
    [
        (CHAIN, {"latent": ["m"]}, {("latent-path", "m"): "a -> m -> b"}),
        (FORK, {"latent": ["m"]}, {("latent-cause", "m"): "a <- m -> b"}),
        (CHAIN, {"sensors": {"m": NOISY}}, {("sensor", "m"): "a -> m -> b"}),
        (CHAIN, {"every": 2}, {("subsampling", "m"): "a -> m -> b"}),
        ({}, {"covariance": {"a <-> b": 0.5}}, {("correlated-noise", "a", "b"): "a <-> b"}),
        (
            {"m -> b": "0.7/z"},
            {"covariance": {"a <-> m": 0.5}, "latent": ["m"]},
            {("correlated-noise", "a", "m"): "a <-> m -> b", ("latent-path", "m"): "a <-> m -> b"},
        ),
        (
            {"a -> m": "0.5/z", "m -> b": "0.5/z", "h -> a": "1/z", "h -> b": "1/z^2"},
            {"latent": ["m", "h"]},
            {("latent-path", "m"): "a -> m -> b", ("latent-cause", "h"): "a <- h -> b"},
        ),
    ],
)
def test_a_cause_is_named_with_its_path_and_a_bystander_is_not(links, keys, expected):
    nodes = list("abmh")
    assert origins(mx.LDIM(links=links, nodes=nodes, **keys)) == expected
    crowded = keys | {
        "latent": [*keys.get("latent", []), "g"],
        "sensors": keys.get("sensors", {}) | {"c": NOISY},
        "covariance": keys.get("covariance", {}) | {"c <-> d": 0.3},
    }
    assert origins(mx.LDIM([*nodes, *"cgd"], links=links | BYSTANDERS, **crowded)) == expected


def test_sensors_at_the_ends_of_a_latent_path_are_not_blamed():
    net = mx.LDIM(links=CHAIN, latent=["m"], sensors={"a": NOISY, "b": NOISY})
    assert set(origins(net)) == {("latent-path", "m")}


def test_a_false_direction_is_blamed_on_the_sensor_of_the_driver_alone():
    document = mx.load("sensor-noise").to_dict()
    document["sensors"]["x"] = NOISY
    net = mx.LDIM(**document)
    (mislabelled,) = mx.compare(net).differences
    assert mislabelled.causes == {"sensor"}
    assert "Test 2 also finds the false x -> y" in mislabelled.explanation
    comparison = mx.compare(net, mx.reconstruct(net, "granger"))
    (false,) = json.loads(json.dumps(comparison.to_dict()))["differences"]
    assert (false["source"], false["target"], false["causes"]) == ("x", "y", ["sensor"])
    assert false["origins"] == [{"cause": "sensor", "nodes": ["y"], "path": "x <- y"}]
    assert "the true link runs the other way" in false["explanation"]


def test_a_false_feedthrough_on_a_delayed_link_has_a_cause():
    net = mx.LDIM(links={"a -> b": "0.5/z"}, covariance={"a <-> b": 0.5})
    assert set(origins(net, kind=["mislabelled"])) == {("correlated-noise", "a", "b")}


def test_a_rival_is_explained_at_its_own_set():
    net = mx.LDIM(links={"a -> c": "1/z", "h -> c": "1/z", "h -> b": "1/z^2"}, latent=["h"])
    assert ("a", "b") not in mx.compare(net).of_kind("false")
    assert origins(net, method="granger") == {("latent-cause", "h"): "a -> c <- h -> b"}


def test_the_measurement_is_not_blamed_for_the_fault_of_a_method():
    net = mx.LDIM(**mx.load("fig3").to_dict(), sensors={"y4": NOISY})
    assert origins(net, ("y1", "y4"), method="granger") == {}


def test_a_filter_of_a_given_past_opens_no_path():
    """h is white but for c, which is given. So only skipping a step lets h reach both at once."""
    links = {"h -> a": "0.2/z", "h -> b": "0.3/z^2", "c -> h": "0.1/(z - 0.4)"}
    net = mx.LDIM(links=links, latent=["h"], every=2)
    found = [d for d in mx.compare(net).differences if {d.source, d.target} == {"a", "b"}]
    assert found and all("subsampling" in d.causes for d in found)


def drawn(seed):
    rng, nodes = random.Random(seed), ["a", "b", "c", "d", "e"]
    links = {f"{n} -> {n}": "0.3/z" for n in nodes if rng.random() < 0.4}
    for a, b in rng.sample(list(permutations(nodes, 2)), 5):
        links[f"{a} -> {b}"] = rng.choice(["0.2/z", "0.3/z^2", "0.1/(z - 0.4)", *["0.3"] * (a < b)])
    sensor = rng.choice([NOISY, {"filter": "1/z"}, {"filter": "1 + 2/z"}, {"filter": "2 + 1/z"}])
    latent, sensed = rng.sample(nodes, 2)
    keys = {
        "latent": [latent],
        "covariance": {" <-> ".join(rng.sample(nodes, 2)): 0.4},
        "sensors": {sensed: sensor},
        "every": rng.choice([2, 3]),
    }
    chosen = {key: keys[key] for bit, key in enumerate(keys) if seed >> bit & 1}
    return mx.LDIM(nodes, links=links, **chosen)


@pytest.mark.parametrize("seed", range(1, 16))
def test_every_proved_false_link_has_a_cause(seed):
    assert all(d.causes for d in mx.compare(drawn(seed)).differences if d.kind == "false")


def test_a_latent_node_on_the_path_is_named_though_other_flaws_open_it_too():
    net = mx.LDIM(links={"h -> y1": "0.8/z", "h -> y2": "0.5/z"}, latent=["h"], every=3)
    (difference,) = mx.compare(net).differences
    assert difference.kind == "false" and "latent-cause" in difference.causes


@pytest.mark.parametrize("method", METHODS)
def test_mending_the_named_causes_removes_a_link_and_a_removable_link_has_some(method):
    counts = Counter(w for net in mending.drawn(30, 1) for w, _ in mending.outcomes(net, method))
    assert not counts["SURVIVES"] and not counts["NO CAUSE"] and counts["removed"] >= 10


@pytest.mark.parametrize("delay", [1, 2, 3, 12])
def test_a_delay_in_a_noise_moves_its_correlation(delay):
    noise = {"b": {"filter": f"1/z^{delay}"}}
    net = mx.LDIM(list("ab"), noise=noise, covariance={"a <-> b": 0.4})
    assert mx.compare(net).of_kind("false") == [("a", "b")]
    assert origins(net) == {("correlated-noise", "a", "b"): "a <-> b"}
    # The correlation with c reaches b too, but the past of c blocks it.
    both = {"a <-> b": 0.4, "a <-> c": 0.4}
    net = mx.LDIM(list("abc"), links={"c -> b": "1/z"}, noise=noise, covariance=both)
    assert set(origins(net)) == {("correlated-noise", "a", "b")}


@pytest.mark.parametrize("memory", ["0.5/(z - 0.5)", "0.5/z + 0.25/z^2"])
def test_a_latent_node_with_memory_opens_a_walk_through_the_past(memory):
    links, covariance = {"h -> b": memory, "a -> b": "1/z"}, {"a <-> b": 0.4, "a <-> d": 0.4}
    net = mx.LDIM(list("abdh"), links=links, latent=["h"], covariance=covariance)
    assert set(origins(net, ("d", "b"))) == {
        ("latent-cause", "h"),
        ("correlated-noise", "a", "b"),
        ("correlated-noise", "a", "d"),
    }


def test_a_two_sided_filter_is_misled_by_a_sensors_noise_and_not_by_its_filter():
    net = mx.LDIM(links=CHAIN, sensors={"m": NOISY})
    assert len(mx.compare(net, mx.reconstruct(net, "wiener")).differences) == 1
    assert origins(net, method="wiener") == {("sensor", "m"): "a -> m -> b"}
    net = mx.LDIM(links=CHAIN, sensors={"m": {"filter": "1 + 2/z"}}, covariance={"a <-> b": 0.3})
    assert set(origins(net, method="wiener")) == {("correlated-noise", "a", "b")}


def test_a_sensor_that_is_late_by_less_than_the_path_is_not_blamed():
    links = {"a -> m": "0.8/z", "m -> b": "0.7/z^3", "h -> a": "1/z", "h -> b": "1/z^2"}
    net = mx.LDIM(links=links, latent=["h"], sensors={"m": {"filter": "1/z"}})
    assert set(origins(net)) == {("latent-cause", "h")}


def test_directed_information_is_judged_with_the_present_of_its_source():
    net = mx.LDIM(list("ab"), covariance={"a <-> b": 0.5})
    found = mx.compare(net, mx.reconstruct(net, "directed-information")).differences
    assert [(d.kind, d.causes) for d in found] == [("false", {"correlated-noise"})] * 2


def test_a_cause_is_named_though_seeing_a_latent_child_would_link_the_pair_too():
    links = {"a -> h": "1/z", "b -> h": "1/z"}
    net = mx.LDIM(links=links, latent=["h"], covariance={"a <-> b": 0.5})
    assert set(origins(net, method="wiener")) == {("correlated-noise", "a", "b")}


def test_no_cause_is_named_where_a_small_search_fails_on_the_mended_model_too():
    ring = {"b -> f": 0.3, "f -> d": 0.29, "d -> c": 0.28, "c -> b": 0.11}
    net = mx.LDIM(links=ring | {"a -> c": 0.27, "a -> f": 0.26}, covariance={"f <-> d": 0.3})
    assert ("b", "d") in mx.reconstruct(mending.mended(net), search="local").feedthrough
    assert origins(net, ("b", "d"), search="local") == {}
    assert origins(net, ("b", "d"))
