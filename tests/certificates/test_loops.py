"""Format 3: the pools of `local` around the algebraic loops of a measured model."""

import json
from pathlib import Path

import pytest

import mdexact as mx
from tests.certificates.test_certify import confirmed
from tests.discovery.test_neighbourhoods import IRRELEVANT, LOOP, RELEVANT, drawn

OLD = Path(__file__).with_name("format-2-loop.json")
NEW = Path(__file__).with_name("format-3.json")
"""Both are of one model. Never write them again: they stand for the files that users keep."""


def test_each_format_is_confirmed_with_its_own_pools():
    old, new = mx.recheck(OLD), mx.recheck(NEW)
    assert ["a", "b"] in old.confirmed["feedthrough"] and "fewer sets" in str(old)
    assert ["a", "b"] not in new.confirmed["feedthrough"] and not new.notes


@pytest.mark.parametrize(
    ("path", "version", "problem"), [(OLD, 3, "not proved positive"), (NEW, 2, "not among those")]
)
def test_neither_passes_for_the_other(path, version, problem):
    certificate = json.loads(path.read_text(encoding="utf-8"))
    assert problem in mx.recheck(certificate | {"version": version}).problem


@pytest.mark.parametrize(
    ("links", "measurement", "search", "version"),
    [
        (LOOP, IRRELEVANT[0], "local", 3),
        (LOOP, IRRELEVANT[0], "blanket", 2),
        (LOOP, {}, "local", 1),
        (LOOP | {"e -> f": "0.5/z", "b -> b": 0.5}, IRRELEVANT[0], "local", 2),
        ({"a -> b": 0.5, "b -> a": 0.3}, IRRELEVANT[0], "local", 2),
    ],
)
def test_it_is_written_only_if_a_pool_differs(links, measurement, search, version):
    net = mx.LDIM(list("abefx"), links=links, **measurement)
    assert confirmed(net, search=search)["version"] == version


@pytest.mark.parametrize("seed", range(8))
def test_drawn_loops(seed):
    measurement = [{}, *RELEVANT][seed % 4]
    confirmed(drawn(seed, loop=True, **measurement), search="local", max_set=[None, 1][seed // 4])
