"""Dense blocks of feedthroughs are named, and sparse graphs are left alone."""

import re

import numpy as np
import pytest
from scipy import signal

import mdexact as mx
from mdexact.sampled.inference.blocks import dense_blocks
from tests.sampled.inference.networks import random_document

ROWS = 2000


def names(size):
    return tuple(f"y{k}" for k in range(1, size + 1))


def notes(data):
    """On the graph that `infer` finds, with the residuals of a VAR(2) as innovations."""
    nodes, linked = names(data.shape[1]), np.zeros((data.shape[1],) * 2, bool)
    for a, b in mx.infer(data).feedthrough:
        linked[nodes.index(a), nodes.index(b)] = True
    past = np.c_[data[1:-1], data[:-2]]
    errors = data[2:] - past @ np.linalg.lstsq(past, data[2:])[0]
    return dense_blocks(nodes, linked | linked.T, lambda: np.cov(errors.T), len(errors))


def memory(noise, pole):
    return signal.lfilter([1], [1, -pole], noise, axis=0)


def market(rng, size, pole=0.0):
    driver = memory(rng.standard_normal((ROWS, 1)), pole)
    return rng.standard_normal((ROWS, size)) + driver * rng.uniform(1, 2, size)


def network(seed, size=10):
    model = mx.LDIM(**random_document(size, seed, "strong"))
    return mx.simulate(model, ROWS, seed=seed).to_numpy()


def slowly_sampled(rng):
    step, rows = 0.6 * np.eye(8) + 0.5 * np.eye(8, k=-1), rng.standard_normal((60 * ROWS, 8))
    step[3:, 0] = 0.5
    for t in range(1, len(rows)):
        rows[t] += step @ rows[t - 1]
    return rows[::6]


DENSE = {
    "four": ("One hidden driver", lambda r: market(r, 4)),
    "twelve": ("One hidden driver", lambda r: market(r, 12)),
    "few rows": ("One hidden driver", lambda r: market(r, 25)[:250]),
    "dynamic": ("One hidden driver", lambda r: market(r, 8, 0.8)),
    "changing variance": (
        "One hidden driver",
        lambda r: market(r, 8) * np.linspace(1, 3, ROWS)[:, None],
    ),
    "two drivers": (
        "2 hidden drivers",
        lambda r: market(r, 10) + r.standard_normal((ROWS, 1)) * np.linspace(-2, 2, 10),
    ),
    "mixed": ("Several hidden drivers", lambda r: network(0) @ r.standard_normal((10, 10))),
    "slow sampling": ("hidden driver", slowly_sampled),
}


@pytest.mark.parametrize("kind", DENSE)
def test_a_dense_block_gets_a_note(kind):
    words, draw = DENSE[kind]
    (note,) = notes(draw(np.random.default_rng(0)))
    assert words in note


def test_each_block_is_named_apart_from_the_rest():
    rng = np.random.default_rng(0)
    found = notes(np.c_[market(rng, 5), network(1, 6), market(rng, 4)])
    assert [re.findall(r"y\d+", note) for note in found] == [[*names(5)], [*names(15)[11:]]]


def test_sparse_networks_and_an_observed_hub_get_none():
    hub = np.random.default_rng(0).standard_normal((ROWS, 17))
    hub[:, 1:] += hub[:, :1]
    assert not any(notes(data) for data in [hub, *map(network, range(10))])


def test_a_large_block_is_counted_and_a_node_with_two_links_belongs_to_it():
    distance = abs(np.subtract.outer(range(200), range(200)))
    linked = (distance > 0) & (distance <= 3)
    linked[-1, -4] = linked[-4, -1] = False
    (note,) = dense_blocks(names(200), linked, lambda: np.eye(200) + 1, ROWS)
    assert "y12 and 188 more" in note and "One hidden driver" in note


def test_links_of_the_size_of_chance_make_no_block():
    linked = ~np.eye(50, dtype=bool)
    assert not dense_blocks(names(50), linked, lambda: np.eye(50) + 3 / ROWS**0.5, ROWS)


def test_drivers_may_have_no_more_parameters_than_the_links():
    loadings = np.c_[np.full(12, 2), np.linspace(-1.5, 1.5, 12)]
    covariance = np.eye(12) + loadings @ loadings.T
    distance = abs(np.subtract.outer(range(12), range(12)))
    # Two drivers have 23 parameters. All pairs are 66 links, and a ring with its diameters is 18.
    for linked, words in (distance > 0, "2 hidden"), (np.isin(distance, [1, 6, 11]), "Several"):
        assert words in dense_blocks(names(12), linked, lambda: covariance, ROWS)[0]


def test_a_sparse_graph_costs_no_covariance():
    chain = np.eye(10, k=1, dtype=bool)
    assert not dense_blocks(names(10), chain | chain.T, lambda: pytest.fail("called"), ROWS)
