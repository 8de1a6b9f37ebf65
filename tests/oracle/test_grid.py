import random

import numpy as np
import pytest

import mdexact as mx
from tests.networks import random_document


def driven(link):
    """The spectrum of y2 = link(ω) y1 + e2, with unit white noises."""
    return lambda w: [[1, np.conj(link(w))], [link(w), 1 + abs(link(w)) ** 2]]


@pytest.mark.parametrize("seed", range(12))
def test_any_question_matches_the_exact_engine(seed):
    net, rng = mx.LDIM(**random_document(4, seed, links_per_node=1)), random.Random(seed)
    spectrum = mx.Spectrum(net)
    for _ in range(8):
        target, source, *given = (
            node + rng.choice(["", "", "/z", "/z^2"])
            for node in [rng.choice(net.nodes), *rng.sample(net.nodes, rng.randint(1, 4))]
        )
        for ask in mx.separated, mx.strictly_causal:
            exact, grid = (
                ask(net, target, source, given),
                ask(spectrum, target, source, given, "grid"),
            )
            assert grid.decided
            assert grid.evidence.kind == "grid"
            assert grid.margin == pytest.approx(exact.margin, abs=1e-10)
            assert grid.value == exact.value or 0 < exact.margin < grid.evidence.enclosure[1]


def test_the_evidence_states_its_resolution_and_is_no_proof():
    verdict = mx.separated(mx.LDIM(links={"a -> b": "1e-9/z"}), "b", "a/z", engine="grid")
    assert verdict
    assert not verdict.proved
    assert "resolution 8e-13" in verdict.evidence.detail


@pytest.mark.parametrize("delay", [16, 64, 256, 512, 1024])
def test_a_long_delay_is_not_taken_for_feedthrough(delay):
    spectrum = mx.Spectrum(driven(lambda w: np.exp(-1j * w * delay)))
    assert mx.strictly_causal(spectrum, "y2", "y1", "y2/z", engine="grid")


def test_a_signal_delayed_beyond_the_samples_is_undecided():
    phi = driven(lambda w: np.exp(-1j * w))
    samples = np.array([phi(w) for w in np.arange(64) * np.pi / 32])
    assert not mx.separated(samples, "y2", "y1/z", engine="grid")
    assert mx.separated(samples, "y2", "y1/z^2", engine="grid")
    assert not mx.separated(samples, "y2", "y1/z^65", engine="grid").decided


def test_a_resonance_that_no_sample_shows_is_undecided():
    """The link is under 1e-15 on every grid, yet it carries most of the variance of b."""
    net = mx.LDIM(links={"a -> b": "1e-20/(z^2 - z + 1 - 1e-50)"})
    assert not mx.separated(net, "b", "a/z", engine="grid").decided


def test_the_exact_engine_refuses_a_numerical_spectrum():
    for source in np.ones(16), lambda w: 1, mx.Spectrum("benchmark"):
        with pytest.raises(mx.InputError, match='engine="grid"'):
            mx.separated(source, "y1", "y1/z")
