import pytest
import sympy

import mdexact as mx
from mdexact.algebra.exact.parser import parse
from mdexact.errors import ModelError
from tests.cases import CASES, network

PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29)
RING = {f"y{k} -> y{(k + 1) % 10}": f"sqrt({p})/6/z" for k, p in enumerate(PRIMES)}


@pytest.mark.parametrize("name", ["baccala2001a_ex3", "faes2010_ex2"])
def test_published_models(name):
    found = mx.reconstruct(network(name)).to_dict()
    for kind, links in CASES[name]["exhaustive"].items():
        assert sorted(found[kind]) == sorted(links)


@pytest.mark.parametrize(
    "text",
    [
        "z + 4 + 1/z",
        "1/(z + 3 + 1/z)",
        "(z + 4 + 1/z)/(z - sqrt(5) + 1/z)^2",
        "z^3 + z + 9 + 1/z + z^-3",
    ],
)
def test_noise_multiplies_back_to_its_spectrum(text):
    (noise,) = mx.LDIM(noise={"y": {"spectrum": text}}).noise
    assert noise.filter.at_infinity == 1
    assert noise.coloured
    assert noise.filter * noise.filter.reflected() * noise.variance == parse(text)


def test_fields_far_too_large_to_join_need_only_balls():
    long = "30" + "".join(f" + (z^{k} + z^-{k})/{k}" for k in range(1, 13))
    noise = {f"y{k}": {"spectrum": f"z + {p + 1} + 1/z"} for k, p in enumerate(PRIMES)}
    net = mx.LDIM(links=RING, noise=noise | {"y0": {"spectrum": long}})
    assert net.hypotheses.hold
    assert len({net, mx.LDIM(**net.to_dict())}) == 1
    assert sorted(map(" -> ".join, mx.reconstruct(net).to_dict()["delayed"])) == sorted(RING)


def test_stability_is_exact_across_fields():
    links = {"a -> b": sympy.sqrt(2) / mx.z, "b -> c": "sqrt(3)", "c -> a": "g/sqrt(6)"}
    assert mx.LDIM(parameters={"g": "1 - 1e-40"}, links=links).hypotheses.hold
    with pytest.raises(ModelError, match="z = 1, on the unit circle"):
        mx.LDIM(parameters={"g": 1}, links=links)


def test_an_irrational_all_pass_filter_leaves_noise_white():
    net = mx.LDIM(noise={"y": {"filter": "(z - sqrt(2))/(z - 1/sqrt(2))"}})
    assert not net.noise[0].coloured


def test_given_values_replace_those_of_the_file_before_validation(tmp_path):
    path = tmp_path / "m.toml"
    path.write_text('[parameters]\na = 2\n[links]\n"y -> y" = "a/z"\n')
    assert mx.load(path, {"a": "cos(pi/3)"}) == mx.LDIM(links={"y -> y": "0.5/z"})
    with pytest.raises(ModelError, match="Unknown parameter 'b'"):
        mx.load(path, {"b": 0})
