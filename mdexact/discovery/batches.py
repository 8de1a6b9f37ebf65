"""Single questions, gathered into the batches that a source takes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from mdexact.discovery.questions import Part, Questions
from mdexact.model.nodesets import all_nodes, members


def given_all_pasts(
    part: Part, size: int, asked: Iterable[tuple[int, int, int]]
) -> Iterator[Questions]:
    """One question for each source, target and mask of presents."""
    by_width = defaultdict(list)
    for source, target, presents in asked:
        by_width[presents.bit_count()].append((source, target, *members(presents)))
    for rows in by_width.values():
        table = np.array(rows, np.intp)
        pasts = all_nodes(len(table), size)
        yield Questions(part, size, table[:, 0], table[:, 1], pasts, table[:, 2:], table[:, :0])
