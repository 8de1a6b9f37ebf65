import json

import numpy as np
import pytest

import mdexact as mx
from tests.networks import random_document


@pytest.mark.parametrize("seed", range(24))
def test_random_networks_match_the_exact_engine(seed):
    net = mx.LDIM(**random_document(3 + seed % 4, seed, longest_delay=1 + seed % 3))
    exact, grid = mx.reconstruct(net), mx.reconstruct(net, engine="grid")
    resolution = grid.settings["resolution"]
    assert resolution < 1e-11
    for proved, seen in zip(exact.tests, grid.tests, strict=True):
        assert seen.link == proved.link
        assert seen.margin == pytest.approx(proved.margin, abs=1e-10)


def chain(link="0.5/z", noise="1"):
    links = {"a -> b": link, "b -> c": "0.7 + 0.2/z"}
    return mx.LDIM(links=links, noise={"b": {"filter": noise}})


@pytest.mark.parametrize(
    "change",
    [
        {"link": "1/(z - 0.999)"},
        {"link": "1e-6/(z - 1 + 1e-12)"},
        {"link": "1e-6/(z^2 - z + 1 - 1e-12)"},
        {"link": "1/z^256"},
        {"noise": "1 - 0.99999/z"},
        {"noise": "1 - (1 - 1e-12)/z"},
        {"noise": "1 - 1/z + 0.99999/z^2"},
        {"noise": "1/(1 - 0.9/z)^8"},
        {"noise": "1e-200"},
        {"link": "1e400/z"},
    ],
    ids=str,
)
def test_hard_networks_are_right_or_undecided(change):
    for test in mx.reconstruct(chain(**change), engine="grid").tests:
        if (test.test, test.source, test.target) != ("delayed", "c", "b"):
            linked = test.source + test.target == "bc" or (
                (test.test, test.source, test.target) == ("delayed", "a", "b")
            )
            assert test.link in (linked, None)


def test_a_function_gives_its_graph_and_says_that_it_is_no_proof():
    def phi(w):
        link = np.exp(-1j * w + np.exp(-1j * w))
        return [[1, np.conj(link)], [link, 1 + abs(link) ** 2]]

    document = json.loads(json.dumps(mx.reconstruct(phi, engine="grid").to_dict()))
    assert (document["feedthrough"], document["delayed"]) == ([], [["y1", "y2"]])
    assert document["points"] >= 32
    assert document["resolution"] < 1e-11
    assert "not a proof" in document["notes"][0]
    assert {test["evidence"] for test in document["tests"]} == {"grid"}


def test_too_large_a_search_is_refused():
    with pytest.raises(mx.LimitError):
        mx.reconstruct(lambda w: np.eye(13), engine="grid")
