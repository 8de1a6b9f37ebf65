"""A few signals of a large network: the small process against closed forms and the whole one."""

from decimal import Decimal

import numpy as np
import pytest
from flint import arb

import mdexact as mx
from mdexact import limits
from mdexact.algebra.rounding import enclosed_digits
from mdexact.spectral.riccati import compression
from mdexact.spectral.riccati.compression import compress


@pytest.fixture(autouse=True)
def fresh():
    compress.cache_clear()
    yield
    compress.cache_clear()


def ring(size, own="0", gain=1, **keys):
    links = {f"y{k} -> y{(k + 1) % size}": f"{gain}*0.3/z" for k in range(size)}
    links |= {f"y{(k + 1) % size} -> y{k}": f"{gain}*(0.1 - 0.2/(z - 0.3))" for k in range(size)}
    links |= {f"y{k} -> y{k}": own for k in range(size) if own != "0"}
    return mx.LDIM(links=links, **keys)


def spectrum(process, z):
    A, B, C, D, S = process
    gain = C @ np.linalg.solve(z * np.eye(len(A)) - A, B) + D
    return gain @ S @ gain.conj().T


@pytest.mark.parametrize("negligible", [1e-9, 1e-11])
@pytest.mark.parametrize(("a", "b", "scale"), [(0, 0, 1), (1.1, -0.5, 0.2)])
def test_the_distance_covers_a_coarse_truncation(monkeypatch, negligible, a, b, scale):
    monkeypatch.setattr(compression, "_NEGLIGIBLE", negligible)
    small = compress(ring(70, f"{a}/z + ({b})/z^2" if a else "0", scale), frozenset([0, 2]))
    step, worst = np.roll(np.eye(70), 1, axis=0), 0
    for z in np.exp(1j * np.linspace(0, np.pi, 15)):
        links = scale * (0.3 / z * step + (0.1 - 0.2 / (z - 0.3)) * step.T)
        gain = np.linalg.inv((1 - a / z - b / z**2) * np.eye(70) - links)
        gain = gain[[0, 2]] / small.units[:, None]
        ratios = np.linalg.eigvals(
            np.linalg.solve(spectrum(small.process, z), gain @ gain.T.conj())
        )
        worst = max(worst, np.abs(ratios - 1).max())
    assert worst < small.distance < 1e5 * negligible


@pytest.mark.parametrize(
    ("target", "given"),
    [("y2", ["y2/z", "y1", "y5/z^3"]), ("y3/z^2", ["y4", "y3/z^4"]), ("y1", [])],
)
def test_filters_are_those_of_the_whole_network(monkeypatch, target, given):
    net = ring(
        64,
        noise={"y4": {"variance": "3", "filter": "1 + 2/z"}},
        sensors={"y1": {"variance": "0.5"}},
        covariance={"y2 <-> y9": "0.4"},
        latent=["y0"],
    )
    found = mx.wiener(net, target, given)
    assert compress(net, found.prediction.nodes).distance < 1e-9
    error, responses = found.error, found.impulse_response(20)
    monkeypatch.setattr(compression, "MANY_NODES", 100)
    compress.cache_clear()
    whole = mx.wiener(net, target, given)
    assert error == pytest.approx(whole.error, rel=1e-9)
    for signal, expected in whole.impulse_response(20).items():
        np.testing.assert_allclose(responses[signal], expected, atol=1e-9)


def test_weights_after_a_long_gap():
    links = {"x0 -> y": "1 + 0.1/z^60"}
    links |= {f"u{k} -> x0": "1" for k in range(70)}
    net = mx.LDIM(links=links, noise={"y": {"filter": "1 + 0.1/z^60"}})
    assert compress(net, frozenset([net.observed.index("y")]))
    weights = mx.wiener(net, "y", ["y/z"]).impulse_response(180)["y/z"]
    assert np.array(weights)[[0, 59, 119, 179]] == pytest.approx([0, 0.1, -0.01, 0.001], abs=1e-10)


@pytest.mark.parametrize("gain", [1, 1e-2, 1e-4])
def test_verdicts_beyond_the_limit_on_states(monkeypatch, gain):
    """Here total is white with variance 101, and y adds a unit noise to its last value."""
    monkeypatch.setattr(limits, "STATES", 20)
    links = {f"x{k} -> total": "1/z" for k in range(100)} | {"total -> y": f"{gain}/z"}
    verdict = mx.separated(mx.LDIM(links=links), "y", "total/z")
    low, high = verdict.evidence.enclosure
    assert verdict.value is False
    assert low <= 101 * gain**2 / (1 + 101 * gain**2) <= high < low * 1.00001


def test_units_do_not_matter():
    links = {f"x{k} -> y": f"1e{k - 40}/(z - 0.5)" for k in range(80)}
    noise = {f"x{k}": {"variance": f"1e{80 - 2 * k}"} for k in range(80)}
    net = mx.LDIM(links=links, noise=noise)
    assert compress(net, frozenset([net.observed.index("y")])).distance < 1e-9
    assert mx.wiener(net, "y").error == pytest.approx(1 + 80 / 0.75, rel=1e-9)


def test_an_unknown_margin_stays_unknown():
    small = compress(ring(64), frozenset([0]))
    assert not small.true_margin(arb(0, np.inf)).is_finite()
    assert not small.true_margin(arb("nan")).is_finite()
    assert not small.true_margin(arb(small.distance) ** 2) > 0


@pytest.mark.parametrize("negligible", [2e-15, 1e-7, 1e-5])
def test_only_right_digits_of_an_error_are_printed(monkeypatch, negligible):
    """A sum of independent first-order processes, whose variances add."""
    monkeypatch.setattr(limits, "STATES", 60)
    monkeypatch.setattr(compression, "_NEGLIGIBLE", negligible)
    net = mx.LDIM(links={f"x{k} -> y": f"1/(z - {k}/100)" for k in range(80)})
    variance = 1 + sum(Decimal(10000) / (10000 - k * k) for k in range(80))
    shown = Decimal(mx.wiener(net, "y").error_text)
    assert shown == variance.quantize(shown)
    assert abs(shown / variance - 1) < max(1e4 * negligible, 1e-8)


def test_an_error_without_a_proved_distance_says_so(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 60)
    monkeypatch.setattr(compression, "_distance", lambda *_: np.inf)
    net = mx.LDIM(links={f"x{k} -> y": "1/z" for k in range(80)})
    assert mx.wiener(net, "y").error_text == "about 81 (not proved)"


@pytest.mark.parametrize(
    ("ball", "text"),
    [
        (arb(1, 1e-10), "1"),
        (arb(1200, 1e-9), "1200"),
        (arb(1 / 3, 1e-9), "0.33333333"),
        (arb(1.2345, 1e-3), "1.2"),
        (arb("7e-400"), "7e-400"),
        (arb(1, 2), None),
    ],
)
def test_digits_of_a_ball(ball, text):
    assert enclosed_digits(ball, 12) == text
