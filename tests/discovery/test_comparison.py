import pytest

import mdexact as mx
from tests.cases import network


@pytest.mark.parametrize(
    ("name", "kind", "pair", "words"),
    [
        ("FN_paths_strictly_causal", "missed", ("y1", "y3"), "given {y3/z}, the past of y1"),
        ("FN_collider", "missed", ("y1", "y2"), "given {y3, y2/z}, the presents of y1 and y2"),
        ("IV_mislabelled_feedthrough", "mislabelled", ("y1", "y3"), "listed as delayed"),
        ("IV_hidden_reverse_link", "hidden", ("y2", "y1"), "runs against a feedthrough"),
        ("hyp_algebraic_loop", "false", ("y1", "y3"), "no guarantee covers"),
    ],
)
def test_each_difference_is_found_and_explained(name, kind, pair, words):
    net = network(name)
    (difference,) = mx.compare(net).differences
    assert (difference.kind, difference.source, difference.target) == (kind, *pair)
    assert words in difference.explanation
    for test in difference.tests:
        if test.test == "feedthrough":
            assert mx.strictly_causal(net, test.target, test.source, test.given)
        else:
            assert mx.separated(net, test.target, f"{test.source}/z", test.given)


def test_agreement_and_a_result_for_other_nodes():
    assert mx.compare(network("IV_two_way_delay")).differences == ()
    with pytest.raises(mx.InputError, match="do not share the nodes y3, y4"):
        mx.compare("fig4", mx.reconstruct("benchmark"))


def test_grangers_false_link_is_named():
    assert mx.compare("fig3", mx.reconstruct("fig3", method="granger")).of_kind("false") == [
        ("y1", "y4")
    ]


@pytest.mark.parametrize("name", ["benchmark", "latent-driver", "sensor-noise", "subsampled"])
@pytest.mark.parametrize("orient", [False, True])
def test_a_dict_is_judged_as_its_reconstruction_is(name, orient):
    result = mx.reconstruct(name, orient=orient)
    stated, proved = (
        [(d.kind, d.source, d.target, d.causes) for d in mx.compare(name, graph).differences]
        for graph in (result.to_dict(), result)
    )
    assert stated == proved


def test_a_dict_typed_by_hand():
    net = mx.LDIM(links={"a -> b": "1/z", "b -> c": "1"})
    comparison = mx.compare(net, {"feedthrough": [{"c", "b"}], "delayed": [["b", "a"]]})
    assert [(d.kind, d.source) for d in comparison.differences] == [("missed", "a"), ("false", "b")]
    assert comparison.plot().axes
    with pytest.raises(mx.InputError, match="has no 'feedthrough'"):
        mx.compare(net, {"delayed": []})
    with pytest.raises(mx.InputError, match="not a pair of the names a, b, c"):
        mx.compare(net, {"feedthrough": [], "delayed": [("a", "x")]})
