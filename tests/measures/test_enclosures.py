"""Each published radius covers a value of 60 digits, also when every float guess is spoilt."""

from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest

import mdexact as mx
from mdexact.algebra.enclosures import resolvent
from mdexact.algebra.enclosures.arb import precision
from mdexact.algebra.enclosures.wide import WIDE
from mdexact.measures import filters
from mdexact.model.realization import realize
from tests.measures import precise
from tests.measures.precise import block, mp

FREQUENCIES = [0, 2e-7, 0.21, 0.5]
_LOOP = {"a -> b": "0.6/z", "b -> c": "0.7/z", "c -> a": "-0.3/z", "a -> a": "0.4/z"}
MODELS = {
    "correlated": {"links": _LOOP | {"a -> c": "0.2/z^2"}, "covariance": {"a <-> b": 0.6}},
    "feedthrough": {"links": {"a -> b": "0.5 + 1/z", "b -> c": "2/(z - 0.5)^2"}},
    "coloured": {"links": _LOOP, "noise": {"b": {"filter": "1 + 2/z"}, "c": {"variance": 100}}},
    "latent": {"links": _LOOP | {"h -> a": "1/z", "h -> c": "2"}, "latent": ["h"]},
    "sensor": {"links": _LOOP, "sensors": {"b": {"filter": "1/z", "variance": 0.25}}},
    "subsampled": {"links": _LOOP, "every": 2},
    "weak": {"links": {"a -> b": "1e-12/z", "b -> c": "0.5/z", "a -> a": "0.5/z"}},
    "sharp": {"links": {"a -> b": "0.5/z", "b -> c": "0.5/z", "a -> a": "0.999999/z"}},
}


@pytest.fixture(params=[0, 1e-10, 1e-3], ids=lambda error: f"spoilt by {error}")
def spoilt(request, monkeypatch):
    """Errors that doubles still prove, with wider radii, and errors that force more precision."""
    polished, schur, random = filters._polished, resolvent._schur, np.random.default_rng(0)

    def moved(values):
        return values * (1 + request.param * random.normal(size=values.shape))

    def guessed(*arguments):
        guess = polished(*arguments)
        P = WIDE.approximate(guess.P)
        error = moved(P) - P
        return replace(guess, P=guess.P + (error + error.mT) / 2, K=moved(guess.K))

    monkeypatch.setattr(filters, "_polished", guessed)
    monkeypatch.setattr(resolvent, "_schur", lambda A: [*map(moved, schur(A))])


@cache
def factor(model, nodes):
    """V, and Ψ at each frequency, of these nodes on their own."""
    with precision(300) as arithmetic:
        closed = realize(mx.LDIM(**MODELS[model])).close(arithmetic)
        A, B, C, D, S = (
            precise.matrix([[str(x.mid().fmpq()) for x in row] for row in part.flint.tolist()])
            for part in closed
        )
    system = A, B, block(C, nodes, range(C.cols)), block(D, nodes, range(D.cols)), S
    K, V, _ = precise.predictor(system, range(len(nodes)))
    return V, [precise.colouring(system, K, f) for f in FREQUENCIES]


@cache
def granger(model, sources, targets, given):
    """Geweke's measure in time, and then at each frequency."""
    kept, first = (*targets, *given), range(len(targets))
    (W, fewer), (V, more) = factor(model, kept), factor(model, (*kept, *sources))
    w, v = (mp.det(block(M, first, first)) for M in (W, V))
    crosses = [
        a**-1 * block(b, range(len(kept)), range(V.rows)) * V
        for a, b in zip(fewer, more, strict=True)
    ]
    spectrum = [mp.log(w * v / abs(mp.det(block(G, first, first))) ** 2) for G in crosses]
    return mp.log(w / v), spectrum


