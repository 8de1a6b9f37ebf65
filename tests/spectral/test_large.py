"""The ways round large equations give what the plain ones do."""

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.algebra.enclosures.arb import precision
from mdexact.model import reduction
from mdexact.model.process import Process
from mdexact.model.realization import wire
from mdexact.model.signals import Signal, read_signal, read_signals
from mdexact.spectral import regression
from mdexact.spectral.riccati import doubling as riccati
from mdexact.spectral.riccati import predictor
from tests import shapes


@pytest.mark.parametrize(
    ("target", "given"),
    [("y2", ["y2/z", "y1", "y5/z^3"]), ("y3/z^2", ["y4", "y3/z^4"]), ("y1", [])],
)
@pytest.mark.parametrize("document", [shapes.sparse(8), shapes.long_delays(6, 5)])
def test_regression_agrees_with_the_riccati_equation(monkeypatch, document, target, given):
    net = mx.LDIM(**document)
    solved, signals = mx.wiener(net, target, given), read_signals(net.observed, given)
    monkeypatch.setattr(regression, "MANY_NODES", 0)
    found = regression.regression(net, read_signal(net.observed, target), signals)
    assert found.error == pytest.approx(solved.error, rel=1e-9)
    for signal, expected in zip(signals, solved.impulse_response(20).values(), strict=True):
        np.testing.assert_allclose(found.weights[signal][:20], expected, atol=1e-9)


def test_regression_sees_weights_after_a_long_gap(monkeypatch):
    monkeypatch.setattr(regression, "MANY_NODES", 0)
    net = mx.LDIM(nodes=["y"], noise={"y": {"filter": "1 + 0.1/z^60"}})
    weights = regression.regression(net, Signal(0), [Signal(0, 1)]).weights[Signal(0, 1)]
    assert weights[[0, 59, 119, 179]] == pytest.approx([0, 0.1, -0.01, 0.001], abs=1e-10)


def test_a_filter_beyond_the_limit_on_states(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 10)
    links = {f"x{k} -> sum": "0.1/(z - 0.5)" for k in range(500)} | {"sum -> y": "2/z"}
    found = mx.wiener(mx.LDIM(links=links), "y", ["sum/z"])
    assert found.impulse_response(3)["sum/z"] == pytest.approx([2, 0, 0], abs=1e-9)
    assert found.error == pytest.approx(1)


def test_floats_from_a_part_are_those_of_the_whole(monkeypatch):
    net = mx.LDIM(**shapes.sparse(24))
    given = ["y1", "y3/z^2", *(f"{node}/z" for node in net.nodes[4:])]
    parts = [mx.wiener(net, node, given).impulse_response(6) for node in net.nodes[1:8]]
    monkeypatch.setattr(reduction, "FEW_NODES", 24)
    for node, part in zip(net.nodes[1:8], parts, strict=True):
        whole = mx.wiener(net, node, given).impulse_response(6)
        np.testing.assert_allclose(list(part.values()), list(whole.values()), atol=1e-9)


@pytest.mark.parametrize("bits", [128, 1024])
def test_a_warm_start_reaches_the_precision_of_a_cold_one(monkeypatch, bits):
    wiring, pasts = wire(mx.LDIM(**shapes.sparse(6))), frozenset([Signal(0, 1), Signal(3, 1)])
    monkeypatch.setattr(riccati, "_WARM_STATES", 1000)
    cold = predictor.predictor(wiring, pasts, bits).error(Signal(1), [2])
    monkeypatch.setattr(riccati, "_WARM_STATES", 0)
    refined, refine = [], riccati.refine
    monkeypatch.setattr(riccati, "refine", lambda *a: refined.append(refine(*a)) or refined[0])
    warm = predictor.predictor(wiring, pasts, bits)
    assert warm.guess is refined[0]
    assert warm.error(Signal(1), [2]).overlaps(cold)
    assert warm.error(Signal(1), [2]).rel_accuracy_bits() > bits - 40


def test_a_start_that_is_not_a_number_is_given_up():
    nan = np.full((1, 1), np.nan)
    with precision(128) as arithmetic:
        half, one = (arithmetic.exactly(np.full((1, 1), value)) for value in (0.5, 1.0))
        system, start = Process(half, one, one, one, one), riccati.Guess(nan, nan, nan)
        assert riccati.refine(system, one, start, arithmetic) is None
