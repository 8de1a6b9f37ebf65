import pickle

import pytest

import mdexact as mx
from mdexact.model.admissible import representatives
from tests.cases import network
from tests.helpers import free


def test_free_parameters_survive_saving_and_take_values():
    net = network("minimal_var")
    assert net.free_parameters == ("a", "b", "c")
    assert mx.LDIM(**net.to_dict()) == net == pickle.loads(pickle.dumps(net))
    assert net.with_parameters(b=0.5).free_parameters == ("a", "c")
    with pytest.raises(mx.ModelError, match="not internally stable"):
        net.with_parameters(b=2)


def test_equal_functions_of_a_parameter_are_equal():
    def link(text):
        return free("a", links={"x -> y": text})

    assert link("(a^2 - 2)/(a - sqrt(2))/z") == link("(a + sqrt(2))/z")
    assert link("(z - a)/(z^2 - a^2)") == link("1/(z + a)")
    assert not link("sqrt(2)*a*sqrt(3) - a*sqrt(6)").links


@pytest.mark.parametrize(
    "numerical",
    [
        lambda net: mx.wiener(net, "x", "x/z").impulse_response(3),
        lambda net: mx.wiener(net, "x", "x/z").error,
        lambda net: mx.reconstruct(net, engine="grid"),
        lambda net: mx.separated(net, "x", "y/z", engine="grid"),
    ],
)
def test_numbers_ask_for_values(numerical):
    with pytest.raises(mx.InputError, match="Give values to the free parameters a, b, c"):
        numerical(network("minimal_var"))


@pytest.mark.parametrize("text", ["sqrt(a)", "cos(a*pi)", "z^-a", "a^(1/2)", "(a + b + 1)^999"])
def test_what_is_not_a_small_rational_function_is_refused(text):
    with pytest.raises(mx.Error, match="Link x -> y"):
        free("ab", links={"x -> y": text})


def test_hypotheses_are_open_only_where_they_depend_on_values():
    assert network("minimal_var").hypotheses.hold
    loop = free("a", links={"x -> y": "1/(a*z + 1)", "y -> x": "0.1"}).hypotheses
    assert [loop.causal.holds, loop.well_posed.holds, loop.recursive.holds] == [None] * 3
    assert "values of a" in loop.causal.reason


def test_every_region_has_a_representative():
    net = free("ab", nodes=["x"], noise={"x": {"filter": "1 + a/z + b/z^2"}})
    points = [(m.parameters["a"], m.parameters["b"]) for m in representatives(net)]
    kinds = {"split" if abs(a) > abs(1 + b) else abs(b) < 1 for a, b in points}
    assert kinds == {"split", True, False}
    narrow = free("a", links={"x -> x": "(1e9*(a - 7))/z"})
    assert [abs(m.parameters["a"] - 7) * 10**9 < 1 for m in representatives(narrow)] == [True]
    with pytest.raises(mx.ModelError, match="No range of values of a"):
        representatives(free("a", links={"x -> x": "(2 + a^2)/z"}))


@pytest.mark.parametrize("divisor", ["(a - {a})", "((a - {a})*z + b - {b})"])
def test_no_region_is_lost_where_a_text_divides_by_zero(divisor):
    def kinds(models):
        return {abs(model.parameters["a"]) < 1 for model in models}

    def net(factor):
        return free("ab", links={"x -> y": f"{factor}/z"}, noise={"x": {"filter": "1 + a/z"}})

    plain = representatives(net("1"))
    inner = next(model for model in plain if kinds([model]) == {True})
    text = divisor.format(**{name: f"({value})" for name, value in inner.parameters.items()})
    representatives.cache_clear()  # The two models are equal, and differ only in their text.
    assert kinds(representatives(net(f"{text}/{text}"))) == kinds(plain) == {True, False}


def test_a_var_with_all_gains_free_is_one_region_and_has_every_link():
    pairs = [(i, j) for i in "xyw" for j in "xyw"]
    links = {f"{i} -> {j}": f"{i}{j}/z" for i, j in pairs}
    net = free([i + j for i, j in pairs], links=links)
    assert len(representatives(net)) == 1
    found = mx.reconstruct(net)
    assert set(found.delayed) == {(i, j) for i, j in pairs if i != j} and not found.feedthrough


def test_separate_stable_regions_are_not_joined():
    """Stability is 4 < ab < 6, which is two regions."""
    models = representatives(free("ab", links={"x -> x": "(a*b - 5)/z"}))
    assert {model.parameters["a"] > 0 for model in models} == {True, False}


def test_a_gain_of_a_loop_that_also_shapes_a_noise_keeps_its_regions():
    net = free("a", links={"x -> x": "a/z"}, noise={"x": {"filter": "1 + 2*a/z"}})
    sides = {
        (2 * m.parameters["a"] > 1) - (2 * m.parameters["a"] < -1) for m in representatives(net)
    }
    assert sides == {-1, 0, 1}
