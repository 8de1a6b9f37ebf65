"""`mx.measure`: zeros, tiny values, enclosures, the grid engine, tables and refusals."""

import io
import json

import mpmath
import numpy as np
import pandas as pd
import pytest

import mdexact as mx
from mdexact import progress
from mdexact.measures.measure import NAMES
from mdexact.measures.supports import Supports
from tests.measured import measured

AT = [0, 0.1, 0.25, 0.5]
CHAIN = mx.LDIM(links={"a -> b": "0.5/z", "b -> c": "0.7/(z - 0.3)", "d -> c": "0.4"})
SENSOR = {"sensors": {"b": {"variance": 1}}}


def frequencies_for(name):
    return None if name == "instantaneous" else AT


def zeros(net, name):
    found = mx.measure(net, name, frequencies_for(name))
    exact = np.atleast_3d((found.values == 0) & (found.radius == 0)).all(axis=2)
    return {net.observed[s] + net.observed[t] for s, t in np.argwhere(exact)}


def test_structure_gives_exact_zeros():
    assert zeros(CHAIN, "coherence") == zeros(CHAIN, "spectrum") == {"ad", "da", "bd", "db"}
    assert zeros(CHAIN, "partial-coherence") == {"ac", "ca", "ad", "da"}
    assert zeros(CHAIN, "pdc") - zeros(CHAIN, "dtf") == {"ac"}
    assert zeros(CHAIN, "dtf") >= {"ba", "ca", "cb", "cd", "ad"}
    assert len(zeros(CHAIN, "instantaneous")) == 10


@pytest.mark.parametrize("seed", range(12))
def test_no_nonzero_entry_is_taken_for_a_zero(seed):
    rng, names = np.random.default_rng(seed), "abcdef"
    forms = ["0.3/z", "0.3/z^2", "0.2/(z - 0.3)"]
    links = {f"{a} -> {b}": rng.choice(forms) for a in names for b in names if rng.random() < 0.15}
    net = mx.LDIM(
        list(names),
        links=links | {"a -> d": "0.3"},
        latent=["f"] * (seed % 2),
        covariance={"b <-> e": 0.4} if seed % 3 else {},
        sensors={"c": {"filter": "1 + 2/z", "variance": 0.5}} if seed % 4 > 1 else {},
        every=1 + (seed > 8),
    )
    supports, spectrum = Supports(net), mx.Spectrum(net)
    for name, pattern in [
        ("coherence", supports.spectrum),
        ("partial-coherence", supports.inverse_spectrum),
        ("pdc", supports.whitening),
        ("dtf", supports.transfer),
        ("instantaneous", supports.covariance),
    ]:
        values = mx.measure(spectrum, name, frequencies_for(name), engine="grid").values
        assert np.all(values[~pattern.T] < 1e-12), name


@pytest.mark.parametrize("sensed", [False, True])
def test_a_tiny_link_keeps_its_digits(sensed):
    net = mx.LDIM(links={"a -> b": "1e-20/z"}, **SENSOR if sensed else {})
    noise = 1 + sensed
    expected = {"coherence": 1e-40 / noise, "partial-coherence": 1e-40 / noise, "pdc": 1e-20}
    expected |= {"dtf": 1e-20, "gpdc": 1e-20 / noise**0.5, "spectrum": -1e-20j}
    for name, value in expected.items():
        found = mx.measure(net, name, 0.25)
        assert found.values[0, 1, 0] == pytest.approx(value, rel=1e-7, abs=0)
        assert 0 < found.radius[0, 1, 0] < 1e-6 * abs(value)
    net = mx.LDIM(links={"a -> b": "1e-100"}, **SENSOR if sensed else {})
    for conditional in True, False:
        found = mx.measure(net, "instantaneous", conditional=conditional)
        assert found.values[0, 1] == pytest.approx(1e-200 / noise, rel=1e-7, abs=0)


@pytest.mark.parametrize("sensed", [False, True])
@pytest.mark.parametrize("link", ["1/z", "1/(z - 0.5)"])
def test_enclosures_hold_at_a_sharp_peak(link, sensed):
    net = mx.LDIM(links={"a -> a": "0.999999/z", "a -> b": link}, **SENSOR if sensed else {})
    at = [0, 1e-7, 0.3]
    spectrum, coherence = (mx.measure(net, name, at) for name in ("spectrum", "coherence"))
    with mpmath.workdps(60):
        for k, f in enumerate(at):
            z = mpmath.expjpi(2 * mpmath.mpf(f))
            power = 1 / abs(1 - mpmath.mpf("0.999999") / z) ** 2
            gain = 1 / (z - 0.5 * (link != "1/z"))
            shared = 1 / (1 + (1 + sensed) / (abs(gain) ** 2 * power))
            for found, true in (spectrum, gain * power), (coherence, shared):
                error = abs(found.values[0, 1, k].item() - true)
                assert error <= found.radius[0, 1, k] <= 1e-9 * max(1, abs(true))


