"""The result of a sweep: the margins along a range, and the values where something changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mdexact.arrays import Floats
from mdexact.display import Drawn

Test = tuple[str, str, str]
"""("feedthrough" or "delayed", source, target)."""


@dataclass(frozen=True)
class Change:
    """A value at which the graph differs from that beside it, or where admissibility changes."""

    kind: Literal["graph", "admissibility"]
    value: float
    exact: Any
    """The value in SymPy, or None if only its enclosure is known."""
    enclosure: tuple[float, float]
    detail: str
    lost: tuple[Test, ...] = ()
    gained: tuple[Test, ...] | None = ()
    """None where the rest of the graph at this value was not computed."""
    proved: bool = True

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "exact": None if self.exact is None else str(self.exact),
            "enclosure": list(self.enclosure),
            "lost": list(map(list, self.lost)),
            "gained": None if self.gained is None else list(map(list, self.gained)),
        }


@dataclass(frozen=True)
class Stretch:
    """A part of the range, and its graph apart from the changes within it."""

    low: float
    high: float
    links: tuple[Test, ...] | None
    """None where the values give no model."""
    refusal: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"links": None if self.links is None else list(map(list, self.links))}


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Drawn):
    """What MD finds as one parameter moves."""

    parameter: str
    search: str
    values: Floats
    margins: Mapping[Test, Floats]
    """The least margin of each test at `values`; NaN where they give no model."""
    stretches: tuple[Stretch, ...]
    changes: tuple[Change, ...]
    complete: bool
    """Whether it is proved that the graph changes nowhere else. Admissibility never does."""
    notes: tuple[str, ...]
    margin_texts: Mapping[Test, Mapping[int, str]] = field(default_factory=dict)
    """What is known of each margin whose float only stands in for it, by its index in `values`."""

    def to_dict(self) -> dict[str, Any]:
        texts = {
            test: {"margin_texts": [known.get(k) for k in range(len(self.values))]}
            for test, known in self.margin_texts.items()
        }
        margins = [
            {"test": test, "source": source, "target": target}
            | {"margins": [None if np.isnan(margin) else margin for margin in row.tolist()]}
            | texts.get((test, source, target), {})
            for (test, source, target), row in self.margins.items()
        ]
        return {
            "parameter": self.parameter,
            "range": [self.stretches[0].low, self.stretches[-1].high],
            "search": self.search,
            "changes": [change.to_dict() for change in self.changes],
            "complete": self.complete,
            "stretches": [stretch.to_dict() for stretch in self.stretches],
            "notes": list(self.notes),
            "values": self.values.tolist(),
            "tests": margins,
        }

    def __repr__(self) -> str:
        places = ", ".join(f"{change.value:.12g}" for change in self.changes) or "no value"
        status = "proved complete" if self.complete else "not proved complete"
        return f"<Sweep of {self.parameter}: changes at {places}; {status}>"
