"""Large results keep their sets compactly, and still mean the same."""

import json

import numpy as np
import pytest

import mdexact as mx
from mdexact.discovery.tables import Shared


@pytest.mark.parametrize("size", [100, 101])
def test_a_set_of_most_nodes_is_written_as_the_rest_above_100_nodes(size):
    links = {f"y{k} -> y{k + 1}": "0.5/z" for k in range(size - 1)}
    net = mx.LDIM(links=links)
    found = mx.reconstruct(net, search="local")
    test = found.test("delayed", "y7", "y8")
    others = tuple(node for node in found.nodes if node not in ("y7", "y8"))
    assert test.past == others and len(test.past) == size - 2 and test.past[-1] == others[-1]
    assert test.given == [f"{node}/z" for node in (*others, "y8")]
    assert mx.separated(net, "y8", "y7/z", test.given).margin == pytest.approx(test.margin)
    written = json.loads(json.dumps(test.to_dict()))
    sets = {key: value for key, value in written.items() if key.startswith("past")}
    assert sets == ({"past": list(others)} if size == 100 else {"past_all_except": ["y7", "y8"]})


def test_a_shared_table_acts_as_an_array_of_objects():
    rng = np.random.default_rng(0)
    shared, plain = Shared(40, 0), np.zeros((40, 40), object)
    for _ in range(30):
        at = tuple(rng.integers(40, size=(2, 25)))
        shared[at] = plain[at] = rng.integers(2000, size=25).astype(object) << 70
        shared[3, 4] = plain[3, 4] = int(rng.integers(9))
        where, column = rng.random((40, 40)) < 0.02, rng.integers(9, size=(40, 1)).astype(object)
        shared.fill(column, where)
        np.copyto(plain, column, where=where)
        assert (shared[:] == plain).all() and shared[3, 4] == plain[3, 4]
