import io

import control
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm, solve_continuous_lyapunov

import mdexact as mx
from mdexact import interop
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact.scalars import enclose
from mdexact.interop import from_control, from_state_space
from mdexact.model.realization import realize

Z = np.exp(0.7j)
CHAIN = [[0.5, 0], [0.4, 0]]


def spectrum(A, B, C, D, S):
    G = C @ np.linalg.solve(Z * np.eye(len(A)) - A, B) + D
    return G @ S @ G.conj().T


def spectrum_of(net):
    return spectrum(*realize(net).close(DOUBLES).map(DOUBLES.approximate))


def rod(size):
    return np.eye(size, k=1) + np.eye(size, k=-1) - 2.5 * np.eye(size)


@pytest.mark.parametrize("seed", range(12))
def test_a_plant_of_any_shape_keeps_its_spectrum(seed):
    rng = np.random.default_rng(seed)
    shapes = (4, 4), (4, 5), (3, 4), (3, 5), (5, 5)
    A, B, C, D, L = ((0.2 * rng.standard_normal(shape)).round(2) for shape in shapes)
    if seed % 2:
        C[:2], D[0] = [[0, 1, 0, 0], [0, 0, 0, -2]], 0
    D, S = D * (seed % 3 > 0), (L @ L.T).round(4) + np.eye(5)
    net = from_state_space(A, B, C, D, S)
    assert net.observed == ("y1", "y2", "y3")
    np.testing.assert_allclose(spectrum_of(net), spectrum(A, B, C, D, S), atol=1e-12)


def test_picked_states_are_observed_nodes():
    net = from_state_space(CHAIN, np.eye(2), [[0, 1], [1, 0]], nodes=["b", "a"])
    assert net == mx.LDIM(["b", "a"], links={"a -> a": "0.5/z", "a -> b": "0.4/z"})
    net = from_state_space(CHAIN, np.eye(2, 3), [[0, 2]], [[0, 0, 0.5]], nodes=["x1"])
    links, sensors = {"x1' -> x1'": "0.5/z", "x1' -> x1": "0.4/z"}, {"filter": 2, "variance": 0.25}
    assert net == mx.LDIM(["x1", "x1'"], links=links, latent=["x1'"], sensors={"x1": sensors})


def test_a_state_that_is_never_driven_or_seen_is_dropped():
    net = from_state_space(np.diag([0.5, 2, 3]), [[1], [1], [0]], [[1, 0, 1]])
    assert net == mx.LDIM(links={"y1 -> y1": "0.5/z"})


@pytest.mark.parametrize("stiffness", [1, 1e4])
def test_sampling_keeps_the_stationary_covariance(stiffness):
    A, B, C = rod(4) * [[1], [stiffness], [1], [1]], np.eye(4)[:, :3], np.eye(4)[[3, 0]]
    net = from_state_space(A, B, C, dt=0.3, continuous=True)
    F, X = expm(0.3 * A), solve_continuous_lyapunov(A, -B @ B.T)
    expected = spectrum(F, np.eye(4), C, 0, X - F @ X @ F.T)
    np.testing.assert_allclose(spectrum_of(net), expected, rtol=1e-8)


def test_sampling_keeps_zeros_and_tiny_entries():
    """Down a cascade of equal lags, exp(A t) has the entries exp(-t) t^k / k!."""
    size, dt = 12, 0.01
    A = np.eye(size, k=-1) - np.eye(size)
    net = from_state_space(A, np.eye(size), np.eye(size), dt=dt, continuous=True).rounded
    assert set(net.links) == {(i, j) for j in range(size) for i in range(j + 1)}
    far = enclose(net.links[0, 11].delay_form()[0][1])[0]
    assert far == pytest.approx(np.exp(-dt) * dt**11 / 39916800, rel=1e-14, abs=0)
    apart = from_state_space(-np.eye(2), np.eye(2), np.eye(2), dt=1, continuous=True)
    assert apart.rounded.is_directly_observed


def test_a_nearly_singular_noise_stays_positive_definite():
    net = from_state_space(rod(10), np.eye(10, 1), np.eye(10)[[0, 9]], dt=0.05, continuous=True)
    assert (len(net.latent), len(net.rounded.covariance)) == (8, 45)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"A": [[1, 2]]}, r"A has the shape \(1, 2\)"),
        ({"B": [1, 1]}, "B has the shape.*list of rows"),
        ({"D": np.ones((2, 3))}, r"D has the shape.*\(2, 2\)"),
        ({"C": [[1, np.nan]]}, r"C\[0\]\[1\]"),
        ({"covariance": [[1, 2], [2, 1]]}, "covariance is not positive semidefinite"),
        ({"covariance": [[1, 0.2], [0.1, 1]]}, "not symmetric"),
        ({"A": np.eye(2)}, "pole at z = 1"),
        ({"continuous": True}, "needs dt"),
        ({"continuous": True, "dt": -1}, "positive"),
        ({"continuous": True, "dt": 1, "D": np.eye(2)}, "D must be zero"),
        ({"continuous": True, "dt": 1, "A": [[-0.3, 0.3], [0.7, -0.7]]}, "pole at s = 0"),
    ],
)
def test_refusals(change, cause):
    with pytest.raises(mx.Error, match=cause):
        from_state_space(**{"A": CHAIN, "B": np.eye(2), "C": np.eye(2)} | change)


