import pickle

import control
import numpy as np
import pytest

import mdexact as mx
from mdexact.interop import from_control, link, to_control, to_state_space
from tests.interop.peers import NET

POINTS = np.exp(1j * np.array([0.1, 1.0, 2.5]))
POLES = {"a -> b": "(0.3*z + 0.1)/(z - 0.2)", "b -> c": "0.5/(z^2 + 0.25)", "c -> a": "0.2/z"}


def test_a_dense_state_space_keeps_its_frequency_response():
    rng = np.random.default_rng(0)
    A, B, C, D = (0.15 * rng.standard_normal(s) for s in [(5, 5), (5, 3), (3, 5), (3, 3)])
    system = control.ss(A, B, C, D, 0.25)
    net = from_control(system, role="links")
    for back in (to_control(net), to_state_space(net)):
        assert back.dt == 0.25
        np.testing.assert_allclose(back(POINTS), system(POINTS), atol=1e-13)


def test_modes_that_cancel_in_decimals_cancel_exactly():
    system = control.ss([[0.1, 0.2], [0.2, 0.1]], [[1], [1]], [[0.1, 0.2]], 0, True)
    assert link(system) == "0.3/(z - 0.3)"


@pytest.mark.parametrize("out", [to_control, to_state_space])
def test_poles_survive_a_round_trip(out):
    net = mx.LDIM(links=POLES)
    system = out(net)
    assert (system.dt, system.input_labels) == (True, ["a", "b", "c"])
    assert system(2)[1, 0] == pytest.approx(0.7 / 1.8)
    assert from_control(system) == net
    assert out(mx.LDIM(links={"a.1 -> b": "sqrt(2)/z"}))(2)[1, 0] == pytest.approx(0.5**0.5)


def test_single_links():
    lag, gain = control.tf([0.5], [1, -0.2], 0.1), control.tf(0.3, 1)
    expected = mx.LDIM(links={"y1 -> y2": "0.5/(z - 0.2)", "y2 -> y1": 0.3})
    assert mx.LDIM(links={"y1 -> y2": link(lag), "y2 -> y1": link(gain)}) == expected
    assert from_control([[0, gain], [control.ss(lag), 0]]) == expected
    net = from_control({"y1 -> y2": lag, "y2 -> y1": "0.3"})
    assert net == expected
    assert to_control(pickle.loads(pickle.dumps(net))).dt == 0.1


def test_a_feedthrough_of_rounding_size_draws_a_warning():
    system = control.tf([2e-16, 0.5], [1, -0.2], True)
    with pytest.warns(UserWarning, match="rounding"):
        assert "2e-16" in link(system)
    assert link(system, threshold=1e-12) == "0.5/(z - 0.2)"


def test_filters_keep_the_time_base():
    net = from_control(to_control(NET, dt=0.02))
    w = mx.wiener(net, "y2", ["y1", "y3/z", "y2/z"])
    system = to_control(w)
    assert (system.dt, system.input_labels) == (0.02, ["y1", "y3/z", "y2/z"])
    np.testing.assert_allclose(system(2), [[0.625, 0.35, 0]])
    assert to_control(w["y1"], net)(2) == pytest.approx(0.625)


def test_an_irrational_filter_and_its_first_taps():
    """b has the spectrum z + 3 + 1/z, whose factor is 1 + r/z. Its predictor is r/(1 + r/z)."""
    w = mx.wiener(mx.LDIM(links={"a -> b": "1 + 1/z"}), "b", ["b/z"])
    r = (3 - 5**0.5) / 2
    np.testing.assert_allclose(to_control(w)(POINTS), r / (1 + r / POINTS))
    np.testing.assert_allclose(to_control(w, taps=2)(POINTS), r - r**2 / POINTS)


def test_a_factor_multiplies_back_to_the_spectrum():
    H = control.tf([[[0], [0]], [[0.5, 1], [0.3]]], [[[1], [1]], [[1, -0.2], [1, 0]]], 0.5)
    net = from_control(H, role="links", noise={"y1": {"filter": "1 + 2/z"}})
    found = mx.factor(net)
    psi, sigma = to_control(found, net), np.array(found.covariance, float)
    assert psi.dt == 0.5
    for z in POINTS:
        G = np.linalg.inv(np.eye(2) - H(z)) @ np.diag([1 + 2 / z, 1])
        np.testing.assert_allclose(psi(z) @ sigma @ psi(z).conj().T, G @ G.conj().T)


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        (control.tf([1], [1, 2]), "continuous-time"),
        (control.ss(-1, 1, 1, 0), "continuous-time"),
        (control.tf([1], [1, 2], None), "no time base"),
        ({"a -> b": control.tf([1], [1, 2])}, "a -> b.*continuous-time"),
        (control.ss(0.5, [[1, 1]], 1, [[0, 0]], True), "square"),
        ({"a -> b": control.ss(0.5, [[1, 1]], 1, [[0, 0]], True)}, "one input"),
        ([[0, 0]], "square"),
        (control.tf([1, 0], [1], True), "not causal"),
        (control.ss(np.nan, 1, 1, 0, True), r"A\[0\]\[0\]"),
        (control.nlsys(None, lambda t, x, u, p: u**2, inputs=1, outputs=1), "Nonlinear"),
        ([[0, control.tf(1, [9, 0], 1)], [control.tf(1, [9, 0], 2), 0]], "sampling times"),
        (control.ss(np.ones((201, 201)), np.ones((201, 1)), np.ones(201), 0, True), "limit"),
    ],
)
def test_refusals(system, cause):
    with pytest.raises(mx.Error, match=cause):
        from_control(system, role="links")


def test_a_discrete_model_never_goes_out_in_s():
    with pytest.raises(mx.Error, match="positive"):
        to_control(NET, dt=0)


def test_a_factor_keeps_the_time_base_of_its_model():
    net = from_control(to_control(NET, dt=0.02))
    assert to_control(mx.factor(net)).dt == 0.02
