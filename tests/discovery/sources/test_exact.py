"""The exact source on large models: its short cuts change no margin, and its limits hold."""

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.algebra.enclosures.arb import Precise
from mdexact.discovery.sources import covariances
from mdexact.spectral.riccati import fullpast
from tests import shapes


def same_tests(first, second):
    assert [test.link for test in first.tests] == [test.link for test in second.tests]
    margins = ([test.margin for test in result.tests] for result in (first, second))
    np.testing.assert_allclose(*margins, rtol=1e-6, atol=1e-13)


@pytest.mark.parametrize("document", [shapes.long_delays(5, 12), shapes.high_order(4, 5)])
def test_shedding_states_changes_no_margin(monkeypatch, document):
    net = mx.LDIM(**document)
    monkeypatch.setattr(covariances, "_LONG_ORDER", 1000)
    whole = mx.reconstruct(net)
    monkeypatch.setattr(covariances, "_LONG_ORDER", 0)
    same_tests(mx.reconstruct(net), whole)


@pytest.mark.parametrize("document", [shapes.sparse(40), shapes.hub(30), shapes.chain(30)])
def test_bands_and_shared_stars_change_no_margin(monkeypatch, document):
    net = mx.LDIM(**document)
    monkeypatch.setattr(fullpast, "_BAND", 4)
    monkeypatch.setattr(fullpast, "_STACK_ENTRIES", 100)
    banded = mx.reconstruct(net, search="local")
    monkeypatch.setattr(covariances, "_DENSE_ORDER", 1000)
    same_tests(banded, mx.reconstruct(net, search="local"))


def test_too_many_small_margins_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "SMALL_MARGINS", 5)
    with pytest.raises(mx.LimitError, match="margins one by one"):
        mx.reconstruct(mx.LDIM(**shapes.weak_links(6, 9)))


def test_too_many_nodes_are_refused_with_their_memory():
    with pytest.raises(mx.LimitError, match="10,000 nodes would take about 12 GB"):
        mx.reconstruct(mx.LDIM(nodes=[f"y{k}" for k in range(10_000)]), search="local")


def plant_with_two_paths(gain):
    """Those from a to y cancel if the gain is -1."""
    links = {"a -> b": "1/(s+1)", "a -> c": "1/(s+1)", "b -> y": "1/(s+2)"}
    return mx.LDIM(
        links=links | {"c -> y": f"({gain})/(s+2)"},
        noise={node: {"filter": "1/(s+1)"} for node in "abcy"},
        latent=["b", "c"],
        continuous=True,
        parameters={"sampling_time": "0.1"},
    )


@pytest.mark.parametrize("method", ["md", "wiener"])
def test_a_plant_climbs_as_far_as_its_numbers_ask(monkeypatch, method):
    climbed, enter = [], Precise.__init__
    monkeypatch.setattr(Precise, "__init__", lambda *a: climbed.append(a[1]) or enter(*a))
    assert mx.reconstruct(plant_with_two_paths("-1"), method).undecided
    assert max(climbed) == 320
    nearly = mx.reconstruct(plant_with_two_paths("-1 + 1e-200"), method)
    assert not nearly.undecided and nearly.skeleton == {frozenset("ay")}
