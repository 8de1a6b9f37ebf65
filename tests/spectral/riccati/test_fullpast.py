"""Neighbourhood equations against one Riccati equation on the whole network."""

import random

import numpy as np
import pytest

import mdexact as mx
from mdexact.model.nodesets import indicators
from mdexact.model.realization import realize
from mdexact.spectral.riccati.fullpast import FullPastCovariances
from mdexact.spectral.riccati.innovations import balanced, enclose_innovations
from tests.helpers import awkward_network
from tests.networks import SINGULAR_DOCUMENTS, measured_document, random_document

NETWORKS = [
    *(
        mx.LDIM(**random_document(9, seed, links_per_node=2.5, longest_delay=4))
        for seed in range(3)
    ),
    *(awkward_network(random.Random(seed)) for seed in range(25)),
    *(mx.LDIM(**measured_document(9, seed, 2, 2, 1)) for seed in range(8)),
    mx.LDIM(**measured_document(70, 0, 3, 3, 3)),
    *(mx.LDIM(**document) for document in SINGULAR_DOCUMENTS),
]


@pytest.mark.parametrize("net", NETWORKS)
def test_stars_give_the_covariances_of_the_whole_network(net):
    size = len(net.observed)
    everyone = 2**size - 1
    pasts = np.array([everyone, *(everyone ^ 1 << node for node in range(size))])
    stars = FullPastCovariances(net)
    stars.withhold(set(range(size)))
    V, slack = stars.blocks(pasts, np.tile(np.arange(size), (size + 1, 1)))
    system, exponents = balanced(realize(net))
    whole = enclose_innovations(system, indicators(pasts, size))
    assert slack.max() < 1e-4
    for ours, theirs, bound in zip(V, whole.V, slack + whole.slack, strict=True):
        theirs = np.ldexp(theirs, exponents[:, None] + exponents)
        assert np.abs(np.linalg.eigvals(np.linalg.solve(theirs, ours - theirs))).max() <= bound


def test_margins_compare_errors_in_one_unit():
    """A link g/z from white noise has the margin g^2 / (1 + g^2), however large g is."""
    net = mx.LDIM(links={f"a{gain} -> b{gain}": f"{gain}/z" for gain in range(1, 20)})
    result = mx.reconstruct(net, search="local")
    for gain in range(1, 20):
        margin = result.test("delayed", f"a{gain}", f"b{gain}").margin
        assert margin == pytest.approx(gain**2 / (1 + gain**2), rel=1e-12)
