"""Latent nodes, correlated noise, sensors and subsampling, against spectra computed by hand."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

import mdexact as mx
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.rational import ONE
from mdexact.model.admissible import representatives
from mdexact.model.proofs import rank
from mdexact.model.realization import realize, stack
from mdexact.model.signals import Signal, read_signal

SILENT = {"variance": 0}
PAIR = {"links": {"a -> b": "0.5/z"}}
FULL = {
    "latent": ["h"],
    "every": 3,
    "parameters": {"s": 0.25},
    "links": {"h -> h": "0.7/z", "h -> a": "0.8/z", "h -> b": "0.5/z^2", "a -> b": 0.4},
    "noise": {"a": SILENT, "b": {"filter": "2/z + 1/z^2", "variance": 2}},
    "covariance": {"h <-> b": "s"},
    "sensors": {"a": {"filter": "(2 + 1/z)/(3 - 1/z)", "variance": "s"}},
}


def spectrum(net, kept):
    """The observed spectrum at one point, from the document's own text."""
    document, size, total = net.to_dict(), len(net.nodes), 0

    def value(text, z):
        return complex(parse(text, net.parameters).in_floats(np.array(z)))

    for z in kept ** (1 / net.every) * np.exp(2j * np.pi * np.arange(net.every) / net.every):

        def diagonal(section, key, default, z=z):
            entries = (document.get(section, {}).get(node, {}) for node in net.nodes)
            return np.diag([value(entry.get(key, default), z) for entry in entries])

        H, S = np.zeros((size, size), complex), diagonal("noise", "variance", "1")
        for key, text in document["links"].items():
            H[tuple(map(net.index, key.split(" -> ")))[::-1]] = value(text, z)
        for key, text in document.get("covariance", {}).items():
            i, j = map(net.index, key.split(" <-> "))
            S[i, j] = S[j, i] = value(text, z)
        G = np.linalg.solve(np.eye(size) - H, diagonal("noise", "filter", "1"))
        G = diagonal("sensors", "filter", "1") @ G
        total = total + G @ S @ G.conj().T + diagonal("sensors", "variance", "0")
    return total[np.ix_(net.observed_indices, net.observed_indices)] / net.every


def realized(process, z):
    A, B, C, D, S = process
    G = C @ np.linalg.solve(z * np.eye(len(A)) - A, B) + D
    return G @ S @ G.conj().T


@pytest.mark.parametrize("every", [1, 2, 3, 7, 100])
@pytest.mark.parametrize("unfactored", [False, True])
def test_the_process_has_the_observed_spectrum(every, unfactored):
    noise = FULL["noise"] | {"a": {"filter": "1 + sqrt(2)/z"}}
    net, z = mx.LDIM(**FULL | {"every": every, "noise": noise}), np.exp(0.7j)
    signals = [Signal(1), Signal(0, 2), Signal(1, 1), Signal(0)]
    wiring = realize(net, signals, unfactored=unfactored)
    process = wiring.close(DOUBLES).map(DOUBLES.approximate)
    pick = np.array([np.eye(2)[node] * z**-delay for node, delay in signals])
    assert np.allclose(realized(process, z), pick @ spectrum(net, z) @ pick.conj().T)
    assert process.B.shape == (wiring.states, wiring.noises)
    assert wiring.order < 20


def test_an_unfactored_spectrum_is_subsampled_exactly():
    net = mx.LDIM(noise={"a": {"spectrum": "z^2 + z + 7 + 1/z + 1/z^2"}}, every=2)
    exact = realize(net, unfactored=True).close(Matrix)
    process = exact.map(lambda m: np.array([[float(e) for e in row] for row in m.rows]))
    assert np.allclose(realized(process, np.exp(0.7j)), 7 + 2 * np.cos(0.7))


def test_subsampled_wirings_stack():
    nets = [mx.LDIM(links={"a -> a": text}, every=3) for text in ("0.5/z", "0.5/z^2")]
    A, B, C, D, S = stack(list(map(realize, nets))).close(DOUBLES).map(DOUBLES.approximate)
    for k in range(2):
        states = solve_discrete_lyapunov(A[k], B[k] @ S[k] @ B[k].T)
        assert np.allclose(C[k] @ states @ C[k].T + D[k] @ S[k] @ D[k].T, 4 / 3)


