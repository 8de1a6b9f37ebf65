"""The parts of a network in continuous time: stable, proper in s, and with a bound on their gain.

A node has dynamics of its own, of first or second order. Its noise and most links into it pass
through them, as the forces on a mass do, so such a node holds all of its own state.
"""

from collections.abc import Sequence

from flint import fmpq

from mdexact.algebra.exact.rational import ONE, Z
from mdexact.strategies.choices import Choices
from mdexact.strategies.networks import GAINS, VARIANCES, Link, Parts, Source
from mdexact.strategies.options import Options

S = Z
"""A rational function does not know the name of its variable."""
RATES = tuple(map(fmpq, ("1", "2", "1/2", "3", "1/4", "5")))
_DAMPINGS = tuple(map(fmpq, ("1/2", "1", "1/4", "2", "1/10")))


class ContinuousParts(Parts):
    def __init__(self, choose: Choices, options: Options) -> None:
        super().__init__(choose, options)
        self._own: dict[int, Link] = {}

    def link(self, target: int, instant: bool = True) -> Link:
        choose, gain = self.choose, self.choose.pick(GAINS)
        if instant and self.options.feedthrough and choose.chance(0.25):
            shape = self._lead() if choose.chance(0.4) else Link(ONE, 1.0)
        else:
            shape = self._dynamics(target)
        return Link(shape.function * gain, shape.bound * abs(float(gain)))

    def noises(self, nodes: Sequence[int]) -> dict[int, Source]:
        """Every node needs a filter, since white noise has no value to sample."""
        return {
            node: Source(self._dynamics(node).function, self.choose.pick(VARIANCES))
            for node in nodes
        }

    def _dynamics(self, node: int) -> Link:
        """Most often the node's own."""
        if node not in self._own:
            self._own[node] = self._lag()
        return self._lag() if self.choose.chance(0.2) else self._own[node]

    def _lag(self) -> Link:
        """A low-pass filter that is 1 at s = 0."""
        rate = self.choose.pick(RATES)
        if self.options.max_order < 2 or not self.choose.chance(0.3):
            return Link(ONE * rate / (S + rate), 1.0)
        damping = self.choose.pick(_DAMPINGS)
        function = ONE * rate**2 / (S**2 + S * (2 * damping * rate) + rate**2)
        return Link(function, max(1.0, 0.75 / float(damping)))

    def _lead(self) -> Link:
        """A filter with feedthrough, whose zero may lie on either side of the axis."""
        zero, rate = self.choose.pick(GAINS), self.choose.pick(RATES)
        return Link((S + zero) / (S + rate), max(1.0, abs(float(zero / rate))))
