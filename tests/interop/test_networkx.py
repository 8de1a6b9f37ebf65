import json
import shutil
import subprocess
from itertools import pairwise

import networkx as nx
import pytest

import mdexact as mx
from mdexact.interop import from_networkx, to_dot, to_networkx
from tests.interop.peers import NET

ANSWER = {
    "nodes": list("abcde"),
    "feedthrough": [["a", "b"], ["b", "c"]],
    "oriented": [["b", "a"]],
    "hidden": [["a", "b"]],
    "delayed": [["c", "d"]],
    "undecided": [["feedthrough", "a", "e"], ["delayed", "e", "a"], ["delayed", "d", "c"]],
}


def drawn(text):
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz: apt-get install graphviz")
    run = subprocess.run(["dot", "-Tjson"], input=text, capture_output=True, encoding="utf-8")
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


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


def test_dot_draws_each_kind_differently():
    edges = drawn(to_dot(ANSWER))["edges"]
    looks = {(e["arrowhead"] if "dir" not in e else None, e.get("style")) for e in edges}
    assert len(edges) == len(looks) == 6


def test_names_stay_text_in_dot():
    names = ['say "x"', "end\\", "a\\nb\\N", "<b>x</b>", "$x$", "&lt;", "<", "a:b", "%1", "node"]
    names[6] = '"]; evil; //'
    names += ["é{|}", "end\\\\", "&amp;lt;"]
    net = mx.LDIM(names, links={f"{a} -> {b}": "0.5 /\nz" for a, b in pairwise(names)})
    picture = drawn(to_dot(net, labels=True))

    def texts(parts):
        return [op["text"] for part in parts for op in part["_ldraw_"] if op["op"] == "T"]

    assert texts(picture["objects"]) == names
    assert texts(picture["edges"]) == ["0.5 / z"] * (len(names) - 1)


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
