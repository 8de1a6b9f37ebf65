import pytest

import mdexact as mx
from mdexact.testing.graphs import Link
from mdexact.testing.suite import Options, build_suite, fit_case


def cases(*arguments, **options):
    return {case.name: case for case in build_suite(Options.of(*arguments, **options)).cases}


def test_data_cases_expect_the_graph_of_their_models():
    for case in cases("data").values():
        names, links = case.net.nodes, case.net.links
        instant = [{i, j} for (i, j), link in links.items() if not link.delay]
        assert case.expected == {
            Link.of("feedthrough" if {i, j} in instant else "delayed", names[i], names[j])
            for i, j in links
            if i != j
        }


def test_a_cancellation_is_judged_on_data_only_for_a_named_search():
    assert "cancelling-paths" not in cases("data")
    assert len(cases("data", search="exhaustive")["cancelling-paths"].expected) == 2
    assert len(cases("data", search="local")["cancelling-paths"].expected) == 3


def test_a_network_that_one_lag_cannot_fit_is_no_case_on_data():
    links = {"a -> b": "0.8/z"}
    assert fit_case("", mx.LDIM(links=links), Options.of("data"))
    coloured = mx.LDIM(links=links, noise={"a": {"filter": "1 + 0.8/z"}})
    assert not fit_case("", coloured, Options.of("data"))


def test_samples_follow_the_power():
    """F(1, ∞) finds a link at level 1/300 with chance 0.999 from a noncentrality of 36."""
    assert 2 * 36 / 0.12**2 < cases("data")["weak-links"].samples <= 15_000
    assert cases("data", 1e-6)["weak-links"].samples > cases("data")["weak-links"].samples


def test_the_seed_moves_the_nodes_and_draws_other_networks():
    first, second = cases(seed=0), cases(seed=1)
    assert first["benchmark"].expected != second["benchmark"].expected
    assert first["random-3"].net != second["random-3"].net
    assert Options.of(seed=None).seed != Options.of(seed=None).seed


def test_no_two_data_sets_share_their_noise():
    firsts = [values[0, 0] for case in cases("data").values() for values in case.data_sets(3)]
    assert len(set(firsts)) == len(firsts)


def test_a_network_that_is_not_observed_as_it_is_makes_no_case():
    links = {"h -> a": "1/z", "h -> b": "1/z^2"}
    for keys in {"latent": ["h"]}, {"every": 2}, {"sensors": {"a": {"variance": 1}}}:
        with pytest.raises(mx.Error, match="grades only networks that are observed as they are"):
            fit_case("mine", mx.LDIM(links=links, **keys), Options.of())
