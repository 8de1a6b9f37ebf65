import json

import pytest

import mdexact as mx
from tests.cases import CASES, network
from tests.helpers import graph, true_skeleton
from tests.networks import random_document

FIG_5B = CASES["benchmark"]["exhaustive"]


def test_the_benchmark_gives_fig_5b_with_its_margins():
    result = mx.reconstruct(mx.load("benchmark"))
    assert graph(result) == FIG_5B
    assert len(result.tests) == 18 and not result.notes
    for test in result.tests:
        margin = CASES["benchmark"]["margins"].get(f"{test.test} {test.source} {test.target}", 0)
        assert test.margin == pytest.approx(margin, rel=1e-9, abs=0)
        assert test.evidence.kind == ("enclosure" if margin else "structure")
    assert json.loads(json.dumps(result.to_dict())) == result.to_dict()


@pytest.mark.parametrize("name", ["a14", "a24", "a31", "a32", "a41", "a43"])
def test_each_variant_gives_its_true_skeleton(name):
    net = mx.load(f"benchmark-{name}")
    assert mx.reconstruct(net).skeleton == true_skeleton(net)


@pytest.mark.parametrize(
    "name",
    [
        "weak_link",
        "near_unit_circle",
        "unstable_link",
        "hyp_algebraic_loop",
        "hyp_self_loop_stabilised",
    ],
)
def test_known_answers(name):
    net = network(name)
    result = mx.reconstruct(net)
    assert graph(result) == CASES[name]["exhaustive"]
    assert bool(result.notes) == (name.startswith(("hyp", "unstable")))


@pytest.mark.parametrize(
    ("links", "noise"),
    [
        ({"y2 -> y3": "1e-40/z"}, {}),
        ({"y2 -> y3": "1e-200/z"}, {}),
        ({"y4 -> y2": "1e-40"}, {}),
        ({"y2 -> y3": "0.45/z^12"}, {}),
        ({}, {"y3": {"filter": "1/(1 - (1 - 1e-12)/z)"}}),
        ({"y2 -> y3": "1e-13/(z - 1 + 1e-12)"}, {}),
        ({}, {"y1": {"variance": "1e12"}, "y3": {"variance": "1e-12"}}),
        ({}, {"y2": {"variance": "1e-150"}, "y4": {"variance": "1e-130"}}),
    ],
)
def test_extreme_numbers_change_no_verdict(links, noise):
    document = CASES["benchmark"]["model"]
    net = mx.LDIM(document["nodes"], None, document["links"] | links, document["noise"] | noise)
    result = mx.reconstruct(net)
    assert graph(result) == FIG_5B
    assert all((test.margin > 0) == test.link for test in result.tests)


def test_a_weak_margin_is_accurate():
    """With nothing else in play the margin is g^2 / (1 + g^2)."""
    result = mx.reconstruct(mx.LDIM(links={"a -> b": "1e-40/z"}))
    assert [test.margin for test in result.tests] == [0, pytest.approx(1e-80, rel=1e-9, abs=0), 0]


@pytest.mark.parametrize("seed", range(4))
def test_each_named_set_gives_its_verdict_when_asked_alone(seed):
    net = mx.LDIM(**random_document(5, seed))
    for test in mx.reconstruct(net).tests:
        given = [*test.present, *(f"{node}/z" for node in (*test.past, test.target))]
        if test.test == "feedthrough":
            verdict = mx.strictly_causal(net, test.target, test.source, given)
        else:
            verdict = mx.separated(net, test.target, f"{test.source}/z", given)
        assert bool(verdict) != test.link
        assert verdict.margin == pytest.approx(test.margin, abs=1e-12)


def test_a_search_too_large_states_its_cost_at_once():
    with pytest.raises(mx.LimitError, match=r"about 10\^\d+ conditioning sets.*local"):
        mx.reconstruct(mx.LDIM(**random_document(80, 0)))


def test_a_single_node_and_an_unlinked_crowd():
    assert mx.reconstruct(mx.LDIM(["a"])).tests == []
    assert graph(mx.reconstruct(mx.LDIM([f"n{k}" for k in range(70)]))) == {
        "feedthrough": [],
        "delayed": [],
    }


@pytest.mark.parametrize("unit", [-9, -3, 3])
def test_units_do_not_blur_the_margins_beside_an_unstable_link(unit):
    def margins(unit):
        links = {"a -> b": f"1e{-unit}/(z - 1.5)", "b -> a": f"-1.4e{unit}", "c -> b": "1/z"}
        links |= {f"n{k} -> c": "0.1/z" for k in range(25)}
        net = mx.LDIM(links=links, noise={"a": {"variance": f"1e{2 * unit}"}})
        return [test.margin for test in mx.reconstruct(net, search="local").tests]

    assert margins(unit) == pytest.approx(margins(0), abs=1e-9)
