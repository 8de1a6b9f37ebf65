import pickle

import pytest
from flint import fmpq

import mdexact as mx
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.symbolic import z
from mdexact.errors import Error, InputError, ModelError
from mdexact.model.ldim import LDIM
from tests.cases import CASES, network

REFUSALS = {
    "unstable": "through y1 has a pole at z = 2,",
    "poles_on_circle": "y1 -> y2 has a pole on the unit circle",
    "hidden_instability": "not internally stable: the link y1 -> y3",
    "non_causal": "y1 -> y2 is not causal",
    "singular_loop": "singular: the loop without delay through y1, y2",
    "noise_zero_on_circle": "noise of y1 vanishes at z = -1",
    "silent_node": "y2 has no noise",
    "unknown_name": "name b is not declared",
}


def noise_of(**entry):
    return LDIM(noise={"y": entry}).noise[0]


@pytest.mark.parametrize("name", [name for name in CASES if "refused" in CASES[name]])
def test_refused_cases(name):
    with pytest.raises(ModelError, match=REFUSALS[name]):
        mx.reconstruct(network(name))


def test_links_are_reduced_and_keyed_by_source_then_target():
    net = LDIM(links={"b->a": (z - 2) / (z**2 - 2 * z), "a → c": "z - z"})
    assert net.nodes == ("b", "a", "c")
    assert net.links == {(0, 1): parse("1/z")}
    assert not net.unstable_links
    assert network("unstable_link").unstable_links == {(0, 1)}
    with pytest.raises(InputError, match="Did you mean 'a'"):
        net.index("A")


def test_copies_are_equal():
    net = network("near_unit_circle")
    copies = [LDIM(**net.to_dict()), eval(repr(net)), pickle.loads(pickle.dumps(net))]
    assert {net, *copies} == {net}
    assert net != network("benchmark")


def test_immutable():
    net = LDIM(links={"a -> b": 1})
    net.to_dict()["links"].clear()
    assert net.to_dict() == {"nodes": ["a", "b"], "links": {"a -> b": "1"}}
    with pytest.raises(AttributeError):
        net.nodes = ()
    with pytest.raises(TypeError):
        net.links[1, 0] = 1


def test_parameters():
    net = LDIM(parameters={"a": 0.35, "b": "2*a"}, links={"y -> y": "b/z"})
    assert net.parameters["b"] == fmpq(7, 10)
    assert net.with_parameters(a=0.1).links[0, 0] == parse("0.2/z")
    with pytest.raises(ModelError, match="not internally stable"):
        net.with_parameters(a=0.5)
    with pytest.raises(ModelError, match="Unknown parameter 'c'"):
        net.with_parameters(c=1)


def test_noise():
    assert noise_of(filter="(1 + 2/z)/z^3").filter == parse("1 + 2/z")
    assert noise_of(filter="1 + 2/z").coloured
    assert not noise_of(filter="(1 - 2*z)/(2*z - 1)*(z - 2)/(2*z - 1)").coloured
    noise = noise_of(spectrum="(2*z + 5 + 2/z)/(10 - 3*z - 3/z)")
    assert (noise.filter, noise.variance) == (parse("(z + 1/2)/(z - 1/3)"), fmpq(4, 9))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({}, "no nodes"),
        ({"link": {}}, "Did you mean 'links'"),
        ({"version": 4}, "format version 4"),
        ({"nodes": "ab"}, "list of names"),
        ({"nodes": ["a", "a "]}, "listed twice"),
        ({"nodes": [1]}, "must be text"),
        ({"nodes": ["a/z"]}, "cannot name a node"),
        ({"nodes": ["a*z^-2"]}, "cannot name a node"),
        ({"nodes": ["a"], "links": {"a -> b": 1}}, "a -> b: Unknown node 'b'"),
        ({"nodes": ["a"], "noise": {"b": {}}}, "Unknown node 'b'"),
        ({"links": {"a->b": 1, "a -> b": 2}}, "given twice"),
        ({"links": {"a <-> b": 1}}, "source -> target"),
        ({"links": {"a -> b -> c": 1}}, "source -> target"),
        ({"links": {"a -> b": [1, 2]}}, "a -> b: Expected a number"),
        ({"links": {"a -> b": "z^-5000"}}, "a -> b = .* limit"),
        ({"parameters": {"z": 1}}, "cannot name a parameter"),
        ({"nodes": ["a"], "parameters": {"p": "1/z"}}, "Parameter p .* depend on z"),
        ({"noise": {"a": 2}}, "Noise of a: .* table"),
        ({"noise": {"a": {"varaince": 2}}}, "Did you mean 'variance'"),
        ({"noise": {"a": {"variance": -1}}}, "negative variance"),
        ({"noise": {"a": {"filter": "z + 2"}}}, "not causal"),
        ({"noise": {"a": {"filter": "1/(z - 1)"}}}, "unstable: it has a pole on the unit circle"),
        ({"noise": {"a": {"spectrum": 1, "variance": 1}}}, "either a spectrum"),
        ({"noise": {"a": {"spectrum": "2 + z"}}}, "no spectrum"),
        ({"noise": {"a": {"spectrum": "z + 2 + 1/z"}}}, "vanishes at z = -1"),
        ({"noise": {"a": {"spectrum": "1/(z + 1/z)"}}}, "pole on the unit circle"),
        ({"noise": {"a": {"spectrum": "2*z - 5 + 2/z"}}}, "negative"),
    ],
)
def test_refusals_name_the_cause(document, cause):
    with pytest.raises(Error, match=cause):
        LDIM(**document)


def test_a_model_with_probes_is_the_one_written_out():
    links = {f"y{k} -> y{k + 1}": "0.5/z" for k in range(13)} | {"y0 -> probe 0": "1/2"}
    net = mx.LDIM(links=links, noise={"y1": {"variance": 2}})
    probed = net.with_probes([(1, parse("1 - sqrt(2)/z"))])
    assert (
        probed
        == mx.LDIM(**probed.to_dict())
        == mx.LDIM(
            links=links | {"y1 -> probe 1": "1 - sqrt(2)/z"},
            noise={"y1": {"variance": 2}, "probe 1": {"variance": 2}},
        )
    )
    # So many nodes take a question to a smaller network, which is built from the text.
    assert not mx.separated(probed, "probe 1", "y1/z", ["y0"])
