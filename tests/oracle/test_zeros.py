import random
from functools import partial

import pytest

import mdexact as mx
from mdexact import limits
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.zeros import ZeroTest
from mdexact.spectral.exact import pencil_of
from tests.cases import CASES, network
from tests.networks import random_document

ARMA = "(1 + 0.3/z - 0.2/z^2)/(1 - 0.5/z + 0.3/z^2)"


def twins(shaping, nudge=0):
    model = CASES["twins"]["model"]
    links = model["links"] | {"h -> t": f"(-1 + {nudge})/z"}
    return mx.LDIM(links=links, noise={node: {"filter": shaping} for node in "gh"})


@pytest.mark.parametrize("name", [name for name in CASES if "exhaustive" in CASES[name]])
def test_every_named_network_is_decided(name):
    found = mx.reconstruct(network(name)).to_dict()
    assert found["undecided"] == []
    for kind, links in CASES[name]["exhaustive"].items():
        assert sorted(map(list, found[kind])) == sorted(links)


@pytest.mark.parametrize("name", [name for name in CASES if "separated" in CASES[name]])
def test_every_named_question_is_decided(name):
    question = dict(CASES[name]["separated"])
    answer = question.pop("answer")
    assert bool(mx.separated(network(name), **question)) is answer


@pytest.mark.parametrize("shaping", [ARMA, "1 + sqrt(2)/(3*z)", f"({ARMA})^4"])
def test_twins_are_told_from_their_neighbours(shaping):
    question = "t", "s/z", ["a", "b", "t/z"]
    verdict = mx.separated(twins(shaping), *question)
    assert verdict and verdict.evidence.kind == "algebra"
    assert not mx.separated(twins(shaping, "1e-60"), *question)


def test_algebra_proves_a_link_too_weak_for_any_enclosure():
    verdict = mx.separated(twins(ARMA, "1e-700"), "t", "s/z", ["a", "b", "t/z"])
    assert not verdict and verdict.evidence.kind == "algebra"


@pytest.mark.parametrize("seed", range(60))
def test_each_way_agrees_with_structure_and_enclosures(seed):
    rng = random.Random(seed)
    net = mx.LDIM(**random_document(4, seed, links_per_node=1))
    given = [Signal(node, rng.choice([0, 1, 1, 2])) for node in rng.sample(range(4), 3)]
    target = Signal(rng.randrange(4), rng.choice([0, 0, 1]))
    older = [Signal(given[0].node, given[0].delay + 1)] * rng.randrange(2)
    fewer, more = Prediction.of(target, given[1:] + older), Prediction.of(target, given)
    if more.is_perfect:
        target = Signal(({0, 1, 2, 3} - {signal.node for signal in given}).pop())
        fewer, more = Prediction.of(target, given[1:] + older), Prediction.of(target, given)
    zero = not ExactOracle(net).margin(fewer, more, 320) > 0
    test = ZeroTest(partial(pencil_of, net), fewer, more)
    findings = [test.in_base_field(), test.in_number_field(16)]
    assert {finding.zero for finding in findings if finding} == {zero}


CANCELLING = {"a -> b": "1/z", "b -> c": "1/z", "a -> c": "-1/z^2"}


def hidden(links, noise=None):
    return mx.separated(mx.LDIM(links=links, noise=noise), "c", "a/z", ["c/z"])


def test_the_last_digit_of_a_float_in_sympy_counts():
    z = mx.z
    assert not hidden(CANCELLING | {"a -> b": 1.0000000000000002 / z})
    assert hidden({"a -> b": 1 / 3, "b -> c": 1 / z, "a -> c": -(1 / 3) / z})


def test_noise_spectra_need_no_number_field():
    taps = "2*(z+1/z) + (z^2+z^-2) + 4*(z^3+z^-3)"
    assert hidden(CANCELLING, {x: {"spectrum": f"{39 + k} + {taps}"} for k, x in enumerate("abc")})
    assert hidden(CANCELLING, {"a": {"spectrum": f"39 + {taps} + z^9 + z^-9"}})


def test_paths_cancel_through_three_irrational_numbers():
    links = {"a -> b": "cos(pi/7)/z", "b -> c": "cos(pi/9)/(z-1/2)", "d -> c": "sqrt(2)+1/z"}
    assert hidden(links | {"a -> c": "-cos(pi/7)*cos(pi/9)/z/(z-1/2)"})


def test_a_limit_at_any_step_leaves_the_verdict_undecided(monkeypatch):
    links = CANCELLING | {"d -> c": "sqrt(2) + sqrt(3)/z", "e -> c": "1/(z - 1/9)"}
    values = []
    for work in 4, 40, 400, 4000, 400_000:
        monkeypatch.setattr(limits, "ZERO_WORK", work)
        values.append(hidden(links).value)
    assert (values[0], values[-1]) == (None, True) and False not in values
