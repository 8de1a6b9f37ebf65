"""The realization that format 1 fixes. Stored certificates depend on it: it must never change.

    x(t+1) = shift x + feed y + drive w        loop y = read x + direct w        cov w = variances

docs/certificates.md defines the states and their order.
"""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from mdexact.algebra.exact.scalars import Scalar
from mdexact.certificates.checker.sets import Nodes
from mdexact.model.ldim import LDIM

Entries = dict[tuple[int, int], Scalar]
Taps = Sequence[Scalar]
_ZERO, _ONE = fmpq(0), fmpq(1)


class System:
    """A network without the states that the given pasts determine, which carry no error."""

    def __init__(self, net: LDIM, pasts: Nodes) -> None:
        self.states = 0
        self.entries: dict[str, Entries] = defaultdict(dict)
        for node, noise in enumerate(net.noise):
            b, a = noise.filter.delay_form()
            self.entries["loop"][node, node] = _ONE
            self.entries["direct"][node, node] = b[0]
            self.entries["variances"][node, node] = noise.variance
            self._add_chain("drive", node, a, {node: b})
        chains: dict[tuple[int, Taps, int | None], dict[int, Taps]] = defaultdict(dict)
        for source, target in sorted(net.links):
            b, a = net.links[source, target].delay_form()
            self.entries["loop"][target, source] = int(source == target) - b[0]
            if (source, target) in net.unstable_links:
                chains[source, a, target][target] = b
            elif source not in pasts:
                chains[source, a, None][target] = b
        for (source, poles, _), numerators in chains.items():
            self._add_chain("feed", source, poles, numerators)

    def _add_chain(self, inlet: str, column: int, a: Taps, numerators: dict[int, Taps]) -> None:
        """State k of a chain is its input through 1/a, k steps ago."""
        order, before = max(map(len, (a, *numerators.values()))) - 1, self.states - 1
        self.states += order
        for k in range(1, order + 1):
            if k == 1:
                self.entries[inlet][before + 1, column] = _ONE
            else:
                self.entries["shift"][before + k, before + k - 1] = _ONE
            self.entries["shift"][before + 1, before + k] = -_tap(a, k)
            for row, b in numerators.items():
                self.entries["read"][row, before + k] = _tap(b, k) - b[0] * _tap(a, k)


def _tap(taps: Taps, lag: int) -> Scalar:
    return taps[lag] if lag < len(taps) else _ZERO
