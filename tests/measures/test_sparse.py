"""Large sparse networks and tiny values, against Arb."""

import numpy as np
from flint import acb, acb_mat

import mdexact as mx
from mdexact.algebra.enclosures.arb import precision
from mdexact.algebra.enclosures.balls import Balls
from mdexact.measures import pairs
from mdexact.measures.sparse import sparse_inverse
from tests import shapes


def test_a_sparse_inverse_holds_that_of_any_matrix_in_the_discs():
    rng, size = np.random.default_rng(0), 12
    rows, columns = np.nonzero((rng.random((size, size)) < 0.15) | np.eye(size, dtype=bool))
    mid = rng.normal(size=(2, len(rows), 2)) @ [1, 1j]
    rad = np.outer([0, 1e-9], np.ones(len(rows)))
    found = sparse_inverse(Balls(mid, rad), rows, columns)
    assert found.rad[0].max() < 1e-10 and found.rad[1].max() < 1e-4
    for k in range(2):
        matrix = np.zeros((size, size), complex)
        matrix[rows, columns] = mid[k] + 0.99 * rad[k] * np.exp(7j * rng.random(len(rows)))
        with precision(700):
            true = acb_mat(matrix.tolist()).inv()
            for i, j in np.ndindex(size, size):
                assert abs(true[i, j] - acb(found.mid[k, i, j])) < found.rad[k, i, j]


def test_the_spectrum_and_dtf_of_a_long_chain_match_their_closed_forms():
    net, steps = mx.LDIM(**shapes.chain(50)), np.arange(50)
    link = 0.9 + 0.05 * np.exp(-0.2j * np.pi)
    transfer = np.tril(link ** (steps[:, None] - steps))
    found = mx.measure(net, "spectrum", 0.1)
    np.testing.assert_allclose(found.values[..., 0].T, transfer @ transfer.conj().T, rtol=1e-11)
    canonical = np.tril(abs(transfer @ (np.eye(50) - 0.9 * np.eye(50, k=-1))))
    dtf = canonical / np.linalg.norm(canonical, axis=1, keepdims=True)
    np.testing.assert_allclose(mx.measure(net, "dtf", 0.1).values[..., 0].T, dtf, rtol=1e-9)


def test_tiny_values_behind_sensors_get_their_digits_in_doubles(monkeypatch):
    sensors = {"b": {"variance": "0.5"}, "c": {"variance": "0.5"}}
    links = {"a -> b": "1e-4/(z - 0.5)", "b -> c": "0.5/(z - 0.3)", "c -> d": "0.5/z"}
    net = mx.LDIM(links=links, sensors=sensors)
    monkeypatch.setattr(pairs, "Contrast", None)
    for conditional in True, False:
        found = mx.measure(net, "granger", conditional=conditional)
        for target in 1, 2, 3:
            low, high = mx.granger(net, "a", "abcd"[target], None if conditional else []).enclosure
            value, radius = found.values[0, target], found.radius[0, target]
            assert low - radius <= value <= high + radius
            assert radius < 1e-6 * value < 1e-13
