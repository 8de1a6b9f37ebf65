"""Models that `LDIM` accepts and the checker's arguments do not cover, and continuous ones."""

import pytest

import mdexact as mx
from mdexact.certificates.checker.document import digest
from tests.certificates.test_certify import confirmed
from tests.certificates.test_measured_models import forged

UNSTABLE = {"u -> y": "1/(z - 2)", "y -> u": -2}
UNCOVERED = [
    ({"links": {"u -> y": "1/(z - 1)", "y -> u": -0.5}}, "u -> y has a pole on the unit circle"),
    ({"links": UNSTABLE | {"r -> y": "1/(z - 2)"}}, "u and r into y share an unstable pole"),
    ({"links": UNSTABLE, "noise": {"y": {"filter": "z/(z - 2)"}}}, "filter of y is unstable"),
    ({"links": {"u -> y": "1/z"}, "noise": {"y": {"variance": 0}}}, "singular everywhere"),
    ({"links": {"u -> y": "1/z"}, "sensors": {"y": {"filter": "1 - 1/z"}}}, "singular at points"),
]


def plant(step="0.1"):
    return mx.LDIM(
        parameters={"sampling_time": step},
        links={"a -> b": "1/(s + 2)"},
        noise={"a": {"filter": "1/(s + 1)"}, "b": {"filter": "1/(s + 2)"}},
        continuous=True,
    )


@pytest.mark.parametrize(("model", "cause"), UNCOVERED)
def test_a_model_that_is_not_covered(model, cause):
    net, proof = mx.LDIM(**model), mx.certify(mx.LDIM(links=UNSTABLE)).to_dict()
    forgery = proof | {"version": 2, "model": net.to_dict(), "model_sha256": digest(net.to_dict())}
    with pytest.raises(mx.InputError, match=cause):
        mx.certify(net)
    with pytest.raises(mx.InputError, match=cause):
        mx.recheck(forgery)
    with pytest.raises(mx.InputError, match=cause):
        mx.recheck(proof, model=net)


def test_unstable_links_into_one_node_may_share_a_stable_pole():
    """The gains move both unstable poles to zero."""
    links = {"u -> y": "z/((z - 2)*(z - 0.5))", "v -> y": "z/((z + 2)*(z - 0.5))"}
    confirmed(mx.LDIM(links=links | {"y -> u": "-(z - 0.5)/z", "y -> v": "(z - 0.5)/z"}))


def test_a_continuous_model_is_certified_as_rounded():
    net = plant()
    certificate, notes = mx.certify(net), net.rounded.notes
    assert mx.LDIM(**certificate.to_dict()["model"]) == net.rounded
    assert notes and set(notes) <= set(certificate.result.notes)
    for report in mx.recheck(certificate), mx.recheck(certificate, model=net):
        assert report and report.to_dict()["notes"] == list(notes) and "rounded" in str(report)
    assert "another model" in mx.recheck(certificate, model=plant("0.2")).problem


@pytest.mark.parametrize("value", [1, 0, "true"])
def test_no_certificate_holds_a_continuous_model(value):
    forgery = forged(mx.certify(plant()).to_dict(), continuous=value)
    assert "continuous time" in mx.recheck(forgery).problem
    with pytest.raises(mx.InputError, match="damaged"):
        mx.recheck(forged(forgery, continuous=True))
