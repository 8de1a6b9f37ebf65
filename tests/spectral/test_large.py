"""The ways round large equations give what the plain ones do."""

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.algebra.enclosures.arb import precision
from mdexact.model import reduction
from mdexact.model.process import Process
from mdexact.model.realization import wire
from mdexact.model.signals import Signal
from mdexact.oracle.zeros import ZeroTest
from mdexact.spectral.riccati import doubling as riccati
from mdexact.spectral.riccati import predictor
from tests import shapes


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


def test_a_long_delay_in_sparse_arithmetic():
    """Without the past of x, y = 0.5 x(t - 160) + e has the spectrum of a moving average."""
    net = mx.LDIM(links={"x -> y": "0.5/z^160 + 0.5/z^159"})
    assert mx.wiener(net, "y", ["y/z"]).error == pytest.approx((1.5 + 2**0.5) / 2, rel=1e-10)


def test_a_weak_link_among_irrational_constants_needs_no_algebra(monkeypatch):
    monkeypatch.setattr(ZeroTest, "_pose", lambda *_: pytest.fail("algebra was tried"))
    net = mx.LDIM(links={"x -> y": "1e-70*sqrt(2)/z", "u -> y": "2^(1/3)/z", "v -> y": "sqrt(3)/z"})
    margin = mx.separated(net, "y", "x/z").margin
    assert margin == pytest.approx(2e-140 / (4 + 2 ** (2 / 3)), rel=1e-6, abs=0)
