import pytest

import mdexact as mx
from mdexact import limits
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.sets import Given
from mdexact.certificates.filters import witness
from tests.cases import CASES, network
from tests.networks import random_document

ANSWERED = [name for name in CASES if "exhaustive" in CASES[name]]
SPECTRUM = "z^5 + z^-5 + z^3 + z^-3 + z^2 + z^-2 + z + 1/z + 11"


def confirmed(net, **settings):
    """The certificate, once it is confirmed and has the graph of the reconstruction."""
    certificate = mx.certify(net, **settings)
    report, found = mx.recheck(certificate, net), mx.reconstruct(net, **settings).to_dict()
    assert report, report.problem
    for key in "feedthrough", "delayed", "undecided":
        assert report.confirmed[key] == found[key]
    return certificate.to_dict()


@pytest.mark.parametrize("name", ANSWERED)
def test_every_named_network(name):
    certificate = confirmed(network(name))
    for kind, links in CASES[name]["exhaustive"].items():
        assert sorted(certificate[kind]) == sorted(links)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_set", [None, 1])
@pytest.mark.parametrize("search", ["exhaustive", "blanket", "full-past", "local"])
def test_every_search(search, max_set, seed):
    net = mx.LDIM(**random_document(5, seed, longest_delay=2))
    certificate = confirmed(net, search=search, max_set=max_set)
    for stored, found in zip(
        certificate["tests"], mx.reconstruct(net, search=search, max_set=max_set).tests, strict=True
    ):
        assert stored["margin"] == pytest.approx(found.margin, rel=1e-6)


@pytest.mark.parametrize("method", ["granger", "delayed-only"])
def test_other_methods(method):
    assert confirmed(network("Fig3_as_claimed"), method=method)["method"] == method


@pytest.mark.parametrize(
    ("search", "max_set", "each"),
    [("exhaustive", None, 9), ("exhaustive", 1, 5), ("full-past", 9, 4)],
)
def test_the_count_of_sets(search, max_set, each):
    certificate = confirmed(network("benchmark"), search=search, max_set=max_set)
    links = sum(test["link"] for test in certificate["tests"])
    assert mx.recheck(certificate).confirmed["sets"] == each * links
    assert certificate["complete"] == (max_set != 1)


@pytest.mark.parametrize(("gain", "margin"), [("1e-9", 1e-18), ("1e-40", 1e-80), ("1e-700", 0)])
def test_weak_links(gain, margin):
    certificate = confirmed(mx.LDIM(links={"a -> b": f"{gain}/z"}))
    (link,) = (test for test in certificate["tests"] if test["link"])
    assert link["margin"] == pytest.approx(margin, rel=1e-6, abs=1e-320)


@pytest.mark.parametrize(
    "model",
    [
        {
            "links": {"a -> b": "sqrt(2) + 1/z", "b -> c": "cos(pi/5)/(z - 1/sqrt(3))"},
            "noise": {"a": {"spectrum": SPECTRUM}, "b": {"spectrum": "1/(z + 3 + 1/z)"}},
        },
        {
            "links": {"a -> b": "sqrt(2)/z", "b -> c": "1/z", "a -> c": "-sqrt(2)/z^2"},
            "noise": {"a": {"spectrum": "z + 5 + 1/z"}, "c": {"spectrum": "1/(z + 3 + 1/z)"}},
        },
        {
            "links": {"a -> b": "1e50/(z - 0.5)", "b -> c": "1e-80/z"},
            "noise": {"a": {"variance": "1e-100"}, "c": {"variance": "1e-160"}},
        },
        {"nodes": ["alone"]},
    ],
)
def test_irrational_and_badly_scaled_models(model):
    confirmed(mx.LDIM(**model))


def test_a_cancellation_inside_a_larger_network():
    model = random_document(12, 1)
    model["nodes"] += ["a", "b", "c"]
    model["links"] |= {"a -> b": 1, "b -> c": 1, "a -> c": 1, "y1 -> b": "1/(z - 0.3)"}
    tests = confirmed(mx.LDIM(**model), search="local")["tests"]
    assert [(test["source"], test["target"]) for test in tests if test["witness"]] == [("a", "b")]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("FIELD_WORK", "one number has"), ("PENCIL_WORK", "digits"), ("EXACT_STATES", "order")],
)
def test_a_refused_witness_names_its_cause(monkeypatch, limit, cause):
    """The filter has degree 2, from z + 3 + 1/z, so the limit on degree is not the cause."""
    links = {"a -> b": 1, "b -> c": 1, "a -> c": 1, "h -> b": "1 + 1/z", "g -> b": 1}
    net = mx.LDIM(links=links, latent=["h", "g"])
    a, b, c = map(net.observed.index, "abc")
    sides = (Given(frozenset({a, b, c}), frozenset(now)) for now in ({c}, {a, c}))
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(mx.LimitError, match=f"prediction of b .*{cause}") as refusal:
        witness(net, b, *sides, Budget(net))
    assert "degree 64" not in str(refusal.value)


def test_fifty_nodes():
    assert mx.recheck(mx.certify(mx.LDIM(**random_document(50, 1)), search="local"))


def test_undecided_tests_stay_undecided(monkeypatch):
    monkeypatch.setattr(limits, "FIELD_DEGREE", 0)
    assert confirmed(network("FN_collider"))["undecided"] == [["feedthrough", "y1", "y2"]]


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (CASES["Fig4"]["model"], {"engine": "grid"}, "'exact'"),
        (CASES["Fig4"]["model"], {"method": "wiener"}, "not 'wiener'"),
        (CASES["minimal_var"]["model"], {}, "(?i)free"),
        ({"nodes": [f"y{k}" for k in range(101)]}, {"search": "local"}, "limit is 100"),
        (CASES["Fig4"]["model"], {"max_set": -1}, "max_set"),
        (random_document(13, 1), {}, "conditioning sets"),
    ],
)
def test_refusals(model, settings, cause):
    with pytest.raises(mx.Error, match=cause):
        mx.certify(mx.LDIM(**model), **settings)
