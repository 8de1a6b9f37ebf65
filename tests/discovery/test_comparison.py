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
