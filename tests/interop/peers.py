"""One asymmetric network, and the optional packages that it is passed through."""

import pytest

import mdexact as mx

LINKS = {
    "y1 -> y1": "0.4/z",
    "y1 -> y2": "0.5 + 0.25/z",
    "y2 -> y3": "0.6/z^2",
    "y3 -> y4": "-0.7/z",
    "y4 -> y1": "0.3/z",
    "y3 -> y2": "0.35/z",
}
NET = mx.LDIM(links=LINKS)
NOISY = mx.LDIM(links=LINKS, noise={"y1": {"variance": 4}, "y3": {"variance": 0.25}})
FEEDTHROUGH = [["y1", "y2"]]
DELAYED = [["y2", "y3"], ["y3", "y2"], ["y3", "y4"], ["y4", "y1"]]
MATRICES = [
    [[0, 0, 0, 0], [0.5, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
    [[0.4, 0, 0, 0.3], [0.25, 0, 0.35, 0], [0, 0, 0, 0], [0, 0, -0.7, 0]],
    [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0.6, 0, 0], [0, 0, 0, 0]],
]


def peer(module):
    command = "pip install '.[peers]' && pip install --no-deps lingam pygam"
    return pytest.importorskip(module, reason=f"needs {module.split('.')[0]}: {command}")


ANSWER = {
    "nodes": list("abcde"),
    "feedthrough": [["a", "b"], ["b", "c"]],
    "oriented": [["b", "a"]],
    "hidden": [["a", "b"]],
    "delayed": [["c", "d"]],
    "undecided": [["feedthrough", "a", "e"], ["delayed", "e", "a"], ["delayed", "d", "c"]],
}