def of_factor(name, V, Psi, s, t):
    def share(M, pairs, weights=(1,) * V.rows):
        total = sum(abs(M[i, j]) ** 2 / weights[i] for i, j in pairs)
        return abs(M[t, s]) / mp.sqrt(weights[t] * total)

    Phi, column = Psi * V * Psi.H, [(k, s) for k in range(V.rows)]
    if name.endswith("coherence"):
        M = Phi if name == "coherence" else Phi**-1
        return abs(M[t, s] ** 2 / (M[t, t] * M[s, s]))
    if name.endswith("pdc"):
        return share(Psi**-1, column, [V[k, k] if name == "gpdc" else 1 for k in range(V.rows)])
    return Phi[t, s] if name == "spectrum" else share(Psi, [(t, k) for k in range(V.rows)])


def check(values, radius, truths):
    for value, rad, true in zip(np.ravel(values), np.ravel(radius), truths, strict=True):
        assert precise.holds(value, rad, true)
        assert rad <= 1e-6 * max(1, abs(value))


@pytest.mark.parametrize("model", MODELS)
def test_granger_between_groups(model, spoilt):
    net = mx.LDIM(**MODELS[model])
    for groups in ((0,), (1,), (2,)), ((0,), (2,), ()), ((0,), (2, 1), ()), ((1, 2), (0,), ()):
        found = mx.granger(net, *([net.observed[k] for k in g] for g in groups), FREQUENCIES)
        in_time, spectrum = granger(model, *groups)
        assert found.enclosure[0] - mp.mpf(1e-52) <= in_time <= found.enclosure[1] + mp.mpf(1e-52)
        check(found.spectrum, found.radius, spectrum)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("conditional", [True, False])
def test_granger_and_instantaneous_causality_of_all_pairs(model, conditional, spoilt):
    net = mx.LDIM(**MODELS[model])
    timed, spectra, instant = (
        mx.measure(net, name, frequencies, conditional)
        for name, frequencies in (
            ("granger", None),
            ("granger", FREQUENCIES),
            ("instantaneous", None),
        )
    )
    for s, t, other in permutations(range(3)):
        given = (other,) * conditional
        in_time, spectrum = granger(model, (s,), (t,), given)
        V, _ = factor(model, (t, *given, s))
        last = V.rows - 1
        shared = V[0, last] ** 2 / (V[0, 0] * V[last, last])
        check(timed.values[s, t], timed.radius[s, t], [in_time])
        check(spectra.values[s, t], spectra.radius[s, t], spectrum)
        check(instant.values[s, t], instant.radius[s, t], [-mp.log(1 - shared)])


@pytest.mark.parametrize("model", MODELS)
def test_measures_of_the_full_factor(model, spoilt):
    net, (V, factors) = mx.LDIM(**MODELS[model]), factor(model, (0, 1, 2))
    for name in "spectrum", "coherence", "partial-coherence", "pdc", "gpdc", "dtf":
        found = mx.measure(net, name, FREQUENCIES)
        for s, t in np.ndindex(3, 3):
            truths = [of_factor(name, V, Psi, s, t) for Psi in factors]
            check(found.values[s, t], found.radius[s, t], truths)


def test_a_band_holds_the_integral_of_a_closed_form(spoilt):
    """Here f is ln(1 + 1 / (5 - 4 cos ω))."""
    found = mx.granger(mx.LDIM(links={"y -> x": "0.5/z", "y -> y": "0.5/z"}), "y", "x")
    mean = 4 * mp.quad(lambda f: mp.log(1 + 1 / (5 - 4 * mp.cospi(2 * f))), [0.125, 0.375])
    low, high = found.band_enclosure(0.125, 0.375)
    assert low <= mean <= high < low + 1e-12


@pytest.mark.parametrize("name", ["granger", "transfer-entropy", "coherence"])
@pytest.mark.parametrize("frequencies", [None, [0.1]])
def test_a_value_below_all_doubles_is_not_shown_as_a_proved_zero(name, frequencies):
    found = mx.measure(mx.LDIM(links={"a -> b": "1e-200/z"}), name, frequencies)
    assert np.all(found.values[0, 1] + found.radius[0, 1] > 0) and np.all(found.radius[0, 1] > 0)
