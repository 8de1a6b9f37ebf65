from dataclasses import replace
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.patches import Polygon

import mdexact as mx
from mdexact.discovery.questions import Findings
from mdexact.model.representations import Representation
from mdexact.render.edges import DOUBLE, PLAIN, SINGLE, Edge
from mdexact.render.graphs import compared_edges, found_edges
from mdexact.render.layout import Circle, untangled

AWKWARD = ["$a$", "_b", "<c>&", "=d", "\\frac{", "\"e'"]


def heads_by_node(panel):
    names = {text.get_text(): np.array(text.get_position()) for text in panel.texts}
    tips = [patch.get_xy()[0] for patch in panel.patches if isinstance(patch, Polygon)]
    nearest = [min(names, key=lambda name: np.hypot(*(names[name] - tip))) for tip in tips]
    return {name: nearest.count(name) for name in names}


def test_heads_are_those_of_fig_5():
    net = mx.load("benchmark")
    assert heads_by_node(net.plot().axes[0]) == {"y1": 4, "y2": 3, "y3": 3, "y4": 2}
    panel = mx.reconstruct(net).plot().axes[0]
    assert heads_by_node(panel) == {"y1": 0, "y2": 0, "y3": 2, "y4": 0}
    assert len(panel.lines) == 5


def test_hidden_and_undecided_links_are_told_apart():
    result = mx.reconstruct("benchmark", orient=True)
    assert {Edge("y1", "y4", SINGLE), Edge("y4", "y1", DOUBLE, "uncovered")} < {
        *found_edges(result)
    }
    result = replace(result, orientation=None)
    result.findings["feedthrough"].verdict[0, 1] = Findings.UNDECIDED
    assert Edge("y1", "y2", PLAIN, "undecided") in found_edges(result)
    assert result.plot().legends[0].get_texts()[-1].get_text() == "undecided"


@pytest.mark.parametrize(
    ("found", "on_truth", "on_result"),
    [
        ({"a -> b": "0.5", "a -> c": "0.5/z"}, {"bc": "missed"}, {"ac": "false"}),
        ({"a -> b": "0.5/z", "b -> c": "0.5/z"}, {"ab": "mislabelled"}, {"ab": "mislabelled"}),
        ({"a -> b": "0.5", "b -> c": "0.5/z"}, {}, {}),
    ],
)
def test_a_comparison_marks_each_side(found, on_truth, on_result):
    net = mx.LDIM(links={"a -> b": "0.5", "b -> c": "0.5/z"})
    comparison = mx.compare(net, mx.reconstruct(mx.LDIM(nodes=net.nodes, links=found)))
    marks = [{e.source + e.target: e.mark for e in g if e.mark} for g in compared_edges(comparison)]
    assert marks == [on_truth, on_result]
    assert [panel.get_title() for panel in comparison.plot().axes] == ["Model", "Reconstruction"]


@pytest.mark.parametrize(("disc", "most"), [(0.19, 20), (0.075, 32)])
def test_no_edge_touches_a_third_node(disc, most):
    for size in range(3, most + 1):
        nodes = list(map(str, range(size)))
        circle = Circle(nodes, disc)
        edges = [Edge("0", other, heads) for other in nodes[1:] for heads in (PLAIN, DOUBLE)]
        edges += [Edge(other, "0", DOUBLE) for other in nodes]
        for edge, route in zip(edges, circle.routes(edges), strict=True):
            others = np.array([circle.centre(node) for node in nodes if node not in edge[:2]])
            assert np.linalg.norm(route[:, None] - others, axis=-1).min() > disc + 0.04, size


def test_a_shuffled_ring_is_untangled():
    nodes = list("abcdefghijkl")
    ring = list(np.random.default_rng(1).permutation(nodes))
    edges = [Edge(ring[k - 1], ring[k], SINGLE) for k in range(12)]
    order = untangled(nodes, edges)
    assert {abs(order.index(e.source) - order.index(e.target)) for e in edges} == {1, 11}


@pytest.mark.parametrize("size", [1, 2, 5, 8, 11, 12, 13, 19, 20])
@pytest.mark.parametrize("loops", [0, 2])
def test_long_names_neither_meet_nor_leave_the_figure(size, loops):
    nodes = [f"reactor cooling water outlet temperature, sensor {k}" for k in range(size)]
    figure = Representation(nodes, double=[(node, node) for node in nodes[:loops]]).plot()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len({text.get_text() for text in figure.axes[0].texts}) == size
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("extra", [0, 30])
def test_names_stay_text(extra):
    graph = Representation([*AWKWARD, *map(str, range(extra))], [AWKWARD[:2]])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        graph.plot().savefig(image := BytesIO(), format="svg")
    assert set(AWKWARD) <= set(ElementTree.fromstring(image.getvalue()).itertext())


def test_a_large_graph_is_a_matrix_with_a_row_for_each_target():
    nodes = [f"n{k}" for k in range(500)]
    graph = Representation(nodes, [("n1", "n400")], [("n7", "n2")])
    single, double, _ = graph.plot().axes[0].lines
    assert (single.get_xydata().tolist(), double.get_xydata().tolist()) == ([[1, 400]], [[7, 2]])
    assert heads_by_node(graph.plot(nodes=["n7", "n2"]).axes[0]) == {"n7": 0, "n2": 2}
    with pytest.raises(mx.InputError, match="Unknown node 'm7'"):
        graph.plot(nodes=["m7"])


@pytest.mark.parametrize("extra", [0, 40])
def test_a_picture_shows_how_the_model_is_measured(extra):
    net = mx.LDIM(
        ["h", "a", "b", *(f"n{k}" for k in range(extra))],
        links={"h -> a": "1/z", "h -> b": "1/z"},
        latent=["h"],
        covariance={"a <-> b": 0.5},
        sensors={"a": {"variance": 1}},
        every=2,
    )
    legend = " ".join(text.get_text() for text in net.plot().legends[0].get_texts())
    assert all(word in legend for word in ("latent", "sensor", "correlated", "1 sample in 2"))
    assert "unoriented" not in legend
    assert "latent" not in str(
        [text.get_text() for text in net.plot(nodes=["a"]).legends[0].get_texts()]
    )
