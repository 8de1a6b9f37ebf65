"""Networks in which one unlinked pair, s and t, looks linked unless the right terms are given."""

import pytest
from scipy.stats import binom

import mdexact as mx
from mdexact.sampled.simulation.simulator import Simulator

ROWS = 1000
HARDEST = "the same, beside colliders", "two parents that are not seen as neighbours"


def each(count, links):
    """The links, once for each of the nodes m0, m1, ... in place of m."""
    return {key.replace("m", f"m{k}"): gain for k in range(count) for key, gain in links.items()}


def difference(into_s, into_t):
    """Both s and t use what b holds beyond a, and neither a nor b shows it alone."""
    links = {"a -> b": "30", "a -> s": f"-30{into_s}", "b -> s": f"1{into_s}"}
    return links | {"a -> t": f"-9{into_t}", "b -> t": f"0.3{into_t}"}, {"s": {"variance": "0.1"}}


def filters(**noise):
    return {node: {"filter": text} for node, text in noise.items()}


TRAPS = {
    "weak feedthroughs that add up": (each(8, {"s -> m": "1/z", "m -> t": "0.05"}), {}),
    "the same, beside colliders": (
        each(5, {"s -> m": "2/z", "p -> m": "1", "m -> t": "0.05"})
        | {"p -> t": "1", "t -> c": "1", "s -> c": "1/z"}
        | {"c -> g": "1", "t -> g": "1", "s -> g": "2/z"},
        {},
    ),
    "weak delayed parents that add up": (each(6, {"m -> s": "3", "m -> t": "0.06/z"}), {}),
    "the same, at later lags": (each(6, {"m -> s": "3", "m -> t": "0.05*(1/z^2 + 1/z^3)"}), {}),
    "a weak parent with a long tail": ({"a -> s": "3/(1 - 0.9/z)", "a -> t": "0.06/(z - 0.9)"}, {}),
    "a weak parent beyond the lags": ({"a -> s": "3/z^5", "a -> t": "0.13/z^6"}, {}),
    "collinear parents": difference("", "/z"),
    "collinear presents": difference("", ""),
    "collinear parents, long ago": difference("/z^6", "/z^7"),
    "a far lag that stands in for a tail": (
        {"a -> s": "-0.826/(1 + 0.508/z)", "b -> c": "2.533", "c -> d": "0.727*(1 - 0.962/z)"}
        | {"b -> e": "-2.972*(1 + 0.998/z)", "s -> d": "3.882", "b -> s": "4.65*(1 + 0.298/z)/z"}
        | {"a -> b": "1.573/z", "s -> c": "0.376/(1 - 0.363/z)", "d -> t": "-0.847/(z - 0.391)"}
        | {"t -> t": "0.675/z", "c -> c": "-0.427/z"},
        filters(s="1 + 0.744/z", a="1 + 0.584/z", d="1 - 0.56/z", c="1/(1 - 0.508/z)"),
    ),
    "two parents that are not seen as neighbours": (
        {"a -> b": "3.534*(1 - 0.481/z)", "c -> b": "0.511/(1 + 0.324/z)", "t -> d": "-2.778"}
        | {"b -> t": "3.589", "s -> d": "-0.525*(1 - 0.353/z)", "a -> t": "-0.521/(1 + 0.685/z)"}
        | {"a -> c": "-0.699/(1 - 0.429/z)", "c -> t": "1.95*(1 + 0.865/z)", "s -> b": "-0.779/z"}
        | {"d -> d": "0.233/z"},
        {
            "a": {"filter": "1/(1 + 0.64/z)", "variance": "1.55"},
            "b": {"filter": "1/(1 - 0.483/z)", "variance": "1.703"},
            "c": {"filter": "1/(1 - 0.564/z)", "variance": "1.32"},
            "d": {"filter": "1/(1 - 0.62/z)", "variance": "1.894"},
            "s": {"filter": "1 + 0.493/z", "variance": "1.617"},
            "t": {"variance": "0.88"},
        },
    ),
}


def false_links(trap, seeds):
    links, noise = TRAPS[trap]
    simulator = Simulator(mx.LDIM(links=links, noise=noise))
    pair = frozenset(f"y{simulator.nodes.index(node) + 1}" for node in "st")
    return sum(pair in mx.infer(simulator.draw(ROWS, seed)).skeleton for seed in seeds)


@pytest.mark.parametrize("trap", TRAPS)
def test_the_pair_stays_unlinked(trap):
    runs = 600 if trap in HARDEST else 40  # 600 runs fail nine times in ten at a rate of 3%.
    assert false_links(trap, range(10_000, 10_000 + runs)) <= binom.isf(0.01, runs, 0.01)
