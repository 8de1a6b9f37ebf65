"""An answer, and what stands behind it."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from mdexact.display import Shown
from mdexact.errors import UndecidedError

EvidenceKind = Literal["structure", "algebra", "enclosure", "grid", "statistical"]
PROOFS = ("structure", "algebra", "enclosure")


@dataclass(frozen=True)
class Evidence:
    kind: EvidenceKind
    detail: str
    enclosure: tuple[float, float] | None = None
    """Bounds on the margin, rounded outwards."""

    def to_dict(self) -> dict[str, Any]:
        bounds = {"enclosure": list(self.enclosure)} if self.enclosure else {}
        return {"kind": self.kind, "detail": self.detail, **bounds}


@dataclass(frozen=True)
class Verdict(Shown):
    """True or false under `bool()`, which raises if the verdict is undecided."""

    value: bool | None
    evidence: Evidence
    margin: float
    """1 - error with / error without, for the values in question. It decides nothing."""
    statement: str = "the margin is zero"
    generic: bool = False
    """Whether it is proved for almost all admissible values of the free parameters, not for all.
    A margin that depends on them is NaN."""
    condition: Any = None
    """Polynomial equations in SymPy. A generic verdict can change only where they hold. None if
    they are out of reach."""

    @property
    def decided(self) -> bool:
        return self.value is not None

    @property
    def proved(self) -> bool:
        return self.decided and self.evidence.kind in PROOFS

    def __bool__(self) -> bool:
        if self.value is None:
            raise UndecidedError(f"Undecided whether {self.statement}: {self.evidence.detail}.")
        return self.value

    def to_dict(self) -> dict[str, Any]:
        generic = {
            "generic": True,
            "condition": None if self.condition is None else str(self.condition),
        }
        return {
            "statement": self.statement,
            "value": self.value,
            "margin": None if math.isnan(self.margin) else self.margin,
            "evidence": self.evidence.to_dict(),
        } | (generic if self.generic else {})

    def __repr__(self) -> str:
        word = "Undecided" if self.value is None else self.value
        text = f"{self.statement}; by {self.evidence.kind}: {self.evidence.detail}"
        if not self.generic:
            return f"<{word}: {text}>"
        known = self.condition is not None and str(self.condition) != "False"
        return f"<{word}, generically: {text}{f'; it can change only if {self.condition}' * known}>"
