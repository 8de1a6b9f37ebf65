"""Marginal modes that no output sees. The reference is the whole plant's frequency response."""

import numpy as np
import pytest
from scipy.linalg import block_diag, expm

import mdexact as mx
from mdexact.interop import from_state_space
from tests.interop.test_plants import spectrum, spectrum_of

IEEE9 = {(0, 3): 0.0576, (3, 4): 0.092, (4, 5): 0.17, (2, 5): 0.0586, (5, 6): 0.1008}
IEEE9 |= {(6, 7): 0.072, (7, 1): 0.0625, (7, 8): 0.161, (8, 3): 0.085}
INERTIA = np.array([0.125, 0.034, 0.016] + [0.01] * 6)
ANGLES = np.eye(9, 18)
AGAINST_ONE, TREE = ANGLES[1:] - ANGLES[0], np.array([ANGLES[a] - ANGLES[b] for a, b in IEEE9][:-1])
SAMPLED = {"dt": 0.02, "continuous": True}


def grid(ground=0.0, damped_by_lines=False, spring=0.0):
    """The swing equations, with the angles first."""
    L = np.zeros((9, 9))
    for (a, b), reactance in IEEE9.items():
        L[a, b] = L[b, a] = -1 / reactance
    L -= np.diag(L.sum(axis=1))
    damping = 0.013 * L if damped_by_lines else 0.05 * np.eye(9)
    L[0, 0] += ground
    forces = -np.hstack([L, damping]) / INERTIA[:, None] - spring * ANGLES
    return np.vstack([np.eye(9, 18, 9), forces]), np.eye(18, 9, -9) / INERTIA


def sampled_spectrum(A, B, C, dt):
    size = len(A)
    blocks = expm(dt * np.block([[A, B @ B.T], [0 * A, -A.T]]))
    F = blocks[:size, :size]
    return spectrum(F, np.eye(size), C, 0, blocks[:size, size:] @ F.T)


def test_an_exact_mode_goes_without_rounding():
    net = from_state_space([[-1, 1], [1, -1]], np.eye(2), [[1, -1]], dt=0.1, continuous=True)
    noise = {"y1": {"filter": "1/(s + 2)", "variance": 2}}
    assert net == mx.LDIM(parameters={"sampling_time": 0.1}, noise=noise, continuous=True)
    consensus = from_state_space([[0.7, 0.3], [0.1, 0.9]], np.eye(2), [[1, -1]])
    assert consensus == mx.LDIM(links={"y1 -> y1": "0.6/z"}, noise={"y1": {"variance": 2}})
    flipping = from_state_space([[-0.7, -0.3], [-0.1, -0.9]], np.eye(2), [[1, -1]])
    assert flipping == mx.LDIM(links={"y1 -> y1": "-0.6/z"}, noise={"y1": {"variance": 2}})
    assert net.notes == consensus.notes == flipping.notes == ()


@pytest.mark.parametrize("C", [AGAINST_ONE, TREE, ANGLES[:2] - ANGLES[4]])
@pytest.mark.parametrize(
    ("options", "states"),
    [({}, 17), ({"damped_by_lines": True}, 16), ({"damped_by_lines": True, "spring": 2.3}, 16)],
    ids=["an integrator", "a double one", "an oscillator"],
)
def test_differences_become_states(C, options, states):
    A, B = grid(**options)
    net = from_state_space(A, B, C, **SAMPLED)
    discrete = from_state_space(expm(0.02 * A), np.eye(18), C)
    assert len(net.nodes) == len(discrete.nodes) == states
    assert min(abs(link.numerator[0]) for link in net.links.values()) * 10 > 1
    np.testing.assert_allclose(spectrum_of(net), sampled_spectrum(A, B, C, 0.02), rtol=1e-6)
    expected = spectrum(expm(0.02 * A), np.eye(18), C, 0, np.eye(18))
    np.testing.assert_allclose(spectrum_of(discrete), expected, rtol=1e-8)
    assert "plant was rounded" in mx.granger(net, "y1", "y2").notes[0]


def test_the_links_are_those_of_the_lines():
    net = from_state_space(*grid(), AGAINST_ONE, **SAMPLED)
    pairs = {(net.nodes[i], net.nodes[j]) for i, j in net.links}
    ends = {*IEEE9, *(line[::-1] for line in IEEE9), *((k, k) for k in range(9))}
    forces = {(f"y{a}", f"x{b + 10}") for a, b in ends if a}
    assert pairs == forces | {(f"x{j + 10}", f"y{k}") for k in range(1, 9) for j in (0, k)}


def test_each_island_loses_its_own_mode():
    (A, B), C = grid(), block_diag(TREE, TREE)
    net = from_state_space(block_diag(A, 1.1 * A), block_diag(B, B), C, **SAMPLED)
    assert (len(net.nodes), len(net.links)) == (34, 80)


@pytest.mark.parametrize("kind", ["units", "rotation"])
def test_the_coordinates_do_not_matter(kind):
    (A, B), rng = grid(), np.random.default_rng(0)
    Q = np.diag(10 ** rng.uniform(-4, 4, 18))
    Q = Q if kind == "units" else np.linalg.qr(rng.standard_normal((18, 18)))[0]
    back = np.linalg.inv(Q)
    net = from_state_space(Q @ A @ back, Q @ B, TREE @ back, **SAMPLED)
    assert len(net.nodes) == 17
    np.testing.assert_allclose(spectrum_of(net), sampled_spectrum(A, B, TREE, 0.02), rtol=1e-6)


@pytest.mark.parametrize("ground", [1e-6, 1e-10])
@pytest.mark.parametrize("C", [ANGLES, TREE])
def test_a_slow_mode_stays(ground, C):
    net = from_state_space(*grid(ground), C, **SAMPLED)
    assert len(net.nodes) == 18 + 8 * (C is TREE) and not net.notes


def test_a_slow_mode_beside_a_fast_one_stays():
    net = from_state_space([[-1e-12, 0], [1e6, -1e6]], np.eye(2), [[1, -1]], **SAMPLED)
    assert net.latent == ("x1", "x2") and not net.notes


@pytest.mark.parametrize(
    ("options", "C", "pole"),
    [
        ({}, ANGLES, "s = 0,"),
        ({}, ANGLES[[1]] - 0.999999999 * ANGLES[0], "s = 0,"),
        ({"damped_by_lines": True}, np.eye(9, 18, 9), "s = 0,"),
        ({"damped_by_lines": True, "spring": 4}, ANGLES, "s = 0 ± 2i"),
    ],
)
def test_a_marginal_mode_that_is_seen_is_refused(options, C, pole):
    with pytest.raises(mx.ModelError, match=pole):
        from_state_space(*grid(**options), C, **SAMPLED)


def test_a_mode_that_was_rounded_to_the_stable_side_is_refused_unless_digits_count():
    plant = [[-0.1 - 0.2, 0.3], [1, -1]], np.eye(2), np.eye(2)
    with pytest.raises(mx.ModelError, match=r"s = 0,.*threshold=0"):
        from_state_space(*plant, **SAMPLED)
    assert from_state_space(*plant, **SAMPLED, threshold=0).observed == ("y1", "y2")


def test_an_unstable_mode_is_refused_though_unseen():
    with pytest.raises(mx.ModelError, match=r"s = 0.5, right of"):
        from_state_space([[-0.5, 1], [1, -0.5]], np.eye(2), [[1, -1]], **SAMPLED)
    with pytest.raises(mx.ModelError, match=r"z = 1.1, outside"):
        from_state_space([[0.8, 0.3], [0.3, 0.8]], np.eye(2), [[1, -1]])
