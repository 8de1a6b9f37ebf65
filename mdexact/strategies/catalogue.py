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
    """A strategy for networks that meet the paper's hypotheses.

    They shrink towards few nodes, few links, white noise, and the links 1 and 1/z.

    Args:
        min_nodes, max_nodes: By default, 2 and 6.
        options: `density` is the chance of each link, and `max_order` (2) the highest degree of a
            filter. False for `feedback`, `feedthrough`, `iir` or `coloured_noise` rules that out.
            True for `latent`, `covariance`, `sensors` or `every` adds that key, and so leaves the
            paper's setting. So do `continuous`, for links in s, and `integrators`, for a control
            loop with a pole on the unit circle.

    >>> from hypothesis import find
    >>> net = find(mx.strategies.ldims(min_nodes=3), lambda _: True)
    >>> len(net.nodes)
    3
    """
    return _networks("ldims", None, min_nodes=min_nodes, max_nodes=max_nodes, **options)


def cancellations(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """A strategy for networks that meet the hypotheses and hold an exact cancellation.

    Args:
        kind: "paths", "feedthrough", "collider", "confounder", "irrational" or "blanket".
        options: Those of `ldims`.

    >>> from hypothesis import find
    >>> net = find(mx.strategies.cancellations("paths"), lambda _: True)
    >>> bool(mx.compare(net).differences)
    True
    """
    return _networks("cancellations", kind, **options)


def near_cancellations(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """A strategy like `cancellations`, with one link off by a relative 1e-3 to 1e-20.

    Args:
        kind, options: As for `cancellations`.

    >>> from hypothesis import find
    >>> net = find(mx.strategies.near_cancellations("paths"), lambda _: True)
    >>> net.hypotheses.hold
    True
    """
    return _networks("near_cancellations", kind, **options)


def near_circle(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """A strategy for networks that meet the hypotheses, with a root 1e-2 to 1e-6 from |z| = 1.

    Args:
        kind: "self-loop", "noise-zero", "noise-pole", "link-pole" or "loop".
        options: Those of `ldims`.

    >>> from hypothesis import find
    >>> net = find(mx.strategies.near_circle("loop"), lambda _: True)
    >>> net.hypotheses.hold
    True
    """
    return _networks("near_circle", kind, **options)


def troublesome(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """A strategy that mixes `cancellations`, `near_cancellations` and `near_circle`.

    Args:
        kind, options: As for those three.

    >>> from hypothesis import find
    >>> net = find(mx.strategies.troublesome(), lambda _: True)
    >>> net.hypotheses.hold
    True
    """
    return _networks("troublesome", kind, **options)


def broken(kind: str | None = None, **options: Any) -> SearchStrategy[LDIM]:
    """A strategy for stable networks that break one hypothesis alone.

    Args:
        kind, options: "recursive", "causal" or "well_posed", and the options of `ldims`.

    >>> from hypothesis import find
    >>> net = find(mx.strategies.broken("recursive"), lambda _: True)
    >>> net.hypotheses.hold
    False
    """
    return _networks("broken", kind, **options)


def refused(kind: str | None = None, **options: Any) -> SearchStrategy[Document]:
    """A strategy for documents that `LDIM(**document)` must refuse, each for one fault.

    Args:
        kind: What is lacking: "detectable" (a noise vanishes on the circle), "stable", "proper"
            (a link uses the future) or "solvable" (I - H(∞) is singular).
        options: Those of `ldims`.

    >>> from hypothesis import find
    >>> document = find(mx.strategies.refused("stable"), lambda _: True)
    >>> mx.LDIM(**document)
    Traceback (most recent call last):
    ModelError: ...
    """
    return strategy(Family.of("refused", kind, **options).document, "refused")


def _networks(name: str, kind: str | None, /, **options: Any) -> SearchStrategy[LDIM]:
    family = Family.of(name, kind, **options)
    return strategy(lambda choose: LDIM(**family.document(choose)), name)
