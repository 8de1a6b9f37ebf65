"""The error filter given the past of a set that holds its own ancestors. It needs no factorization.

With L the minimum-phase noise filters, L⁻¹ (I - H) whitens such a set. So the filter is rational in
the links, whatever their parameters.
"""

from collections.abc import Sequence
from functools import lru_cache

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction
from mdexact.algebra.exact.scalars import Scalar
from mdexact.algebra.parameters.parametric import names_in
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.model.nodesets import mask_of
from mdexact.model.noise import Noise, UnfactoredNoise, from_spectrum


class Whitening:
    """For the `nodes`, each with a minimum-phase noise and with stable links into it."""

    def __init__(self, net: LDIM, nodes: Sequence[int], noises: Sequence[Noise]) -> None:
        self.net, self.nodes = net, list(nodes)
        gains = [noise.filter.at_infinity for noise in noises]
        self._inverses = [gain / noise.filter for gain, noise in zip(gains, noises, strict=True)]
        size = len(nodes)
        direct = [[self._loop(source, target).at_infinity for source in nodes] for target in nodes]
        self._mixing = Matrix.of(direct, size).inverse()
        powers = {(k, k): gains[k] ** 2 * noise.variance for k, noise in enumerate(noises)}
        self._V = self._mixing @ Matrix.matrix((size, size), powers) @ self._mixing.mT

    def regression(self, target: int, presents: Sequence[int]) -> dict[int, Scalar]:
        """The weights of the filter for `target` on these present values."""
        rows = list(map(self.nodes.index, presents))
        equations = self._V.take(rows).columns([*rows, self.nodes.index(target)])
        return {k: row[-1] for k, row in zip(presents, equations.echelon()[0].rows, strict=True)}

    def component(self, target: int, presents: Sequence[int], source: int) -> RationalFunction:
        """The part of that filter on another node, but for its sign."""
        weights = {k: -w for k, w in self.regression(target, presents).items()} | {target: 1}
        error = Matrix.of([[weights.get(k, 0) for k in self.nodes]], len(self.nodes))
        terms = zip(self.nodes, (error @ self._mixing).rows[0], self._inverses, strict=True)
        column = ((self._loop(source, node), weight, inverse) for node, weight, inverse in terms)
        return sum((link * inverse * w for link, w, inverse in column if link and w), ZERO)

    def _loop(self, source: int, target: int) -> RationalFunction:
        return (ONE if source == target else ZERO) - self.net.links.get((source, target), ZERO)


@lru_cache(maxsize=256)
def whitening(net: LDIM, nodes: frozenset[int]) -> Whitening | None:
    """None unless the formula holds for these nodes at all admissible values."""
    closed = net.is_directly_observed and adjacency(net).ancestors(nodes) == mask_of(nodes)
    if not closed or any(target in nodes for _, target in net.unstable_links):
        return None
    noises = []
    for noise in (net.noise[node] for node in sorted(nodes)):
        if isinstance(noise, UnfactoredNoise):
            return None
        zeros = noise.filter.numerator
        if zeros.degree() > 0 and (names_in(zeros.coeffs()) or not circle.all_inside(zeros)):
            if noise.is_parametric:
                return None
            noise = from_spectrum("", noise.spectrum)
        noises.append(noise)
    return Whitening(net, sorted(nodes), noises)
