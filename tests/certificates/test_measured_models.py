"""Format 2: latent nodes, correlated noise, sensors, `every`, and nodes without noise."""

import json
import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import mdexact as mx
from mdexact.algebra.exact.parser import parse
from mdexact.certificates.checker import sets
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import Rejected, digest
from mdexact.certificates.checker.recheck import named_set
from mdexact.certificates.checker.spectrum import thinned
from mdexact.certificates.checker.unrolled import UnrolledGraph
from mdexact.certificates.checker.witness import check_witness
from mdexact.oracle.structure import separated_by_structure
from tests.certificates.test_certify import confirmed
from tests.certificates.test_checker import every_set, find, prediction

STORED = Path(__file__).with_name("format-2.json")
STORED_LOCAL = Path(__file__).with_name("format-2-local.json")
"""Never write these again: they stand for the files that users keep."""
COMBINATIONS = list(product([False, True], repeat=4))


@pytest.fixture
def stored():
    return json.loads(STORED.read_text(encoding="utf-8"))


def drawn(seed, latent, covariance, sensors, every):
    """A sparse model of three observed nodes. The latent one comes first, to shift the indices."""
    rng = random.Random(seed)
    nodes = ["h"] * latent + ["a", "b", "c"]
    delayed = ["0.3/z", "-0.2/z^2", "0.2/(z - 0.3)", "0.2/(z^2 - 0.3)"]
    model = {"nodes": nodes, "links": {}, "noise": {}}
    for i, j in rng.sample(list(product(nodes, repeat=2)), len(nodes)):
        model["links"][f"{i} -> {j}"] = rng.choice(delayed + ["0.3"] * 2 * (i != j))
    shaping = rng.choice(["1", "1 + 2/z", "1/z", "(1 - 2*z)/(z - 0.5)", "(z - 2)/(2*z - 1)"])
    model["noise"][rng.choice(nodes)] = {"filter": shaping}
    if latent:
        model["latent"] = ["h"]
        if rng.random() < 0.4:
            model["noise"]["h"] = {"variance": 0}
    if covariance:
        noisy = [node for node in nodes if model["noise"].get(node) != {"variance": 0}]
        model["covariance"] = {" <-> ".join(rng.sample(noisy, 2)): "0.4"}
    if sensors:
        shaping, variance = rng.choice(["2", "1/z", "1 + 0.5/z", "1 + 2/z"]), rng.choice([0, 1])
        model["sensors"] = {rng.choice("abc"): {"filter": shaping, "variance": variance}}
    if every:
        model["every"] = rng.choice([2, 3, 10])
    return mx.LDIM(**model)


def forged(certificate, **keys):
    """The certificate with other keys in its model, None to drop one, and a fitting hash."""
    model = {k: v for k, v in (certificate["model"] | keys).items() if v is not None}
    return certificate | {"model": model, "model_sha256": digest(model)}


@pytest.mark.parametrize("keys", COMBINATIONS)
def test_every_combination_of_keys(keys):
    for seed, search in enumerate(["exhaustive", "local", "blanket", "full-past"]):
        net = drawn(seed + 4 * COMBINATIONS.index(keys), *keys)
        assert confirmed(net, search=search)["version"] == 1 + any(keys)


@pytest.mark.parametrize("keys", COMBINATIONS[1:])
def test_the_graph_is_sound_and_shows_the_zeros_of_the_solver(keys):
    for seed in range(100, 103):
        net = drawn(seed + 3 * COMBINATIONS.index(keys), *keys)
        graph, search = UnrolledGraph(net), sets.Search(net, "md", "exhaustive", None)
        covariances = lagged_covariances(net)
        for test in search.tests:
            for sides in map(test.sides, every_set(search, test)):
                if graph.separates(test.target, *sides):
                    fewer, more = (error(covariances, test.target, side) for side in sides)
                    assert fewer == pytest.approx(more, rel=1e-9), (net, test, sides)
                else:
                    fewer, more = (prediction(test.target, *side) for side in sides)
                    assert not separated_by_structure(net, fewer, more), (net, test, sides)


