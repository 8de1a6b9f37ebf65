"""Zero by structure: d-separation in the graph of pasts and presents.

Each node has a vertex for each of its last `depth` values, one for all that came before, and one
for the source of its noise. This graph merges vertices of the network unrolled in time, so every
path that carries dependence there is a connecting walk here. It has cycles, so separation is
decided by reachability (Shachter's Bayes-ball, 1998).

Unrolling needs each node's past to be a stable function of its parents' pasts and its own noise.
Reflecting unstable poles makes it so, and the noise's vertex stands for all that a coloured noise,
minimum phase or not, shares between times.

With free parameters the graph holds that of every admissible value, so its verdicts hold for all.
"""

from functools import lru_cache

from mdexact.algebra.exact.rational import RationalFunction
from mdexact.model.adjacency import union
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of
from mdexact.model.signals import Prediction


class TimeGraph:
    """Vertex `layer * size + node`: layers 0 to depth - 1 are lags, then the past, then noise.

    The observed nodes come first, numbered as signals are.
    """

    def __init__(self, net: LDIM, depth: int) -> None:
        self.size, self.depth = len(net.nodes), depth
        vertices = self.size * (depth + 2)
        self._parents, self._children = [0] * vertices, [0] * vertices
        unobserved = sorted(set(range(self.size)) - set(net.observed_indices))
        place = {node: k for k, node in enumerate([*net.observed_indices, *unobserved])}
        # An unstable link acts through a stable filter on its target's whole equation: an all-pass
        # that reflects the pole. That gives every term of the equation a long memory.
        reflected = {place[target] for _, target in net.unstable_links}
        for ends, link in net.links.items():
            source, target = (place[node] for node in ends)
            if target in reflected:
                self._add_link(
                    source, target, list(range(not link.may_feed_through, depth + 1)), True
                )
            else:
                self._add_link(source, target, *_lags(link, depth))
        for node in reflected:
            self._add_link(node, node, list(range(1, depth + 1)), True)
        for modelled, node in place.items():
            if net.noise[modelled].coloured:
                for layer in range(depth + 1):
                    self._add_edge(self.vertex(node, depth + 1), self.vertex(node, layer))

    def vertex(self, node: int, layer: int) -> int:
        return layer * self.size + node

    def given(self, prediction: Prediction) -> int:
        """The vertices that a prediction may use."""
        return mask_of(prediction.presents) | mask_of(
            self.vertex(node, layer)
            for node, delay in prediction.pasts
            for layer in range(delay, self.depth + 1)
        )

    def reached(self, start: int, given: int) -> int:
        """The vertices at the end of a connecting walk from `start`.

        A set of vertices outside the result is independent of `start`, given the rest of `given`.
        """
        upwards = fresh_up = 1 << start
        downwards = fresh_down = 0
        while fresh_up or fresh_down:
            rising = fresh_up & ~given | fresh_down & given
            falling = (fresh_up | fresh_down) & ~given
            fresh_up = union(self._parents, rising) & ~upwards
            fresh_down = union(self._children, falling) & ~downwards
            upwards |= fresh_up
            downwards |= fresh_down
        return upwards | downwards

    def _add_link(self, source: int, target: int, lags: list[int], longer: bool) -> None:
        past = self.depth
        for layer in range(past):
            for origin in {min(layer + lag, past) for lag in lags} | ({past} if longer else set()):
                self._add_edge(self.vertex(source, origin), self.vertex(target, layer))
        self._add_edge(self.vertex(source, past), self.vertex(target, past))

    def _add_edge(self, parent: int, child: int) -> None:
        if parent != child:
            self._parents[child] |= 1 << parent
            self._children[parent] |= 1 << child


def _lags(link: RationalFunction, depth: int) -> tuple[list[int], bool]:
    """The lags up to `depth` at which a link may act, and whether it may at longer ones."""
    b, a = link.delay_form()
    if len(a) > 1:
        return list(range(0 if link.may_feed_through else link.delay, depth + 1)), True
    return [lag for lag, tap in enumerate(b[: depth + 1]) if tap != 0], len(b) > depth + 1


@lru_cache(maxsize=8)
def time_graph(net: LDIM, depth: int = 1) -> TimeGraph:
    return TimeGraph(net, depth)


def separated_by_structure(net: LDIM, fewer: Prediction, more: Prediction) -> bool:
    """Whether the graph alone shows that what `more` adds to `fewer` is of no use."""
    delays = [past.delay for past in fewer.pasts | more.pasts]
    graph = time_graph(net, max([more.target.delay + 1, *delays]))
    given = graph.given(more)
    return not graph.reached(graph.vertex(*more.target), given) & given & ~graph.given(fewer)
