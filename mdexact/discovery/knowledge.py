"""What a user knows before the tests: forbidden and required links, and a causal order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mdexact.errors import InputError, listed, unknown

Link = tuple[int, int]
Links = Iterable[str | Sequence[str]] | None
"""Each link is "a -> b" or (a, b)."""
Order = Iterable[str | Iterable[str]] | None
"""Nodes from first to last; a list within it is a tier whose nodes may come in any order."""


@dataclass(frozen=True)
class Knowledge:
    forbidden: frozenset[Link] = frozenset()
    required: frozenset[Link] = frozenset()
    tiers: dict[int, int] = field(default_factory=dict)
    """A feedthrough never runs to an earlier tier. A delayed link may."""

    def __bool__(self) -> bool:
        return bool(self.forbidden or self.required or self.tiers)

    def allows_feedthrough(self, source: int, target: int) -> bool:
        ordered = source in self.tiers and target in self.tiers
        backwards = ordered and self.tiers[source] > self.tiers[target]
        return not backwards and (source, target) not in self.forbidden

    def arrow(self, a: int, b: int) -> Link | None:
        """The way that a feedthrough between two nodes must point, if that is known."""
        ways = [way for way in ((a, b), (b, a)) if self.allows_feedthrough(*way)]
        if len(ways) == 2:
            ways = [way for way in ways if way in self.required]
        return ways[0] if len(ways) == 1 else None


def read_knowledge(
    nodes: Sequence[str], forbidden: Links = None, required: Links = None, order: Order = None
) -> Knowledge:
    """Refuses knowledge that contradicts itself."""
    indices = {name: index for index, name in enumerate(nodes)}

    def index(name: object) -> int:
        if not isinstance(name, str) or name.strip() not in indices:
            raise InputError(unknown("node", name, nodes))
        return indices[name.strip()]

    def link(entry: object) -> Link:
        ends = entry.split("->") if isinstance(entry, str) else entry
        if not isinstance(ends, Sequence) or len(ends) != 2 or index(ends[0]) == index(ends[1]):
            raise InputError(f"A known link joins two nodes, as in 'a -> b', and is not {entry!r}.")
        return index(ends[0]), index(ends[1])

    tiers: dict[int, int] = {}
    for tier, names in enumerate(listed(order)):
        for name in listed(names):
            if index(name) in tiers:
                raise InputError(f"The causal order names {name} twice. Keep one.")
            tiers[index(name)] = tier
    absent, present = (frozenset(map(link, listed(links))) for links in (forbidden, required))
    for source, target in sorted(absent & present):
        raise InputError(
            f"The prior knowledge contradicts itself: {nodes[source]} -> {nodes[target]} is both "
            "forbidden and required. Keep one."
        )
    return Knowledge(absent, present, tiers)
