"""Each way of withholding pasts gives the values of the definitions."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits, progress
from mdexact.errors import LimitError
from mdexact.interop import from_var
from mdexact.measures import filters, pairs, withheld
from mdexact.measures.pairs import all_granger
from mdexact.spectral.riccati import coordinates
from tests.measures import reference
from tests.networks import measured_document, random_document

FREQUENCIES = np.array([0, 0.07, 0.25, 0.4, 0.5])
WAYS = pytest.mark.parametrize("frequencies", [None, FREQUENCIES], ids=["time", "frequency"])
BOTH = pytest.mark.parametrize("conditional", [True, False])
DOCUMENTS = {
    "feedthroughs": random_document(5, 1),
    "measured": measured_document(4, 2, latent=1, sensors=2, correlated=1),
    "subsampled": random_document(3, 3) | {"every": 2},
    "instant loop": {
        "nodes": ["a", "b", "c", "d"],
        "links": {"a -> b": "0.5 + 0.3/z", "b -> c": 0.6, "c -> a": "0.4 - 0.2/z", "c -> d": 0.7},
    },
}


@pytest.fixture
def doubles_only(monkeypatch):
    monkeypatch.setattr(pairs, "STACKED", pairs.STACKED[:1])
    monkeypatch.setattr(pairs, "Contrast", lambda *pair: pytest.fail(f"{pair[1:3]} was wide"))


@cache
def defined(name):
    return reference.of_model(**DOCUMENTS[name])


def sparse_var(nodes, lags, seed):
    rng = np.random.default_rng(seed)
    coefs = rng.uniform(-0.3, 0.3, (lags, nodes, nodes)) * (rng.random((nodes, nodes)) < 2 / nodes)
    covariance = np.eye(nodes)
    covariance[0, 1] = covariance[1, 0] = covariance[1, 2] = covariance[2, 1] = 0.5
    return coefs, covariance


def check(net, process, frequencies, conditional):
    values, radius, _ = all_granger(net, frequencies, conditional)
    expected = reference.measure(process, "granger", frequencies, conditional)
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-10)
    assert np.nanmax(radius) < 1e-8


@WAYS
@BOTH
@pytest.mark.parametrize("name", DOCUMENTS)
def test_networks_match_the_definition(name, frequencies, conditional):
    check(mx.LDIM(**DOCUMENTS[name]), defined(name), frequencies, conditional)


@WAYS
@BOTH
def test_a_var_in_small_stacks_matches_the_definition(frequencies, conditional, monkeypatch):
    monkeypatch.setattr(withheld, "_ALIKE", 2)
    monkeypatch.setattr(withheld, "_SHARED_NODES", 2)
    for module in withheld, pairs:
        monkeypatch.setattr(module, "STACK_ENTRIES", 2)
    model = sparse_var(5, 2, seed=0)
    check(from_var(*model), reference.of_var(*model), frequencies, conditional)


@WAYS
@BOTH
def test_a_dense_var_needs_only_doubles(frequencies, conditional, doubles_only):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(4, 8))
    model = rng.uniform(-0.2, 0.2, (3, 4, 4)), mixing @ mixing.T
    check(from_var(*model), reference.of_var(*model), frequencies, conditional)


@WAYS
def test_units_do_not_matter(frequencies, doubles_only):
    coefs, covariance = sparse_var(5, 2, seed=1)
    units = 10.0 ** np.array([-12, 0, 9, 3, -5])
    model = coefs * units[:, None] / units, covariance * np.outer(units, units)
    scaled = from_var(*model, threshold=0)
    check(scaled, reference.of_var(coefs, covariance), frequencies, True)


@WAYS
def test_absent_links_are_exact_zeros(frequencies, doubles_only):
    coefs, covariance = sparse_var(30, 2, seed=2)
    values, radius, _ = all_granger(from_var(coefs, covariance), frequencies, True)
    others = ~np.eye(30, dtype=bool)
    linked = coefs.any(axis=0).T
    assert not values[others & ~linked].any() and not radius[others & ~linked].any()
    assert (values[others & linked] > radius[others & linked]).all()
    assert np.isnan(values[~others]).all()


@WAYS
@BOTH
@pytest.mark.parametrize("link", ["1e-20/z", "1e-20/(z - 0.5)", "1e-200/z"])
def test_a_weak_link_keeps_its_digits(link, frequencies, conditional):
    net = mx.LDIM(nodes=["x", "y"], links={"y -> x": link})
    values, radius, _ = all_granger(net, frequencies, conditional)
    gain = {"1e-20/z": 1e-40, "1e-200/z": 0}.get(link)
    if gain is None:
        power = 4 / 3 if frequencies is None else 1 / (1.25 - np.cos(2 * np.pi * frequencies))
        gain = 1e-40 * power
    np.testing.assert_allclose(values[1, 0], gain, rtol=1e-6, atol=1e-300)
    assert np.all(radius[1, 0] > 0) and np.all(radius[1, 0] <= 1e-6 * gain + 1e-300)


@WAYS
def test_a_cancellation_is_a_proved_zero(frequencies):
    def measured(direct):
        links = {"a -> b": "0.5/z", "b -> c": 0.5, "a -> c": f"{direct}/z"}
        values, radius, _ = all_granger(mx.LDIM(nodes=[*"abc"], links=links), frequencies, True)
        return values[0, 2], radius[0, 2]

    assert not np.any(measured("-0.25"))
    value, radius = measured("(-0.25 + 1e-15)")
    assert np.all(radius < 1e-6 * value) and np.all(value < 1e-29)


@pytest.mark.parametrize("seed", range(4))
def test_the_note_names_the_pairs_whose_mean_falls_short(seed):
    rng = np.random.default_rng(seed)
    coefs = np.array([[[0.1, rng.uniform(1, 3)], [0, rng.uniform(-0.5, 0.5)]]])
    correlation = (0.9, -0.9, 0, 0.1)[seed]
    net = from_var(coefs, [[1, correlation], [correlation, 1]])
    spectra, _, notes = all_granger(net, (np.arange(512) + 0.5) / 1024, True)
    shortfall = all_granger(net, None, True)[0][1, 0] - spectra[1, 0].mean()
    assert (shortfall > 0.01) == bool(notes) == (seed < 2)
    assert all(" -> ".join(net.nodes[::-1]) in note for note in notes)


def test_progress_is_reported():
    steps = []
    with progress.watching(lambda *step: steps.append(step)):
        all_granger(from_var(*sparse_var(5, 2, seed=0)), None, True)
    assert ("Withholding pasts", 1, 1) in steps


def test_a_narrow_peak():
    net = mx.LDIM(nodes=["x", "y"], links={"y -> x": "0.5/z", "y -> y": "0.999999/z"})
    frequencies = np.array([0, 1e-7, 1e-5, 0.5])
    values, radius, _ = all_granger(net, frequencies, True)
    true = np.log1p(0.25 / (1e-12 + 4 * 0.999999 * np.sin(np.pi * frequencies) ** 2))
    assert (abs(values[1, 0] - true) <= np.minimum(radius[1, 0], 1e-9)).all()


@WAYS
@pytest.mark.parametrize("error", [1e-5, 1e-3])
def test_the_radii_hold_when_the_guess_is_spoilt(error, frequencies, monkeypatch):
    def spoilt(*problem, solve=filters.solve_riccati):
        guess = solve(*problem)
        return replace(guess, P=guess.P * (1 + error), K=guess.K * (1 - error))

    def refuse(*pair):
        raise LimitError("no higher precision")

    monkeypatch.setattr(coordinates, "solve_riccati", spoilt)
    monkeypatch.setattr(pairs, "STACKED", pairs.STACKED[:1])
    monkeypatch.setattr(pairs, "Contrast", refuse)
    model = sparse_var(5, 2, seed=1)
    values, radius, notes = all_granger(from_var(*model), frequencies, True)
    miss = abs(values - reference.measure(reference.of_var(*model), "granger", frequencies))
    assert np.nanmax(miss) > error**2 / 1000 and not (miss > radius + 1e-13).any()
    assert any("six digits" in note for note in notes) == (error > 1e-4)


def test_too_many_large_equations_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_WORK", 100)
    with pytest.raises(LimitError, match="Riccati equations of 10 states"):
        all_granger(from_var(*sparse_var(5, 2, seed=0)), None, False)