def drawn(rng):
    """Small models that can be singular only at 24th roots of unity, or nearly always so."""
    nodes, shapes = "abcd", ["1", "1/z", "1 + 1/z", "1 - 1/z", "1 + 1/z^2", "1/(2 - 1/z)"]
    links = {f"{a} -> {b}": rng.choice(shapes) for a in nodes for b in nodes if a < b}
    latent = rng.sample(nodes, rng.randrange(3))
    noise = {n: rng.choice([SILENT, SILENT, {"filter": "1/z"}, {}, {}]) for n in nodes}
    noisy = [n for n in nodes if noise[n] != SILENT]
    sensors = {n: {"filter": rng.choice(shapes), "variance": rng.choice([0, 0, 1])} for n in nodes}
    return {
        "nodes": list(nodes),
        "links": {key: text for key, text in links.items() if rng.random() < 0.6},
        "latent": latent,
        "noise": noise,
        "covariance": {" <-> ".join(noisy[:2]): rng.choice([0, 1, -1, 0.5])} if noisy[1:] else {},
        "sensors": {n: s for n, s in sensors.items() if n not in latent and rng.random() < 0.4},
        "every": rng.choice([1, 1, 2, 3, 4]),
    }


@pytest.mark.parametrize("quick", [0, np.inf])
def test_positivity_agrees_with_eigenvalues(monkeypatch, quick):
    monkeypatch.setattr(rank, "_QUICK_WORK", quick)
    rng, singular = random.Random(quick == 0), 0
    for document in (drawn(rng) for _ in range(60)):
        net = mx.LDIM(**document)
        points = np.exp(1j * np.pi * np.array([0.1234, 0, 1 / 3, 1 / 2, 2 / 3, 1]))
        usual, *special = (np.linalg.eigvalsh(spectrum(net, z))[0] < 1e-9 for z in points)
        assert net.singular == (
            "everywhere" if usual else "at points" if any(special) else "nowhere"
        )
        singular += any(special)
    assert 10 < singular < 50


def through(*links):
    """One noise-free node, observed, that reads latent white noises through these links."""
    links = {f"h{k} -> y": link for k, link in enumerate(links)}
    return {"links": links, "latent": [key[:2] for key in links], "noise": {"y": SILENT}}


@pytest.mark.parametrize(
    "document",
    [
        through("1 + 1/z", "1 - 1/z"),
        through("1 + (1 - 1e-40)/z"),
        through("1 + sqrt(2)/z + 1/z^2", "1 + 1/z"),
        through("1 + 1/z") | {"every": 97},
        {"links": {"a -> b": "1/z"}, "noise": {"b": SILENT}, "every": 2},
        PAIR | {"covariance": {"a <-> b": 1}, "sensors": {"a": {"variance": "1e-30"}}},
        PAIR | {"covariance": {"a <-> b": "1 - 1e-40"}},
    ],
)
def test_a_positive_spectrum_is_accepted(document):
    net = mx.LDIM(**document)
    assert net.singular == "nowhere" and "This model has" in net.hypotheses.failures[0]


@pytest.mark.parametrize(
    ("document", "error"),
    [
        (through("1 + 1/z", "1 - 1/z^2"), (3 + 5**0.5) / 2),  # |1 + 1/z|² (1 + |1 - 1/z|²)
        (through("1 + sqrt(2)/z + 1/z^2"), 1),
        (through("(1 - 1/z)^3*(1 + 3/z)"), 9),
        (through("1 - 1/z^3") | {"every": 3}, 1),
        ({"nodes": ["y"], "sensors": {"y": {"filter": "2 - 2/z"}}}, 4),
    ],
)
def test_a_spectrum_with_zeros_on_the_circle_has_szegos_error(document, error):
    net = mx.LDIM(**document)
    estimate = mx.wiener(net, "y", "y/z")
    assert net.singular == "at points"
    assert estimate.error == pytest.approx(error, rel=1e-9)
    assert float(estimate.error_variance) == pytest.approx(error, rel=1e-12)
    with pytest.raises(mx.InputError, match="filter for y is not stable: on y/z"):
        estimate.impulse_response(3)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (PAIR | {"covariance": {"a <-> b": "1 + 1e-40"}}, "semidefinite: the square of a <-> b"),
        ({"covariance": dict.fromkeys(["a <-> b", "b <-> c", "a <-> c"], -0.6)}, "on a, b, c"),
        ({"covariance": {"a <-> b": 0.1, "b <-> a": 0.1}}, "given twice"),
        ({"covariance": {"a <-> a": 0.1}}, "a variance"),
        ({"covariance": {"a -> b": 0.1}}, "must be written"),
        ({"covariance": {"a <-> b": "1/z"}}, "covariance a <-> b.*cannot depend on z"),
        ({"covariance": {"a <-> b": 0.1}, "noise": {"a": {"spectrum": 2}}}, "by a spectrum"),
        (PAIR | {"latent": ["a", "b"]}, "no observed node"),
        (PAIR | {"latent": "a"}, "latent must be a list"),
        (PAIR | {"latent": ["c"]}, "latent: .*'c'"),
        (PAIR | {"latent": ["a"], "sensors": {"a": {"variance": 1}}}, "sensors: a is latent"),
        (PAIR | {"sensors": {"c": {"variance": 1}}}, "sensors: .*'c'"),
        (PAIR | {"sensors": {"a": {"variance": -1}}}, "sensors: the variance of a.*negative"),
        (PAIR | {"sensors": {"a": {"filter": "z"}}}, "sensors: the filter of a.*not causal"),
        (PAIR | {"sensors": {"a": {"filter": "1/(z - 1)"}}}, "sensors.*unstable.*z = 1"),
        *((PAIR | {"every": k}, "every.*positive whole") for k in (0, -2, 2.5, True, [2], "")),
        (PAIR | {"every": "k", "parameters": {"k": "free"}}, "every.*positive whole"),
        (PAIR | {"every": 10**12}, "every.*limit of 1000"),
        (PAIR | {"noise": {"latent": ["a"]}}, "above the first"),
        ({"links": {"a -> b": 1, "every": 2}}, "above the first"),
    ],
)
def test_a_refusal_names_its_cause(document, message):
    with pytest.raises((mx.ModelError, mx.LimitError), match=message):
        mx.LDIM(**document)


