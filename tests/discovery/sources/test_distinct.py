"""A set that a search skips has the verdict and the margin of one that it takes."""

from itertools import permutations, product

import numpy as np
import pytest

import mdexact as mx
from mdexact.discovery.questions import Part
from mdexact.discovery.sources import records
from mdexact.discovery.sources.distinct import Walks
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.structure import separated_by_structure, time_graph

SILENT = {"variance": 0}
RELAY = {
    "links": {"a -> h": "1/3", "b -> h": "1/z", "h -> c": "1/2", "h -> d": "1/5/z"},
    "latent": ["h"],
    "noise": {"h": SILENT},
}
MODELS = {
    "collider": {"links": {"a -> c": "1/z", "b -> c": "1/2", "c -> d": "1/3"}},
    "noise-free": RELAY,
    "sensors": RELAY | {"sensors": {"a": SILENT | {"filter": "1 - 0.5/z"}, "c": {"variance": 1}}},
    "subsampled": RELAY | {"every": 2},
}


@pytest.mark.parametrize("part", Part)
@pytest.mark.parametrize("name", MODELS)
def test_the_sets_taken_give_every_answer(name, part):
    net = mx.LDIM(**MODELS[name])
    ladder, walks, skipped = ExactOracle(net), Walks(time_graph(net)), 0

    def answer(test, sets):
        question = records.predictions(*test, *sets)
        margin = float(ladder.margin(*question, 128))
        return separated_by_structure(net, *question), round(margin, 12)

    for source, target in permutations(range(4), 2):
        test, ends = records.Test(part, source, target), 1 << source | 1 << target
        sets = [(p, q) for p, q in product(range(16), repeat=2) if p >> source & 1 and not q & ends]
        taken = [sets[k] for k in walks.distinct(test, *np.array(sets).T, set())]
        assert {answer(test, each) for each in taken} == {answer(test, each) for each in sets}
        skipped += len(sets) - len(taken)
    assert skipped


@pytest.mark.parametrize("variance", ["1e-150", "1", "1e150"])
def test_an_exact_cancellation_beside_a_weak_link(variance):
    """The paths from a to c add up to g/z. The rest of c is 3/7 e_b + e_c, so the margin is
    g² / (58/49) to first order."""
    for gain, expected in ("0", 0), ("1e-11", 1e-22 * 49 / 58):
        links = {"a -> b": "1/3/z", "b -> c": "3/7", "a -> c": f"({gain} - 1/7)/z"}
        noise = {node: {"variance": variance} for node in "abc"}
        test = mx.reconstruct(mx.LDIM(links=links, noise=noise, latent=["b"])).test(
            "delayed", "a", "c"
        )
        assert test.link is bool(expected)
        assert test.margin == pytest.approx(expected, rel=4e-7, abs=0)
