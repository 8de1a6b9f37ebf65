"""Searches, rivals and orientation on networks that are not directly observed."""

from itertools import combinations, product

import pytest

import mdexact as mx
from mdexact.discovery.methods import METHODS
from mdexact.discovery.neighbourhoods import neighbourhoods
from mdexact.discovery.questions import Findings
from mdexact.strategies import sample
from tests.helpers import graph

KEYS = ("latent", "covariance", "sensors", "every")
CHAIN = {"a -> a": "0.5/z", "a -> b": "0.8/z", "b -> c": "0.7/z"}


def separated_by_structure(result):
    return {
        (kind, source, target)
        for kind, findings in result.findings.items()
        for source, target in product(range(findings.size), repeat=2)
        if findings.verdict[source, target] == Findings.NO_LINK
        and findings.evidence[source, target].kind == "structure"
    }


@pytest.mark.parametrize("switches", list(product((False, True), repeat=4))[1:], ids=str)
def test_small_searches_keep_what_large_ones_separate_and_no_arrow_is_wrong(switches):
    for net in sample(3, **dict(zip(KEYS, switches, strict=True))):
        local = mx.reconstruct(net, search="local", orient=True)
        full_past = mx.reconstruct(net, search="full-past")
        assert separated_by_structure(local) == separated_by_structure(full_past), net
        for kind, links in graph(local).items():
            assert all(link in links for link in graph(full_past)[kind]), net
        for a, b in local.oriented:
            assert net.links[net.index(a), net.index(b)].delay == 0, net
        assert local.settings["guarantee"] is False


@pytest.mark.parametrize("search", ["exhaustive", "blanket", "full-past", "local"])
def test_any_sensor_noise_gives_its_false_link(search):
    noisy, exact = (
        mx.reconstruct(mx.LDIM(links=CHAIN, sensors={"b": {"variance": variance}}), search=search)
        for variance in ("1e-30", 0)
    )
    assert graph(noisy)["delayed"] == [["a", "b"], ["a", "c"], ["b", "c"]]
    assert noisy.findings["delayed"].evidence[0, 2].kind == "enclosure"
    assert any("guarantee" in note and "sensor" in note for note in noisy.notes)
    assert (exact.delayed, exact.notes) == ([("a", "b"), ("b", "c")], ())


@pytest.mark.parametrize("method", METHODS)
def test_a_latent_node_that_only_relays_is_like_a_longer_link(method):
    rest = {"b -> c": 0.5, "c -> c": "0.3/z"}
    relayed = mx.LDIM(
        ["h", "a", "b", "c"],
        links={"a -> h": "1/z", "h -> b": "0.5/z"} | rest,
        latent=["h"],
        noise={"h": {"variance": 0}},
    )
    plain = mx.LDIM(links={"a -> b": "0.5/z^2"} | rest)
    assert graph(mx.reconstruct(relayed, method)) == graph(mx.reconstruct(plain, method))


def test_local_reaches_beyond_neighbours_where_a_separation_needs_it():
    """Given c, the walk a <-> c <- m -> b is open, and m is no neighbour of a."""
    net = mx.LDIM(
        ["a", "b", "c", "m"],
        links={"c -> a": 0.5, "m -> c": 0.7, "m -> b": 0.6},
        covariance={"a <-> c": 0.3},
    )
    assert neighbourhoods(net).presents(0) == 0b1100
    assert ("a", "b") not in mx.reconstruct(net, search="local").feedthrough


def test_pools_stay_small_in_a_long_chain_with_a_few_nodes_concealed():
    net = mx.LDIM(
        links={f"y{k} -> y{k + 1}": "0.4 + 0.3/z" for k in range(59)},
        latent=["y10", "y30"],
        sensors={"y45": {"variance": 1}},
    )
    pairs = combinations(range(len(net.observed)), 2)
    assert max(neighbourhoods(net).presents(*pair).bit_count() for pair in pairs) <= 4


def test_a_collider_is_oriented_unless_it_is_confounded_or_behind_a_sensor():
    collider = {"a -> c": 0.5, "b -> c": 0.7}
    beside = mx.LDIM(links=collider | {"h -> c": "1/z"}, latent=["h"])
    assert mx.reconstruct(beside, orient=True).oriented == [("a", "c"), ("b", "c")]
    for document, reason in (
        ({"covariance": {"a <-> c": 0.3, "b <-> c": 0.4}}, "no feedthrough"),
        ({"links": collider, "sensors": {"c": {"variance": 1}}}, "sensor"),
    ):
        result = mx.reconstruct(mx.LDIM(["a", "b", "c"], **document), orient=True)
        assert result.oriented == [] and reason in result.reasons["a", "c"]
