"""Apply a `nodes=` argument to signals that already have names, never swapping two."""

from collections.abc import Sequence

from mdexact.errors import InputError
from mdexact.model.ldim import LDIM


def positions(wanted: Sequence[str], known: Sequence[str]) -> list[int]:
    """Where the `wanted` signals stand. Known names select, and a full list of new ones renames."""
    if set(wanted) <= set(known):
        return [known.index(name) for name in wanted]
    if len(wanted) != len(known) or moved(wanted, known):
        raise InputError(
            f"The names {list(wanted)} neither choose among {list(known)} nor rename them in "
            f"place. Use only those names, or give {len(known)} new ones."
        )
    return list(range(len(known)))


def moved(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """The names that both lists hold, but in different places."""
    places = {name: k for k, name in enumerate(second)}
    return [name for k, name in enumerate(first) if places.get(name, k) != k]


def reordered(net: LDIM, order: Sequence[int]) -> LDIM:
    """The same network, with its observed nodes listed in this order. Latent ones stay put."""
    placed = dict(zip(net.observed, (net.observed[k] for k in order), strict=True))
    nodes = tuple(placed.get(name, name) for name in net.nodes)
    document = net.to_dict()
    document["nodes"] = nodes
    return net if nodes == net.nodes else LDIM(**document)
