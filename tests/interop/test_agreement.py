import subprocess
import sys

import control
import networkx as nx
import pytest

import mdexact as mx
from mdexact import interop
from tests.interop.peers import DELAYED, FEEDTHROUGH, MATRICES, NET, NOISY


def typed_for_tigramite():
    def f(x):
        return x

    return interop.from_tigramite(
        {
            0: [((0, -1), 0.4, f), ((3, -1), 0.3, f)],
            1: [((0, 0), 0.5, f), ((0, -1), 0.25, f), ((2, -1), 0.35, f)],
            2: [((1, -2), 0.6, f)],
            3: [((2, -1), -0.7, f)],
        }
    )


def typed_as_transfer_functions():
    top = [[[0.4], [0], [0], [0.3]], [[0.5, 0.25], [0], [0.35], [0]]]
    top += [[[0], [0.6], [0], [0]], [[0], [0], [-0.7], [0]]]
    bottom = [[[1, 0]] * 4, [[1, 0]] * 4, [[1, 0, 0]] * 4, [[1, 0]] * 4]
    return interop.from_control(control.tf(top, bottom, True), role="links")


def typed_as_state_space():
    """The states are the four nodes one step back, and y2 two steps back."""
    A = [[0] * 5] * 4 + [[0, 1, 0, 0, 0]]
    B = [[int(i == j) for j in range(4)] for i in range(5)]
    C = [[*row, 0.6 * (i == 2)] for i, row in enumerate(MATRICES[1])]
    return interop.from_control(control.ss(A, B, C, MATRICES[0], 0.1), role="links")


def typed_in_reduced_form():
    first = [MATRICES[1][0], [0.45, 0, 0.35, 0.15], *MATRICES[1][2:]]
    covariance = [[1, 0.5, 0, 0], [0.5, 1.25, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    return interop.from_var([first, MATRICES[2]], covariance, ["y4", "y1", "y3", "y2"])


def typed_for_networkx():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(NET.nodes)
    for source, target, weight, lag in [
        *[(1, 1, 0.4, 1), (1, 2, 0.5, 0), (1, 2, 0.25, 1), (2, 3, 0.6, 2)],
        *[(3, 4, -0.7, 1), (4, 1, 0.3, 1), (3, 2, 0.35, 1)],
    ]:
        graph.add_edge(f"y{source}", f"y{target}", weight=weight, lag=lag)
    return interop.from_networkx(graph)


def typed_as_lags():
    return interop.from_lags(MATRICES)


@pytest.mark.parametrize("enter", [f for name, f in dict(globals()).items() if "typed" in name])
def test_every_adapter_gives_one_graph(enter):
    net = enter()
    assert net == NET
    found = mx.reconstruct(net).to_dict()
    assert (found["feedthrough"], found["delayed"]) == (FEEDTHROUGH, DELAYED)


@pytest.mark.parametrize(
    ("out", "back"),
    [
        (interop.to_lags, interop.from_lags),
        (interop.to_tigramite, interop.from_tigramite),
        (interop.to_control, interop.from_control),
        (interop.to_state_space, interop.from_control),
    ],
)
def test_round_trips(out, back):
    assert back(out(NOISY), noise=interop.variances(NOISY)) == NOISY
    empty = mx.LDIM(nodes=["a", "b"])
    assert back(out(empty), nodes=empty.nodes) == empty
    with pytest.raises(mx.Error, match="value"):
        out(mx.LDIM(parameters={"a": "free"}, links={"x -> y": "a/z"}))
    with pytest.raises(mx.Error, match="range of floats"):
        out(mx.LDIM(links={"x -> y": "1e-400/z"}))


def test_no_peer_is_imported():
    code = (
        "import sys, mdexact as mx; mx.interop.from_lags([[[0]], [[0.5]]]);"
        "print({'control', 'tigramite', 'lingam', 'statsmodels', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
