"""A small network in which some predictions have the same errors as in a large one.

A stable link out of an exposed node whose whole past is given adds only known terms to its
target's equation: at once if it is delayed, and one step later if it has feedthrough. Such terms
change an estimate but not its error. The past of a latent node is never given, nor is that of a
node behind a sensor or between samples. So only these nodes matter:

- those whose present reaches the target or a given present, through feedthroughs;
- the parents of any that matter, unless their past is given and their link is stable;
- the children of any that matter whose past is not given, since they tell of that past;
- those whose noise is correlated with that of any that matter.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

from mdexact.algebra.exact.rational import RationalFunction
from mdexact.errors import Error
from mdexact.model.adjacency import adjacency, closure, union
from mdexact.model.districts import districts
from mdexact.model.document import partners
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of, members
from mdexact.model.signals import Prediction, Signal

FEW_NODES = 14
"""Above this, a question moves to the part of the network that bears on it."""


class Reducer:
    """Its masks are of modelled nodes."""

    def __init__(self, net: LDIM) -> None:
        self._net, self._relatives, self._districts = net, adjacency(net), districts(net)
        self._unstable_parents = [0] * len(net.nodes)
        for source, target in net.unstable_links:
            self._unstable_parents[target] |= 1 << source

    def relevant(self, fewer: Prediction, more: Prediction) -> tuple[int, int]:
        """The nodes that matter to either prediction, and those of them whose past both have."""
        relatives, modelled = self._relatives, self._net.observed_indices
        known = mask_of(modelled[past.node] for past in fewer.pasts if past.delay == 1)
        known &= self._districts.exposed
        ancestors = self._ancestors(more)
        presents = mask_of(modelled[node] for node in (more.target.node, *more.presents))
        nodes = closure(
            relatives.instantaneous_ancestors(presents),
            lambda nodes: (
                union(relatives.parents, nodes) & ~known
                | union(self._unstable_parents, nodes)
                | union(relatives.children, nodes & ~known) & ancestors
                | union(self._districts.correlated, nodes) & ancestors
            ),
        )
        return nodes, nodes & known

    def is_worthwhile(self, nodes: int) -> bool:
        """Whether these nodes shed a tenth of the network. Less would not repay building them."""
        parents = self._relatives.parents
        kept = sum(1 + (parents[node] & nodes).bit_count() for node in members(nodes))
        return 10 * kept <= 9 * self._size

    @cached_property
    def _size(self) -> int:
        return sum(1 + own.bit_count() for own in self._relatives.parents)

    def signals(self, nodes: int) -> int:
        """The observed among these nodes, as a mask of signals."""
        return mask_of(self._districts.signals(list(members(nodes))))

    def _ancestors(self, prediction: Prediction) -> int:
        return self._relatives.ancestors(self._net.observed_indices[k] for k in prediction.nodes)

    def for_filter(self, prediction: Prediction) -> tuple[LDIM, int] | None:
        """A smaller network in which a prediction has the same filter, and its signals.

        The best error is a function of the noises of the nodes that matter, so their equations
        alone say how it is written in signals. Their other parents may be any process.
        """
        nodes = self.relevant(prediction, prediction)[0]
        if nodes == self._ancestors(prediction):
            return None
        inputs = union(self._relatives.parents, nodes) & ~nodes
        smaller = self.network(nodes, 0, inputs)
        return (smaller, self.signals(nodes | inputs)) if smaller else None

    def network(self, nodes: int, known: int, inputs: int = 0) -> LDIM | None:
        """The network on `nodes`, with few states if possible. None if it is not stable alone.

        The `inputs` join it as white noises that keep only their links into it.
        """
        names, document = self._net.nodes, self._document
        kept = [names[node] for node in members(nodes)]
        noise = {name: entry for name in kept if (entry := document.get("noise", {}).get(name))}
        both = nodes | inputs
        measuring = self._measuring(set(kept))
        for static in known, 0:
            links = {}
            for target in members(nodes):
                for source in members((self._relatives.parents[target] | 1 << target) & both):
                    key = f"{names[source]} -> {names[target]}"
                    if link := self._net.links.get((source, target)):
                        cut = (
                            static >> source & 1
                            and (source, target) not in self._net.unstable_links
                        )
                        direct = RationalFunction.constant(link.at_infinity)
                        links[key] = str(direct) if cut else document["links"][key]
            with suppress(Error):
                listed = [names[k] for k in members(both)]
                smaller = LDIM(listed, document.get("parameters"), links, noise, **measuring)
                if smaller.singular == "nowhere" or smaller.is_directly_observed:
                    return smaller
        return None

    def _measuring(self, kept: set[str]) -> dict[str, Any]:
        """The keys that say how the network is measured, for these of its nodes."""
        document = self._document
        return {
            "latent": [name for name in self._net.latent if name in kept],
            "sensors": {k: v for k, v in document.get("sensors", {}).items() if k in kept},
            "covariance": {
                pair: value
                for pair, value in document.get("covariance", {}).items()
                if kept.issuperset(partners(pair))
            },
            "every": self._net.every,
        }

    @cached_property
    def _document(self) -> dict[str, Any]:
        return self._net.to_dict()


def is_reducible(net: LDIM) -> bool:
    """Whether questions move to a part of the network. Otherwise they take all ancestors."""
    return len(net.nodes) > FEW_NODES and not net.plant


def filter_part(net: LDIM, prediction: Prediction) -> tuple[LDIM, Prediction, int]:
    """The part of a network that bears on a filter, the prediction within it, and its signals."""
    part = Reducer(net).for_filter(prediction) if is_reducible(net) else None
    smaller, nodes = part or (net, (1 << len(net.observed)) - 1)
    return smaller, restricted(prediction, nodes), nodes


def restricted(prediction: Prediction, nodes: int) -> Prediction:
    """The prediction among the signals in `nodes`, which hold its target and its presents."""
    index = {node: position for position, node in enumerate(members(nodes))}
    return Prediction(
        Signal(index[prediction.target.node], prediction.target.delay),
        frozenset(Signal(index[node], delay) for node, delay in prediction.pasts if node in index),
        frozenset(index[node] for node in prediction.presents),
    )
