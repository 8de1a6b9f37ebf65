"""The shape of a model document: its keys, its names, and its values as text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

from mdexact import limits
from mdexact.algebra.exact.parser import NAME, as_text, excerpt
from mdexact.errors import LimitError, ModelError, unknown
from mdexact.model.signals import split_signal

VERSION = 1
KEYS = ("nodes", "parameters", "links", "noise", "version")
NOISE_KEYS = ("variance", "filter", "spectrum")
_ARROW = re.compile("->|→")


def normalised(document: Mapping[str, Any]) -> dict[str, Any]:
    """`document` with all nodes listed, links spelt "a -> b" and values as text, or a refusal."""
    _require_known("key", document, KEYS)
    version = str(document.get("version", VERSION)).removesuffix(".0")
    if version != str(VERSION):
        raise ModelError(
            f"The model has format version {version}, and this mdexact reads version "
            f"{VERSION}. Upgrade mdexact."
        )
    parameters = _parameters(_table("parameters", document.get("parameters"), "a = 0.35"))
    links = _links(_table("links", document.get("links"), '"y1 -> y2" = "0.5/z"'))
    noise = _noise(_table("noise", document.get("noise"), "y1 = { variance = 2 }"))
    mentions = [(f"Link {key}", name) for key in links for name in endpoints(key)]
    mentions += [("Noise", name) for name in noise]
    nodes = _nodes(document.get("nodes"), mentions)
    sections = {"nodes": nodes, "parameters": parameters, "links": links, "noise": noise}
    return {key: value for key, value in sections.items() if value or key == "links"}


def with_values(document: Mapping[str, Any], values: Mapping[str, object]) -> dict[str, Any]:
    """`document` with other values for some of the parameters that it declares."""
    declared = _table("parameters", document.get("parameters"), "a = 0.35")
    for name in _table("parameters", values, '{"a": 0.35}'):
        if name not in declared:
            raise ModelError(unknown("parameter", name, declared))
    return {**document, "parameters": {**declared, **values}}


def endpoints(key: object) -> tuple[str, str]:
    """The source and target that "source -> target" names."""
    ends = [end.strip() for end in _ARROW.split(key)] if isinstance(key, str) else []
    if len(ends) != 2 or not all(ends) or ends[0].endswith("<"):
        raise ModelError(f'The link {excerpt(str(key))} must be written "source -> target".')
    return ends[0], ends[1]


@contextmanager
def naming(place: str, text: str | None = None) -> Iterator[None]:
    """Prefix any refusal with the place in the model that caused it."""
    try:
        yield
    except (ModelError, LimitError) as error:
        quoted = "" if text is None else f" = {excerpt(text)}"
        raise type(error)(f"{place}{quoted}: {error}") from None


def _require_known(kind: str, keys: Iterable[object], known: tuple[str, ...]) -> None:
    for key in keys:
        if key not in known:
            raise ModelError(unknown(kind, key, known))


def _table(name: str, table: object, example: str) -> Mapping[Any, Any]:
    if table is None:
        return {}
    if not isinstance(table, Mapping):
        raise ModelError(f"{name} must be a table, with entries such as {example}.")
    return table


def _parameters(table: Mapping[Any, Any]) -> dict[str, str]:
    parameters = {}
    for name, value in table.items():
        if not isinstance(name, str) or not NAME.fullmatch(name) or name == "z":
            raise ModelError(
                f"{name!r} cannot name a parameter. Use letters, digits and _, "
                "start with a letter, and leave z for the transform variable."
            )
        with naming(f"Parameter {name}"):
            parameters[name] = as_text(value)
    return parameters


def _links(table: Mapping[Any, Any]) -> dict[str, str]:
    links = {}
    for written, value in table.items():
        key = " -> ".join(endpoints(written))
        if key in links:
            raise ModelError(f"The link {key} is given twice. Keep one, or write their sum.")
        with naming(f"Link {key}"):
            links[key] = as_text(value)
    return links


def _noise(table: Mapping[Any, Any]) -> dict[str, dict[str, str]]:
    noise = {}
    for written, value in table.items():
        node = _node_name(written)
        with naming(f"Noise of {node}"):
            entry = _table("It", value, "{ variance = 2 }")
            _require_known("key", entry, NOISE_KEYS)
            if node in noise:
                raise ModelError("It is given twice. Keep one.")
            if "spectrum" in entry and len(entry) > 1:
                raise ModelError("Give either a spectrum, or a filter and a variance.")
            noise[node] = {key: as_text(part) for key, part in entry.items()}
    return noise


def _nodes(listed: object, mentions: list[tuple[str, str]]) -> list[str]:
    if listed is None:
        listed = list(dict.fromkeys(name for _, name in mentions))
    if isinstance(listed, str | bytes | Mapping | Set) or not isinstance(listed, Iterable):
        raise ModelError('nodes must be a list of names, such as ["y1", "y2"].')
    nodes: dict[str, None] = {}
    for name in map(_node_name, listed):
        if name in nodes:
            raise ModelError(f"The node {name} is listed twice. Give each node its own name.")
        nodes[name] = None
    if not nodes:
        raise ModelError('The model has no nodes. List them, or add a link such as "y1 -> y2".')
    for place, name in mentions:
        if name not in nodes:
            raise ModelError(f"{place}: {unknown('node', name, nodes)}")
    return list(nodes)


def _node_name(name: object) -> str:
    if not isinstance(name, str):
        raise ModelError(f"The node name {name!r} must be text. Put it in quotes.")
    name = str(name).strip()
    if len(name) > limits.NAME_LENGTH:
        raise LimitError(
            f"The node name {excerpt(name)} is beyond the limit of {limits.NAME_LENGTH} characters."
        )
    ambiguous = _ARROW.search(name) or name.endswith("<") or split_signal(name)[0] != name
    if not name or not name.isprintable() or ambiguous:
        raise ModelError(
            f"{excerpt(name)} cannot name a node. A name is printable text that holds no '->' "
            "and does not end in '<' or in a delay such as '/z'."
        )
    return name
