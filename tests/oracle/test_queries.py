import pytest

import mdexact as mx
from mdexact import limits
from tests.cases import CASES, network


def test_the_state_of_an_unstable_link_acts_as_a_hidden_variable():
    question = CASES["unstable_link"]["separated"]
    verdict = mx.separated(network("unstable_link"), "y2", question["source"], question["given"])
    assert not verdict
    assert verdict.margin == pytest.approx(1 - 5 / 8)


def test_a_margin_far_below_rounding_is_a_link():
    question = CASES["twins_nudged"]["separated"]
    verdict = mx.separated(network("twins_nudged"), "t", question["source"], question["given"])
    low, high = verdict.evidence.enclosure
    assert not verdict and verdict.evidence.kind == "enclosure"
    assert 5e-62 < low <= verdict.margin <= high < 7e-62


@pytest.mark.parametrize(
    ("source", "separated", "strictly_causal"),
    [("a", False, True), ("a/z", False, True), ("a/z^2", False, False), ("a/z^3", True, True)],
)
def test_a_pure_delay_is_seen_at_its_own_lag_only(source, separated, strictly_causal):
    net = mx.LDIM(links={"a -> b": "1/z^2"})
    assert bool(mx.separated(net, "b", source, [])) is separated
    assert bool(mx.strictly_causal(net, "b", source, [])) is strictly_causal


def test_a_target_among_the_signals_is_its_own_estimate():
    net = mx.load("benchmark")
    assert mx.separated(net, "y1", "y3", ["y1"])
    assert not mx.separated(net, "y1/z", "y1", ["y3"])
    assert mx.strictly_causal(net, "y1/z", "y1", ["y3"])
    assert mx.wiener(net, "y1/z", ["y1", "y3"]).impulse_response(2) == {"y1": [0, 1], "y3": [0, 0]}


def test_an_undecided_verdict_is_neither_true_nor_false(monkeypatch):
    monkeypatch.setattr(limits, "PRECISIONS", ())
    monkeypatch.setattr(limits, "FIELD_DEGREE", 0, raising=False)
    verdict = mx.separated(network("twins_nudged"), "t", "s/z", ["a", "b", "t/z"])
    assert verdict.value is None
    assert verdict.evidence.enclosure[0] == 0 < verdict.evidence.enclosure[1] < 1e-9
    with pytest.raises(mx.UndecidedError, match="filter for t"):
        bool(verdict)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("y1", "y2", ["y2/z"]), "y2 is named twice"),
        (("y1", "Y2", []), "Did you mean 'y2'"),
        (("y1", "y2/z^9999", []), "delayed by over"),
        (("y1", 2, []), "A signal is text"),
        (("y1", "y2", [], "exakt"), "Did you mean 'exact'"),
    ],
)
def test_refusals_name_their_cause(arguments, message):
    with pytest.raises(mx.Error, match=message):
        mx.separated(mx.load("benchmark"), *arguments)


@pytest.mark.parametrize("spelling", ["y2/z^2", "y2 / z**2", "y2*z^-2", " y2/z^(2) "])
def test_spellings_of_a_delay(spelling):
    assert mx.wiener(mx.load("benchmark"), "y3", [spelling]).signals == ("y2/z^2",)


@pytest.mark.parametrize("variance", ["1e-200", "1e-1300", "1e900"])
def test_the_units_of_another_node_do_not_blur_a_margin(variance):
    noise = {"a": {"filter": "(z - 2)/(2*z - 1)", "variance": variance}}
    net = mx.LDIM(["a", "b", "c"], links={"b -> c": "1.5"}, noise=noise)
    assert mx.reconstruct(net).test("feedthrough", "b", "c").margin == pytest.approx(9 / 13)


def test_a_verdict_says_what_holds():
    net = mx.LDIM(links={"it is x -> y": "1 + 1/z"}, nodes=["it is x", "y", "u"])
    start, end = "because the filter for y is", "given nothing else"
    for verdict, text in [
        (mx.separated(net, "y", "it is x"), f"False, {start} not zero on it is x, {end}"),
        (mx.separated(net, "y", "u"), f"True, {start} zero on u, {end}"),
        (
            mx.strictly_causal(net, "y", "it is x"),
            f"False, {start} not strictly causal on it is x, {end}",
        ),
    ]:
        assert verdict.to_dict()["summary"] == text
        assert text in repr(verdict)
        assert text in verdict._repr_html_()