def test_outputs_may_depend_on_each_other():
    assert from_state_space(CHAIN, np.eye(2), [[1, 1], [2, 2]]).singular == "everywhere"
    twins = from_state_space(-np.eye(2), [[1], [3]], np.eye(2), dt=1, continuous=True)
    assert twins.singular == "everywhere"


@pytest.mark.parametrize("form", [control.ss, control.tf])
def test_control_plants_of_any_shape(form):
    plant = control.ss(CHAIN, [[1, 0, 0.5], [0, 1, 0]], np.eye(2), 0, 0.1, outputs=["a", "b"])
    net = from_control(form(plant), role="plant", noise=[1, 2, 3], nodes=["b", "a"], threshold=0)
    G = plant(Z)[::-1]
    assert net.observed == ("b", "a")
    np.testing.assert_allclose(spectrum_of(net), G * [1, 2, 3] @ G.conj().T, atol=1e-12)


@pytest.mark.parametrize("plant", [control.ss(-2, 1, 1, 0), control.tf([1], [1, 2])])
def test_a_continuous_control_plant_is_an_ornstein_uhlenbeck_process(plant):
    coefs, covariance = interop.to_var(from_control(plant, role="plant", dt=0.5).rounded)
    assert (coefs.item(), covariance.item()) == pytest.approx((np.exp(-1), (1 - np.exp(-2)) / 4))
    with pytest.raises(mx.InputError, match="needs dt"):
        from_control(plant, role="plant")


def test_a_continuous_transfer_function_may_share_poles_between_entries():
    plant = control.ss([[-1, 0], [1, -2]], np.eye(2), [[1, 1], [1, 0]], 0)
    fractions = control.tf([[[1, 3], [1]], [[1], [0]]], [[[1, 3, 2], [1, 2]], [[1, 1], [1]]])
    np.testing.assert_allclose(fractions(1j), plant(1j))
    nets = (from_control(system, role="plant", dt=0.5) for system in (plant, fractions))
    np.testing.assert_allclose(*map(spectrum_of, nets), rtol=1e-12)


LINKS = {"h -> a": "0.5/z", "h -> b": "0.4/z"}
KEYS = {
    "latent": ["h"],
    "covariance": {"a <-> b": 0.3},
    "sensors": {"a": {"filter": "1 + 0.5/z", "variance": 0.25}},
    "every": 3,
}
EXPORTS = "to_control to_state_space to_lags to_tigramite to_tigramite_graph to_var variances"


@pytest.mark.parametrize("key", KEYS)
def test_no_export_drops_a_key(key):
    net = mx.LDIM(links=LINKS, **{key: KEYS[key]})
    for export in EXPORTS.split():
        if (export, key) != ("to_var", "covariance"):
            with pytest.raises(mx.ModelError, match=f"{export} has no place for the model's {key}"):
                getattr(interop, export)(net)
    file = io.BytesIO()
    nx.write_graphml(interop.to_networkx(net), file)
    assert interop.from_networkx(nx.parse_graphml(file.getvalue())) == net
    assert key.removesuffix("s") in interop.to_dot(net)


def test_to_var_carries_a_covariance_through_gains_and_feedthroughs():
    keys = {"links": {"a -> b": 1}, "covariance": {"a <-> b": 0.5}}
    net = mx.LDIM(noise={"a": {"filter": -2}}, **keys)
    assert interop.to_var(net)[1].tolist() == [[4, 3], [3, 3]]
    with pytest.raises(mx.ModelError, match="covariance of a and b"):
        interop.to_var(mx.LDIM(noise={"a": {"filter": "1/z"}}, **keys))


def test_a_filter_of_a_subsampled_model_has_the_longer_sampling_time():
    net = mx.LDIM(parameters={"sampling_time": 0.1}, links={"a -> a": "0.5/z"}, every=2)
    system = interop.to_control(mx.wiener(net, "a", ["a/z"]))
    assert (system.dt, system(2)) == (0.2, pytest.approx(0.25))
