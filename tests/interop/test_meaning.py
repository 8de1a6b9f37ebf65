"""An import keeps the meaning of its source, or is refused."""

import io

import control
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mdexact as mx
from mdexact import interop
from mdexact.interop import from_control, from_networkx, to_control, to_networkx
from tests.interop.peers import peer

LINK = mx.LDIM(links={"a -> b": "0.5/z"})
CHAIN = control.ss([[0.5, 0, 0], [0.4, 0.3, 0], [0, 0.6, 0.2]], np.eye(3), np.eye(3), 0, True)


def crossed(inputs, outputs):
    """Only the first input reaches an output, the first."""
    return control.ss(0, [[1, 0]], [[0.5], [0]], 0, True, inputs=inputs, outputs=outputs)


def test_signals_are_matched_by_name():
    system = crossed(["a", "b"], ["b", "a"])
    assert from_control(system).to_dict()["links"] == {"a -> b": "0.5/z"}
    assert from_control(system, nodes=["a", "b"]) == LINK
    assert from_control(system, nodes=["a", "b"], noise=[2, 3]) == mx.LDIM(
        links={"a -> b": "0.5/z"}, noise={"a": {"variance": 2}, "b": {"variance": 3}}
    )
    assert from_control(system, nodes=["q", "p"]).to_dict()["links"] == {"p -> q": "0.5/z"}
    with pytest.raises(mx.Error, match="neither choose"):
        from_control(system, nodes=["a", "c"])
    with pytest.raises(mx.Error, match="different places"):
        from_control(crossed(["a", "b"], ["b", "c"]), role="links")


@pytest.mark.parametrize("out", [to_control, interop.to_state_space])
@pytest.mark.parametrize("names", [("b", "a"), ("y2", "y1"), ("V1.left", "V1.right")])
def test_an_export_returns_with_its_names(out, names):
    net = mx.LDIM(links={" -> ".join(names): "0.5/(z - 0.2)"})
    assert from_control(out(net)) == net


def test_a_plant_is_not_taken_for_links():
    for system in (CHAIN, crossed(["w1", "w2"], ["a", "b"]), to_control(mx.factor(LINK))):
        with pytest.raises(mx.Error):
            from_control(system)
    with pytest.raises(mx.InputError, match=r'role="links".*role="plant"'):
        from_control(CHAIN)
    found = mx.reconstruct(from_control(CHAIN, role="plant"))
    assert (found.feedthrough, found.delayed) == ([], [("y1", "y2"), ("y2", "y3")])


def test_sampling_times_may_differ_by_rounding():
    links = {"a -> b": control.tf(1, [9, 0], 0.1 * 3), "b -> a": control.tf(1, [9, 0], 0.3)}
    assert to_control(from_control(links)).dt == 0.3
    with pytest.raises(mx.ModelError, match="sampling times"):
        from_control(links | {"a -> a": control.tf(1, [9, 0], 0.3000001)})


@pytest.mark.parametrize("mark", ["<--", "<-o", "<?-"])
def test_no_arrow_points_into_the_past(mark):
    graph = np.full((2, 2, 2), "", "<U3")
    graph[0, 1, 1] = mark
    with pytest.raises(mx.InputError, match="from y2 into the past of y1"):
        interop.from_tigramite_graph(graph)


@pytest.mark.parametrize(("mirror", "arrows"), [("<--", 1), ("", 1), ("o-o", 0), ("-->", 0)])
def test_an_arrow_needs_marks_that_agree(mirror, arrows):
    found = interop.from_tigramite_graph([["", "-->"], [mirror, ""]])
    assert found["oriented"] == [["y1", "y2"]] * arrows


def test_the_names_of_a_var_stay_with_their_signals():
    var = peer("statsmodels.tsa.vector_ar.var_model")
    process = var.VARProcess(np.array([[[0, 0], [0.5, 0]]]), None, np.eye(2), names=["a", "b"])
    net = interop.from_statsmodels(process, nodes=["b", "a"])
    assert net == mx.LDIM(["b", "a"], links={"a -> b": "0.5/z"})


def test_labels_of_pandas_are_not_ignored():
    lags = [np.zeros((2, 2)), pd.DataFrame([[0, 0], [0.5, 0]], ["a", "b"], ["a", "b"])]
    net = interop.from_lags(lags, nodes=["a", "b"], noise=pd.Series({"b": 3, "a": 2}))
    assert (net.links, interop.variances(net).tolist()) == (LINK.links, [2, 3])
    with pytest.raises(mx.InputError, match="different places"):
        interop.from_lags(lags, nodes=["b", "a"])
    with pytest.raises(mx.InputError, match="different places"):
        interop.from_lags([lags[0], lags[1][["b", "a"]]])
    with pytest.raises(mx.InputError, match="different places"):
        interop.from_var(lags[1:], pd.DataFrame(np.diag([3, 2]), ["b", "a"], ["b", "a"]))


def test_parameters_survive_graphml():
    net = mx.LDIM(parameters={"g": 0.3}, links={"a -> b": "g/z"}, noise={"a": {"variance": "g"}})
    file = io.BytesIO()
    nx.write_graphml(to_networkx(net), file)
    assert from_networkx(nx.parse_graphml(file.getvalue())).to_dict() == net.to_dict()


def test_no_attribute_of_a_graph_is_dropped():
    defaults = {"node_default": {"variance": 2}, "edge_default": {"lag": 1}}
    net = from_networkx(nx.DiGraph([("a", "b", {"weight": 0.5})], **defaults))
    assert (net.links, interop.variances(net).tolist()) == (LINK.links, [2, 2])
    with pytest.raises(mx.ModelError, match="transfer and a lag"):
        from_networkx(nx.DiGraph([("a", "b", {"transfer": 0.5, "lag": 1})]))


def test_a_long_label_keeps_its_ends():
    text = "+".join(f"0.01/z^{k}" for k in range(1, 30))
    dot = interop.to_dot(mx.LDIM(links={"a -> b": text}), labels=True)
    assert f'"{text[:40]}…{text[-39:]}"' in dot
