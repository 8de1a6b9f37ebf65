import networkx as nx
import pytest

import mdexact as mx
from mdexact.interop import from_networkx, to_dot, to_networkx
from tests.interop.peers import ANSWER, NET


def test_edges_of_a_model():
    graph = to_networkx(NET)
    assert graph.edges["y1", "y2"]["kind"] == "feedthrough"
    assert graph.edges["y2", "y3"] == {"kind": "delayed", "oriented": True, "transfer": "0.6/z^2"}
    assert graph.number_of_edges() == 6


@pytest.mark.parametrize("name", ["benchmark", "benchmark-a32", "fig4"])
def test_a_round_trip_keeps_noises_and_parameters(name):
    net = mx.load(name)
    assert from_networkx(to_networkx(net)) == net
    assert to_networkx(net).number_of_edges() == len(net.links)


def test_edges_of_a_reconstruction():
    edges = to_networkx(ANSWER).edges(data=True)
    assert {a + b: (edge["kind"], edge["oriented"]) for a, b, edge in edges} == {
        "ba": ("feedthrough", True),
        "ab": ("hidden", True),
        "bc": ("feedthrough", False),
        "cb": ("feedthrough", False),
        "cd": ("delayed", True),
        "dc": ("undecided", True),
        "ae": ("undecided", False),
        "ea": ("undecided", False),
    }
    found = mx.reconstruct("benchmark", orient=True)
    assert to_networkx(found).edges["y4", "y1"]["kind"] == "hidden"
    assert to_dot(found) == to_dot(found.to_dict())


@pytest.mark.parametrize(
    ("call", "value", "cause"),
    [
        (from_networkx, nx.Graph([(1, 2)]), "DiGraph"),
        (from_networkx, nx.DiGraph([(1, 2, {"weight": 0.5})]), "1 -> 2.*lag"),
        (to_dot, NET.to_dict(), "LDIM"),
        (to_dot, ANSWER | {"delayed": [["a", "q"]]}, "Unknown node 'q'"),
    ],
)
def test_refusals(call, value, cause):
    with pytest.raises(mx.Error, match=cause):
        call(value)
