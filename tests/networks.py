"""Seeded random networks that meet the paper's hypotheses, as model documents.

They are recursive because feedthrough follows one hidden order of the nodes. They are internally
stable by the small-gain theorem: every link is stable, and the peak gains of the links into a node
sum to less than 1.
"""

import math
import random

PEAK_GAIN_INTO_A_NODE = 0.95

SINGULAR_DOCUMENTS = [
    {"nodes": nodes.split(), "links": links, "noise": noise, **keys}
    for nodes, links, quiet, keys in [
        (  # A plant with D = 0, whose outputs are free of noise.
            "h g a b",
            {"h -> h": "0.5/z", "h -> g": "0.3/z", "h -> a": "1/z", "g -> b": "(1 - 2/z)/z^2"},
            "a b",
            {"latent": ["h", "g"]},
        ),
        (  # Sensors that delay, or have a zero outside the circle or on it.
            "a b c",
            {"a -> b": "0.5", "b -> c": "0.4/(z - 0.3)", "c -> a": "0.3/z"},
            "",
            {
                "sensors": {
                    "a": {"filter": "1/z^2"},
                    "b": {"filter": "(1 + 3/z)/z"},
                    "c": {"filter": "1 + 1/z", "variance": "0.5"},
                }
            },
        ),
        (  # A controller, seen in noise, that stabilises an unstable link.
            "u y d",
            {"u -> y": "1/(z - 1.5)", "y -> u": "-1.2", "d -> y": "0.5/z"},
            "u",
            {"sensors": {"u": {"variance": "0.1"}}, "covariance": {"y <-> d": "0.4"}},
        ),
        (  # An unstable latent state, and two noises that are one.
            "x u y",
            {"x -> x": "1.5/z", "u -> x": "1/z", "x -> y": "1", "y -> u": "-1.2"},
            "",
            {"latent": ["x"], "covariance": {"u <-> y": "1"}},
        ),
    ]
    for noise in [{name: {"variance": int(name not in quiet.split())} for name in nodes.split()}]
]
"""Networks whose direct term D S D', or whose S, is singular, though their spectrum is not."""


def random_document(
    nodes: int,
    seed: int,
    links_per_node: float = 1.5,
    iir: float = 1 / 3,
    feedthrough: float = 0.5,
    self_loops: float = 0.3,
    longest_delay: int = 1,
) -> dict:
    """A model document with nodes y1, y2, ..., drawn in time linear in the links.

    `iir` is the chance that a link or a noise has a pole, `feedthrough` that a link has
    feedthrough, and `self_loops` that a node has one, which `links_per_node` does not count.
    Half of the noises with a pole also have a zero outside the unit circle.
    """
    rng = random.Random(seed)
    names = [f"y{number}" for number in range(1, nodes + 1)]
    room = nodes * (nodes - 1) // (2 if feedthrough == 1 else 1)
    order = rng.sample(names, nodes)

    delays: dict[tuple[int, int], int] = {}
    while len(delays) < min(round(links_per_node * nodes), room):
        source, target = rng.sample(range(nodes), 2)
        if rng.random() < feedthrough:
            delays.setdefault((min(source, target), max(source, target)), 0)
        else:
            delays.setdefault((source, target), rng.randint(1, longest_delay))
    delays |= {(node, node): 1 for node in range(nodes) if rng.random() < self_loops}

    peaks = {link: rng.uniform(0.4, 0.8) for link in delays}
    peak_into = [0.0] * nodes
    for (_, target), peak in peaks.items():
        peak_into[target] += peak

    links = {}
    for (source, target), delay in delays.items():
        peak = peaks[source, target] * min(1, PEAK_GAIN_INTO_A_NODE / peak_into[target])
        links[f"{order[source]} -> {order[target]}"] = _link(rng, peak, delay, rng.random() < iir)
    noise = {name: _noise(rng, rng.random() < iir) for name in names}
    return {"nodes": names, "links": links, "noise": noise}


def measured_document(
    observed: int, seed: int, latent: int = 0, sensors: int = 0, correlated: int = 0
) -> dict:
    """The same, with so many latent nodes, noisy sensors and pairs of correlated noises."""
    document, rng = random_document(observed + latent, seed), random.Random(seed)
    names = document["nodes"]
    paired = rng.sample(names, 2 * correlated)
    return document | {
        "latent": names[observed:],
        "sensors": {
            name: {"variance": f"{rng.uniform(0.1, 0.5):.2f}"}
            for name in rng.sample(names[:observed], sensors)
        },
        "covariance": {
            f"{a} <-> {b}": str(_signed(rng, 0.03, 0.07))
            for a, b in zip(paired[::2], paired[1::2], strict=True)
        },
    }


def _link(rng: random.Random, peak: float, delay: int, has_pole: bool) -> str:
    """A transfer function whose largest gain on the unit circle is just under `peak`."""
    root = _signed(rng, 0.2, 0.6)
    if has_pole:
        gain, shape = peak * (1 - abs(root)), f"/{_first_order(root)}"
    elif rng.random() < 0.25:
        gain, shape = peak / (1 + abs(root)), f"*{_first_order(root)}"
    else:
        gain, shape = peak, ""
    decimals = max(2, math.ceil(-math.log10(gain)))  # more than 2 only in very dense networks
    gain = rng.choice((-1, 1)) * math.floor(gain * 10**decimals) / 10**decimals
    shift = {0: "", 1: "/z"}.get(delay, f"/z^{delay}")
    return f"{gain:.{decimals}f}{shape}{shift}"


def _noise(rng: random.Random, has_pole: bool) -> dict[str, str]:
    variance = rng.uniform(0.5, 1.5)
    if not has_pole:
        return {"variance": f"{variance:.2f}"}
    numerator = "1"
    if rng.random() < 0.5:
        zero = _signed(rng, 1.5, 2.5)
        numerator, variance = _first_order(zero), variance / zero**2
    denominator = _first_order(_signed(rng, 0.2, 0.7))
    return {"filter": f"{numerator}/{denominator}", "variance": f"{variance:.2f}"}


def _signed(rng: random.Random, least: float, most: float) -> float:
    return rng.choice((-1, 1)) * round(rng.uniform(least, most), 2)


def _first_order(root: float) -> str:
    return f"(1 {'-' if root > 0 else '+'} {abs(root):.2f}/z)"
