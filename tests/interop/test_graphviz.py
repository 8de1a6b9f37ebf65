import json
import shutil
import subprocess
from itertools import pairwise

import pytest

import mdexact as mx
from mdexact.interop import to_dot
from tests.interop.peers import ANSWER


def drawn(text):
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz: apt-get install graphviz")
    run = subprocess.run(["dot", "-Tjson"], input=text, capture_output=True, encoding="utf-8")
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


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
