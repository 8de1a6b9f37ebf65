"""Every check of `verify` catches a fault that is planted in what it examines."""

from dataclasses import replace

import numpy as np
import pytest
from flint import arb

import mdexact as mx
from mdexact import limits
from mdexact.algebra.exact.rational import RationalFunction, Z
from mdexact.discovery import searches
from mdexact.discovery.orientation import rules as orientation
from mdexact.discovery.sources import covariances
from mdexact.model import realization
from mdexact.spectral.riccati import predictor
from mdexact.studies.theorems import formulas, guarantees, projections, spans, study
from mdexact.studies.theorems.report import Tally
from tests.studies.theorems.networks import chain

ENCLOSED = ["II.2", "II.3", "III.2", "local"]


def failing(net):
    report = mx.verify(net)
    assert all(each.witness["detail"] for each in report.failed)
    return {each.claim for each in report.failed}


def test_a_transposed_realization_is_caught(monkeypatch):
    wire = realization.wire

    def transposed(net, *args, **options):
        wrong = net.with_probes([])
        vars(wrong)["links"] = {(j, i): link for (i, j), link in net.links.items()}
        return wire(wrong, *args, **options)

    for module in realization, study:
        monkeypatch.setattr(module, "wire", transposed)
    assert failing("benchmark") >= {"II.3", "III.1", "III.2", "III.3", "III.5", "MD", "local"}
    assert "III.4" in failing(mx.LDIM(links={"a -> b": "1/z"}))


def test_a_transposed_formula_is_caught(monkeypatch):
    class Transposed(formulas.Formulas):
        def __init__(self, net):
            super().__init__(net)
            self.rows = [{t: f for (s, t), f in net.links.items() if s == k} for k in range(3)]

    monkeypatch.setattr(study, "Formulas", Transposed)
    assert "III.2" in failing("FN_paths_strictly_causal")


def test_a_dropped_own_past_is_caught(monkeypatch):
    errors = projections.Projections.errors

    def forgetful(self, sets):
        return errors(self, sets._replace(pasts=sets.pasts & ~(1 << sets.target)))

    monkeypatch.setattr(projections.Projections, "errors", forgetful)
    assert failing("benchmark") >= {"III.2", "III.3", "MD", "local"}


def test_a_formula_without_the_own_past_is_caught(monkeypatch):
    right = formulas.parent_filter

    def forgetful(node, row, F):
        return {k: weight for k, weight in right(node, row, F).items() if k != node}

    monkeypatch.setattr(formulas, "parent_filter", forgetful)
    assert "III.2" in failing("benchmark")


def test_a_factor_that_is_not_minimum_phase_is_caught(monkeypatch):
    wrong = (1 - RationalFunction.from_delay_form([1], [1, 2])) * Z
    right = formulas.noise_predictor
    monkeypatch.setattr(formulas, "noise_predictor", lambda s: right(s) if s.is_constant else wrong)
    net = mx.LDIM(links={"a -> b": "1/z"}, noise={"b": {"filter": "1 + 2/z"}})
    (failure,) = mx.verify(net, "III.2").failed
    assert failure.witness["target"] == "b"


def test_a_wrong_innovation_covariance_is_caught(monkeypatch):
    solve = covariances.ModelCovariances._solve

    def inflated(self, observed):
        V, slack = solve(self, observed)
        return V * (1 + 1e-6), slack

    monkeypatch.setattr(covariances.ModelCovariances, "_solve", inflated)
    assert failing("benchmark") >= {"III.2", "local"}


def test_a_search_that_tries_too_few_sets_is_caught(monkeypatch):
    monkeypatch.setattr(study.Study, "blankets", [0, 0, 0])
    assert "Observation 2" in failing("IV_prose_quantifier")
    monkeypatch.setattr(searches, "local", lambda neighbours: searches.exhaustive(3))
    assert "local" in failing("FN_paths_strictly_causal")


def scale_errors(monkeypatch, factor):
    errors = projections.Projections.errors
    monkeypatch.setattr(
        projections.Projections,
        "errors",
        lambda self, sets: tuple(bound * factor(sets) for bound in errors(self, sets)),
    )


@pytest.mark.parametrize("variance", ["1e-14", "1e14"])
def test_nothing_holds_on_an_infinite_enclosure(monkeypatch, variance):
    monkeypatch.setattr(limits, "PRECISIONS", ())
    report = mx.verify(chain(variance), ENCLOSED)
    assert {each.status for each in report} == {"undecided"}


