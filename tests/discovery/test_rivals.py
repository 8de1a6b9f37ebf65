from itertools import combinations

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.discovery.methods import METHODS
from mdexact.discovery.questions import Findings
from mdexact.discovery.searches import exhaustive
from mdexact.discovery.sources.exact import ExactSource
from tests.cases import network

RIVALS = ["granger", "extended-granger", "two-step", "directed-information", "wiener"]
NODES = ["y1", "y2", "y3"]
MODELS = {
    "static collider": mx.LDIM(NODES, links={"y1 -> y3": "1", "y2 -> y3": "1"}),
    "delayed collider": mx.LDIM(NODES, links={"y1 -> y3": "1/z", "y2 -> y3": "1/z"}),
    "mixed collider": mx.LDIM(NODES, links={"y1 -> y3": "1", "y2 -> y3": "1/z"}),
    "static chain": mx.LDIM(NODES, links={"y1 -> y2": "1", "y2 -> y3": "1"}),
    "delayed chain": mx.LDIM(NODES, links={"y1 -> y2": "1/z", "y2 -> y3": "1/z"}),
    **{name: mx.load(name) for name in ("fig3", "fig4", "benchmark", "Obs2_blanket_FP_delayed")},
}


def graph(result):
    """Such as "1-2 2>3"."""
    assert not result.undecided
    links = [f"{a[1]}-{b[1]}" for a, b in result.feedthrough]
    return " ".join(links + [f"{a[1]}>{b[1]}" for a, b in result.delayed])


# Each follows from the equations of the model, as docs/searches.md explains.
EXPECTED = [
    ("fig4", "granger", ""),
    ("fig4", "extended-granger", "1-2"),
    ("fig4", "two-step", "1-2"),
    ("fig4", "directed-information", "1>2 2>1"),
    ("fig4", "wiener", "1-2"),
    ("fig3", "granger", "1>2 1>3 1>4 2>4 3>4"),
    ("fig3", "extended-granger", "1-2 1-3 2-3 2-4 3-4"),
    ("fig3", "two-step", "1-2 1-3 1-4 2-3 2-4 3-4"),
    ("fig3", "wiener", "1-2 1-3 2-3 2-4 3-4"),
    ("static collider", "extended-granger", "1-2 1-3 2-3"),
    ("static collider", "two-step", "1-3 2-3"),
    ("static collider", "directed-information", "1>2 1>3 2>1 2>3 3>1 3>2"),
    ("static collider", "wiener", "1-2 1-3 2-3"),
    *(("delayed collider", method, "1>3 2>3") for method in RIVALS[:-1]),
    ("delayed collider", "wiener", "1-2 1-3 2-3"),
    ("mixed collider", "extended-granger", "1-3 2>1 2>3"),
    ("mixed collider", "two-step", "1-3 2>3"),
    ("mixed collider", "directed-information", "1>3 2>1 2>3 3>1"),
    ("static chain", "extended-granger", "1-2 2-3"),
    ("static chain", "two-step", "1-2 1-3 2-3"),
    *(("delayed chain", method, "1>2 2>3") for method in RIVALS[:-1]),
    ("delayed chain", "wiener", "1-2 2-3"),
    ("benchmark", "granger", "1>2 1>3 1>4 2>3 2>4 4>1 4>2 4>3"),
    ("benchmark", "extended-granger", "1-3 1-4 2-4 3-4 2>1 2>3"),
    ("benchmark", "two-step", "1-2 1-3 1-4 2-3 2-4 3-4"),
    ("benchmark", "directed-information", "1>3 1>4 2>1 2>3 2>4 3>1 3>4 4>1 4>2 4>3"),
    ("benchmark", "wiener", "1-2 1-3 1-4 2-3 2-4 3-4"),
    ("Obs2_blanket_FP_delayed", "wiener", "1-3 1-4 2-4 3-4"),
]


@pytest.mark.parametrize(("name", "method", "expected"), EXPECTED)
def test_proof_grid_and_data_give_the_graph_that_the_equations_imply(name, method, expected):
    net = MODELS[name]
    proved = mx.reconstruct(net, method)
    assert graph(proved) == expected
    assert {test.evidence.kind for test in proved.tests} <= {"structure", "algebra", "enclosure"}
    assert graph(mx.reconstruct(net, method, engine="grid")) == expected
    assert graph(mx.infer(mx.simulate(net, 30_000, seed=1), method, alpha=1e-4)) == expected


