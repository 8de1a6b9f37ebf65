from itertools import product

import pytest
from hypothesis import find

import mdexact as mx
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.rational import Z
from mdexact.model.loops import components
from mdexact.strategies import hunt, ldims, sample, shrink
from mdexact.strategies.options import has_marginal_pole

KEYS = ("latent", "covariance", "sensors", "every")
KINDS = [{"continuous": True}, {"integrators": True}, {"continuous": True, "integrators": True}]
PI = "(0.37 + 0.11*z/(z - 1))"


def marginal(net):
    return [net.links[key] for key in net.marginal_links]


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_each_kind_combines_with_every_measurement(kind):
    for switches in product((False, True), repeat=len(KEYS)):
        for net in sample(5, **kind, **dict(zip(KEYS, switches, strict=True))):
            keys = net.latent, net.covariance, net.sensors, net.every > 1
            assert tuple(map(bool, keys)) == switches
            assert net.continuous == ("continuous" in kind)
            assert has_marginal_pole(net) or "integrators" not in kind
            assert net.singular == "nowhere" or (net.singular == "at points" and marginal(net))


def test_loops_are_varied():
    features = {
        "two signals": lambda net: len({j for _, j in net.marginal_links}) < len(marginal(net)),
        "two marginal nodes": lambda net: len({j for _, j in net.marginal_links}) == 2,
        "double pole": lambda net: any(
            f.denominator == ((Z - 1) ** 2).numerator for f in marginal(net)
        ),
        "resonance": lambda net: any(
            circle.locate(f.denominator).on and f.denominator(1) for f in marginal(net)
        ),
        "drifting noise": lambda net: net.unstable_noises,
        "exact controller": lambda net: any(
            net.noise[j].is_silent and net.nodes[j] in net.latent for _, j in net.marginal_links
        ),
    }
    nets = sample(100, integrators=True, latent=True)
    for name, has in features.items():
        assert sum(bool(has(net)) for net in nets) >= 5, name


def test_plants_are_varied():
    features = {
        "second order": lambda net: any(noise.filter.degree == 2 for noise in net.noise),
        "feedthrough": lambda net: any(link.delay == 0 for link in net.links.values()),
        "integrator": has_marginal_pole,
        "no loop": lambda net: net.links and not components(net.links),
    }
    nets = sample(100, continuous=True)
    for name, has in features.items():
        assert sum(bool(has(net)) for net in nets) >= 5, name
    assert len({net.parameters["sampling_time"] for net in nets}) > 3


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
@pytest.mark.parametrize("order", [1, 2])
def test_the_other_switches_hold(kind, order):
    for net in sample(30, **kind, max_order=order, feedthrough=False):
        assert all(link.delay and link.degree <= order for link in net.links.values())
        assert all(noise.filter.degree <= order for noise in net.noise)


def test_a_plant_may_be_drawn_without_loops():
    assert not any(components(net.links) for net in sample(30, continuous=True, feedback=False))
    assert not any(net.links for net in sample(10, continuous=True, density=0))


def test_hypothesis_shrinks_to_the_simplest_of_each_kind():
    loop = find(ldims(integrators=True), lambda _: True)
    assert loop == mx.LDIM(["y1", "y2"], links={"y2 -> y1": "1/(z - 1)", "y1 -> y2": -1})
    plant = find(ldims(continuous=True), lambda net: any(i != j for i, j in net.links)).to_dict()
    assert list(plant["links"].values()) in (["1/(s + 1)"], ["1"])
    assert plant["parameters"] == {"sampling_time": "1"}


def test_a_plant_shrinks_in_s_and_its_sensor_in_z():
    net = mx.LDIM(
        continuous=True,
        parameters={"k": 0.73, "sampling_time": "k/7"},
        links={"a -> b": "k/(s^2 + 0.3*s + 2.2)", "b -> c": "(s - 3)/(s + 1.7)"},
        noise={node: {"filter": "2.5/(s + 0.6)", "variance": 0.3} for node in "abc"},
        sensors={"b": {"filter": "0.8/(z - 0.35)", "variance": 0.2}},
    )

    def fails(net):
        lagged = any(link.delay for link in net.links.values())
        return lagged and any(sensor.filter.delay for sensor in net.sensors.values())

    small = shrink(net, fails).to_dict()
    assert small["parameters"] == {"sampling_time": "1"}
    assert list(small["links"].values()) == ["1/(s + 1)"]
    assert list(small["noise"].values()) == [{"filter": "1/(s + 1)"}] * 2
    assert list(small["sensors"].values()) == [{"filter": "1/z"}]


def test_a_pi_loop_shrinks_to_an_integrator_under_unit_feedback():
    net = mx.LDIM(links={"r -> u": PI, "y -> u": f"-{PI}", "u -> y": "0.4/(z - 0.7)"})
    assert shrink(net, marginal) == mx.LDIM(links={"y1 -> y1": "-1/(z - 1)"})
    small = shrink(net, lambda net: any(i != j for i, j in net.marginal_links))
    assert sorted(small.to_dict()["links"].values()) == ["-1", str(1 / (Z - 1))]


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_a_hunt_stays_with_its_kind(kind):
    net = hunt(lambda net: len(net.nodes) < 3, **kind)
    assert (len(net.nodes), net.continuous) == (3, "continuous" in kind)
    assert len(net.links) == 2 * has_marginal_pole(net) == 2 * ("integrators" in kind)


def test_shrinking_tries_no_singular_spectrum_and_no_new_integrator():
    tried = []
    for net in sample(6, max_nodes=4, latent=True, sensors=True, covariance=True):
        shrink(net, lambda it: tried.append(it) or it is net, keep_hypotheses=False)  # noqa: B023
    loop = mx.LDIM(links={"u -> y": "0.5/(z - 0.9)", "y -> u": -1})
    shrink(loop, lambda it: tried.append(it) or it is loop, keep_hypotheses=False)
    assert {(net.singular, has_marginal_pole(net)) for net in tried} == {("nowhere", False)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"integrators": True, "feedback": False}, "feedback=False rules out integrators"),
        ({"integrators": True, "max_nodes": 1}, "a plant and its controller"),
        ({"continuous": True, "max_order": 0}, "max_order=0 rules out continuous"),
        ({"continuous": True, "coloured_noise": False}, "rules out continuous"),
        ({"continuous": "yes"}, "True or False"),
        ({"family": "near_circle", "integrators": True}, "cannot take integrators"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(mx.Error, match=cause):
        sample(1, **options)
