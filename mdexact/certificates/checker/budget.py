"""One bound on the work that a certificate may ask for, whatever its size."""

from mdexact.algebra.exact.scalars import Scalar
from mdexact.certificates.checker.measured import MeasuredSystem
from mdexact.errors import LimitError
from mdexact.model.ldim import LDIM

WORK = 2e9
"""The units of work of one certificate. An elimination of order k on short numbers takes k³."""


class Budget:
    def __init__(self, net: LDIM) -> None:
        self._net, self._spent = net, 0.0

    def spend(self, operations: float, bits: float) -> None:
        """Count operations on numbers of so many bits, or refuse before they are done."""
        self._spent += operations * max(1, bits / 128) ** 1.5
        if self._spent > WORK:
            raise LimitError(
                f"The proofs take more than a certificate's limit of {WORK:.0e} units of work. "
                "Choose a search or max_set with fewer sets, or a smaller model with fewer digits."
            )

    def spend_on_equation(self, system: MeasuredSystem, bits: int) -> None:
        """Closing the loops adds up the digits of the feedthroughs, and so does each step."""
        longest = max(height(x) for part in system.entries.values() for x in part.values())
        closing = sum(map(height, system.entries["loop"].values()))
        order = max(system.states + system.size, 40)
        self.spend(order**3, bits + self._net.every * (longest + closing / 8))


def height(scalar: Scalar) -> int:
    """The bits of a rational number. Others are enclosed, at the precision of their equation."""
    return scalar.height_bits() if hasattr(scalar, "height_bits") else 0
