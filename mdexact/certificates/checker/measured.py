"""The realization that format 2 fixes. Stored certificates depend on it: it must never change.

It is that of format 1, with correlated noises, and then a row, a noise and a chain for each sensor.
A model without the keys of format 2 gets nothing more. docs/certificates.md defines the order.
"""

from flint import fmpq

from mdexact.certificates.checker.sets import Nodes
from mdexact.certificates.checker.system import System
from mdexact.model.ldim import LDIM


class MeasuredSystem(System):
    """One step of the model and its sensors. `pasts` are numbered as the observed nodes are."""

    def __init__(self, net: LDIM, pasts: Nodes) -> None:
        # A past that is seen through a sensor, or with gaps, determines no state.
        known = {net.observed_indices[node] for node in pasts} - net.sensors.keys()
        super().__init__(net, frozenset(known if net.every == 1 else ()))
        for (i, j), covariance in net.covariance.items():
            self.entries["variances"][i, j] = self.entries["variances"][j, i] = covariance
        row_of = {node: row for row, node in enumerate(sorted(net.sensors), start=len(net.nodes))}
        for node, row in row_of.items():
            b, a = net.sensors[node].filter.delay_form()
            self.entries["loop"][row, row] = self.entries["direct"][row, row] = fmpq(1)
            self.entries["loop"][row, node] = -b[0]
            self.entries["variances"][row, row] = net.sensors[node].variance
            self._add_chain("feed", node, a, {row: b})
        self.size = len(net.nodes) + len(row_of)
        """The rows of y, and the noises."""
        self.outputs = [row_of.get(node, node) for node in net.observed_indices]
        """The row of each observed node."""
