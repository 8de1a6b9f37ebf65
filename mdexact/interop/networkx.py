"""Models and reconstructions as NetworkX graphs, and models from such graphs."""

from collections import defaultdict
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import networkx as nx

from mdexact.algebra.exact.parser import as_text
from mdexact.errors import InputError, ModelError
from mdexact.interop.shared.reconstructions import edges, is_reconstruction
from mdexact.model.document import NOISE_KEYS, endpoints, naming
from mdexact.model.files import load
from mdexact.model.ldim import LDIM

_PARAMETER = "parameter "
"""Starts the graph attribute of each parameter, since GraphML holds no tables."""
_COVARIANCE = "covariance "
"""Starts that of each correlated pair."""
_SENSOR = "sensor_"
"""Starts the attributes of a node's sensor."""


def to_networkx(subject: Any) -> nx.DiGraph:
    """A NetworkX `DiGraph`, whose edges have `kind` and `oriented`.

    Args:
        subject: A reconstruction, or a model, which adds all that its file holds.

    >>> mx.interop.to_networkx(mx.LDIM(links={"a -> b": "1/z"})).edges["a", "b"]["kind"]
    'delayed'
    """
    graph = nx.DiGraph()
    if is_reconstruction(subject):
        nodes, found = edges(subject)
        graph.add_nodes_from(nodes)
        graph.add_edges_from(found)
        return graph
    net = load(subject)
    document = net.to_dict()
    graph.add_nodes_from((name, document.get("noise", {}).get(name, {})) for name in net.nodes)
    for name, text in document.get("parameters", {}).items():
        graph.graph[_PARAMETER + name] = text
    for pair, text in document.get("covariance", {}).items():
        graph.graph[_COVARIANCE + pair] = text
    if net.every != 1:
        graph.graph["every"] = net.every
    if net.continuous:
        graph.graph["continuous"] = True
    for name in net.latent:
        graph.nodes[name]["latent"] = True
    for name, sensor in document.get("sensors", {}).items():
        graph.nodes[name].update({_SENSOR + key: text for key, text in sensor.items()})
    for key, text in document["links"].items():
        source, target = endpoints(key)
        if function := net.links.get((net.index(source), net.index(target))):
            kind = "feedthrough" if function.may_feed_through else "delayed"
            graph.add_edge(source, target, kind=kind, oriented=True, transfer=text)
    return graph


def from_networkx(graph: nx.DiGraph) -> LDIM:
    """The model of a directed graph.

    Args:
        graph: Edges have `transfer`, or else `weight` and `lag`, and parallel ones add up. Nodes
            may have `variance`, `filter` or `spectrum`, and the other attributes of `to_networkx`.

    >>> mx.interop.from_networkx(mx.interop.to_networkx(mx.load("fig4"))) == mx.load("fig4")
    True
    """
    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"Expected a DiGraph or a MultiDiGraph, but got a {type(graph).__name__}.")
    # read_graphml leaves a file's default attributes on the graph.
    on_nodes, on_edges = (graph.graph.get(key, {}) for key in ("node_default", "edge_default"))
    terms = defaultdict(list)
    for source, target, attributes in graph.edges(data=True):
        with naming(f"Edge {source} -> {target}"):
            terms[f"{source} -> {target}"].append(_transfer(on_edges | attributes))
    nodes = {str(node): on_nodes | attributes for node, attributes in graph.nodes(data=True)}
    noise = {
        node: entry
        for node, attributes in nodes.items()
        if (entry := {key: value for key, value in attributes.items() if key in NOISE_KEYS})
    }
    links = {
        key: parts[0] if len(parts) == 1 else " + ".join(f"({part})" for part in parts)
        for key, parts in terms.items()
    }
    for node, attributes in nodes.items():
        if attributes.get("latent", False) not in (True, False):
            raise ModelError(f"Node {node}: latent must be True or False.")
    return LDIM(
        list(nodes),
        dict(graph.graph.get("parameters") or {}) | _prefixed(graph.graph, _PARAMETER),
        links,
        noise,
        latent=[node for node, attributes in nodes.items() if attributes.get("latent")],
        covariance=_prefixed(graph.graph, _COVARIANCE),
        sensors={node: sensor for node in nodes if (sensor := _prefixed(nodes[node], _SENSOR))},
        every=graph.graph.get("every", 1),
        continuous=graph.graph.get("continuous", False),
    )


def _prefixed(attributes: Mapping[Any, Any], prefix: str) -> dict[str, Any]:
    chosen = (key for key in attributes if str(key).startswith(prefix))
    return {key.removeprefix(prefix): attributes[key] for key in chosen}


def _transfer(attributes: Mapping[str, Any]) -> str:
    if "transfer" in attributes:
        if attributes.get("lag"):
            raise ModelError("It has a transfer and a lag. Write the delay into the transfer.")
        return as_text(attributes["transfer"])
    lag = attributes.get("lag")
    if "weight" not in attributes or not isinstance(lag, Integral):
        raise ModelError('Give it a transfer such as "0.5/z", or a weight and a whole lag.')
    return f"({as_text(attributes['weight'])})*z^{-int(lag)}"
