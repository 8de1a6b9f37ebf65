"""How a margin is reported: with six right digits, or else as what is known of it."""

import math
import sys
from decimal import Decimal

from flint import arb

from mdexact.algebra.enclosures.ladder import is_sharp
from mdexact.oracle.verdict import Evidence, EvidenceKind, Verdict


def positive(margin: arb, kind: EvidenceKind, detail: str) -> Verdict:
    """The verdict on a margin that is proved not to be zero, and lies in this ball."""
    low, high = bounds(margin)
    sharp = is_sharp(margin)
    value = max(float(margin) if sharp else (low + high) / 2, math.ulp(0))
    beyond = sharp and value < sys.float_info.min
    tiny = Decimal(margin.mid().str(9, radius=False)) if beyond else None
    evidence = Evidence(kind, detail, (low, high), tiny, rough=not sharp)
    return Verdict(False, evidence, evidence.stated(value))


def enclosed(margin: arb) -> Verdict:
    """The same, where the ball itself is the proof."""
    text = f"{margin.mid().str(6, radius=False)} ± {margin.rad().str(2, radius=False)}"
    return positive(margin, "enclosure", f"the margin is {text}")


def bounds(margin: arb) -> tuple[float, float]:
    """Floats round a margin, which lies in [0, 1] whatever the ball says."""
    if not margin.is_finite():
        return 0.0, 1.0
    low, high = float(margin.lower()), float(margin.upper())
    return max(math.nextafter(low, -1), 0.0), min(math.nextafter(high, 2), 1.0)
