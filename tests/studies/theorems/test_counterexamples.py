"""Each finding of docs/claims.md, confirmed exactly and apart from `verify` where that can be."""

import pytest
import sympy
from sympy import Rational as R

import mdexact as mx
from mdexact.algebra.exact.rational import ONE, Z
from mdexact.studies.theorems.formulas import Formulas, is_causal
from tests.cases import CASES, network

z = mx.z


def same(left, right):
    return sympy.expand(sympy.numer(sympy.together(left - right))) == 0


def printed(name, claim):
    report = mx.verify(name, claim)
    assert report.passed and not report.undecided
    return [each for each in report if each.form == "printed"]


@pytest.mark.parametrize("name", sorted(set(mx.examples()) & set(CASES)))
def test_the_examples_are_the_known_cases(name):
    assert mx.load(name) == network(name)


def test_definition_4_would_exclude_the_benchmark():
    assert mx.load("benchmark").links[0, 2].numerator(-1) == 0


@pytest.mark.parametrize("name", [name for name in mx.examples() if name.startswith("benchmark")])
def test_the_benchmarks_meet_definition_12(name):
    assert mx.load(name).hypotheses.hold


def test_ii1c_needs_a_positive_spectrum():
    """With y1 = y2, the spans of (y1/z, y2) and of (y1, y2) are equal, though z is not causal."""
    y1 = y2 = ONE
    q = y1 / Z
    assert is_causal(y1 / y2) and is_causal(q / y1) and not is_causal(y1 / q)


def test_ii2_needs_a_positive_spectrum():
    """For noise 1 - 1/z, p lags leave (p + 2)/(p + 1). Only an unstable filter leaves 1."""
    for lags in range(1, 6):
        T = sympy.Matrix(lags + 1, lags + 1, lambda i, j: {0: 2, 1: -1}.get(abs(i - j), 0))
        assert 1 / T.inv()[0, 0] == R(lags + 2, lags + 1)
    with pytest.raises(mx.ModelError, match="vanishes at z = 1"):
        mx.LDIM(noise={"y": {"filter": "1 - 1/z"}})


def test_iii2_misses_a_term():
    w = mx.wiener("III2_missing_term", "y1", ["y1/z"])
    assert same(w["y1/z"] / z, 1 / z - 1 / (4 * z**2)) and w.error_variance == 1
    error = (1 - 1 / z) / (1 - 1 / (2 * z)) ** 2
    assert sympy.residue(sympy.cancel(error * error.subs(z, 1 / z) / z), z, R(1, 2)) == R(32, 27)
    (result,) = printed("III2_missing_term", "III.2")
    assert (result.witness["filter"], result.witness["formula"]) == ("1/z - 0.25/z^2", "1/z")


@pytest.mark.parametrize(
    ("name", "component"), [("III3b_printed_misses", 0), ("III3b_printed_false_alarm", R(1, 4))]
)
def test_iii3b_conditions_on_the_wrong_set(name, component):
    assert mx.wiener(name, "y3", ["y1/z", "y2/z", "y3/z"])["y1/z"] == component
    assert mx.wiener(name, "y1", ["y1/z", "y2/z", "y3/z"])["y1/z"] == R(1, 2)
    assert mx.wiener(name, "y1", ["y1/z", "y2", "y3/z"])["y1/z"] == R(1, 4)
    (result,) = printed(name, "III.3")
    assert (result.witness["source"], result.witness["target"]) == ("y1/z", "y3")


def test_the_prose_has_the_wrong_quantifier():
    assert not mx.strictly_causal("IV_prose_quantifier", "y3", "y1", ["y3/z"])
    assert mx.strictly_causal("IV_prose_quantifier", "y3", "y1", ["y2", "y3/z"])
    assert [each.holds for each in printed("IV_prose_quantifier", "MD")] == [False, True]


def test_the_pseudocode_skips_a_direction():
    assert mx.reconstruct("IV_two_way_delay").delayed == [("y1", "y2"), ("y2", "y1")]
    assert [each.holds for each in printed("IV_two_way_delay", "MD")] == [True, False]


