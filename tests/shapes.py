"""Model documents of awkward shapes: dense, long, slow, weak or badly scaled."""

import random

import numpy as np

from tests.networks import random_document


def _document(nodes: int, links: dict[tuple[int, int], str]) -> dict:
    named = {f"y{source + 1} -> y{target + 1}": text for (source, target), text in links.items()}
    return {"nodes": [f"y{node + 1}" for node in range(nodes)], "links": named}


def sparse(nodes: int, seed: int = 7) -> dict:
    return random_document(nodes, seed)


def complete_dag(nodes: int) -> dict:
    rng = random.Random(nodes)
    pairs = ((source, target) for target in range(nodes) for source in range(target))
    return _document(nodes, {pair: f"{rng.uniform(0.1, 0.4):.3f}*(1 - 0.4/z)" for pair in pairs})


def dense_var(nodes: int, order: int = 1, radius: float = 0.9) -> dict:
    """Every coefficient is a full double, as in a fitted VAR. `radius` is that of its poles."""
    lags = np.random.default_rng(nodes).normal(size=(order, nodes, nodes)) / nodes**0.5
    companion = np.vstack([np.hstack(lags), np.eye(nodes * (order - 1), nodes * order)])
    shrink = radius / np.abs(np.linalg.eigvals(companion)).max()
    links = {
        (i, j): " + ".join(f"({lag[j, i] * shrink**k})/z^{k}" for k, lag in enumerate(lags, 1))
        for i, j in np.ndindex(nodes, nodes)
    }
    return _document(nodes, links)


def hub(nodes: int, link: str = "0.5/(z - 0.3)") -> dict:
    return _document(nodes, {(0, node): link for node in range(1, nodes)})


def chain(nodes: int) -> dict:
    return _document(nodes, {(node, node + 1): "0.9 + 0.05/z" for node in range(nodes - 1)})


def long_delays(nodes: int, delay: int) -> dict:
    return random_document(nodes, seed=7, feedthrough=0.3, longest_delay=delay)


def high_order(nodes: int, order: int) -> dict:
    rng, document = random.Random(order), sparse(nodes)
    for key, text in document["links"].items():
        poles = "*".join(f"(1 - ({rng.uniform(-0.5, 0.5):.2f})/z)" for _ in range(order))
        document["links"][key] = f"({text})/({poles})/{order}"
    return document


def weak_links(nodes: int, count: int, gain: str = "1e-8") -> dict:
    document = sparse(nodes)
    for key in [key for key in document["links"] if len(set(key.split(" -> "))) == 2][:count]:
        document["links"][key] = f"{gain}*({document['links'][key]})"
    return document


def mixed_variances(nodes: int) -> dict:
    document = sparse(nodes)
    for index, noise in enumerate(document["noise"].values()):
        noise["variance"] = ("1e12", "1", "1e-12")[index % 3]
    return document
