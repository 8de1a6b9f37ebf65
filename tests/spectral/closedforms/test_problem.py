import random

import pytest
import sympy
from scipy.signal import lfilter

import mdexact as mx
from mdexact import z
from tests.cases import network
from tests.networks import random_document


def test_an_invisible_cancellation_has_an_irrational_filter():
    w = mx.wiener(network("FN_invisible_irrational"), "y3", ["y2/z", "y3/z"])
    theta = 2 - sympy.sqrt(3)
    assert (w["y2/z"], w["y3 / z"]) == (0, theta * z / (z + theta))


def test_the_error_of_barnett_and_seth():
    net = mx.LDIM(links={"x -> x": "0.3/z", "y -> x": "0.5/z", "y -> y": "0.5/z"})
    assert mx.wiener(net, "x", ["x/z"]).error_variance == (3 + sympy.sqrt(5)) / 4


def test_a_given_target_is_its_own_estimate():
    w = mx.wiener("benchmark", "y1/z^2", ["y1/z", "y2"])
    assert (w["y1/z"], w["y2"], w.error_variance) == (1 / z, 0, 0)


@pytest.mark.parametrize("seed", range(25))
def test_exact_filters_expand_to_the_riccati_ones(seed):
    rng = random.Random(seed)
    net = mx.LDIM(**random_document(3, seed, links_per_node=1, iir=0.2))
    given = [name + rng.choice(["", "/z", "/z^2"]) for name in rng.sample(net.nodes, seed % 4)]
    w = mx.wiener(net, rng.choice(net.nodes) + rng.choice(["", "", "/z"]), given)
    assert float(w.exact().error_variance) == pytest.approx(w.error)
    for signal, taps in w.impulse_response(12).items():
        node, delay = w._given[signal]
        b, a = ([float(c) for c in part] for part in w.exact().components[node].delay_form())
        expanded = lfilter(b, a, [1] + [0] * (11 + delay))
        assert expanded == pytest.approx([0] * delay + taps, abs=1e-9)


def test_a_field_beyond_the_limit_is_refused():
    shaping = "1 + 1/(2*z) + 1/(3*z^4) + 1/(7*z^9)"
    w = mx.wiener(mx.LDIM(links={"a -> b": shaping}), "b", ["b/z"])
    with pytest.raises(mx.LimitError, match=r"degree up to 512.*impulse_response"):
        w["b/z"]
    with pytest.raises(mx.InputError, match="Unknown signal 'b'"):
        w["b"]


def test_a_filter_in_a_large_network_uses_only_what_bears_on_it():
    links = {f"n{k} -> n{k + 1}": "1/(z - 1/3)" for k in range(300)}
    net = mx.LDIM(links=links | {"n300 -> x": "2/z", "x -> y": "1/z"})
    w = mx.wiener(net, "y", ["y/z", "n300/z", "n7/z"])
    assert (w["n300/z"], w["n7/z"], w["y/z"], w.error_variance) == (2 / z, 0, 0, 2)


def test_pure_delays_do_not_count_against_the_limit_on_states():
    net = mx.LDIM(links={"a -> b": "2/z^35", "b -> c": "3/z^35"})
    w = mx.wiener(net, "c", ["a/z", "c/z"])
    assert (w["a/z"], w.error_variance) == (6 / z**69, 10)


def test_a_noise_spectrum_gives_the_filter_of_its_factor():
    links = {"x -> y": "1/(z - 1/3)"}
    shaping = "(1 + (2 - sqrt(3))/z)/(1 + 1/(2*z))"
    noises = (
        {"spectrum": "(z + 4 + 1/z)/(2*z + 5 + 2/z)"},
        {"filter": shaping, "variance": "(2 + sqrt(3))/4"},
    )
    for noise in noises:
        w = mx.wiener(mx.LDIM(links=links, noise={"x": noise}), "x", ["x/z", "y/z"])
        assert sympy.expand(w.error_variance - (2 + sympy.sqrt(3)) / 4) == 0
        assert sympy.simplify(w["x/z"] - z * (1 - 1 / sympy.sympify(shaping))) == 0