def test_a_zero_at_one_frequency_shows_no_false_digits():
    found = mx.measure(mx.LDIM(links={"a -> b": "0.1/z + 0.1/z^2"}), "pdc", 0.5)
    assert found.values[0, 1, 0] == 0
    assert 0 < found.radius[0, 1, 0] < 1e-290


@pytest.mark.parametrize("name", NAMES)
def test_the_grid_agrees_and_says_what_it_is(name):
    net = measured(True, True, True, True)
    spectrum, cases = mx.Spectrum(net), [(frequencies_for(name), True)]
    cases += [(None, False), (None, True)] * (name in NAMES[:3])
    for at, conditional in cases:
        found = mx.measure(spectrum, name, at, conditional, engine="grid")
        exact = mx.measure(net, name, at, conditional)
        np.testing.assert_allclose(found.values, exact.values, atol=1e-9)
        assert "not a proof" in found.notes[0]
        assert "Estimated error" in str(found)


def test_granger_from_samples_of_a_spectrum():
    z = np.exp(2j * np.pi * np.arange(256) / 256)[:, None, None]
    transfer = np.linalg.inv(np.eye(2) - np.array([[0.5, 0], [0.5, 0]]) / z)
    samples = transfer @ transfer.conj().mT
    found = mx.granger(samples, "y1", "y2", frequencies=[0, 50], fs=100, engine="grid")
    value = np.log((3 + np.sqrt(5)) / 4)
    assert [found.value, found.band(0, 50)] == pytest.approx([value] * 2, abs=1e-10)
    assert found.spectrum == pytest.approx(np.log([2, 10 / 9]), abs=1e-10)
    assert (found.zero.value, found.zero.proved) == (False, False)
    assert "not a proof" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["engine"] == "grid"
    back = mx.granger(samples, "y2", "y1", engine="grid")
    assert (back.value, back.zero.value, back.zero.proved) == (0, True, False)
    with pytest.raises(mx.InputError, match="no closed form"):
        _ = found.exact
    with pytest.raises(mx.InputError, match='engine="grid"'):
        mx.measure(samples, "pdc")


def test_groups_on_the_grid_agree_with_the_proof():
    exact, found = (
        mx.granger(CHAIN, "a", ["b", "c"], ["d"], AT, engine=engine) for engine in ("exact", "grid")
    )
    assert found.value == pytest.approx(exact.value, abs=1e-10)
    assert found.spectrum == pytest.approx(exact.spectrum, abs=1e-10)
    assert found.band(0.1, 0.3) == pytest.approx(exact.band(0.1, 0.3), abs=1e-10)


@pytest.mark.parametrize("name", NAMES)
def test_tables_are_tidy(name):
    found = mx.measure(CHAIN, name, fs=200)
    table = pd.read_csv(io.StringIO(found.to_frame().to_csv(index=False)))
    assert len(table) == (12 if name in NAMES[:3] else 16 * 129)
    assert table.notna().all(axis=None)
    assert all(table[column].dtype == float for column in table.columns[2:])
    assert name in NAMES[:3] or table.frequency.max() == 100
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["nodes"] == list(CHAIN.nodes)
    assert name in str(found)


def test_hertz_and_progress():
    seen = []
    with progress.watching(lambda *step: seen.append(step)):
        found = mx.measure(CHAIN, "dtf", [10, 50], fs=100)
    np.testing.assert_array_equal(found.values, mx.measure(CHAIN, "dtf", [0.1, 0.5]).values)
    assert seen[-1][1] == seen[-1][2] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "coherance"}, "Did you mean 'coherence'"),
        ({"frequencies": [10]}, "Nyquist limit, 0.5.*give the sampling rate"),
        ({"frequencies": 51, "fs": 100}, "Nyquist limit, 50"),
        ({"frequencies": [0.1, np.nan]}, "NaN"),
        ({"frequencies": -0.1}, "negative"),
        ({"frequencies": []}, "empty"),
        ({"frequencies": "alpha"}, "real number"),
        *(({"fs": fs}, "sampling rate") for fs in (0, -1, np.nan, np.inf, "100", True)),
        ({"conditional": False}, "no pairwise form"),
        ({"conditional": "no"}, "True or False"),
        ({"name": "instantaneous", "frequencies": 0.1}, "in time"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(mx.InputError, match=message):
        mx.measure(CHAIN, **{"name": "pdc"} | arguments)


@pytest.mark.parametrize("engine", ["exact", "grid"])
def test_free_parameters_need_values(engine):
    net = mx.LDIM(parameters={"g": "free"}, links={"a -> b": "g/z"})
    with pytest.raises(mx.InputError, match="Give values to the free parameter g"):
        mx.measure(net, "granger", engine=engine)
