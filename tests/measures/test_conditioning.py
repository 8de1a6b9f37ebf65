"""Models whose states are nearly collinear, and values far below the others."""

import numpy as np
import pytest
from scipy import signal

import mdexact as mx
from mdexact import limits
from mdexact.measures.result import Measure
from tests.measures.precise import holds, matrix, mp, predictor


def smooth_var(channels, lags, cutoff, seed):
    """The least-squares VAR of mixed noises behind a low-pass filter."""
    rng = np.random.default_rng(seed)
    series = rng.normal(size=(4000, channels))
    series[1:] += 0.4 * np.roll(series[:-1], 1, axis=1)
    series = signal.lfilter(*signal.butter(4, cutoff), series, axis=0) @ (np.eye(channels) + 0.5)
    past = np.hstack([series[lags - lag : -lag] for lag in range(1, lags + 1)])
    weights = np.linalg.lstsq(past, series[lags:])[0]
    covariance = np.cov((series[lags:] - past @ weights).T)
    return weights.reshape(lags, channels, channels).mT, (covariance + covariance.T) / 2


@pytest.mark.parametrize("cutoff", [0.5, 0.1, 0.03])
@pytest.mark.parametrize("conditional", [True, False])
def test_a_smooth_var_has_six_digits_that_hold(cutoff, conditional):
    coefs, covariance = smooth_var(3, 3, cutoff, seed=1)
    found = mx.measure(mx.interop.from_var(coefs, covariance), "granger", None, conditional)
    assert np.nanmax(found.radius) <= 1e-6 * np.nanmax(found.values) and not found.notes

    # A model reads each float as the shortest decimal that gives it.
    C, S = (np.vectorize(repr)(m.astype(object)) for m in (np.hstack(coefs), covariance))
    A = np.vstack([C, np.eye(6, 9).astype(int).astype(object)])
    system = [matrix(m) for m in (A, np.eye(9, 3), C, np.eye(3), S)]
    without, among = ([1, 2], [0, 1, 2]) if conditional else ([1], [0, 1])
    true = mp.log(predictor(system, without)[1][1, 1] / predictor(system, among)[1][1, 1])
    assert holds(found.values[0, 1], found.radius[0, 1], true)


@pytest.mark.parametrize("lags", [10, 30])
def test_a_long_smooth_var_agrees_with_szegos_formula(lags):
    coefs, covariance = smooth_var(2, lags, 0.3, seed=2)
    found = mx.measure(mx.interop.from_var(coefs, covariance), "granger")
    transfer = np.linalg.inv(np.fft.fft(np.vstack([np.eye(2)[None], -coefs]), 2**15, axis=0))
    power = np.einsum("fij,jk,fik->fi", transfer, covariance, transfer.conj()).real
    expected = np.log(power).mean(axis=0) - np.log(covariance.diagonal())
    assert np.nanmax(found.radius) <= 1e-6 * np.nanmax(found.values)
    np.testing.assert_allclose([found.values[1, 0], found.values[0, 1]], expected, rtol=1e-5)


@pytest.mark.parametrize("power", [3, 20, 100])
def test_a_table_of_faint_values_keeps_its_digits(power):
    found = mx.measure(mx.LDIM(links={"x -> y": f"1e-{power}/z"}), "granger")
    assert holds(found.values[0, 1], found.radius[0, 1], mp.log1p(mp.mpf(10) ** (-2 * power)))
    assert found.radius[0, 1] <= 1e-6 * found.values[0, 1]


@pytest.mark.parametrize("every", [30, 300])
def test_a_rarely_sampled_link_keeps_its_digits(every):
    # y is its own noise plus x(t - 1), of which an earlier sample of x tells 0.5^(every - 1).
    net = mx.LDIM(links={"x -> x": "0.5/z", "x -> y": "1/z"}, every=every)
    found = mx.measure(net, "granger")
    assert found.radius[0, 1] <= 1e-6 * found.values[0, 1]
    # To first order, the past of y explains a share 4/7 · 1/4 of what that of x does.
    assert found.values[0, 1] == pytest.approx(0.25 ** (every - 1) * 4 / 7 * (1 - 1 / 7), rel=1e-6)


def test_a_costly_table_stops_at_six_digits_of_its_largest_value(monkeypatch):
    net = mx.LDIM(links={"x -> y": "0.3/z - (0.3 - 1.234567e-13)/z^2"})
    sharp = mx.measure(net, "pdc", [0])
    monkeypatch.setattr(limits, "SPARE_WORK", 0)
    rough = mx.measure(net, "pdc", [0])
    assert sharp.radius[0, 1] < 1e-20 and "1.23457e-13" in str(sharp)
    assert abs(rough.values[0, 1] - 1.234567e-13) <= rough.radius[0, 1] and not rough.notes
    assert "1e-13" in str(rough) or "1.2e-13" in str(rough)


def test_a_measure_has_no_value_only_where_the_spectrum_is_singular():
    net = mx.LDIM(links={"u -> y": "0.5/(z - 1)", "y -> u": "-1"}, sensors={})
    found = mx.measure(net, "coherence", [0, 0.25])
    # At z = i: y = (e + P d)/(1 + P) and u = (d - e)/(1 + P), with P = -(1 + i)/4.
    assert found.values[0, 1, 1] == pytest.approx(abs(-(1 + 1j) / 4 - 1) ** 2 / (2 * 9 / 8))
    assert np.isnan(found.values[0, 1, 0]) and "NaN" in found.notes[-1]


def test_a_real_cross_spectrum_prints_no_imaginary_digits():
    net = mx.LDIM(links={"c -> a": "0.3/(z - 0.7)", "c -> b": "0.7/(z - 0.7)"})
    expected = 0.21 / (1.49 - 1.4 * np.cos(2 * np.pi * 0.123))
    assert str(mx.measure(net, "spectrum", 0.123)).count(f"{expected:.6g}+0j") == 2


def test_a_printed_peak_allows_for_the_error_at_every_frequency():
    values, radius = np.array([[[0.0, 0.0]]]), np.array([[[1e-20, 2e-9]]])
    found = Measure("pdc", ("x",), values, radius, np.array([0, 0.5]))
    assert "< 2.1e-09" in str(found)


def test_one_question_on_a_long_smooth_var_needs_no_arb(monkeypatch):
    monkeypatch.setattr(limits, "PRECISIONS", ())
    coefs, covariance = smooth_var(4, 16, 0.2, seed=3)
    net = mx.interop.from_var(coefs, covariance)
    found, table = mx.granger(net, "y1", "y2", []), mx.measure(net, "granger", None, False)
    assert found.zero.value is False and found.enclosure[1] < found.enclosure[0] * (1 + 1e-6)
    assert found.value == pytest.approx(table.values[0, 1], rel=1e-6)
    assert found.zero.margin == pytest.approx(-np.expm1(-found.value), rel=1e-6)
