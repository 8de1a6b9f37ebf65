import numpy as np
import pytest

import mdexact as mx
from mdexact.discovery import questions as questions_module
from tests.cases import CASES, network
from tests.helpers import graph, true_skeleton
from tests.networks import random_document

ANSWERED = [name for name, case in CASES.items() if "exhaustive" in case]


@pytest.mark.parametrize("name", ANSWERED)
def test_full_past_answers(name):
    case = CASES[name]
    assert graph(mx.reconstruct(network(name), search="full-past")) == case.get(
        "full-past", case["exhaustive"]
    )


@pytest.mark.parametrize("name", ANSWERED)
def test_fewer_sets_give_more_links_but_no_false_one(name):
    net = network(name)
    found = {
        search: mx.reconstruct(net, search=search).skeleton
        for search in ("exhaustive", "blanket", "full-past", "local")
    }
    assert found["exhaustive"] <= found["full-past"] <= found["local"]
    assert found["exhaustive"] <= found["blanket"]
    if net.hypotheses.hold:
        assert found["local"] | found["blanket"] <= true_skeleton(net)


@pytest.mark.parametrize(("search", "nodes"), [("local", 130), ("full-past", 16)])
def test_large_sparse_networks_give_their_true_skeleton(search, nodes):
    net = mx.LDIM(**random_document(nodes, 3))
    result = mx.reconstruct(net, search=search)
    assert not result.undecided and result.skeleton == true_skeleton(net)
    assert len(result.tests) == 3 * (len(result.skeleton) if nodes > 100 else 120)


def test_splitting_a_pool_changes_nothing(monkeypatch):
    net = mx.LDIM(**random_document(7, 5))
    whole = mx.reconstruct(net, search="full-past")
    monkeypatch.setattr(questions_module, "_CHUNK", 4)
    split = mx.reconstruct(net, search="full-past")
    assert np.allclose(*([t.margin for t in r.tests] for r in (whole, split)), rtol=1e-9, atol=0)


def test_a_capped_search_is_marked_incomplete():
    net = network("FN_collider")
    assert mx.reconstruct(net, max_set=1).to_dict()["complete"]
    capped = mx.reconstruct(net, max_set=0)
    assert ("y1", "y2") in capped.feedthrough
    assert not capped.to_dict()["complete"] and "incomplete" in capped.notes[0]


def test_a_hub_states_its_cost_and_a_cap_gets_past_it():
    links = [link for k in range(30) for link in (f"hub -> c{k}", f"p{k} -> hub")]
    net = mx.LDIM(links=dict.fromkeys(links, "0.5"))
    with pytest.raises(mx.LimitError, match=r"sets.*hub.* 59 presents.*too many ways.*max_set"):
        mx.reconstruct(net, search="local")
    assert mx.reconstruct(net, search="local", max_set=1).skeleton == true_skeleton(net)


def test_granger_keeps_a_false_link_that_corollary_iii_5_drops():
    true = [("y1", "y2"), ("y1", "y3"), ("y2", "y4"), ("y3", "y4")]
    assert mx.reconstruct("fig3", method="granger").delayed == sorted([*true, ("y1", "y4")])
    assert mx.reconstruct("fig3", method="delayed-only").delayed == true
    for method in "granger", "delayed-only":
        assert not mx.reconstruct("fig4", method=method).skeleton
