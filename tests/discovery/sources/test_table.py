"""Tables that are put together from independent groups, against one equation for each set."""

from functools import partial

import numpy as np
import pytest

import mdexact as mx
from mdexact.discovery.questions import Part, Questions
from mdexact.discovery.sources.covariances import ModelCovariances
from mdexact.discovery.sources.table import RiccatiTable
from mdexact.model.independence import independent_outputs
from mdexact.model.nodesets import indicators
from mdexact.model.realization import realize
from mdexact.spectral.riccati.innovations import balanced, enclose_innovations
from tests.networks import random_document

LINKS = {"a -> c": "0.5/(z - 0.3)", "c -> a": "0.4", "b -> d": "1 + 2/z", "b -> b": "0.5/z"}


@pytest.mark.parametrize(
    ("keys", "groups"),
    [
        ({}, [0b101, 0b1010, 0b10000]),
        ({"every": 3, "sensors": {"d": {"variance": 1}}}, [0b101, 0b1010, 0b10000]),
        ({"covariance": {"a <-> e": "0.5"}}, [0b1010, 0b10101]),
        ({"covariance": {"a <-> e": "0.5", "b <-> e": "0.5"}}, [0b11111]),
    ],
)
def test_groups_give_the_whole_covariance_from_fewer_equations(keys, groups):
    wiring = realize(mx.LDIM(list("abcde"), links=LINKS, **keys))
    assert sorted(independent_outputs(wiring)) == groups
    process, solved = balanced(wiring)[0], []

    def solve(given):
        solved.extend(given)
        innovations = enclose_innovations(process, given)
        return innovations.V, innovations.slack

    table = RiccatiTable(lambda _: wiring, wiring, solve, solve, 4)
    pasts, none = np.arange(32), np.zeros((32, 0), int)
    table.prepare([Questions(Part.PRESENT, 5, none, none, pasts, none, none)])
    assert len(solved) == 1 + sum(2 ** group.bit_count() - 1 for group in groups)
    V, slack = table.blocks(pasts, np.arange(5)[None])
    assert slack.max() < 1e-9
    np.testing.assert_allclose(V, solve(indicators(pasts, 5))[0], atol=1e-12)


def test_batches_that_shed_states_enclose_the_whole_equation():
    net = mx.LDIM(**random_document(10, 3, iir=0.6))
    covariances = ModelCovariances(partial(realize, net, None), None)
    pasts, none = np.arange(1024), np.zeros((1024, 0), int)
    covariances.table.prepare([Questions(Part.PRESENT, 10, none, none, pasts, none, none)])
    V, slack = covariances.table.blocks(pasts[::7], np.arange(10)[None])
    whole = enclose_innovations(balanced(realize(net))[0], indicators(pasts[::7], 10))
    ratios = np.linalg.eigvals(np.linalg.solve(whole.V, V))
    assert slack.max() < 1e-8
    assert (np.abs(ratios - 1).max(axis=1) < slack + whole.slack).all()
