"""The exact spectrum of the observed nodes, from the model's transfer functions alone."""

from collections.abc import Iterable

from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction
from mdexact.algebra.polynomials import polynomial
from mdexact.model.ldim import LDIM


class Spectrum:
    """The cross-spectra among observed nodes, which `nodes` must hold with their ancestors."""

    def __init__(self, net: LDIM, nodes: list[int]) -> None:
        self._net, self._closed = net, closed_loop(net, nodes)
        place = {node: k for k, node in enumerate(nodes)}
        self._noises = {(k, k): net.noise[node].spectrum for node, k in place.items()}
        for (i, j), shared in cross_spectra(net).items():
            if i in place and j in place:
                self._noises[place[i], place[j]] = shared

    def column(self, rows: Iterable[int], other: int) -> list[RationalFunction]:
        """The cross-spectrum of each of these observed nodes with another."""
        net, other = self._net, self._net.observed_indices[other]
        mirrored = [f.reflected() for f in self._response(other)]
        back = [ZERO] * len(mirrored)
        for (i, j), noise in self._noises.items():
            back[i] += mirrored[j] * noise
        spectra = []
        for node in (net.observed_indices[row] for row in rows):
            spectrum = sum(map(RationalFunction.__mul__, self._response(node), back), ZERO)
            if node == other and node in net.sensors:
                spectrum += net.sensors[node].variance
            spectra.append(thinned(spectrum, net.every))
        return spectra

    def _response(self, node: int) -> list[RationalFunction]:
        """What is observed of a node, as a function of the nodes' noises."""
        if (sensor := self._net.sensors.get(node)) is None:
            return self._closed[node]
        return [sensor.filter * f for f in self._closed[node]]


def cross_spectra(net: LDIM) -> dict[tuple[int, int], RationalFunction]:
    """Those of the correlated noises, for each pair of modelled nodes in both orders."""
    return {
        (i, j): net.noise[i].filter * net.noise[j].filter.reflected() * covariance
        for pair, covariance in net.covariance.items()
        for i, j in (pair, pair[::-1])
    }


def thinned(f: RationalFunction, every: int) -> RationalFunction:
    """The function whose series on the unit circle has the terms of f at multiples of `every`.

    Let d have the k-th powers of f's poles as its roots. Then f(z) = p(z) / d(z^k) for a polynomial
    p, and the terms to keep are those of p.
    """
    if every == 1:
        return f
    poles, order = f.denominator, f.denominator.degree()
    d = ONE.denominator
    if order:
        # Multiplication by z^k, modulo the denominator, has those powers as its eigenvalues.
        images = (d.left_shift(every + k) % poles for k in range(order))
        d = Matrix.of([[image[k] for k in range(order)] for image in images], order).charpoly()
    spread = polynomial(term for c in d.coeffs() for term in [c, *[0] * (every - 1)])
    p = f.numerator * (spread // poles)
    return RationalFunction(polynomial(p.coeffs()[::every]), d)


def ancestors(net: LDIM, of: Iterable[int]) -> list[int]:
    """The modelled nodes that drive these observed ones, themselves included."""
    nodes = {net.observed_indices[node] for node in of}
    while parents := {source for source, target in net.links if target in nodes} - nodes:
        nodes |= parents
    return sorted(nodes)


def closed_loop(net: LDIM, nodes: list[int]) -> dict[int, list[RationalFunction]]:
    """The rows of (I - H)^-1."""
    rows = [[int(i == j) - net.links.get((i, j), ZERO) for i in nodes] for j in nodes]
    inverse = Matrix.of(rows, len(nodes)).inverse().rows
    return {node: [ZERO + f for f in row] for node, row in zip(nodes, inverse, strict=True)}
