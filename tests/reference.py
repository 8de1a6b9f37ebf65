"""Wiener filters in floats, by a method that shares nothing with mdexact.

The spectrum is sampled on the unit circle and transformed to autocovariances. A long regression on
those stands in for the infinite past. Both cuts are harmless while poles and zeros keep clear of
the circle. Sensors act on the spectrum, and subsampling keeps every k-th autocovariance.
"""

from functools import cache
from itertools import permutations, product

import numpy as np
import scipy.linalg
import sympy


class Reference:
    """The second-order statistics of what is observed of a document with no free parameter."""

    def __init__(self, document, lags=120, points=2048):
        self.lags = lags
        self._error = cache(lambda target, given: self.wiener(target, sorted(given))[1])
        ends = {key: [name.strip() for name in key.split("->")] for key in document["links"]}
        noises = document.get("noise", {})
        mentioned = [name for pair in ends.values() for name in pair] + list(noises)
        modelled = list(document.get("nodes") or dict.fromkeys(mentioned))
        self.nodes = [name for name in modelled if name not in document.get("latent", ())]
        every = int(document.get("every", 1))
        points *= every
        circle = np.exp(2j * np.pi * np.arange(points // 2 + 1) / points)

        def on_circle(text):
            expression = sympy.sympify(str(text), locals=parameters)
            return sympy.lambdify(sympy.Symbol("z"), expression, "math")(circle)

        parameters = {
            name: sympy.sympify(str(value))
            for name, value in document.get("parameters", {}).items()
        }
        n = len(modelled)
        H = np.zeros((len(circle), n, n), complex)
        for key, (source, target) in ends.items():
            H[:, modelled.index(target), modelled.index(source)] = on_circle(document["links"][key])
        white, shaping = np.eye(n), np.ones((len(circle), 1, n), complex)
        for name, noise in noises.items():
            k = modelled.index(name)
            white[k, k] = on_circle(noise.get("variance", 1))
            # Any root of a spectrum serves, as long as that noise is correlated with no other.
            root = np.sqrt(abs(on_circle(noise.get("spectrum", 1))))
            shaping[:, 0, k] = root * on_circle(noise.get("filter", 1))
        for key, text in document.get("covariance", {}).items():
            a, b = (modelled.index(name.strip()) for name in key.split("<->"))
            assert not any("spectrum" in noises.get(modelled[k], {}) for k in (a, b))
            white[a, b] = white[b, a] = on_circle(text)
        G = np.linalg.inv(np.eye(n) - H) * shaping
        G = G[:, [modelled.index(name) for name in self.nodes]]
        added = np.zeros(len(self.nodes))
        for name, sensor in document.get("sensors", {}).items():
            k = self.nodes.index(name)
            G[:, k] *= np.reshape(on_circle(sensor.get("filter", 1)), (-1, 1))
            added[k] = on_circle(sensor.get("variance", 0))
        spectrum = G @ white @ G.conj().mT + np.diag(added)
        # autocovariances[k, a, b] = E y_a(t) y_b(t - k), for k of either sign.
        self.autocovariances = np.fft.irfft(spectrum, axis=0)[::every]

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

    def least_margin(self, test, source, target):
        """The least margin of one test over all sets."""
        others = [node for node in self.nodes if node not in (source, target)]
        sets = (
            [
                [node for node, role in zip(others, roles, strict=True) if role == wanted]
                for wanted in ("present", "past")
            ]
            for roles in product(("present", "past", "absent"), repeat=len(others))
        )
        return min(self.margin(test, source, target, *one) for one in sets)

    def least_margins(self):
        """{(test, source, target): least margin}. Test 1 appears in both orders."""
        tests = product(("feedthrough", "delayed"), permutations(self.nodes, 2))
        return {(test, *ends): self.least_margin(test, *ends) for test, ends in tests}

    def _parse(self, signal):
        """The node's index and the delay of "y", "y/z" or "y/z^k"."""
        name, delayed, power = signal.partition("/z")
        return self.nodes.index(name), int(power.lstrip("^") or 1) if delayed else 0
