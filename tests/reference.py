"""Wiener filters in floats, by a method that shares nothing with mdexact.

The spectrum is sampled on the unit circle and transformed to autocovariances. A long regression on
those stands in for the infinite past. Both cuts are harmless while poles and zeros keep clear of
the circle.
"""

from functools import cache
from itertools import combinations, product

import numpy as np
import scipy.linalg
import sympy


class Reference:
    """The second-order statistics of a model document whose parameters all have values."""

    def __init__(self, document, lags=120, points=2048):
        self.lags = lags
        self._error = cache(lambda target, given: self.wiener(target, sorted(given))[1])
        ends = {key: [name.strip() for name in key.split("->")] for key in document["links"]}
        noises = document.get("noise", {})
        mentioned = [name for pair in ends.values() for name in pair] + list(noises)
        self.nodes = list(document.get("nodes") or dict.fromkeys(mentioned))
        circle = np.exp(2j * np.pi * np.arange(points // 2 + 1) / points)

        def on_circle(text):
            expression = sympy.sympify(str(text), locals=parameters)
            return sympy.lambdify(sympy.Symbol("z"), expression, "math")(circle)

        parameters = {
            name: sympy.sympify(str(value))
            for name, value in document.get("parameters", {}).items()
        }
        n = len(self.nodes)
        H = np.zeros((len(circle), n, n), complex)
        for key, (source, target) in ends.items():
            H[:, self.nodes.index(target), self.nodes.index(source)] = on_circle(
                document["links"][key]
            )
        power = np.ones((len(circle), 1, n), complex)
        for name, noise in noises.items():
            power[:, 0, self.nodes.index(name)] = (
                on_circle(noise.get("variance", 1))
                * on_circle(noise.get("spectrum", 1))
                * abs(on_circle(noise.get("filter", 1))) ** 2
            )
        G = np.linalg.inv(np.eye(n) - H)
        # autocovariances[k, a, b] = E y_a(t) y_b(t - k), for k of either sign.
        self.autocovariances = np.fft.irfft(G * power @ G.conj().mT, axis=0)

    def wiener(self, target, given):
        """({signal: impulse response}, error variance) of the estimate of `target`."""
        node, delay = self._parse(target)
        variance = self.autocovariances[0, node, node]
        if not given:
            return {}, variance
        nodes, delays = np.array([self._parse(signal) for signal in given]).T
        nodes = np.repeat(nodes, self.lags)
        delays = np.add.outer(delays, np.arange(self.lags)).ravel()
        gram = self.autocovariances[delays - delays[:, None], nodes[:, None], nodes]
        cross = self.autocovariances[delays - delay, node, nodes]
        taps = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), cross)
        responses = dict(zip(given, taps.reshape(len(given), -1), strict=True))
        return responses, variance - taps @ cross

    def margin(self, test, source, target, present, past):
        """1 - error with / error without, for one test of Mixed Delay on one conditioning set."""
        given = frozenset([*present, *(f"{node}/z" for node in (*past, target))])
        if test == "feedthrough":
            more, less = given | {source}, given | {f"{source}/z"}
        else:
            more, less = given | {f"{source}/z"}, given
        return 1 - self._error(target, more) / self._error(target, less)

    def least_margins(self):
        """{(test, source, target): least margin} over all sets. Test 1 appears in both orders."""
        margins = {}
        for pair in combinations(self.nodes, 2):
            others = [node for node in self.nodes if node not in pair]
            sets = [
                [
                    [node for node, role in zip(others, roles, strict=True) if role == wanted]
                    for wanted in ("present", "past")
                ]
                for roles in product(("present", "past", "absent"), repeat=len(others))
            ]
            for test, ends in product(("feedthrough", "delayed"), (pair, pair[::-1])):
                margins[test, *ends] = min(self.margin(test, *ends, *one) for one in sets)
        return margins

    def _parse(self, signal):
        """The node's index and the delay of "y", "y/z" or "y/z^k"."""
        name, delayed, power = signal.partition("/z")
        return self.nodes.index(name), int(power.lstrip("^") or 1) if delayed else 0