def test_nothing_holds_on_a_wide_enclosure(monkeypatch):
    solve = covariances.ModelCovariances._solve

    def loose(self, observed):
        return solve(self, observed)[0], np.full(len(observed), 1e-4)

    monkeypatch.setattr(covariances.ModelCovariances, "_solve", loose)
    monkeypatch.setattr(predictor.Predictor, "error_of_sum", lambda *_: arb(1, 1e-4))
    monkeypatch.setattr(limits, "PRECISIONS", ())
    assert {each.status for each in mx.verify(chain("1"), ENCLOSED)} == {"undecided"}


@pytest.mark.parametrize("variance", ["1", "1e-14", "1e14"])
def test_a_slightly_wrong_variance_is_caught_at_any_scale(monkeypatch, variance):
    right = formulas.Formulas.white_error

    def wrong(self, node, weights):
        error = right(self, node, weights)
        return error + error / 10**6 if node == 1 else error

    monkeypatch.setattr(formulas.Formulas, "white_error", wrong)
    assert failing(chain(variance)) == {"II.3", "III.2", "local"}


def test_a_wrong_filter_with_the_right_parents_is_caught(monkeypatch):
    right = formulas.parent_filter
    monkeypatch.setattr(
        formulas, "parent_filter", lambda *row: {k: -weight for k, weight in right(*row).items()}
    )
    assert "III.2" in failing(chain("1"))


def test_a_product_that_is_not_causal_is_caught(monkeypatch):
    net, times = mx.LDIM(links={"a -> b": "0.5", "b -> c": "0.25"}), RationalFunction.__mul__
    examined = study.Study(net)
    monkeypatch.setattr(RationalFunction, "__mul__", lambda f, g: times(times(f, g), Z))
    assert spans.spans(examined)[0].witness["detail"].startswith("Part (b)")


def test_an_unstable_inverse_taken_for_causal_is_caught(monkeypatch):
    monkeypatch.setattr(spans, "is_causal", lambda function: function.is_causal)
    (failure,) = mx.verify(mx.LDIM(links={"a -> b": "1 + 2/z"}), "II.1").failed
    assert failure.witness["detail"].startswith("Part (c)")


def test_a_predictor_that_is_not_the_best_is_caught(monkeypatch):
    scale_errors(monkeypatch, lambda sets: 1 + 1e-6 * (sets.pasts == 0b111))
    assert "II.2" in failing(chain("1"))


def test_a_gain_from_orthogonal_signals_is_caught(monkeypatch):
    scale_errors(monkeypatch, lambda sets: 1 - 1e-6 * (np.bitwise_count(sets.pasts) == 2))
    assert "II.4" in failing(mx.LDIM(nodes=list("abc")))


def test_a_set_that_does_not_separate_is_caught(monkeypatch):
    md = study.md

    def forgetful(source, search):
        outcome = md(source, search)
        outcome["feedthrough"].presents[:] = 0
        return outcome

    monkeypatch.setattr(study, "md", forgetful)
    assert failing("IV_prose_quantifier") >= {"III.6", "III.7", "MD"}


def test_a_loop_that_the_graph_overlooks_is_caught(monkeypatch):
    monkeypatch.setattr(mx.Representation, "recursive", True)
    assert mx.verify("hyp_algebraic_loop", "Observation 1").failed


@pytest.mark.parametrize(
    ("step", "fault"), [(1, {"variance": 2}), (2, {"pasts": 0b111}), (3, {"correlated": 0b101})]
)
def test_each_step_of_the_local_argument_can_fail(step, fault):
    examined, tally = study.Study(chain("1")), Tally()
    vars(examined.formulas.estimate(2)).update(fault)
    guarantees._argument(tally, examined, enclose=True)
    assert tally.witness["step"] == step


@pytest.mark.parametrize("field", ["arrows", "hidden"])
def test_a_wrong_arrow_is_caught(monkeypatch, field):
    orient = orientation.orient

    def turned(*args):
        right = orient(*args)
        wrong = {(b, a): reason for (a, b), reason in right.arrows.items()}
        return replace(right, **{field: wrong})

    monkeypatch.setattr(orientation, "orient", turned)
    assert failing(mx.LDIM(links={"a -> c": "0.7", "b -> c": "0.4"})) == {"arrows"}
