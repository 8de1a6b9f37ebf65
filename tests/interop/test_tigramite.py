import math

import numpy as np
import pytest

import mdexact as mx
from mdexact import interop
from mdexact.interop import from_tigramite, from_tigramite_graph, to_tigramite, to_tigramite_graph
from tests.interop.peers import DELAYED, FEEDTHROUGH, MATRICES, NET, peer


@pytest.fixture(scope="module")
def toys():
    return peer("tigramite.toymodels.structural_causal_processes")


def test_its_simulator_obeys_the_equations(toys):
    noise = np.random.default_rng(0).standard_normal((60, 4))
    y, _ = toys.structural_causal_process(to_tigramite(NET), 60, noise, transient_fraction=0)
    B = np.array(MATRICES)
    residuals = y[2:] - y[2:] @ B[0].T - y[1:-1] @ B[1].T - y[:-2] @ B[2].T
    np.testing.assert_allclose(residuals, noise[2:], atol=1e-5)


def test_its_random_models_keep_their_graphs(toys):
    links, _ = toys.generate_structural_causal_process(N=5, L=6, contemp_fraction=0.3, seed=3)
    graph = toys.links_to_graph(links)
    assert (to_tigramite_graph(from_tigramite(links), graph.shape[2] - 1) == graph).all()
    links, _ = toys.generate_structural_causal_process(dependency_funcs=["nonlinear"], seed=3)
    with pytest.raises(mx.Error, match="nonlinear"):
        from_tigramite(links)


@pytest.mark.parametrize("use", ["inv_inno_cov", "inno_cov"])
def test_lag_zero_of_var_process_is_noise(toys, use):
    links = {0: [((0, -1), 0.5), ((1, 0), 0.6), ((0, 0), 2.0)], 1: [((0, -2), 0.4), ((0, 0), 0.6)]}
    coefs, covariance = interop.to_var(from_tigramite(links, order=[1, 0], use=use))
    np.testing.assert_allclose(interop.to_var(from_tigramite(links, use=use))[1], covariance)
    np.random.seed(0)
    y, _ = toys.var_process(links, 20_000, use=use)
    innovations = y[2:] - y[1:-1] @ coefs[0].T - y[:-2] @ coefs[1].T
    np.testing.assert_allclose(np.cov(innovations.T), covariance, atol=0.05)


def test_links_without_functions():
    links = {j: [entry[:2] for entry in entries] for j, entries in to_tigramite(NET).items()}
    assert from_tigramite(links) == NET


@pytest.mark.parametrize(
    ("function", "gain"),
    [
        (lambda x: 0.1 * x + x / 5, "0.3"),
        (lambda x: (x + 1) - 1 - 3 * x**1, "-2"),
        (lambda x: np.float64(0.7) * np.asarray(x), "0.7"),
        (np.negative, "-1"),
        (np.poly1d([3, 0]), "3"),
    ],
)
def test_linear_functions_scale_and_entries_add(function, gain):
    net = from_tigramite({0: [], 1: [((0, -1), 0.5, function), ((0, -1), 1.0, function)]})
    assert net == mx.LDIM(links={"y1 -> y2": f"1.5*{gain}/z"})


@pytest.mark.parametrize(
    "function",
    [
        *(abs, np.tanh, math.sin, round, np.square),
        lambda x: x + 1e-30 * x**3,
        lambda x: np.clip(x, -1e9, 1e9),
        lambda x: 0 if x == 17 else x,
        lambda x: x if x else 1,
        lambda x: max(x, 0),
        lambda x: x / x,
        lambda x: np.tanh(x) if isinstance(x, float) else x,
    ],
)
def test_nonlinear_functions_are_refused(function):
    with pytest.raises(mx.Error, match=r"y1 -> y2 at lag 1.*nonlinear"):
        from_tigramite({0: [], 1: [((0, -1), 0.5, function)]})


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({1: []}, "every key"),
        ({}, "no nodes"),
        ({0: None}, "list"),
        ({0: [(0, -1)]}, "coefficient"),
        ({0: [((0, 1), 0.5)]}, r"write \(0, -1\)"),
        ({0: [((-1, -1), 0.5)]}, "source -1"),
        ({0: [((0, -(10**9)), 0.5)]}, "limit"),
        ({0: [((0, -1), 0.1), ((0, -1), 0.2)]}, "twice"),
        ({0: [((0, -1), 0.5, lambda x: x + 1)]}, "constant"),
        ({0: [((0, -1), 0.5, "linear")]}, "str"),
    ],
)
def test_refusals(links, cause):
    with pytest.raises(mx.Error, match=cause):
        from_tigramite(links)


@pytest.mark.filterwarnings("ignore")
def test_pcmci_results_read_as_the_same_graph():
    data = peer("tigramite.data_processing").DataFrame(mx.simulate(NET, 2000, seed=0).to_numpy())
    test = peer("tigramite.independence_tests.parcorr").ParCorr()
    results = peer("tigramite.pcmci").PCMCI(data, test).run_pcmciplus(tau_max=2, pc_alpha=1e-4)
    found = from_tigramite_graph(results)
    assert (found["feedthrough"], found["delayed"]) == (FEEDTHROUGH, DELAYED)
    assert (results["graph"] == to_tigramite_graph(NET)).all()


def test_reconstructions_survive_as_graphs():
    found = mx.reconstruct("benchmark", orient=True)
    back = from_tigramite_graph(to_tigramite_graph(found))
    assert back["hidden"] == [["y4", "y1"]]
    for key, pairs in back.items():
        assert sorted(pairs) == sorted(found.to_dict()[key])
    back["undecided"] = [["feedthrough", "y1", "y5"], ["delayed", "y5", "y2"]]
    back["nodes"].append("y5")
    assert from_tigramite_graph(to_tigramite_graph(back)) == back


@pytest.mark.parametrize(
    ("graph", "cause"),
    [([["", "<->"], ["<->", ""]], "'<->'"), (np.ones((2, 2, 2)), "'1.0'"), ({}, "shape")],
)
def test_graph_refusals(graph, cause):
    with pytest.raises(mx.Error, match=cause):
        from_tigramite_graph(graph)
