import random
from itertools import permutations

import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.discovery.questions import Part
from mdexact.discovery.sources.exact import ExactSource
from mdexact.sampled.inference.source import SampleSource

CANCELLING = {
    "a past": {"a -> b": "1", "c -> a": "-0.5/z", "c -> b": "0.5/z"},
    "an own past": {
        "a -> a": "-1/(6*z)",
        "a -> b": "-0.125/z",
        "b -> a": "0.75 + 1/z^2",
        "b -> b": "0.5/z",
    },
    "a missed link": {"a -> b": "1", "b -> c": "1", "a -> c": "-1"},
    "meek": {"a -> b": "1", "c -> a": "-0.5/z", "c -> b": "0.5/z", "a -> d": "1", "d -> e": "1"},
}


def round_model(seed, loops=False):
    """Gains of 1 and 1/2, of either sign. With `loops`, feedthroughs may form a loop."""
    rng = random.Random(seed)
    names = list("abcde"[: rng.randint(3, 5)])

    def gain():
        return f"({rng.choice(('1', '-1', '1/2', '-1/2'))})"

    while True:
        order, links = rng.sample(names, len(names)), {}
        for a, b in permutations(names, 2):
            forward = order.index(a) < order.index(b) or (loops and rng.random() < 0.3)
            terms = [gain()] * (forward and rng.random() < 0.55)
            terms += [f"{gain()}/z^{rng.choice((1, 1, 2))}"] * (rng.random() < 0.2)
            if terms:
                links[f"{a} -> {b}"] = " + ".join(terms)
        links |= {f"{y} -> {y}": f"{gain()}/z" for y in names if rng.random() < 0.15}
        noise = {y: {"filter": "1 + 0.5/z"} for y in names if rng.random() < 0.1}
        try:
            return mx.LDIM(names, links=links, noise=noise)
        except mx.ModelError:  # unstable
            continue


def wrong_arrows(net, result):
    delays = {(net.nodes[i], net.nodes[j]): link.delay for (i, j), link in net.links.items()}
    wrong = [arrow for arrow in result.oriented if delays.get(arrow) != 0]
    return wrong + [link for link in result.hidden if link not in delays]


@pytest.mark.parametrize("engine", ["exact", "grid"])
@pytest.mark.parametrize("name", CANCELLING)
def test_no_arrow_rests_on_a_cancellation(name, engine):
    net = mx.LDIM(links=CANCELLING[name])
    result = mx.reconstruct(net, engine=engine, orient=True)
    assert not wrong_arrows(net, result)
    reasons = [entry["reason"] for entry in result.to_dict()["unoriented"]]
    assert reasons and all("paths cancel" in reason for reason in reasons)


def test_paths_that_cancel_at_every_value_of_a_parameter():
    def oriented(links):
        return mx.reconstruct(mx.LDIM(parameters={"g": "free"}, links=links), orient=True)

    links = {"a -> b": "1", "c -> a": "-g/z"}
    assert oriented(links).oriented == [("a", "b")]
    result = oriented(links | {"c -> b": "g/z"})
    assert not result.oriented and "paths cancel" in result.reasons["a", "b"]


def test_a_link_too_faint_for_the_grid_turns_no_arrow():
    net = mx.LDIM(links=CANCELLING["a past"] | {"c -> b": "(0.5 + 1e-12)/z"})
    result = mx.reconstruct(net, engine="grid", orient=True)
    assert not result.oriented and "too faint" in result.reasons["a", "b"]


def test_a_spectrum_alone_says_what_its_arrows_assume():
    covariance = np.array([[1.0, 0, 1], [0, 1, 1], [1, 1, 3]])
    result = mx.reconstruct(lambda w: covariance, engine="grid", orient=True)
    assert result.oriented == [("y1", "y3"), ("y2", "y3")]
    assert any("paths cancel" in note for note in result.notes)


@pytest.mark.parametrize(
    ("loops", "options"), [(False, {}), (False, {"max_set": 1}), (True, {"search": "local"})]
)
def test_no_arrow_is_wrong_with_round_gains(loops, options):
    arrows = 0
    for seed in range(50):
        net = round_model(seed, loops)
        result = mx.reconstruct(net, orient=True, **options)
        assert not wrong_arrows(net, result), seed
        arrows += len(result.oriented)
    assert arrows > 25


def test_orientation_with_another_method_is_refused_before_the_search(monkeypatch):
    for source in ExactSource, SampleSource:
        monkeypatch.setattr(source, "run", lambda *_: pytest.fail("The search started."))
    data = mx.simulate("benchmark", 300, seed=0)
    for call, subject in (mx.reconstruct, "benchmark"), (mx.infer, data):
        with pytest.raises(mx.InputError, match="builds on MD's tests"):
            call(subject, method="granger", orient=True)


@pytest.mark.parametrize("search", ["exhaustive", "blanket", "full-past"])
def test_delayed_only_asks_test_2_alone(monkeypatch, search):
    data, parts = mx.simulate("benchmark", 2000, seed=0), set()
    for source in ExactSource, SampleSource:

        def run(self, batches, findings, original=source.run):
            parts.update(batch.part for batch in batches)
            original(self, batches, findings)

        monkeypatch.setattr(source, "run", run)
    for call, subject in (mx.reconstruct, "benchmark"), (mx.infer, data):
        both = call(subject, search=search).findings["delayed"].verdict
        parts.clear()
        alone = call(subject, method="delayed-only", search=search).findings["delayed"].verdict
        assert parts == {Part.PAST} and (alone == both).all()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (
            {},
            "Use the 'local' search, which tries far fewer sets, or cap the sets with max_set, or",
        ),
        ({"search": "local"}, "Cap the sets with max_set, or"),
        ({"search": "local", "max_set": 2}, "Lower max_set from 2, or"),
        ({"search": "local", "max_set": 0}, ""),
        ({"method": "two-step"}, "Cap the sets with max_set, or"),
        ({"method": "granger"}, ""),
    ],
)
def test_advice_fits_the_search_that_is_running(monkeypatch, options, advice):
    monkeypatch.setattr(limits, "SEARCH_SETS", 0)
    with pytest.raises(mx.LimitError, match=f"(?i)limit is 0. {advice} ?take fewer nodes"):
        mx.reconstruct("benchmark", **options)


def test_advice_on_data_fits_too(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SETS", 0)
    with pytest.raises(mx.LimitError, match=r"limit is 0\. Cap the sets"):
        mx.infer(mx.simulate("benchmark", 300, seed=0), threshold=0.01)


def test_the_default_search_on_data_skips_test_1_and_keeps_test_2():
    data = mx.simulate("benchmark", 2000, seed=0)
    both, alone = (mx.infer(data, method=method) for method in ("md", "delayed-only"))
    assert alone.test("feedthrough", "y1", "y3") is None
    assert (alone.findings["delayed"].verdict == both.findings["delayed"].verdict).all()


def test_a_spectrum_is_not_advised_a_search_that_needs_a_model():
    with pytest.raises(mx.LimitError, match="Use the 'full-past' search"):
        mx.reconstruct(lambda w: np.eye(13), engine="grid")
