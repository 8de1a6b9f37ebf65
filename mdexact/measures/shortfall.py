"""By how much the mean of Geweke's spectrum falls short of his measure in time, and why."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

from mdexact.display import Description, Shown

_ZEROS_NAMED = 4


@dataclass(frozen=True, repr=False)
class Shortfall(Shown):
    """The measure in time less the mean over all frequencies. It is never negative."""

    value: float
    enclosure: tuple[float, float]
    falls_short: bool | None
    """Proved. None if a zero lies too near the circle to tell, as when it is on it."""
    zeros: tuple[complex, ...] = ()
    """Approximately, the zeros of det(G V) on the targets that lie outside the unit circle."""

    @property
    def reason(self) -> str:
        subject = "The mean over frequencies"
        if self.falls_short is False:
            return f"{subject} equals the measure in time."
        if self.falls_short is None:
            return (
                f"{subject} is within {self.enclosure[1]:.2g} of the measure in time. Whether they "
                "are equal is undecided: the target's own part has a zero on or next to the circle."
            )
        named = [
            f"{zero:.4g}" if abs(math.sin(cmath.phase(zero))) > 1e-9 else f"{zero.real:.4g}"
            for zero in self.zeros[:_ZEROS_NAMED]
        ]
        where = f" (z = {', '.join(named)}{', …' * (len(self.zeros) > len(named))})" * any(named)
        return (
            f"{subject} falls short of the measure in time by {self.value:.6g}, because the filter "
            "from the target's own innovation to its error without the source is not minimum "
            f"phase: each zero outside the unit circle{where} takes off ln|z|²."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "value": self.value,
            "enclosure": list(self.enclosure),
            "falls_short": self.falls_short,
            "zeros": [[zero.real, zero.imag] for zero in self.zeros],
        }

    def describe(self) -> Description:
        return Description(self.reason)
