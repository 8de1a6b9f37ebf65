"""A verdict (true, false or undecided) and its evidence."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal

from mdexact.display import Description, Shown, noted
from mdexact.errors import UndecidedError

EvidenceKind = Literal["structure", "algebra", "enclosure", "grid", "statistical"]
PROOFS = ("structure", "algebra", "enclosure")


class StandIn(float):
    """A float for a margin whose digits it does not have. It prints as what is known instead."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def __format__(self, specification: str) -> str:
        return self.text


@dataclass(frozen=True)
class Evidence:
    kind: EvidenceKind
    detail: str
    enclosure: tuple[float, float] | None = None
    """Bounds on the margin, rounded outwards."""
    tiny: Decimal | None = None
    """The margin, if it is below the range of doubles."""
    rough: bool = False
    """Whether the limits on precision left the margin with fewer than six digits."""

    def stated(self, margin: float) -> float:
        """The margin as a float that prints no wrong digit."""
        stand_in = StandIn(margin)
        if self.rough and self.enclosure:
            low, high = (
                Context(6, rounding).create_decimal(end)
                for end, rounding in zip(self.enclosure, (ROUND_FLOOR, ROUND_CEILING), strict=True)
            )
            stand_in.text = f"{low:g} to {high:g}"
        elif self.tiny:
            stand_in.text = f"{self.tiny.normalize(Context(6)):g}"
        else:
            return margin
        return stand_in

    def to_dict(self) -> dict[str, Any]:
        bounds = {"enclosure": list(self.enclosure)} if self.enclosure else {}
        return {"kind": self.kind, "detail": self.detail, **bounds}


def margin_text(margin: float) -> dict[str, str]:
    """For `to_dict`: what is known of a margin whose float only stands in for it."""
    return {"margin_text": margin.text} if isinstance(margin, StandIn) else {}


@dataclass(frozen=True, repr=False)
class Verdict(Shown):
    """True or false under `bool()`, which raises if the verdict is undecided.

    >>> verdict = mx.separated(mx.LDIM(links={"a -> b": "1/z"}), "b", "a/z")
    >>> verdict.value, verdict.proved, round(verdict.margin, 6)
    (False, True, 0.5)
    """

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
    denial: str = "the margin is not zero"
    """What holds if `statement` is false."""
    notes: tuple[str, ...] = ()

    @property
    def decided(self) -> bool:
        return self.value is not None

    @property
    def proved(self) -> bool:
        return self.decided and self.evidence.kind in PROOFS

    @property
    def summary(self) -> str:
        """The value, with what was found to hold."""
        if self.value is None:
            return f"Undecided whether {self.statement}"
        found = self.statement if self.value else self.denial
        return f"{self.value}, because {'generically ' * self.generic}{found}"

    def __bool__(self) -> bool:
        if self.value is None:
            raise UndecidedError(f"{self.summary}: {self.evidence.detail}.")
        return self.value

    def to_dict(self) -> dict[str, Any]:
        generic = {
            "generic": True,
            "condition": None if self.condition is None else str(self.condition),
        }
        return {
            "statement": self.statement,
            "value": self.value,
            "summary": self.summary,
            "margin": None if math.isnan(self.margin) else self.margin,
            **margin_text(self.margin),
            "evidence": self.evidence.to_dict(),
            **noted(self.notes),
        } | (generic if self.generic else {})

    def describe(self) -> Description:
        evidence, known = self.evidence, self.generic and str(self.condition) != "False"
        entries = [
            ("Evidence", f"{evidence.kind}, {'a proof' if self.proved else 'not a proof'}"),
            ("Detail", evidence.detail),
            ("Margin", None if math.isnan(self.margin) else self.margin),
            ("Can change only if", self.condition if known else None),
        ]
        bounds = [f"The margin lies in {list(evidence.enclosure)}."] if evidence.enclosure else []
        return Description(self.summary, bounds, entries, self.notes)
