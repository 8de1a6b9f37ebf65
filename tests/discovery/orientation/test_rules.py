import pytest

import mdexact as mx
from mdexact.discovery.knowledge import Knowledge
from mdexact.discovery.orientation.rules import from_triples, orient
from mdexact.discovery.orientation.triples import Triple, Triples
from tests.sampled.inference.networks import random_document

CHAIN = mx.LDIM(links={"a -> b": "1", "b -> c": "1"})


@pytest.mark.parametrize(
    ("search", "engine"), [("exhaustive", "exact"), ("local", "exact"), ("full-past", "grid")]
)
def test_the_benchmark_is_fully_oriented(search, engine):
    document = mx.reconstruct("benchmark", search=search, engine=engine, orient=True).to_dict()
    assert document["oriented"] == [["y1", "y3"], ["y1", "y4"], ["y3", "y4"], ["y4", "y2"]]
    assert document["hidden"] == [["y4", "y1"]]
    assert document["delayed"] == [["y2", "y3"]]
    assert document["unoriented"] == []


def test_random_networks_are_mostly_oriented_and_never_wrongly():
    found = oriented = 0
    for seed in range(40):
        net = mx.LDIM(**random_document(5, seed))
        result = mx.reconstruct(net, orient=True)
        for source, target in result.oriented:
            assert net.links[net.index(source), net.index(target)].delay == 0
        for source, target in result.hidden:
            assert net.links[net.index(source), net.index(target)].delay > 0
        found, oriented = found + len(result.feedthrough), oriented + len(result.oriented)
    assert oriented >= 0.95 * found


def test_models_with_one_spectrum_get_one_answer():
    """A static chain and its reverse cannot be told apart, so the graph must not leak in."""
    noise = {"a": {"variance": "1/2"}, "b": {"variance": "2/3"}, "c": {"variance": 3}}
    reverse = mx.LDIM(["a", "b", "c"], links={"b -> a": "1/2", "c -> b": "2/3"}, noise=noise)
    for net in CHAIN, reverse:
        result = mx.reconstruct(net, orient=True)
        assert result.oriented == []
        assert all("same separations" in reason for reason in result.reasons.values())


def test_a_collider_orients_what_follows_it():
    net = mx.LDIM(links={"a -> c": "1", "b -> c": "1", "c -> d": "1", "d -> e": "1"})
    assert set(mx.reconstruct(net, orient=True).oriented) == {
        tuple(p) for p in ("ac", "bc", "cd", "de")
    }


def test_meeks_third_rule():
    links = {"a -> b": "0.3", "a -> c": "0.5", "b -> d": "0.7", "c -> d": "0.4", "a -> d": "0.9"}
    oriented = mx.reconstruct(mx.LDIM(links=links), orient=True).oriented
    assert set(oriented) == {("b", "d"), ("c", "d"), ("a", "d")}


def test_the_comparison_names_a_reversed_arrow():
    comparison = mx.compare(CHAIN, mx.reconstruct(CHAIN, orient=True, order=["c", "b"]))
    assert comparison.of_kind("reversed") == [("a", "b"), ("b", "c")]
    assert "prior knowledge" in repr(comparison)


def oriented_path(nodes, colliders):
    pairs = [(k, k + 1) for k in range(len(nodes) - 1)]
    proposals = from_triples(nodes, pairs, Triples(colliders, {}, set()))
    return orient(nodes, pairs, proposals, Knowledge())


def test_conflicts_and_unclear_triples_stay_unoriented():
    colliders = {Triple(0, 1, 2): True, Triple(1, 2, 3): True}
    result = oriented_path("abcd", colliders)
    assert list(result.arrows) == [(0, 1), (3, 2)]
    assert "conflict" in result.unoriented[1, 2]
    unclear = oriented_path("abc", {Triple(0, 1, 2): None})
    assert not unclear.arrows and "no clear answer" in unclear.unoriented[0, 1]


@pytest.mark.parametrize(
    "knowledge", [{"order": ["a", "b"]}, {"required": ["a -> b"]}, {"forbidden": [("b", "a")]}]
)
def test_one_known_arrow_orients_a_chain(knowledge):
    assert mx.reconstruct(CHAIN, orient=True, **knowledge).oriented == [("a", "b"), ("b", "c")]


def test_knowledge_changes_the_graph_but_no_verdict_and_says_so():
    result = mx.reconstruct(CHAIN, forbidden=["a->b", "b->a"], required=["a->c"])
    assert (result.feedthrough, result.delayed) == ([("b", "c")], [("a", "c")])
    assert result.test("feedthrough", "a", "b").link and not result.test("delayed", "a", "c").link
    assert len(result.notes) == 2
    against = mx.reconstruct("benchmark", orient=True, order=["y2", "y4"])
    assert ("y2", "y4") in against.oriented and "overrules y4 -> y2" in against.notes[0]


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"forbidden": ["y1->y3"], "required": [("y1", "y3")]}, "both forbidden and required"),
        ({"order": ["y1", ["y2", "y1"]]}, "names y1 twice"),
        ({"required": ["y1->y3", "y3->y4", "y4->y1"]}, "loop of feedthroughs"),
        ({"required": ["y1->y9"]}, "Unknown node 'y9'"),
        ({"forbidden": ["y1"]}, "joins two nodes"),
    ],
)
def test_contradictory_knowledge_is_refused(knowledge, message):
    with pytest.raises(mx.InputError, match=message):
        mx.reconstruct("benchmark", orient=True, **knowledge)
