"""The solvers take any number of noises, a full covariance, and only the observed outputs."""

import numpy as np
import pytest
from flint import fmpq

import mdexact as mx
from mdexact.algebra.exact.matrices import Matrix
from mdexact.discovery import searches
from mdexact.discovery.md import mixed_delay
from mdexact.discovery.questions import Findings
from mdexact.discovery.sources.exact import ExactSource
from mdexact.discovery.sources.grid import GridSource
from mdexact.model.realization import Wiring, realize
from mdexact.model.signals import Signal
from mdexact.sampled.simulation import equilibrium
from mdexact.sampled.simulation.recursions import Lifted, SideBySide
from mdexact.spectral.closedforms.minimal import exact_process
from mdexact.spectral.closedforms.normal import Pencil
from mdexact.spectral.riccati.predictor import predictor

MODEL = {
    "nodes": ["u", "a", "b", "c"],
    "links": {"u -> a": "1/z", "u -> b": "0.5/z^2", "b -> c": "0.7/(z - 0.3)"},
    "noise": {"b": {"filter": "1 + 0.4/z"}},
}


def without_first(**document):
    return mx.LDIM(**document, latent=mx.LDIM(**document).nodes[:1])


def moving_average():
    """y(t) = v(t) + w(t - 1), with E y² = 5/2 and E y(t) y(t - 1) = 1: it is e(t) + e(t - 1)/2."""
    one = fmpq(1)
    S = {(0, 0): one, (1, 1): fmpq(3, 2), (0, 1): one, (1, 0): one}
    tables = {"loop": {(0, 0): one}, "read": {(0, 0): one}, "direct": {(0, 0): one}}
    return Wiring((Signal(0),), 1, 2, 1, drive={(0, 1): one}, covariance=S, **tables)


@pytest.mark.parametrize("bits", [53, 128])
def test_correlated_noises_are_enclosed(bits):
    error = predictor(moving_average(), frozenset([Signal(0, 1)]), bits).error(Signal(0), [])
    assert error.contains(2) and error.rad() < 1e-10


def test_correlated_noises_are_solved_exactly():
    solution = Pencil(exact_process(moving_average()), [0]).solve(0, [], 4)
    assert solution.value(solution.family.covariances) == [2]


@pytest.mark.parametrize("accuracy", [1e-5, 0], ids=["doubles", "arb"])
def test_correlated_noises_have_their_stationary_moments(accuracy, monkeypatch):
    monkeypatch.setattr(equilibrium, "ACCURACY", accuracy)
    found = equilibrium.Stationary.of(moving_average(), ["y"])
    assert found.deviations**2 == pytest.approx([2.5])
    assert found.autocorrelations(2).ravel() == pytest.approx([1, 0.4, 0])


def test_a_delayed_signal_adds_no_noise():
    process = realize(mx.LDIM(**MODEL), [Signal(1, 2)]).close(Matrix)
    assert Matrix.zeros(1, 2) == process.D and Matrix.identity(2) == process.S


@pytest.mark.parametrize("engine", ["exact", "grid"])
@pytest.mark.parametrize(
    "question", [("b", "a/z", "b/z"), ("c", "a", ["b/z", "c/z"]), ("c", "a/z^2", "c/z")]
)
def test_an_unobserved_node_is_one_that_no_question_names(question, engine):
    found = mx.separated(without_first(**MODEL), *question, engine=engine)
    expected = mx.separated(mx.LDIM(**MODEL), *question)
    assert found.value is expected.value
    assert found.margin == pytest.approx(expected.margin, rel=1e-6)


def test_filters_and_factors_are_those_of_the_observed_nodes():
    part, whole = without_first(**MODEL), mx.LDIM(**MODEL)
    assert mx.factor(part, ["a", "c"]).rounded() == mx.factor(whole, ["a", "c"]).rounded()
    found, expected = (mx.wiener(net, "b", ["a/z", "b/z"]) for net in (part, whole))
    assert found.error == pytest.approx(expected.error)
    with pytest.raises(mx.InputError, match="u"):
        mx.wiener(part, "u")


def test_a_search_sees_the_false_link_that_an_unobserved_cause_leaves():
    net = without_first(**MODEL)
    proved, numerical = Findings(3), Findings(3)
    for source, delayed in (ExactSource(net), proved), (GridSource(mx.Spectrum(net)), numerical):
        mixed_delay(source, searches.exhaustive(3), Findings(3), delayed)
    assert (proved.verdict == numerical.verdict).all()
    assert proved.verdict[0, 1] == Findings.LINK
    assert proved.margin[0, 1] == pytest.approx(numerical.margin[0, 1], rel=1e-6)


def test_simulated_columns_are_the_observed_nodes():
    found = mx.simulate(without_first(**MODEL), 50, seed=1)
    np.testing.assert_allclose(found, mx.simulate(mx.LDIM(**MODEL), 50, seed=1)[["a", "b", "c"]])


def test_the_sparse_recursion_takes_more_noises_than_outputs():
    net = without_first(links={f"y{k} -> y{k + 1}": "0.3/z" for k in range(1, 70)})
    wiring = realize(net)
    sparse, dense = SideBySide.of(wiring), Lifted(equilibrium.Stationary.of(wiring, net.observed))
    noise = np.random.default_rng(0).standard_normal((2 * sparse.length, 70))
    expected = dense.advance(np.zeros(dense.states), noise)[0]
    found = sparse.advance(np.zeros(sparse.states), noise.reshape(2, -1))[0]
    np.testing.assert_allclose(found.reshape(-1, 69), expected, atol=1e-11)