@pytest.mark.parametrize("method", RIVALS[1:])
def test_the_margin_of_fig_4_is_its_squared_correlation(method):
    for engine in "exact", "grid":
        first = mx.reconstruct("fig4", method, engine=engine).tests[0]
        assert first.margin == pytest.approx(0.25 / 1.25)


def test_wiener_tells_a_cancellation_from_a_near_one():
    document = MODELS["Obs2_blanket_FP_delayed"].to_dict()
    cancelled = mx.reconstruct(mx.LDIM(**document), "wiener").test("feedthrough", "y2", "y3")
    assert (cancelled.link, cancelled.evidence.kind) == (False, "algebra")
    document["links"]["y2 -> y3"] = "(1 + 1e-40)/z"
    assert mx.reconstruct(mx.LDIM(**document), "wiener").test("feedthrough", "y2", "y3").link


def test_wiener_margins_with_coloured_noise_and_a_loop():
    links = {"a -> b": "0.5/(z - 0.3)", "b -> c": "sqrt(2)/4", "c -> a": "0.4/z", "b -> b": "0.2/z"}
    net = mx.LDIM(links=links, noise={"b": {"spectrum": "z + 4 + 1/z"}, "c": {"filter": "1 + 2/z"}})
    exact, grid = (mx.reconstruct(net, "wiener", engine=e).tests for e in ("exact", "grid"))
    data = mx.infer(mx.simulate(net, 100_000, seed=2), "wiener").tests
    assert [t.margin for t in grid] == pytest.approx([t.margin for t in exact], rel=1e-6)
    assert [t.margin for t in data] == pytest.approx([t.margin for t in exact], abs=0.01)


@pytest.mark.parametrize("method", RIVALS)
@pytest.mark.parametrize("name", ["FN_invisible_irrational", "unstable_link", "weak_feedthrough"])
def test_the_grid_agrees_on_hard_cases(name, method):
    exact, grid = (mx.reconstruct(network(name), method, engine=e) for e in ("exact", "grid"))
    assert graph(exact) == graph(grid)


@pytest.mark.parametrize("method", RIVALS)
def test_free_parameters_and_a_single_node(method):
    net = mx.LDIM(NODES, {"a": "free"}, {"y1 -> y3": "a", "y2 -> y3": "1/z"})
    expected = mx.reconstruct(MODELS["mixed collider"], method)
    assert graph(mx.reconstruct(net, method)) == graph(expected)
    for engine in "exact", "grid":
        assert not mx.reconstruct(mx.LDIM(["y"]), method, engine=engine).tests


@pytest.mark.parametrize("method", RIVALS)
def test_column_order_and_units_do_not_matter(method):
    data = mx.simulate(MODELS["benchmark"], 400, seed=3)
    one, other = (mx.infer(d, method) for d in (data, (data * [1e9, 1, 1e-9, 5]).iloc[:, ::-1]))
    for test in one.tests:
        same = other.test(test.test, test.source, test.target)
        assert same.p_value == pytest.approx(test.p_value, rel=1e-6)


@pytest.mark.parametrize("method", ["extended-granger", "two-step"])
def test_a_set_that_hangs_on_an_undecided_test_decides_nothing(method):
    class Doubting(ExactSource):
        first = True

        def run(self, batches, findings):
            super().run(batches, findings)
            if self.first:
                findings.verdict[0, 1], self.first = Findings.UNDECIDED, False

    delayed = METHODS[method](Doubting(MODELS["delayed chain"]), exhaustive(3))["delayed"].verdict
    assert delayed[0, 1] == delayed[2, 1] == Findings.UNDECIDED
    assert delayed[0, 2] != Findings.UNDECIDED


def test_two_step_can_be_capped():
    links = {f"y{i} -> y{j}": "0.5/z" for i, j in combinations(range(1, 5), 2)}
    complete = [
        mx.reconstruct(mx.LDIM(links=links), "two-step", max_set=cap).settings["complete"]
        for cap in (1, 2)
    ]
    assert complete == [False, True]


def test_too_many_presents_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "PRESENTS_WORK", 100)
    with pytest.raises(mx.LimitError, match="so many presents"):
        mx.infer(np.random.default_rng(0).normal(size=(200, 5)), "directed-information")


@pytest.mark.parametrize("variance", ["1e-160", "1e200"])
def test_units_do_not_change_the_two_sided_margin(variance):
    net = mx.LDIM(links={"a -> b": "0.5/z"}, noise={node: {"variance": variance} for node in "ab"})
    assert mx.reconstruct(net, method="wiener").tests[0].margin == pytest.approx(0.2)
