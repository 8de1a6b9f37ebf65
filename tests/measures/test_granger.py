"""`mx.granger` against closed forms, and against the reference from the definitions."""

import json
import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from flint import acb, arb, arb_poly

import mdexact as mx
from mdexact.algebra.precision import working_precision
from mdexact.measures.logmeans import LogModulus
from tests.measures import reference

FREQUENCIES = np.array([0, 0.07, 0.21, 0.38, 0.5])


def driven(b, c, **keys):
    return mx.LDIM(["x", "y"], links={"y -> x": f"{c}/z", "y -> y": f"{b}/z"}, **keys)


def driven_spectrum(b, c, f):
    """For independent noises, ln(1 + the power that comes from y)."""
    return mpmath.log1p(mpmath.mpf(c) ** 2 / abs(mpmath.expjpi(2 * f) - mpmath.mpf(b)) ** 2)


def correlated(c):
    """x = c y/z + e with white y, and a covariance of 1/2: the own part is 1 + c/(2z)."""
    return mx.LDIM(["x", "y"], links={"y -> x": f"{c}/z"}, covariance={"x <-> y": "1/2"})


def twins(gain):
    links = dict.fromkeys(["g -> a", "h -> b", "g -> s", "h -> s"], "1")
    noise = {node: {"filter": "1/(1 - 0.5/z)"} for node in "gh"}
    return mx.LDIM(links=links | {"g -> t": "1/z", "h -> t": f"({gain})/z"}, noise=noise)


def holds(bounds, true):
    return bounds[0] <= true <= bounds[1]


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(40):
        yield


def test_the_closed_form_of_barnett_and_seth():
    found = mx.granger(driven(0.5, 0.5), "y", "x")
    assert found.exact == sympy.log((3 + sympy.sqrt(5)) / 4)
    assert holds(found.enclosure, mpmath.log((3 + mpmath.sqrt(5)) / 4))
    assert found.zero.proved and not found.zero
    assert found.shortfall.falls_short is False and not found.notes
    assert found.band(0, 0.5) == pytest.approx(found.value, abs=1e-12)


def test_the_closed_form_with_free_parameters():
    net = driven("b", "c", parameters={"b": "free", "c": "free"})
    found = mx.granger(net, "y", "x")
    at = {symbol: {"b": 0.3, "c": -1.5}[symbol.name] for symbol in found.exact.free_symbols}
    D = 1 + 0.3**2 + 1.5**2
    assert float(found.exact.subs(at)) == pytest.approx(math.log((D + (D**2 - 0.36) ** 0.5) / 2))
    assert found.zero.generic and not found.zero
    assert json.dumps(found.to_dict()) and "free parameters" in str(found)
    assert mx.granger(net, "x", "y").exact == 0
    with pytest.raises(mx.InputError, match="Give values"):
        _ = found.value


def test_a_weak_link_keeps_its_digits():
    found = mx.granger(driven(0, "1e-20"), "y", "x", frequencies=FREQUENCIES)
    for value in found.value, *found.spectrum, found.band(0.1, 0.2):
        assert value == pytest.approx(1e-40, rel=1e-7, abs=0)
    assert holds(found.enclosure, mpmath.log1p(mpmath.mpf("1e-40")))


def test_a_value_below_the_doubles_is_not_zero():
    found = mx.granger(driven(0, "1e-200"), "y", "x")
    assert found.value > 0 and holds(found.enclosure, mpmath.mpf("1e-400"))


def test_a_cancellation_is_a_proved_zero_and_its_neighbour_is_not():
    found = mx.granger(twins("-1"), "s", "t", ["a", "b"], FREQUENCIES)
    assert found.zero and found.zero.evidence.kind == "algebra"
    assert found.value == found.band(0.1, 0.2) == 0 == found.exact and found.enclosure == (0, 0)
    assert not found.spectrum.any() and not found.radius.any()
    near = mx.granger(twins("-1 + 1e-30"), "s", "t", ["a", "b"], FREQUENCIES)
    assert not near.zero and 1e-62 < near.enclosure[0] < near.enclosure[1] < 1e-61
    assert (near.spectrum > 1e6 * near.radius).all()


@pytest.mark.parametrize("c", ["0.5", "0.000001"])
def test_a_narrow_peak(c):
    b, frequencies = "0.999999", [0, 1e-8, 1e-7, 1e-6, 1e-3, 0.5]
    found = mx.granger(driven(b, c), "y", "x", frequencies=frequencies)
    for f, value, radius in zip(frequencies, found.spectrum, found.radius, strict=True):
        assert abs(driven_spectrum(b, c, f) - float(value)) <= radius <= 1e-9
    for edges in [0, 1e-7], [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3], [0.2, 0.3]:
        width = mpmath.mpf(edges[-1]) - edges[0]
        true = mpmath.quad(lambda f: driven_spectrum(b, c, f), edges) / width
        assert holds(found.band_enclosure(edges[0], edges[-1]), true)
        assert found.band(edges[0], edges[-1]) == pytest.approx(float(true), rel=1e-9, abs=0)


def test_the_mean_falls_short_by_the_zero_outside():
    found = mx.granger(correlated(3), "y", "x")
    assert found.shortfall.falls_short and found.shortfall.zeros == pytest.approx([-1.5])
    assert holds(found.shortfall.enclosure, 2 * mpmath.log(1.5))
    assert found.band(0, 0.5) == pytest.approx(found.value - 2 * math.log(1.5))
    assert "falls short" in str(found) and "z = -1.5" in found.to_dict()["notes"][0]


