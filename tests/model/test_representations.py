from itertools import product

import networkx
import pytest

import mdexact as mx
from mdexact.model.adjacency import adjacency
from mdexact.model.nodesets import mask_of
from mdexact.model.representations import Representation, parent_sets, representations

FIG1 = Representation(
    ["y1", "y2", "y3", "y4"],
    single=[("y1", "y3"), ("y3", "y4"), ("y4", "y2"), ("y1", "y4")],
    double=[("y2", "y3"), ("y4", "y1")],
)
CHAIN = mx.LDIM(links={"a -> b": "1", "b -> c": "1 + 1/z", "c -> a": "0.1/z"})


def test_fig1_is_the_recursive_graph_of_its_caption():
    assert Representation.perfect("fig1") == FIG1
    assert FIG1.recursive and FIG1.is_perfect_for("fig1")
    assert not Representation(FIG1.nodes, FIG1.single | {("y2", "y3")}).recursive
    assert not Representation(["a"], [("a", "a")]).recursive


def test_a_graph_may_promise_less_than_the_model_keeps_but_not_more():
    perfect = Representation.perfect("fig2")
    assert perfect.instantaneous().edges == {("y4", "y2"), ("y1", "y3")}
    for looser in (
        Representation(perfect.nodes, perfect.edges),
        Representation(perfect.nodes, perfect.single, perfect.double | {("y3", "y4")}),
    ):
        assert looser.represents("fig2") and not looser.is_perfect_for("fig2")
    assert not Representation(perfect.nodes, (), perfect.edges).represents("fig2")
    assert not perfect.instantaneous().represents("fig2")
    assert perfect.represents(mx.load("fig2", {"a14": 0}))


def test_enumeration_matches_brute_force():
    edges = list(product("ab", repeat=2))
    net = mx.LDIM(links={"a -> b": "1/z"})
    graphs = {
        Representation(
            "ab", *([e for e, k in zip(edges, kinds, strict=True) if k == h] for h in (1, 2))
        )
        for kinds in product(range(3), repeat=4)
    }
    valid = {graph for graph in graphs if graph.represents(net)}
    every, recursive = list(representations(net, recursive=False)), list(representations(net))
    assert set(every) == valid and len(every) == 2 * 3**3
    assert set(recursive) == {graph for graph in valid if graph.recursive}
    assert len(recursive) == 5 * 2**2
    assert recursive[0] == Representation.perfect(net)


@pytest.mark.parametrize("target", "abc")
def test_parent_sets_are_those_of_whole_graphs(target):
    def parents(edges):
        return mask_of(CHAIN.index(s) for s, t in edges if t == target != s)

    whole = {(parents(graph.single), parents(graph.double)) for graph in representations(CHAIN)}
    assert sorted(zip(*parent_sets(CHAIN, CHAIN.index(target)), strict=True)) == sorted(whole)


def test_blankets_are_neighbours_in_the_moral_graph():
    net = mx.load("fig2")
    graph = Representation.perfect(net)
    moral = networkx.moral_graph(graph.to_networkx())
    for node in net.nodes:
        assert graph.blanket(node) == set(moral[node])
        assert mask_of(map(net.index, moral[node])) == adjacency(net).blanket(net.index(node))
    assert graph.to_networkx().edges["y4", "y1"] == {"heads": 2}


@pytest.mark.parametrize(
    ("single", "double", "cause"),
    [([("a", "b")], [("a", "b")], "both"), ([("a", "x")], [], "'x'"), (["ab"], [], "pair")],
)
def test_bad_edges_are_refused(single, double, cause):
    with pytest.raises(mx.InputError, match=cause):
        Representation(["a", "b"], single, double)
