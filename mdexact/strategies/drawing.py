"""Seeded networks outside a test.

Hypothesis favours tiny examples and repeats them, which suits a test and not a survey. Here the
same recipes run on a seeded generator, the sizes take turns, and a repeat is drawn again.
"""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from mdexact.errors import require_known, whole_number
from mdexact.model.ldim import LDIM
from mdexact.strategies.choices import Choices
from mdexact.strategies.families import NAMES, Family
from mdexact.strategies.networks import Document

_ATTEMPTS = 50
"""Draws before a repeat is accepted: narrow options may allow only a few networks."""
_FAMILIES = ("mixed", *(name for name in NAMES if name != "refused"))


class Draws:
    """`count` documents. The first k are the same whatever the count."""

    def __init__(self, count: int, seed: int, family: str, /, **options: Any) -> None:
        require_known("family", family, _FAMILIES)
        self.count = whole_number("The number of networks", count, 1)
        self.seed = whole_number("The seed", seed, 0)
        names = ["ldims"] * 3 + ["troublesome"] if family == "mixed" else [family]
        self._families = [Family.of(name, **options) for name in names]
        self.sizes = self._families[0].options.sizes
        self._seen: set[bytes] = set()

    @property
    def distinct(self) -> int:
        """How many of the documents drawn so far differ."""
        return len(self._seen)

    def family(self, index: int) -> Family:
        """Each size meets each family in turn."""
        return self._families[sum(divmod(index, len(self.sizes))) % len(self._families)]

    def __iter__(self) -> Iterator[Document]:
        self._seen.clear()
        for index in range(self.count):
            choose = Choices(f"{self.seed} {index}")
            for _ in range(_ATTEMPTS):
                document = self.family(index).document(choose, self.sizes[index % len(self.sizes)])
                digest = blake2b(repr(document).encode(), digest_size=12).digest()
                if digest not in self._seen:
                    break
            self._seen.add(digest)
            yield document


def sample(count: int, seed: int = 0, family: str = "ldims", **options: Any) -> list[LDIM]:
    """Draw networks without Hypothesis, spread evenly over the sizes, without needless repeats.

    Args:
        count, seed: How many, and the seed that fixes them.
        family, options: A strategy's name and options, or "mixed": one troublesome network in four.
    Returns: A list of models.

    >>> [len(net.nodes) for net in mx.strategies.sample(2, min_nodes=3, max_nodes=3)]
    [3, 3]
    """
    return [LDIM(**document) for document in Draws(count, seed, family, **options)]
