"""The networks of the suite, and the relabelling that keeps their names from telling anything."""

from collections.abc import Iterator, Sequence
from random import Random

from mdexact.model.document import endpoints
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.strategies.drawing import Draws
from mdexact.strategies.networks import Document, subnetwork

Named = tuple[str, LDIM]

_AWKWARD_NAMES = ("x10", "x9", "b", "B")
"""Out of order however they are sorted."""


def _net(links: str, **noise: dict[str, str]) -> Document:
    """From "a -> b: text; ..."."""
    return {"links": dict(link.split(": ") for link in links.split(";")), "noise": noise}


_FIRST_ORDER = {
    "no-links": _net("a -> a: 0.7/z; b -> b: 0.7/z; c -> c: -0.5/z"),
    "delay": _net("a -> b: 0.8/z"),
    "feedthrough": _net("a -> b: 0.7"),
    "delayed-chain": _net("a -> a: 0.5/z; a -> b: 0.8/z; b -> c: -0.8/z"),
    "feedthrough-chain": _net("a -> b: 0.8; b -> c: 0.8"),
    "feedthrough-collider": _net("a -> c: 0.8; b -> c: -0.8; c -> d: 0.7/z"),
    "feedthrough-after-delay": _net("a -> b: 0.9/z; b -> c: 0.8"),
    "common-parent": _net("a -> a: 0.5/z; a -> b: 0.8; a -> c: 0.7 + 0.4/z"),
    "two-way-delay": _net("a -> b: 0.6/z; b -> a: -0.6/z"),
    "own-past": _net("a -> a: 0.7/z; b -> b: 0.6/z; a -> b: 0.9/z"),
    "loop": _net("a -> b: 0.8; b -> c: 0.8/z; c -> d: -0.8; d -> a: 0.7/z; c -> c: 0.3/z"),
    "coloured-noise": _net(
        "a -> b: 0.8; b -> c: 0.6/z",
        a={"filter": "1/(1 + 0.5/z)"},
        b={"filter": "1/(1 - 0.6/z)", "variance": "0.5"},
    ),
    "unequal-units": _net(
        "a -> b: 0.007; b -> c: 8/z", a={"variance": "100"}, b={"variance": "0.01"}
    ),
    "cancelling-paths": _net("a -> b: 1; b -> c: 0.8/z; a -> c: -0.8/z"),
}
"""Vector autoregressions of order 1, which any number of lags fits exactly."""

_DATA_ONLY = {
    "weak-links": _net("a -> b: 0.12/z; b -> c: 0.12"),
    "slow-pole": _net("a -> a: 0.9/z; b -> b: 0.9/z; a -> c: 0.4/z"),
}

_MODELS_ONLY = {
    "long-delay": _net("a -> b: 0.8/z^7; b -> c: 0.5/(z - 0.4)"),
    "moving-average-noise": _net(
        "a -> b: 0.8/z; b -> c: 0.6", a={"filter": "1 + 0.8/z"}, c={"filter": "1 - 0.5/z^2"}
    ),
    "non-minimum-phase": _net("a -> b: 0.3 + 1/z; b -> c: 1/z", b={"filter": "1 + 2/z"}),
    "weak-links": _net("a -> b: 1e-3/z; b -> c: 1e-3"),
    "very-weak-delay": _net("a -> b: 1e-9/z; b -> c: 0.5"),
    "very-weak-feedthrough": _net("a -> b: 1e-9; b -> c: 0.5"),
    "nearly-cancelling-paths": _net("a -> b: 1/z; b -> c: 1/z; a -> c: -0.999/z^2"),
    "pole-near-circle": _net("a -> a: 0.999/z; a -> b: 0.5/z; b -> c: 0.5"),
    "zero-near-circle": _net("a -> b: 0.5/z; b -> c: 0.5/z", b={"filter": "1 - 0.999/z"}),
}

_EXAMPLES = {
    "benchmark": "benchmark",
    "diamond": "fig3",
    "delay-behind-feedthrough": "IV_hidden_reverse_link",
    "cancelling-delays": "FN_paths_strictly_causal",
    "cancelling-feedthroughs": "IV_mislabelled_feedthrough",
    "irrational-cancellation": "FN_invisible_irrational",
    "cancelling-blanket": "Obs2_blanket_FP_delayed",
}

_RELABELLED = ("own-past", "loop")
"""These come twice, in opposite orders, so that no fault can hide in the order of a pair."""


def fixed_networks(takes: str, seed: int) -> Iterator[Named]:
    """The ordinary networks and the traps."""
    documents = _FIRST_ORDER | (_DATA_ONLY if takes == "data" else _MODELS_ONLY)
    if takes == "model":
        documents |= {name: load(example).to_dict() for name, example in _EXAMPLES.items()}
    for name, document in documents.items():
        net = _shuffled(document, f"{seed} {name}")
        yield name, net
        if name in _RELABELLED:
            yield f"{name}-relabelled", _relabelled(net.to_dict(), net.nodes[::-1], _AWKWARD_NAMES)


def random_networks(takes: str, seed: int, count: int) -> Iterator[LDIM]:
    """For data, networks of order 1. For models, any, and one in four is troublesome."""
    if takes == "data":
        shape = {"max_order": 1, "iir": False, "coloured_noise": False, "density": 0.3}
        draws = Draws(count, seed, "ldims", min_nodes=3, max_nodes=4, **shape)
    else:
        draws = Draws(count, seed, "mixed", min_nodes=3, max_nodes=5)
    return (_shuffled(document, f"{seed} {k}") for k, document in enumerate(draws))


def _shuffled(document: Document, seed: str) -> LDIM:
    mentioned = {end for key in document["links"] for end in endpoints(key)}
    order = sorted(document.get("nodes", mentioned))
    Random(seed).shuffle(order)
    return _relabelled(document, order, [f"y{k + 1}" for k in range(len(order))])


def _relabelled(document: Document, order: Sequence[str], names: Sequence[str]) -> LDIM:
    """The nodes in this order, under these names."""
    renamed = subnetwork(document, dict(zip(order, names, strict=False)))
    links, noise = (dict(sorted(renamed[key].items())) for key in ("links", "noise"))
    return LDIM(renamed["nodes"], renamed.get("parameters"), links, noise)
