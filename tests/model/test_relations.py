"""Observed nodes without noise: only a question on dependent signals is refused."""

import math
import re

import numpy as np
import pytest
import sympy

import mdexact as mx

SILENT = {"variance": 0}
LOOP = {"links": {"r -> u": 1, "y -> u": -1, "u -> y": "0.5/z"}, "noise": {"u": SILENT}}
PAIR = {"links": {"a -> b": "1/z"}}


def test_questions_on_independent_signals_are_answered():
    net = mx.LDIM(**LOOP)
    assert mx.wiener(net, "y", ["u/z"])["u/z"] == sympy.Rational(1, 2)
    assert mx.separated(net, "y", "y/z", ["u/z"]).evidence.kind == "structure"
    assert mx.granger(net, "r", "y", given=[]).value == pytest.approx(math.log(1.25))
    assert mx.measure(net, "granger", conditional=False).values[0, 2] == pytest.approx(
        math.log(1.25)
    )
    assert mx.measure(net, "instantaneous", conditional=False).values[0, 1] == pytest.approx(
        math.log(2)
    )
    assert mx.measure(net, "coherence", 0.1).values[0, 2, 0] == pytest.approx(0.2)
    assert mx.factor(net, ["r", "y"]).covariance == sympy.eye(2)


def test_a_simulation_obeys_the_relation():
    data = mx.simulate(mx.LDIM(**LOOP), 100, seed=0)
    assert np.allclose(data["u"], data["r"] - data["y"])


@pytest.mark.parametrize(
    "question",
    [
        mx.reconstruct,
        mx.factor,
        mx.FiniteLag,
        lambda net: mx.reconstruct(net, engine="grid"),
        lambda net: mx.wiener(net, "u", ["r", "y"]),
        lambda net: mx.separated(net, "y", "r/z", ["u/z"]),
        lambda net: mx.granger(net, "u", "y"),
        lambda net: mx.measure(net, "pdc"),
    ],
)
def test_a_question_on_dependent_signals_is_refused_with_their_relation(question):
    with pytest.raises(mx.ModelError, match=r"u has no noise, and so u = r - y\. Leave one"):
        question(mx.LDIM(**LOOP))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"links": {"a -> b": "1/z", "b -> c": 1}, "noise": {"b": SILENT}}, "b = (1/z) a."),
        ({"nodes": ["a", "b"], "covariance": {"a <-> b": 1}}, "a, b is singular, and so b = a"),
        (PAIR | {"sensors": {"a": {"filter": 0}}}, "adds no noise, and so a = 0"),
        (
            {
                "continuous": True,
                "parameters": {"sampling_time": 0.1},
                "noise": {"a": {"filter": "1/(s + 1)"}, "b": {"filter": "2/(s + 1)"}},
                "covariance": {"a <-> b": 1},
            },
            "b = (2) a",
        ),
    ],
)
def test_the_relation_names_only_the_signals_in_it(document, message):
    with pytest.raises(mx.ModelError, match=re.escape(message)):
        mx.reconstruct(mx.LDIM(**document))


def test_a_free_gain_of_an_exact_controller_stays_free():
    links = {"r -> u": "k", "y -> u": "-k", "u -> y": "0.5/z"}
    net = mx.LDIM(parameters={"k": "free"}, links=links, noise={"u": SILENT})
    assert mx.wiener(net, "y", "u/z")["u/z"] == sympy.Rational(1, 2)
    with pytest.raises(mx.ModelError, match="u has no noise, and so u = "):
        mx.reconstruct(net)
