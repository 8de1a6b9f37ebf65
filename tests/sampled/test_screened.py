"""The shortcuts of the default search leave its answers as they are."""

import numpy as np
import pytest

import mdexact as mx
from benchmarks.inference import trials
from mdexact.discovery.batches import given_all_pasts
from mdexact.discovery.seam import Findings, Part
from mdexact.sampled.inference import neighbours, regressions, screened, screening
from mdexact.sampled.series import Series


@pytest.fixture(scope="module", params=range(4))
def data(request):
    return trials("strong", 10, 500, [request.param])[0][0]


def assert_same_links(one, other):
    """A test that finds no link may stop at any set that separates."""
    assert [t.link for t in one.tests] == [t.link for t in other.tests]
    ours, theirs = ([t.p_value for t in result.tests if t.link] for result in (one, other))
    assert ours
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_only_orientation_needs_predictions_without_their_own_past(data):
    assert_same_links(mx.infer(data), mx.infer(data, orient=True))


def test_trying_whole_pools_first_changes_no_link(data, monkeypatch):
    monkeypatch.setattr(neighbours, "_FEW_LIKELY", 0)
    staged = mx.infer(data)
    monkeypatch.setattr(neighbours, "_FEW_LIKELY", 10**6)
    assert_same_links(staged, mx.infer(data))


def test_the_sizes_of_batches_change_no_link(data, monkeypatch):
    usual = mx.infer(data)
    for name, value in {"_BATCH": 1000, "_IDLE": 0, "_LAYERS": 2}.items():
        monkeypatch.setattr(screening, name, value)
    monkeypatch.setattr(screened, "_TERMS", 1000)
    monkeypatch.setattr(regressions, "_ENTRIES", 1)
    assert_same_links(usual, mx.infer(data))


@pytest.mark.parametrize("part", [Part.PRESENT, Part.PAST])
def test_padded_sets_have_the_same_answers(data, part):
    source = screened.ScreenedSource(*screening.screen(Series(data), None, own_pasts=False), 0.01)
    asked = [(0, 1, 0), (0, 2, 0b1000), (1, 2, 0b1001110000), (3, 9, 0b11)]
    plain, padded = Findings(10), Findings(10)
    source.run(list(given_all_pasts(part, 10, asked)), plain)
    source.run(list(screened.padded_batches(part, 10, asked)), padded)
    assert [padded.presents[i, j] for i, j, _ in asked] == [mask for _, _, mask in asked]
    np.testing.assert_allclose(padded.strength, plain.strength)
