"""A graph that someone else's method states as a dictionary, without the tests behind it."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from mdexact.errors import InputError, abridged

KINDS = ("feedthrough", "delayed")
_DIRECTED = ("delayed", "oriented", "hidden")

Pair = tuple[str, str]


@dataclass(frozen=True)
class StatedGraph:
    """The lists of a `Reconstruction`, with the same meanings."""

    nodes: tuple[str, ...]
    feedthrough: list[Pair]
    delayed: list[Pair]
    oriented: list[Pair]
    hidden: list[Pair]
    undecided: list[tuple[str, str, str]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Its "method" and "search", if it names them."""

    @classmethod
    def of(cls, answer: Mapping[str, Any], nodes: Sequence[str]) -> "StatedGraph":
        """It needs "feedthrough" and "delayed". The other lists may be left out."""
        links = list(stated_links(answer, nodes))
        oriented, hidden = (
            list(named_pairs(answer.get(kind, ()), kind, nodes)) for kind in ("oriented", "hidden")
        )
        instant = {frozenset(pair) for kind, pair in links if kind == "feedthrough"}
        instant |= set(map(frozenset, oriented))
        delayed = dict.fromkeys([*(pair for kind, pair in links if kind == "delayed"), *hidden])
        rule = "'undecided' must be a list of (test, source, target)"
        unsure = [_items(entry, rule) for entry in _items(answer.get("undecided", ()), rule)]
        ends = named_pairs([entry[1:] for entry in unsure], "undecided", nodes)
        return cls(
            tuple(nodes),
            sorted((a, b) for a, b in (sorted(pair, key=nodes.index) for pair in instant)),
            [pair for pair in delayed if frozenset(pair) not in instant],
            oriented,
            [pair for pair in delayed if frozenset(pair) in instant],
            [(entry[0], *pair) for entry, pair in zip(unsure, ends, strict=True)],
            {key: answer[key] for key in ("method", "search") if key in answer},
        )

    def test(self, test: str, source: str, target: str) -> None:
        """No test is known."""


def stated_links(
    answer: object, nodes: Sequence[str], skeleton_only: bool = False
) -> Iterator[tuple[str, Pair]]:
    """The kind and the ends of each link in a dict with lists of pairs of names."""
    if not isinstance(answer, Mapping):
        raise InputError(
            f"It must be a dict with 'feedthrough' and 'delayed', not {reprlib.repr(answer)}."
        )
    for kind in KINDS:
        if kind not in answer:
            raise InputError(f"It has no {kind!r}. Give an empty list if there is no such link.")
        for pair in named_pairs(answer[kind], kind, nodes, skeleton_only):
            yield kind, pair


def named_pairs(
    pairs: object, kind: str, nodes: Sequence[str], skeleton_only: bool = False
) -> Iterator[Pair]:
    for pair in _items(pairs, f"{kind!r} must be a list of pairs of names"):
        ends = _items(pair, f"Each entry of {kind!r} must be a pair of names")
        if len(ends) != 2 or not all(isinstance(end, str) and end in nodes for end in ends):
            raise InputError(
                f"{kind!r} holds {reprlib.repr(pair)}, which is not a pair of the names "
                f"{abridged(list(nodes))}."
            )
        if ends[0] == ends[1]:
            raise InputError(f"{kind!r} links {ends[0]} to itself. Leave self-loops out.")
        if kind in _DIRECTED and isinstance(pair, Set) and not skeleton_only:
            raise InputError(f"{kind!r} holds a set, which has no order. Use (source, target).")
        yield str(ends[0]), str(ends[1])


def _items(value: object, rule: str) -> list[Any]:
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        raise InputError(f"{rule}, not {reprlib.repr(value)}.")
    return list(value)
