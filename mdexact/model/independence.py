"""The groups of outputs that share no state and no noise, and so are independent processes."""

from collections import defaultdict

from mdexact.algebra.exact.rational import ONE
from mdexact.model.loops import components
from mdexact.model.realization import Wiring


def independent_outputs(wiring: Wiring) -> list[int]:
    """A mask for each group. Any entry of a table joins its row to its column.

    Subsampling keeps the groups apart, since it only takes powers of block-diagonal matrices.
    """
    state, row = 0, wiring.states
    noise = row + wiring.size
    output = noise + wiring.noises if wiring.show else row
    outputs = range(output, output + len(wiring.outputs))
    joined = {(vertex, vertex): ONE for vertex in outputs}
    for table, first, second in (
        (wiring.shift, state, state),
        (wiring.feed, state, row),
        (wiring.drive, state, noise),
        (wiring.loop, row, row),
        (wiring.read, row, state),
        (wiring.direct, row, noise),
        (wiring.covariance, noise, noise),
        (wiring.show, output, row),
    ):
        for i, j in table:
            joined[first + i, second + j] = joined[second + j, first + i] = ONE
    masks: dict[int, int] = defaultdict(int)
    for group, edges in enumerate(components(joined)):
        for vertex, _ in edges:
            if vertex in outputs:
                masks[group] |= 1 << vertex - output
    return list(masks.values())
