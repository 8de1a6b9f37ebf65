import numpy as np
import pytest

import mdexact as mx
from tests.networks import random_document


def samples(function, points):
    return np.array([function(w) for w in 2 * np.pi * np.arange(points) / points])


def test_a_zero_outside_the_circle_is_reflected():
    result = mx.Spectrum(lambda w: 5 - 4 * np.cos(w)).factor()
    assert result.covariance[0, 0] == pytest.approx(4, abs=1e-12)
    assert result.factor[:4, 0, 0] == pytest.approx([1, -0.5, 0, 0], abs=1e-12)


@pytest.mark.parametrize("form", ["function", "vectorized", "samples", "odd half"])
def test_a_spectrum_that_is_not_rational(form):
    def phi(w):
        return 3 * np.exp(2 * np.cos(w))  # The factor is exp(1/z).

    source = {"samples": samples(phi, 4096), "odd half": samples(phi, 150)}.get(form, phi)
    result = mx.Spectrum(source, vectorized=form == "vectorized").factor("y1")
    assert result.covariance[0, 0] == pytest.approx(3, abs=1e-12)
    assert result.factor[:5, 0, 0] == pytest.approx([1, 1, 1 / 2, 1 / 6, 1 / 24], abs=1e-12)


def test_a_matrix_factor_keeps_the_order_of_its_nodes():
    net = mx.LDIM(links={"a -> b": "2 + 3/z"}, noise={"a": {"variance": 4}})
    result = mx.Spectrum(net).factor(["b", "a"])
    assert result.covariance == pytest.approx(np.array([[17, 8], [8, 4]]))
    assert result.factor[1] == pytest.approx(np.array([[0, 3], [0, 0]]), abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("target", "given"),
    [
        ("y1", ["y1/z", "y2", "y3/z"]),
        ("y2", ["y1/z^3", "y4"]),
        ("y3/z^2", ["y1", "y3/z^4"]),
        ("y3/z", ["y3"]),
        ("y4", []),
    ],
)
def test_filters_match_the_riccati_path(seed, target, given):
    net = mx.LDIM(**random_document(4, seed))
    expected = mx.wiener(net, target, given).impulse_response(12)
    found = mx.Spectrum(net).impulse_response(target, given, 12)
    assert found == {signal: pytest.approx(taps, abs=1e-9) for signal, taps in expected.items()}


def test_a_factor_that_does_not_settle_is_withheld():
    with pytest.raises(mx.UndecidedError, match="did not settle"):
        mx.Spectrum(samples(lambda w: 1 / abs(1 - 0.999 * np.exp(-1j * w)) ** 2, 1024)).factor()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda w: [[2, 1], [0, 2]], "not Hermitian at ω = 0"),
        (lambda w: [[1, 2], [2, 1]], "indefinite at ω = 0"),
        (lambda w: [[1, 1], [1, 1]], "singular at ω = 0"),
        (lambda w: 2 + 2 * np.cos(w), "singular at ω = 3.14159"),
        (lambda w: (np.cos(w) - np.cos(1)) ** 2, r"singular at ω = (1|0\.99999\d)\."),
        (lambda w: (np.cos(w) - np.cos(1)) ** 2 - 1e-9, r"indefinite at ω = (1\.0000|0\.9999)"),
        (lambda w: np.nan if w > 1 else 1, "not finite at ω = 1.0"),
        (lambda w: [[2, 1j], [-1j, 2]], "real signals"),
        (lambda w: [1, 2], r"shape \(2,\)"),
        (lambda w: np.eye(2 + (w > 1)), r"shape \(3, 3\) at ω = 1.0"),
        (lambda w: 1 // 0, "failed at ω = 0: ZeroDivisionError"),
        (lambda w: None, "not finite"),
        (np.ones((2, 2, 64)), r"shape \(2, 2, 64\)"),
        (np.ones(65), "65 samples"),
        (np.zeros((64, 2, 2)), "singular"),
        (2 + np.cos(np.linspace(0, 2 * np.pi, 64)), "without 2π"),
        (["a"], "must be numbers"),
    ],
)
def test_bad_spectra_are_refused_with_the_cause(source, message):
    with pytest.raises(mx.InputError, match=message):
        mx.Spectrum(source)


def test_names_must_match_the_nodes():
    assert mx.Spectrum(lambda w: np.eye(2), nodes=["u", "v"]).nodes == ("u", "v")
    with pytest.raises(mx.InputError, match="2 different names"):
        mx.Spectrum(lambda w: np.eye(2), nodes=["u", "u"])


def test_known_names_select_and_never_move():
    net = mx.LDIM(links={"a -> b": "0.5/z", "b -> c": "2/z"})
    for source in (net, mx.Spectrum(net)):
        turned = mx.reconstruct(mx.Spectrum(source, nodes=["c", "b", "a"]), engine="grid")
        assert sorted(turned.delayed) == [("a", "b"), ("b", "c")]
        ends = mx.Spectrum(source, nodes=["c", "a"])
        assert ends.factor().covariance == pytest.approx(np.diag([5, 1]))
        found = mx.reconstruct(ends, engine="grid")
        assert found.delayed == [("a", "c")]
        assert turned.settings["guarantee"] and not found.settings["guarantee"]
    renamed = mx.reconstruct(mx.Spectrum(net, nodes=["p", "q", "r"]), engine="grid")
    assert renamed.delayed == [("p", "q"), ("q", "r")]
    with pytest.raises(mx.InputError, match="neither choose"):
        mx.Spectrum(net, nodes=["b", "a", "x"])