def lagged_covariances(net, lags=30):
    """[s, i, t, j] is the covariance of observed i and j, s and t kept samples ago, by the FFT."""
    z, n = np.exp(2j * np.pi * np.arange(2048) / 2048), len(net.nodes)
    H, shaping = np.zeros((2, len(z), n, n), complex)
    S = np.diag([float(noise.variance) for noise in net.noise])
    for (i, j), link in net.links.items():
        H[:, j, i] = link.in_floats(z)
    for k, noise in enumerate(net.noise):
        shaping[:, k, k] = noise.filter.in_floats(z)
    for (i, j), covariance in net.covariance.items():
        S[i, j] = S[j, i] = float(covariance)
    T, added = np.linalg.solve(np.eye(n) - H, shaping), np.zeros((n, n))
    for k, sensor in net.sensors.items():
        T[:, k] *= sensor.filter.in_floats(z)[:, None]
        added[k, k] = float(sensor.variance)
    seen = list(net.observed_indices)
    R = np.fft.ifft(T @ S @ T.conj().swapaxes(1, 2) + added, axis=0).real[:, seen][:, :, seen]
    ago = net.every * np.arange(lags)
    return R[ago[None, :] - ago[:, None]].swapaxes(1, 2)


def error(covariances, target, given):
    known = [(lag, node) for node in given.pasts for lag in range(1, len(covariances))]
    lags, nodes = np.array([*known, *((0, node) for node in given.presents), (0, target)]).T
    return np.linalg.cholesky(covariances[lags, nodes][:, lags, nodes])[-1, -1] ** 2


def test_format_2_stays_readable(stored):
    assert mx.recheck(STORED).confirmed["nodes"] == ["a", "b", "c", "d"]
    assert mx.recheck(STORED_LOCAL).confirmed["search"] == "local"
    assert stored["version"] == 2
    assert stored["model"].keys() >= {"latent", "covariance", "sensors", "every"}
    assert {test["evidence"] for test in stored["tests"]} == {"structure", "enclosure", "algebra"}


@pytest.mark.parametrize("key", ["latent", "covariance", "sensors", "every"])
def test_a_dropped_key(stored, key):
    forgery = forged(stored, **{key: None})
    assert not mx.recheck(forgery)
    assert "another model" in mx.recheck(stored, mx.LDIM(**forgery["model"])).problem


def test_a_changed_sensor_variance(stored):
    sensors = {name: s | {"variance": "0.2501"} for name, s in stored["model"]["sensors"].items()}
    assert "bound does not hold" in mx.recheck(forged(stored, sensors=sensors)).problem


def test_format_1_cannot_hold_the_keys(stored):
    assert "format 1 cannot" in mx.recheck(stored | {"version": 1}).problem
    plain = mx.certify(mx.LDIM(links={"a -> b": "1/z"})).to_dict()
    assert plain["version"] == 1 and mx.recheck(plain | {"version": 2})
    assert "format 1 cannot" in mx.recheck(forged(plain, every=1)).problem