def test_a_feedthrough_can_be_called_delayed():
    assert mx.load("IV_mislabelled_feedthrough").links[0, 2].at_infinity == -1
    assert mx.reconstruct("IV_mislabelled_feedthrough").delayed == [("y1", "y3")]


@pytest.mark.parametrize(
    ("name", "pair"), [("IV_hidden_reverse_link", ("y2", "y1")), ("benchmark", ("y4", "y1"))]
)
def test_a_feedthrough_hides_a_delayed_link(name, pair):
    assert pair not in mx.reconstruct(name).delayed
    assert pair in mx.reconstruct(name, method="delayed-only").delayed


def test_test_2_also_fires_along_a_static_feedthrough():
    assert mx.load("benchmark").links[0, 3].is_constant
    assert ("y1", "y4") in mx.reconstruct("benchmark", method="delayed-only").delayed


def test_md_does_not_embed_granger():
    assert ("y1", "y3") not in mx.reconstruct("FN_paths_strictly_causal").delayed
    assert ("y1", "y3") in mx.reconstruct("FN_paths_strictly_causal", method="granger").delayed


def test_estimated_blankets_give_a_false_link():
    net = mx.load("Obs2_blanket_FP_delayed")
    H = sympy.Matrix(4, 4, lambda j, i: z ** (i - j) if (i, j) in net.links else 0)
    inverse = (sympy.eye(4) - H).subs(z, 1 / z).T * (sympy.eye(4) - H)
    pattern = [
        sum(1 << k for k in range(4) if k != j and not same(inverse[j, k], 0)) for j in range(4)
    ]
    assert Formulas(net).spectral_blankets() == pattern
    assert not (pattern[0] | pattern[2]) & 0b10
    assert not any(mx.separated(net, "y3", "y1/z", ["y3/z", *s]) for s in ([], ["y4"], ["y4/z"]))
    (result,) = printed(net, "Observation 2")
    assert (result.witness["source"], result.witness["target"]) == ("y1", "y3")


def test_the_figures():
    assert ("y1", "y4") in mx.reconstruct("fig3", method="granger").delayed
    assert mx.load("fig3") == network("Fig3_as_claimed")
    static = mx.LDIM(links=dict.fromkeys(mx.load("fig3").to_dict()["links"], "1"))
    assert not mx.reconstruct(static, method="granger").delayed
    assert ("y1", "y4") not in mx.reconstruct("fig3", method="delayed-only").delayed
    for method in "granger", "delayed-only":
        assert not mx.reconstruct("fig4", method=method).skeleton
    found = mx.reconstruct("benchmark")
    assert found.feedthrough == [("y1", "y3"), ("y1", "y4"), ("y2", "y4"), ("y3", "y4")]
    assert found.delayed == [("y2", "y3")]


def test_the_f_test_needs_the_targets_own_past():
    sets = [[a, b] for a in (None, "y3", "y3/z") for b in (None, "y4", "y4/z")]

    def dropped(own):
        given = ([*own, *filter(None, each)] for each in sets)
        return any(mx.strictly_causal("benchmark", "y2", "y1", each) for each in given)

    assert dropped(["y2/z"]) and not dropped([])


def test_broken_hypotheses():
    assert ("y1", "y3") in mx.reconstruct("hyp_algebraic_loop").feedthrough
    assert not mx.load("hyp_self_loop_stabilised").hypotheses.well_posed
    found = mx.reconstruct("hyp_self_loop_stabilised")
    assert (found.feedthrough, found.delayed) == ([("y2", "y3")], [("y1", "y2")])


def test_a_cancellation_with_an_irrational_filter():
    w, theta = mx.wiener("FN_invisible_irrational", "y3", ["y2/z", "y3/z"]), 2 - sympy.sqrt(3)
    assert w["y2/z"] == 0 and same(w["y3/z"], theta / (1 + theta / z))
    assert ("y2", "y3") not in mx.reconstruct("FN_invisible_irrational").delayed
