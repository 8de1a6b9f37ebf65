import json
from dataclasses import replace

import pytest

import mdexact as mx
from mdexact import limits
from mdexact.model.proofs.hypotheses import Hypothesis
from mdexact.studies.theorems.verify import CLAIMS
from tests.cases import CASES, network
from tests.studies.theorems.networks import chain

SECTION_II = {"II.1", "II.2", "II.3", "II.4", "Observation 1"}


def corrected(report):
    return {each.claim: each for each in report if each.form == "corrected"}


@pytest.mark.parametrize("name", [name for name in CASES if "exhaustive" in CASES[name]])
def test_no_corrected_claim_fails_on_a_known_case(name):
    report = mx.verify(network(name))
    assert report.passed and not report.undecided
    results = corrected(report)
    assert list(results) == list(CLAIMS)
    applying = {claim for claim, result in results.items() if result.applies}
    assert applying | {"III.4"} == (
        set(CLAIMS) if network(name).hypotheses else SECTION_II | {"III.4"}
    )
    assert all(results[claim].holds is True for claim in applying)
    assert json.loads(json.dumps(report.to_dict())) == report.to_dict()


def test_instances_are_counted_vacuous_ones_too():
    results = corrected(mx.verify(mx.LDIM(nodes=list("abcd"))))
    assert results["III.2"].instances == results["II.4"].instances == 4 * 3**3
    assert results["III.3"].instances == 12 * 3**2
    assert results["III.4"].instances == results["III.5"].instances == 12
    assert results["MD"].instances == 6 + 12


def test_a_broken_hypothesis_is_named():
    (entry, *_) = mx.verify("hyp_algebraic_loop", "MD").to_dict()["claims"]
    assert (entry["holds"], entry["instances"], entry["status"]) == (None, 0, "does not apply")
    assert "not recursive" in entry["reason"]


def test_an_unproved_hypothesis_turns_a_failure_into_a_doubt():
    net = mx.load("IV_two_way_delay")
    vars(net)["hypotheses"] = replace(net.hypotheses, well_posed=Hypothesis(None, "Too costly."))
    assert [each.holds for each in mx.verify(net, "MD")] == [True, True, None]


def test_irrational_noise_predictors_are_exact():
    links = {"a -> b": "1 + 1/z", "b -> b": "0.5/z", "b -> c": "sqrt(2)"}
    net = mx.LDIM(links=links, noise={"b": {"spectrum": "z + 4 + 1/z"}})
    assert [each.holds for each in mx.verify(net, ["III.2", "III.3"])][:3] == [True, False, True]


def test_past_a_budget_a_claim_is_undecided(monkeypatch):
    monkeypatch.setattr(limits, "NOISE_FIELD_DEGREE", 1)
    report = mx.verify(mx.LDIM(noise={"a": {"spectrum": "z + 4 + 1/z"}}), "III.2")
    assert report.passed and len(report.undecided) == 2
    assert "budget" in report.undecided[0].reason
    monkeypatch.setattr(limits, "FIELD_DEGREE", 0)
    assert mx.verify("III3b_printed_misses", "III.3").undecided


def test_a_network_on_which_doubles_prove_nothing_is_still_decided():
    links = {f"y{k} -> y{k + 1}": "0.5 + 1/z" for k in range(5)}
    net = mx.LDIM(links=links, noise={"y0": {"filter": "1/(1 - 0.9999999/z)"}})
    assert [each.holds for each in mx.verify(net, "II.4")] == [True]


def test_spellings():
    typed = ["obs2", "iii.2", "Theorem III.3", "md, II-4", "3.6", "Observation_1"]
    assert list(corrected(mx.verify("fig4", typed))) == [
        *("II.4", "III.2", "III.3", "III.6", "Observation 1", "Observation 2", "MD")
    ]


@pytest.mark.parametrize(
    ("claims", "cause"), [("III.9", "'III.9'.*local"), ([], "at least"), (7, "'7'")]
)
def test_unknown_claims_are_refused(claims, cause):
    with pytest.raises(mx.InputError, match=cause):
        mx.verify("fig4", claims)


def test_free_parameters_need_values():
    with pytest.raises(mx.InputError, match="free parameters a, b, c"):
        mx.verify(network("minimal_var"), "III.1")


def test_only_local_takes_a_large_network():
    links = {f"y{k} -> y{k + 1}": ["0.5", "1/(z - 0.5)"][k % 2] for k in range(70)}
    net = mx.LDIM(links=links, noise={"y3": {"filter": "1 + 2/z"}})
    with pytest.raises(mx.LimitError, match="'local'"):
        mx.verify(net)
    assert [each.holds for each in mx.verify(net, "local")] == [True]


@pytest.mark.parametrize("variance", ["1e-14", "1e14", "1e-60"])
def test_extreme_variances_are_decided(variance):
    report = mx.verify(chain(variance))
    assert report.passed and not report.undecided


def test_labels_tell_the_forms_of_a_claim_apart():
    report = mx.verify("benchmark", "MD")
    assert [each.form for each in report] == ["corrected", "printed", "printed"]
    assert [each.label for each in report][1:] == ["printed, prose", "printed, pseudocode"]
    assert "MD     printed, prose  " in repr(report)
