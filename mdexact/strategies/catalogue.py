"""The Hypothesis strategies. They draw structure, never a seed, and filter nothing.

The troublesome ones take `min_nodes`, `max_nodes` and `density`, and a `kind` to draw only that.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mdexact.model.ldim import LDIM
from mdexact.strategies.choices import strategy
from mdexact.strategies.families import Family
from mdexact.strategies.networks import Document

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def ldims(
    min_nodes: int | None = None, max_nodes: int | None = None, **options: Any
) -> SearchStrategy[LDIM]:
    """Networks that meet the paper's hypotheses, by default of 2 to 6 nodes.

    `density` is the chance of each link, and `max_order` (2) the highest degree of a link or noise
    filter. Setting `feedback`, `feedthrough`, `iir` or `coloured_noise` to False rules that out.

    They shrink towards few nodes, few links, white noise, and the links 1 and 1/z.
    """
    return _networks("ldims", None, min_nodes=min_nodes, max_nodes=max_nodes, **options)


def cancellations(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """Networks that meet the hypotheses and hold an exact cancellation.

    Kinds: "paths", "feedthrough", "collider", "confounder", "irrational" and "blanket".
    """
    return _networks("cancellations", kind, **options)


def near_cancellations(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """As `cancellations`, with one link off by a relative 1e-3 to 1e-20."""
    return _networks("near_cancellations", kind, **options)


def near_circle(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """Networks that meet the hypotheses, with a root 1e-2 to 1e-6 from the unit circle.

    Kinds: "self-loop", "noise-zero", "noise-pole", "link-pole" and "loop".
    """
    return _networks("near_circle", kind, **options)


def troublesome(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """Any of `cancellations`, `near_cancellations` and `near_circle`."""
    return _networks("troublesome", kind, **options)


def broken(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """Stable networks that break one hypothesis alone: "recursive", "causal" or "well_posed"."""
    return _networks("broken", kind, **options)


def refused(kind: str | None = None, **options: Any) -> SearchStrategy[Document]:
    """Documents that `LDIM(**document)` must refuse, each for one fault.

    The kind names what is lacking: "detectable" (a noise vanishes on the circle), "stable",
    "proper" (a link uses the future) or "solvable" (I - H(∞) is singular).
    """
    return strategy(Family.of("refused", kind, **options).document, "refused")


def _networks(name: str, kind: str | None, /, **options: Any) -> SearchStrategy[LDIM]:
    family = Family.of(name, kind, **options)
    return strategy(lambda choose: LDIM(**family.document(choose)), name)