@pytest.mark.parametrize(
    ("model", "test"),
    [
        ({"covariance": {"a <-> b": 0.5}}, ("feedthrough", "a", "b")),
        ({"links": {"h -> a": 1, "h -> b": 1}, "latent": ["h"]}, ("feedthrough", "a", "b")),
        ({"links": {"a -> c": "1/z", "c -> b": "1/z"}, "every": 2}, ("delayed", "a", "b")),
        ({"links": {"c -> a": "1/z", "c -> b": "1/z"}, "every": 2}, ("feedthrough", "a", "b")),
        (
            {"links": {"a -> c": "1/z", "c -> b": "1/z"}, "sensors": {"c": {"variance": "1e-30"}}},
            ("delayed", "a", "b"),
        ),
        (
            {"noise": {"b": {"filter": "(z - 2)/(2*z - 1)"}}, "covariance": {"a <-> b": 0.5}},
            ("delayed", "a", "b"),
        ),
        (
            {"links": {"c -> b": "1/(z - 2)", "b -> c": -2}, "covariance": {"a <-> b": 0.5}},
            ("delayed", "a", "b"),
        ),
    ],
    ids=["correlation", "latent", "skipped path", "skipped cause", "sensor", "all-pass", "pole"],
)
def test_a_false_structural_zero(model, test):
    """Each link is there only because of a key, so a graph that ignored the key would deny it."""
    net = mx.LDIM(nodes=["a", "b", "c", *model.get("latent", [])], **model)
    certificate = confirmed(net, search="full-past")
    kind, *ends = test
    entry = find(certificate, test=kind, source=ends[0], target=ends[1], link=True)
    entry |= {"link": False, "margin": 0, "evidence": "structure", "present": [], "past": ["c"]}
    links = [(t["test"], [t["source"], t["target"]]) for t in certificate["tests"] if t["link"]]
    certificate["feedthrough"] = instant = [pair for name, pair in links if name == "feedthrough"]
    certificate["delayed"] = [pair for _, pair in links if sorted(pair) not in instant]
    assert "does not separate" in mx.recheck(certificate).problem


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (
            {"links": {"a -> b": "-0.5"}, "covariance": {"a <-> b": "0.5"}},
            {"covariance": {"a <-> b": "0.5 + 1e-30"}},
        ),
        (
            {"links": {"a -> b": "1", "a -> c": "1"}, "sensors": {"a": {"variance": "1"}}}
            | {"covariance": {"b <-> c": "-0.5"}},
            {"sensors": {"a": {"variance": "1 + 1e-30"}}},
        ),
        (
            {"links": {"a -> b": "1/z^2 - 0.4/z^3"}, "every": 4}
            | {"noise": {"a": {"filter": "1 + 0.5/z + 0.25/z^2"}}},
            {"every": 3},
        ),
    ],
)
def test_a_witness_holds_only_for_its_model(model, change):
    entry = find(confirmed(mx.LDIM(**model)), evidence="algebra")
    other = mx.LDIM(**model | change)
    test = sets.Test(entry["test"], other.index(entry["source"]), other.index(entry["target"]))
    sides = test.sides(named_set(other, entry))
    with pytest.raises(Rejected, match="error is correlated"):
        check_witness(other, test.target, *sides, entry["witness"], Budget(other))


def test_a_node_without_noise():
    links = {"a -> h": "1/z", "h -> b": "1/z"}
    certificate = confirmed(mx.LDIM(links=links, latent=["h"], noise={"h": {"variance": 0}}))
    assert find(certificate, link=True)["margin"] == pytest.approx(0.5)
    links = {"a -> b": "1/z"}
    silent = mx.LDIM(links=links, noise={"b": {"variance": 0}}, sensors={"b": {"variance": 3}})
    assert find(confirmed(silent), link=True)["margin"] == pytest.approx(0.25)


@pytest.mark.parametrize(("gain", "every"), [("0.9", 7), ("0.9", 50), ("sqrt(2)/2", 6)])
def test_a_thinned_autoregression(gain, every):
    """b copies a after one kept sample, so a's past leaves only b's own noise."""
    links = {"a -> a": f"{gain}/z", "a -> b": f"1/z^{every}"}
    net = mx.LDIM(links=links, every=every)
    entry = find(confirmed(net), test="delayed", source="a")
    pole = float(net.links[0, 0].numerator[0]) if gain == "0.9" else 0.5**0.5
    variance, rho = 1 / (1 - pole**2), pole**every
    # The Riccati equation of an AR(1) in unit noise: P² + P (1 - rho² - q) = q.
    q = variance * (1 - rho**2)
    P = max(np.roots([1, 1 - rho**2 - q, -q]))
    assert entry["margin"] == pytest.approx(P / (P + 1))


def test_thinning_keeps_every_third_term():
    two_sided = parse("z/(z - 0.5) + z/(5 - z) + z^3 + 1/z^4", {})
    assert thinned(two_sided, 3) == parse("z/(z - 0.125) + z/(125 - z) + z", {})
