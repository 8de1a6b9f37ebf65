"""The sources, targets and given nodes of a question about Granger causality."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mdexact.display import nodes_text
from mdexact.errors import InputError, listed, require_known
from mdexact.model.signals import refuse_latent, split_signal

Names = str | Iterable[str]


@dataclass(frozen=True)
class Groups:
    """The names of three disjoint groups of observed nodes."""

    source: tuple[str, ...]
    target: tuple[str, ...]
    given: tuple[str, ...]

    @classmethod
    def read(
        cls, observed: Sequence[str], source: Names, target: Names, given: Names | None
    ) -> "Groups":
        roles: dict[str, str] = {}
        known = dict.fromkeys(observed)
        groups = {"source": listed(source), "target": listed(target), "given": listed(given)}
        for role, names in groups.items():
            if not names and role != "given":
                raise InputError(f"The {role} is empty. Name one node, or a list of them.")
            for name in names:
                _require_node(name, role, observed, known)
                if name in roles:
                    raise InputError(
                        f"The node {name} is named twice in {role}. Name it once."
                        if roles[name] == role
                        else f"The groups overlap: {name} is in both {roles[name]} and {role}. "
                        "Name it in one only. The target's own past is always given."
                    )
                roles[name] = role
        if given is None:
            groups["given"] = [name for name in observed if name not in roles]
        return cls(*(tuple(map(str, names)) for names in groups.values()))

    def __str__(self) -> str:
        given = nodes_text(self.given) or "nothing else"
        return f"from {nodes_text(self.source)} to {nodes_text(self.target)}, given {given}"


def _require_node(name: Any, role: str, observed: Sequence[str], known: dict[str, None]) -> None:
    if isinstance(name, str) and name not in known:
        node, delay = split_signal(name)
        refuse_latent(node, observed)
        if delay and node in known:
            raise InputError(f"The {role} takes nodes, whose past is meant: {node}, not {name}.")
    require_known("node", name, known)
