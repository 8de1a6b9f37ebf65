"""Neighbourhood equations against one Riccati equation on the whole network."""

import random

import numpy as np
import pytest

import mdexact as mx
from benchmarks.networks import random_document
from mdexact.model.nodesets import indicators
from mdexact.model.realization import wire
from mdexact.spectral.fullpast import FullPastCovariances
from mdexact.spectral.innovations import balanced, enclose_innovations
from tests.oracle.test_structure import awkward_network

NETWORKS = [
    *(
        mx.LDIM(**random_document(9, seed, links_per_node=2.5, longest_delay=4))
        for seed in range(3)
    ),
    *(awkward_network(random.Random(seed)) for seed in range(25)),
]


@pytest.mark.parametrize("net", NETWORKS)
def test_stars_give_the_covariances_of_the_whole_network(net):
    size = len(net.nodes)
    everyone = 2**size - 1
    pasts = np.array([everyone, *(everyone ^ 1 << node for node in range(size))])
    stars = FullPastCovariances(net)
    stars.withhold(set(range(size)))
    V, slack = stars.blocks(pasts, np.tile(np.arange(size), (size + 1, 1)))
    system, _ = balanced(wire(net))
    whole = enclose_innovations(system, indicators(pasts, size))
    assert slack.max() < 1e-4
    for ours, theirs, bound in zip(V, whole.V, slack + whole.slack, strict=True):
        ratio = np.sqrt(np.diag(theirs) / np.diag(ours))
        scale = 2.0 ** np.round(np.log2(ratio))  # each side chose its own powers of two as units
        ours = ours * np.outer(scale, scale)
        assert np.abs(np.linalg.eigvals(np.linalg.solve(theirs, ours - theirs))).max() <= bound
