"""The shape of a model document: its keys, its names, and its values as text."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

from mdexact import limits
from mdexact.algebra.exact.parser import NAME, as_text, excerpt
from mdexact.errors import LimitError, ModelError, unknown
from mdexact.model.signals import split_signal

VERSIONS = ("1", "2", "3")
MEASUREMENT_KEYS = ("latent", "every", "covariance", "sensors")
"""The keys that came with version 2."""
KEYS = ("nodes", "parameters", "links", "noise", *MEASUREMENT_KEYS, "continuous", "version")
FREE = "free"
"""The value of a parameter that stays symbolic."""
SAMPLING_TIME = "sampling_time"
"""The parameter by which a continuous model is sampled. In a discrete one it is a label."""
LABEL = (
    f"In discrete time {SAMPLING_TIME} is only a label, and resamples nothing. To change the rate, "
    "write the model in s with continuous = true, or keep one sample in so many with every."
)
ROUNDED = "rounded_to_digits"
"""Ends the name of the parameter by which a model, and its file, say what was rounded."""
SENSOR_KEYS = ("variance", "filter")
NOISE_KEYS = ("variance", "filter", "spectrum")
_ARROW = re.compile("->|→")
_TWO_WAY = re.compile("<->|↔")


def normalised(document: Mapping[str, Any]) -> dict[str, Any]:
    """`document` with all nodes listed, links spelt "a -> b" and values as text, or a refusal."""
    _require_known("key", document, KEYS)
    version = str(document.get("version", 1)).removesuffix(".0")
    if version not in VERSIONS:
        raise ModelError(
            f"The model has format version {version}, and this mdexact reads versions "
            f"up to {VERSIONS[-1]}. Upgrade mdexact."
        )
    _require_in_place(document)
    parameters = _parameters(_table("parameters", document.get("parameters"), "a = 0.35"))
    links = _links(_table("links", document.get("links"), '"y1 -> y2" = "0.5/z"'))
    noise = _by_node(document, "noise", "Noise of", NOISE_KEYS)
    sensors = _by_node(document, "sensors", "sensors: the entry of", SENSOR_KEYS)
    covariance = _covariance(_table("covariance", document.get("covariance"), '"y1 <-> y2" = 0.3'))
    mentions = [(f"Link {key}", name) for key in links for name in endpoints(key)]
    mentions += [("Noise", name) for name in noise]
    mentions += [(f"covariance {key}", name) for key in covariance for name in partners(key)]
    nodes = _nodes(document.get("nodes"), mentions)
    sections = {
        "continuous": _continuous(document.get("continuous"), parameters),
        "nodes": nodes,
        "latent": _latent(document.get("latent"), nodes, sensors),
        "every": _every(document.get("every")),
        "parameters": parameters,
        "links": links,
        "noise": noise,
        "covariance": covariance,
        "sensors": sensors,
    }
    return {key: value for key, value in sections.items() if value or key == "links"}


def versioned(document: Mapping[str, Any]) -> dict[str, Any]:
    """`document` under the oldest version that holds it, so that older releases read it too."""
    measured = bool(document.keys() & MEASUREMENT_KEYS)
    return {"version": 3 if "continuous" in document else 1 + measured, **document}


def with_values(document: Mapping[str, Any], values: Mapping[str, object]) -> dict[str, Any]:
    """`document` with other values for some of the parameters that it declares."""
    declared = _table("parameters", document.get("parameters"), "a = 0.35")
    for name in _table("parameters", values, '{"a": 0.35}'):
        if name not in declared:
            raise ModelError(unknown("parameter", name, declared))
    if str(values.get(SAMPLING_TIME, FREE)) != FREE and is_label(document):
        warnings.warn(LABEL, stacklevel=3)
    return {**document, "parameters": {**declared, **values}}


def is_label(document: Mapping[str, Any]) -> bool:
    """Whether the sampling time is a parameter that no part of the model uses."""
    parameters = document.get("parameters") or {}
    texts = [*parameters.values(), *(v for k, v in document.items() if k != "parameters")]
    unused = not document.get("continuous") and SAMPLING_TIME not in str(texts)
    return unused and SAMPLING_TIME in parameters


def endpoints(key: object) -> tuple[str, str]:
    """The source and target that "source -> target" names."""
    ends = [end.strip() for end in _ARROW.split(key)] if isinstance(key, str) else []
    if len(ends) != 2 or not all(ends) or ends[0].endswith("<"):
        raise ModelError(f'The link {excerpt(str(key))} must be written "source -> target".')
    return ends[0], ends[1]


def partners(key: object) -> tuple[str, str]:
    """The two nodes that "a <-> b" names."""
    ends = [end.strip() for end in _TWO_WAY.split(key)] if isinstance(key, str) else []
    if len(ends) != 2 or not all(ends):
        raise ModelError(f'covariance: the pair {excerpt(str(key))} must be written "a <-> b".')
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


def _require_in_place(document: Mapping[str, Any]) -> None:
    """TOML puts a key that is added at the end of a file into the last table."""
    for section, table in document.items():
        for key in ("latent", "every", "continuous") if isinstance(table, Mapping) else ():
            is_parameter = section == "parameters" and not isinstance(table.get(key), list | bool)
            if key in table and not (is_parameter or isinstance(table[key], Mapping)):
                raise ModelError(f"{key} is inside [{section}]. Move it above the first [table].")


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


def _by_node(
    document: Mapping[str, Any], section: str, place: str, keys: tuple[str, ...]
) -> dict[str, dict[str, str]]:
    entries = {}
    for written, value in _table(section, document.get(section), "y1 = { variance = 2 }").items():
        node = _node_name(written)
        with naming(f"{place} {node}"):
            entry = _table("It", value, "{ variance = 2 }")
            _require_known("key", entry, keys)
            if node in entries:
                raise ModelError("It is given twice. Keep one.")
            if "spectrum" in entry and len(entry) > 1:
                raise ModelError("Give either a spectrum, or a filter and a variance.")
            entries[node] = {key: as_text(part) for key, part in entry.items()}
    return entries


def _covariance(table: Mapping[Any, Any]) -> dict[str, str]:
    covariance = {}
    for written, value in table.items():
        first, second = partners(written)
        with naming(f"covariance {(key := f'{first} <-> {second}')}"):
            if first == second:
                raise ModelError(f"That is a variance. Give it in the noise of {first}.")
            if key in covariance or f"{second} <-> {first}" in covariance:
                raise ModelError("The pair is given twice. Keep one: its order does not matter.")
            covariance[key] = as_text(value)
    return covariance


def _latent(listed: object, nodes: list[str], sensed: Iterable[str]) -> list[str]:
    """The latent nodes in the order of `nodes`. Only the others may have sensors."""
    names = _names("latent", () if listed is None else listed)
    latent, known = set(names), set(nodes)
    for place, name in [*(("latent", n) for n in names), *(("sensors", n) for n in sensed)]:
        if name not in known:
            raise ModelError(f"{place}: {unknown('node', name, nodes)}")
        if place == "sensors" and name in latent:
            raise ModelError(
                f"sensors: {name} is latent, so nothing observes it. "
                "Remove its sensor, or take it out of latent."
            )
    if latent == known:
        raise ModelError("latent lists every node, so there is no observed node. Leave one out.")
    return [name for name in nodes if name in latent]


def _continuous(value: object, parameters: Mapping[str, str]) -> bool:
    if value not in (None, False, True):
        raise ModelError(f"continuous must be true or false, not {value!r}.")
    if value and SAMPLING_TIME not in parameters:
        raise ModelError(
            f"A model in continuous time needs the parameter {SAMPLING_TIME}, the time between two "
            f"samples. Add it under [parameters], as in {SAMPLING_TIME} = 0.1."
        )
    if value and "s" in parameters:
        raise ModelError("In continuous time s is the Laplace variable. Rename the parameter s.")
    return bool(value)


def _every(value: object) -> int | str | None:
    """A plain number stays one, and the default is left out."""
    if value is None:
        return None
    with naming("every must be a positive whole number"):
        text = as_text(value)
    if text == "1":
        return None
    return int(text) if re.fullmatch("[1-9][0-9]{0,8}", text) else text or "0"


def _names(key: str, listed: object) -> list[str]:
    if isinstance(listed, str | bytes | Mapping) or not isinstance(listed, Iterable):
        raise ModelError(f'{key} must be a list of names, such as ["y1", "y2"].')
    return list(map(_node_name, listed))


def _nodes(listed: object, mentions: list[tuple[str, str]]) -> list[str]:
    if listed is None:
        listed = list(dict.fromkeys(name for _, name in mentions))
    if isinstance(listed, Set):
        raise ModelError("nodes must be a list of names: a set has no order.")
    nodes: dict[str, None] = {}
    for name in _names("nodes", listed):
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
