"""The graph that reconstructions are judged by: the immersed network.

It has a -> b wherever a link, or a path through latent nodes alone, leads from one observed node to
another (Dankers, Van den Hof, Bombois and Heuberger 2016). Self-loops are left out.
"""

from collections import defaultdict
from heapq import heappop, heappush
from typing import NamedTuple

from mdexact.model.ldim import LDIM

TRUTH = "immersed"
"""Its name in results."""


class TrueLink(NamedTuple):
    delay: int
    """That of the quickest path."""
    path: tuple[str, ...]
    """That path, which is the model's own link unless another is quicker."""
    modelled: bool
    """Whether the model has a link of its own between the two."""


def immersed(net: LDIM) -> dict[tuple[str, str], TrueLink]:
    """The true links, by source and target. The model's own come first, in its order."""
    latent, links = set(net.latent), {}
    children: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for (i, j), link in net.links.items():
        pair = source, target = net.nodes[i], net.nodes[j]
        if source in latent or target in latent:
            children[source].append((target, link.delay))
        elif i != j:
            links[pair] = TrueLink(link.delay, pair, True)
    for source in filter(children.__contains__, net.observed):
        passed: set[str] = set()
        paths: list[tuple[int, tuple[str, ...]]] = [(0, (source,))]
        while paths:
            delay, path = heappop(paths)
            if (node := path[-1]) in passed:
                continue
            passed.add(node)
            if node == source or node in latent:
                for child, lag in children[node]:
                    heappush(paths, (delay + lag, (*path, child)))
            elif not (own := links.get((source, node))) or delay < own.delay:
                links[source, node] = TrueLink(delay, path, own is not None)
    return links
