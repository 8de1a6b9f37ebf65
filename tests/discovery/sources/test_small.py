"""Margins with twice the digits hold those of Arb, however poor the guess."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from flint import arb, ctx

import mdexact as mx
from mdexact.discovery.questions import Part
from mdexact.discovery.sources import exact, records
from mdexact.discovery.sources.covariances import FineCovariances
from mdexact.discovery.sources.small import enclose_each
from mdexact.model.realization import realize
from mdexact.oracle.exact import ExactOracle
from mdexact.spectral.riccati import corrected
from tests.networks import measured_document

NOISY = measured_document(4, 1, latent=2, sensors=4)
MODELS = {
    "noisy": NOISY,
    "correlated": measured_document(4, 2, latent=1, sensors=2, correlated=2),
    "subsampled": measured_document(4, 3, latent=1, sensors=1) | {"every": 3},
    "static": {"links": {"a -> b": "1e-9", "b -> c": "1/3", "a -> d": "2"}},
    "irrational": {"links": {"a -> b": "sqrt(2)*1e-8/z", "b -> c": "1/(z - 0.99)", "c -> d": "1"}},
}


def widths(document, part):
    """Of the bounds on some drawn questions, each of which must hold the margin at 320 bits."""
    net, rng = mx.LDIM(**document), np.random.default_rng(0)
    source, target = np.array([rng.permutation(4)[:2] for _ in range(12)]).T
    pasts = rng.integers(16, size=12) | 1 << source
    presents = rng.integers(16, size=12) & ~(1 << source | 1 << target)
    rows = [
        (records.Test(part, i, j), records.Sets(*sets))
        for i, j, *sets in np.transpose([source, target, pasts, presents]).tolist()
    ]
    lows, highs = np.array(
        enclose_each(FineCovariances(partial(realize, net, None), None).table, 4, rows)
    )
    highs, oracle = np.fmin(highs, 1), ExactOracle(net)
    for low, high, (test, sets) in zip(lows, highs, rows, strict=True):
        truth = oracle.margin(*records.predictions(*test, *sets), 320)
        with ctx.workprec(320):
            assert truth.rad() < 1e-60 and not truth < arb(low) and not truth > arb(high)
    return highs - lows - 1e-14 * lows


@pytest.mark.parametrize("part", Part)
@pytest.mark.parametrize("name", MODELS)
def test_margins_are_enclosed_tightly(name, part):
    assert widths(MODELS[name], part).max() < 1e-19


def test_nearly_equal_nodes_give_a_wider_enclosure():
    document = {"links": {"a -> b": "1e-9/z", "b -> c": "1/3", "a -> d": "2e6"}}
    assert widths(document, Part.BOTH).max() > 1e-19


@pytest.mark.parametrize("size", [1e-20, 1e-12, 1e-6, 1e-2, 10.0])
@pytest.mark.parametrize("spoilt", ["P", "K", "X"])
def test_a_spoilt_guess_gives_a_wider_enclosure_or_none(monkeypatch, spoilt, size):
    good = corrected.corrected_guess

    def spoil(process, start):
        guess = good(process, start)
        noise = np.random.default_rng(0).normal(0, size, getattr(guess, spoilt).shape)
        noise = noise * (guess.K != 0) if spoilt == "K" else noise + noise.mT
        return replace(guess, **{spoilt: getattr(guess, spoilt) + noise})

    monkeypatch.setattr(corrected, "corrected_guess", spoil)
    widest = widths(NOISY, Part.PAST).max()
    assert widest < 1e-6 if size <= 1e-12 else size < 10 or widest == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_search_gives_what_arb_alone_does(monkeypatch, seed):
    net = mx.LDIM(**measured_document(6, seed + 3, latent=2, sensors=4))
    batched = mx.reconstruct(net).tests
    monkeypatch.setattr(exact, "_WIDE_ORDER", 0)
    alone = mx.reconstruct(net).tests
    assert [test.link for test in batched] == [test.link for test in alone]
    margins = [[test.margin for test in tests] for tests in (batched, alone)]
    np.testing.assert_allclose(*margins, rtol=8e-7)
    assert min(filter(None, margins[0])) < 1e-6


def chain_of_masses(count, dt):
    stiffness = 2 * np.eye(count) - np.eye(count, k=1) - np.eye(count, k=-1)
    zero, one = np.zeros((count, count)), np.eye(count)
    A = np.block([[zero, one], [-stiffness, -stiffness / 16]])
    B, C = np.vstack([zero, one]), np.hstack([one, zero])
    return mx.interop.from_state_space(A, B, C, dt=dt, continuous=True)


def test_whole_rows_in_twofold_numbers_give_what_arb_alone_does(monkeypatch):
    net, prepared, climbs = chain_of_masses(5, 0.03), FineCovariances.prepared, []
    monkeypatch.setattr(FineCovariances, "prepared", lambda *a: climbs.append(a) or prepared(*a))
    stacked = mx.reconstruct(net).tests
    monkeypatch.setattr(exact, "_WIDE_ORDER", 0)
    alone = mx.reconstruct(net).tests
    assert climbs and all(test.link for test in stacked + alone)
    margins = [[test.margin for test in tests] for tests in (stacked, alone)]
    np.testing.assert_allclose(*margins, rtol=8e-7)
