"""Sets of nodes as bit masks: node k is bit k."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Masks = NDArray[Any]
"""An array of masks: 64-bit integers where the nodes fit, Python integers beyond."""


def mask_of(nodes: Iterable[int]) -> int:
    mask = 0
    for node in nodes:
        mask |= 1 << int(node)
    return mask


def members(mask: int) -> Iterator[int]:
    """The nodes of a mask, in ascending order."""
    mask = int(mask)
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


@cache
def bits(size: int) -> Masks:
    """The mask of each single node, in the type that holds any set of `size` nodes."""
    singles = np.array([1 << node for node in range(size)], np.int64 if size < 63 else object)
    singles.flags.writeable = False
    return singles


def all_nodes(rows: int, size: int) -> Masks:
    """The mask of every node, so many times over."""
    return np.full(rows, (1 << size) - 1, bits(size).dtype)


def indicators(masks: Iterable[int], size: int) -> NDArray[np.bool_]:
    """One row of `size` truth values for each mask."""
    if isinstance(masks, np.ndarray) and masks.dtype == bits(size).dtype == np.int64:
        return masks[:, None] & bits(size) != 0
    width = size // 8 + 1
    packed = b"".join(int(mask).to_bytes(width, "little") for mask in masks)
    rows = np.frombuffer(packed, np.uint8).reshape(-1, width)
    return np.unpackbits(rows, axis=1, count=size, bitorder="little").view(np.bool_)
