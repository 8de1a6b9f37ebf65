"""A reconstruction as lists of pairs, whether it came as an object or as its JSON."""

from collections.abc import Mapping
from typing import Any

from mdexact.discovery.result import Reconstruction
from mdexact.errors import InputError, unknown

_WIDTHS = {"feedthrough": 2, "delayed": 2, "oriented": 2, "hidden": 2, "undecided": 3}


def is_reconstruction(subject: object) -> bool:
    """Whether `subject` is a reconstruction, and not a model."""
    return isinstance(subject, Reconstruction | Mapping)


def edges(answer: Any) -> tuple[list[str], list[tuple[str, str, dict[str, Any]]]]:
    """The nodes, and one (source, target, attributes) for each ordered pair that has an edge.

    An unoriented edge stands both ways. An undecided test shows only where no link does.
    """
    if isinstance(answer, Reconstruction):
        answer = {key: getattr(answer, key) for key in ("nodes", *_WIDTHS)}
    else:
        _check(answer)
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for test, a, b in sorted(map(tuple, answer.get("undecided", ()))):
        oriented = test == "delayed"
        for pair in [(a, b)] if oriented else [(a, b), (b, a)]:
            found[pair] = {"kind": "undecided", "oriented": oriented}
    arrows = set(map(tuple, answer.get("oriented", ())))
    for a, b in answer["feedthrough"]:
        for pair in [(a, b), (b, a)]:
            if pair[::-1] not in arrows:
                found[pair] = {"kind": "feedthrough", "oriented": pair in arrows}
    for kind in ("delayed", "hidden"):
        for a, b in answer.get(kind, ()):
            found.setdefault((a, b), {"kind": kind, "oriented": True})
    nodes = list(answer["nodes"])
    index = {name: k for k, name in enumerate(nodes)}
    pairs = sorted(found, key=lambda pair: (index[pair[0]], index[pair[1]]))
    return nodes, [(*pair, found[pair]) for pair in pairs]


def _check(answer: Mapping[str, Any]) -> None:
    for key in ("nodes", "feedthrough", "delayed"):
        if key not in answer:
            raise InputError(
                f"The dictionary has no {key!r}, so it is no reconstruction. "
                "Build a model from a dictionary with LDIM(**document)."
            )
    known = set(answer["nodes"])
    for key, width in _WIDTHS.items():
        for entry in answer.get(key, ()):
            if not isinstance(entry, list | tuple) or len(entry) != width:
                raise InputError(f"Each entry of {key!r} has {width} parts, unlike {entry!r}.")
            for name in entry[-2:]:
                if name not in known:
                    raise InputError(unknown("node", name, map(str, answer["nodes"])))