def test_a_zero_on_the_circle_gives_an_infinite_peak_with_a_finite_mean():
    found = mx.granger(correlated(2), "y", "x", frequencies=[0.25, 0.5])
    assert found.spectrum == pytest.approx([math.log(5 / 2), math.inf])
    assert found.shortfall.falls_short is not True and found.shortfall.enclosure[1] < 1e-30

    def spectrum(f):
        return mpmath.log((5 + 2 * mpmath.cospi(2 * f)) / (2 * mpmath.cospi(f)) ** 2)

    true = mpmath.quad(spectrum, [0.25, 0.4], method="tanh-sinh") / (mpmath.mpf(0.4) - 0.25)
    assert holds(found.band_enclosure(0.25, 0.4), true)
    assert found.band(0, 0.5) == pytest.approx(found.value, abs=1e-12)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["spectrum"][1] is None


def random_keys(seed, size):
    rng, nodes = np.random.default_rng(seed), [f"y{k}" for k in range(size)]
    links = {}
    for i, j in np.argwhere(rng.random((size, size)) < 2.4 / size):
        a, b, c = rng.integers(-3, 4, 3)
        links[f"y{i} -> y{j}"] = f"{c * (i < j)}/5 + {a}/(10*z - 2) + {b or 1}/(15*z^2)"
    measured = [
        {},
        {"covariance": {"y0 <-> y1": 0.5}, "noise": {"y2": {"filter": "1 + 2/z"}}},
        {"latent": nodes[-1:], "sensors": {"y1": {"filter": "1 + 0.5/z", "variance": 0.25}}},
        {"every": 2},
    ]
    return {"nodes": nodes, "links": links, **measured[seed % 4]}


@pytest.mark.parametrize(
    ("seed", "size"), [*((seed, 5) for seed in range(4)), (4, 15), (5, 15), (6, 16)]
)
def test_groups_agree_with_the_definitions(seed, size):
    keys = random_keys(seed, size)
    net, process = mx.LDIM(**keys), reference.of_model(**keys)
    rest = list(range(3, len(net.observed)))
    for groups in ([0], [1], []), ([3, 1], [2, 0], []), ([2], [1, 0], rest), ([1], [0], [2, *rest]):
        names = ([net.observed[k] for k in group] for group in groups)
        found = mx.granger(net, *names, FREQUENCIES)
        assert found.value == pytest.approx(reference.granger(process, *groups), abs=1e-9)
        if size == 5:
            assert found.spectrum == pytest.approx(
                reference.granger(process, *groups, FREQUENCIES), abs=1e-9
            )
    points, weights = np.polynomial.legendre.leggauss(40)
    true = reference.granger(process, *groups, 0.2 + 0.1 * points) @ weights / 2
    assert found.band(0.1, 0.3) == pytest.approx(true, abs=1e-9)


def test_the_closed_form_and_the_zero_of_groups():
    net = mx.LDIM(["a", "b", "c", "d"], links={"a -> b": "1/z", "a -> c": "2/z", "b -> c": "1"})
    assert mx.granger(net, ["d", "a"], ["b", "c"]).exact == sympy.log(6)
    assert mx.granger(net, ["b", "c"], ["d", "a"]).zero


def test_poor_guesses_at_the_roots_only_widen_a_mean():
    true = mpmath.quad(lambda f: 2 * mpmath.log(abs(mpmath.expjpi(2 * f) ** 2 - 4)), [0, 0.125]) * 8
    for error in 0, 1e-9, 1e-2, 1:
        with working_precision(100):
            logarithm = LogModulus(arb_poly([-4, 0, 1]), [acb(2, error), acb(-2 + error)])
            mean = logarithm.mean(arb(0), arb(0.125))
            assert mean.contains(arb(str(true))) and (
                error > 0.1 or mean.rad() < 99 * error + 1e-25
            )


def test_hertz():
    net = driven(0.5, 0.5)
    found, plain = (
        mx.granger(net, "y", "x", None, [50], fs=200),
        mx.granger(net, "y", "x", [], 0.25),
    )
    assert found.spectrum == plain.spectrum and found.band(25, 50) == plain.band(0.125, 0.25)
    assert pickle.loads(pickle.dumps(found)).band(0, 100) == pytest.approx(plain.value)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (("x", "x"), "overlap: x is in both source and target"),
        (("y", "x", ["y"]), "overlap: y is in both source and given"),
        ((["y", "y"], "x"), "named twice"),
        (([], "x"), "source is empty"),
        (("y", None), "target is empty"),
        (("h", "x"), "latent"),
        (("y/z", "x"), "takes nodes"),
        (("w", "x"), "w"),
        (("y", "x", None, [0.6]), "Nyquist"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(mx.InputError, match=message):
        mx.granger(mx.LDIM(links={"h -> x": "1/z", "h -> y": "1"}, latent=["h"]), *groups)


@pytest.mark.parametrize(
    ("band", "message"),
    [((0.2, 0.2), "empty"), ((0.3, 0.1), "empty"), ((0, 0.6), "Nyquist"), (([0], 1), "numbers")],
)
def test_bad_bands(band, message):
    with pytest.raises(mx.InputError, match=message):
        mx.granger(driven(0.5, 0.5), "x", "y").band(*band)