def test_a_latent_node_is_no_signal():
    with pytest.raises(mx.InputError, match="h is latent"):
        read_signal(mx.LDIM(**FULL).observed, "h/z")


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_a_measured_model_survives_copying(tmp_path, suffix):
    net = mx.LDIM(**FULL)
    mx.save(net, path := tmp_path / f"net.{suffix}")
    assert "2" in path.read_text().split("version")[1][:4]
    assert {mx.load(path), pickle.loads(pickle.dumps(net)), net.with_parameters(s="1/4")} == {net}
    probed = net.with_probes([(1, ONE)])
    assert mx.LDIM(**probed.to_dict()) == probed


def test_each_key_counts_only_where_it_takes_effect():
    keys = [{"latent": ["a"]}, {"every": 2}, {"covariance": {"a <-> b": 0.1}}]
    keys += [{"sensors": {"a": {"variance": 1}}}, {}]
    nets = [mx.LDIM(**PAIR, **key) for key in keys]
    assert [[a == b for b in nets] for a in nets] == np.eye(5, dtype=bool).tolist()
    idle = mx.LDIM(**PAIR, latent=[], every=1.0, covariance={"a <-> b": 0}, sensors={"a": SILENT})
    assert idle == nets[-1]
    assert idle.is_directly_observed


@pytest.mark.parametrize(
    ("version", "link"), [(1, None), (2, "0.5/(z - 0.2)"), (3, "1.5/(z + 0.5)")]
)
def test_each_version_opens_and_is_written_back_unchanged(tmp_path, version, link):
    stored = Path(__file__).with_name(f"format-{version}") / "model.toml"
    mx.save(stored, tmp_path / "copy.toml")
    assert (tmp_path / "copy.toml").read_text() == stored.read_text()
    net = mx.load(stored)
    assert net.continuous == (version == 3)
    if link:
        assert net.links[net.index("a"), net.index("b")] == parse(link)
    else:
        assert net.noise[1].filter == parse("1 + 2/z")


@pytest.mark.parametrize(
    ("document", "cuts"),
    [
        (PAIR | {"covariance": {"a <-> b": "p - 50"}}, [49, 51]),
        (PAIR | {"sensors": {"a": {"variance": "p - 50"}}}, [50, np.inf]),
        (PAIR | {"sensors": {"a": {"filter": "1/(z - p + 50)"}}}, [49, 51]),
        (through("1 + (p - 50)/z"), [-np.inf, 49, 51, np.inf]),
        (through("1 + (p - 50)/z + 1/z^2"), [52, np.inf]),
        (through("1 + (p - 50)/z^2") | {"every": 2}, [-np.inf, 49, 51, np.inf]),
    ],
)
def test_every_region_of_a_free_parameter_is_found(document, cuts):
    models = representatives(mx.LDIM(**document, parameters={"p": "free"}))
    assert np.histogram([float(model.parameters["p"]) for model in models], cuts)[0].all()
