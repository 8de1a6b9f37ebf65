import json

import pytest
import sympy

import mdexact as mx
from tests.cases import network
from tests.helpers import free

a, b, c = sympy.symbols("a b c")


def test_a_structural_verdict_is_not_called_generic():
    verdict = mx.separated(network("minimal_var"), "y", "x/z", ["y/z"])
    assert verdict and verdict.evidence.kind == "structure" and not verdict.generic


def test_a_generic_verdict_says_where_it_changes():
    verdict = mx.separated(network("minimal_var"), "x", "y/z", ["x/z"])
    assert not verdict and verdict.generic and verdict.condition == sympy.Eq(c, 0)
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False))["condition"] == "Eq(c, 0)"
    paths = free("abc", links={"x -> m": "a/z", "m -> y": "b/z", "x -> y": "c/z^2"})
    verdict = mx.separated(paths, "y", "x/z")
    assert not verdict and verdict.condition == sympy.Eq(a * b + c, 0)


def test_paths_that_always_cancel_are_generic_too():
    net = free("a", links={"x -> m": "a/z", "m -> y": "1/z", "x -> y": "-a/z^2"})
    verdict = mx.separated(net, "y", "x/z", "y/z")
    assert verdict and verdict.generic and verdict.evidence.kind == "algebra"
    assert mx.reconstruct(net).delayed == [("x", "m"), ("m", "y")]


def test_regions_with_different_verdicts_ask_for_values():
    net = free("a", links={"x -> y": "1/(z - a)", "y -> x": "-1.75", "w -> y": "1/z"})
    question = "y", "w/z^2", ["y/z", "x/z"]
    assert mx.strictly_causal(net.with_parameters(a=0.9), *question)
    assert not mx.strictly_causal(net.with_parameters(a=2), *question)
    with pytest.raises(mx.InputError, match="differs between admissible values"):
        mx.strictly_causal(net, *question)


def test_a_pole_that_may_go_to_infinity_may_feed_through():
    net = free("a", links={"x -> y": "1/(a*z + 1)"})
    assert not mx.strictly_causal(net.with_parameters(a=0), "y", "x", "y/z")
    verdict = mx.strictly_causal(net, "y", "x", "y/z")
    assert verdict.generic and verdict.condition.subs(a, 0)


def test_without_a_closed_form_each_region_is_tried():
    net = free("a", links={"x -> x": "a/z + 0.2/z^2", "x -> y": "1/z", "x -> w": "1"})
    verdict = mx.separated(net, "w", "y/z", "w/z")
    assert not verdict and verdict.generic and verdict.condition is None


def test_the_generic_graph_is_marked():
    assert mx.reconstruct(network("minimal_var")).delayed == [("y", "x")]
    found = mx.reconstruct(mx.load("benchmark", {"a14": "free", "a32": "free"})).to_dict()
    usual = mx.reconstruct("benchmark").to_dict()
    assert found["generic"] and "generic" not in usual
    assert (found["feedthrough"], found["delayed"]) == (usual["feedthrough"], usual["delayed"])


@pytest.mark.parametrize(
    "links",
    [
        {"x -> y": "a/z", "x -> x": "a/(z - 3)/z"},
        {"x -> y": "a/z", "x -> x": "1/z + a*(1 - 1/z)/z"},
    ],
)
def test_nothing_generic_is_claimed_without_a_range_of_admissible_values(links):
    net = mx.LDIM(parameters={"a": "free"}, links=links)
    for ask in (
        lambda: mx.separated(net, "y", "x/z", ["y/z"]),
        lambda: mx.wiener(net, "y", ["x/z"]).error_variance,
        lambda: mx.factor(net),
    ):
        with pytest.raises(mx.Error, match="No range of values"):
            ask()
