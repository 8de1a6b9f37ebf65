"""Tampering: whatever is changed, the checker rejects it, refuses it, or confirms a true claim."""

import copy
import json
import random
from functools import reduce
from itertools import permutations, product
from operator import getitem
from pathlib import Path

import pytest
from flint import fmpq, fmpz, fmpz_mat

import mdexact as mx
from mdexact.certificates.checker import matrices, sets
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.document import Rejected, digest
from mdexact.certificates.checker.enclosure import Encloser
from mdexact.certificates.checker.margins import Covariances
from mdexact.certificates.checker.recheck import named_set
from mdexact.certificates.checker.separation import Graph
from mdexact.certificates.equations import Equations
from mdexact.model.signals import Prediction, Signal
from mdexact.oracle.exact import ExactOracle
from tests.cases import network
from tests.networks import random_document

STORED = Path(__file__).with_name("format-1.json")
"""Written by the first release. Never write it again: it stands for the files that users keep."""


@pytest.fixture
def stored():
    return json.loads(STORED.read_text(encoding="utf-8"))


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(certificate, path, value=None, delete=False):
    certificate = json.loads(json.dumps(certificate))
    parent = reduce(getitem, path[:-1], certificate)
    if delete:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return certificate


def accepted(certificate):
    try:
        return bool(mx.recheck(certificate))
    except mx.Error:
        return False


def find(certificate, **keys):
    return next(test for test in certificate["tests"] if keys.items() <= test.items())


def test_format_1_stays_readable(stored):
    report = mx.recheck(STORED)
    assert report.confirmed["feedthrough"] == [["y1", "y2"], ["y1", "y3"]]
    assert {test["evidence"] for test in stored["tests"]} == {"structure", "enclosure", "algebra"}


def assert_harmless(stored, certificate, path):
    """The changed part still says something true, as the solver's own ladder finds."""
    net = mx.LDIM(**stored["model"])
    if path == ("version",):  # Format 2 holds all that format 1 does.
        assert certificate["version"] == 2
        return
    assert path[0] in ("equations", "tests")
    entry = certificate[path[0]][path[1]]
    if path[0] == "equations":
        pasts = frozenset(map(net.index, entry["pasts"]))
        found = Encloser(net, Budget(net)).enclose(pasts, entry)
        for node in pasts:
            error = (
                ExactOracle(net).error(prediction(node, pasts, frozenset()), 320) * 2**found.unit
            )
            assert found[node, node][0][0] < error < found[node, node][0][1]
    elif path[2] == "witness":
        assert path[-1] == "high"
    else:
        assert path[2] in ("present", "past")
        test = sets.Test(entry["test"], net.index(entry["source"]), net.index(entry["target"]))
        fewer, more = (prediction(test.target, *s) for s in test.sides(named_set(net, entry)))
        assert float(ExactOracle(net).margin(fewer, more, 128)) == pytest.approx(entry["margin"])


def prediction(target, pasts, presents):
    return Prediction(Signal(target), frozenset(Signal(node, 1) for node in pasts), presents)


def test_every_single_change_is_caught_or_harmless(stored):
    """Only the name of another set that proves the same, or a bound that still holds, may pass."""
    rng = random.Random(0)
    for path, value in list(places(stored))[1:]:
        if path[0] == "equations" and len(path) > 4 and rng.random() < 0.8:
            continue
        if isinstance(value, bool):
            edits = [not value]
        elif isinstance(value, int | float):
            edits = [value + 1, value * 1.001 + 1e-9]
        elif isinstance(value, str) and value.lstrip("-").replace("/", "").isdigit():
            edits = [str(fmpq(value) + (2**50 if path[0] == "equations" else 1))]
        else:
            edits = ["y4" if value != "y4" else "y1"]
        tampered = [changed(stored, path, edit) for edit in [*edits, rng.choice([-1, {"a": []}])]]
        for certificate in *tampered, changed(stored, path, delete=True):
            if accepted(certificate):
                assert_harmless(stored, certificate, path)


def test_a_changed_model(stored):
    stored["model"]["links"]["y2 -> y3"] = "(1 + 1e-30)/z"
    assert "model was changed" in mx.recheck(stored).problem
    stored["model_sha256"] = digest(stored["model"])
    assert "error is correlated" in mx.recheck(stored).problem
    stored["model"]["links"]["y2 -> y3"] = "1.001/z"
    stored["model_sha256"] = digest(stored["model"])
    assert "bound does not hold" in mx.recheck(stored).problem


def test_another_model(stored):
    model = copy.deepcopy(stored["model"])
    model["nodes"].reverse()
    assert mx.recheck(stored, mx.LDIM(**model))
    model["noise"]["y1"] = {"variance": 2}
    assert "another model" in mx.recheck(stored, mx.LDIM(**model)).problem


def test_a_missing_subset_is_named(stored):
    for index, equation in enumerate(stored["equations"]):
        problem = mx.recheck(changed(stored, ("equations", index), delete=True)).problem
        assert f"{{{', '.join(equation['pasts'])}}} is missing" in problem


def test_a_narrow_search_cannot_pass_for_a_wide_one():
    """The full past finds y1 -> y3, which a smaller set separates."""
    certificate = mx.certify(network("FN_paths_strictly_causal"), search="full-past").to_dict()
    certificate["search"] = "exhaustive"
    assert "is missing" in mx.recheck(certificate).problem
    net = network("FN_paths_strictly_causal")
    every = set(map(frozenset, [[0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]]))
    equations = Equations(net, every, Budget(net))
    for pasts in every:
        equations.refine(pasts)
    certificate["equations"] = list(equations.entries.values())
    certificate["tests"].sort(key=lambda test: (test["source"], test["target"]) != ("y1", "y3"))
    assert "y1 -> y3, the margin is not proved positive" in mx.recheck(certificate).problem


@pytest.mark.parametrize("name", ["benchmark", "unstable_link", "FN_collider", "weak_link"])
def test_no_verdict_can_be_turned_even_with_its_graph(name):
    certificate = mx.certify(network(name)).to_dict()
    for index, test in enumerate(certificate["tests"]):
        link = not test["link"]
        evidence = "enclosure" if link else "structure"
        turned = {"link": link, "margin": 0.1 * link, "evidence": evidence, "witness": None}
        forged = changed(certificate, ("tests", index), test | turned)
        assert not mx.recheck(forged)
        links = [(t["test"], [t["source"], t["target"]]) for t in forged["tests"] if t["link"]]
        forged["feedthrough"] = instant = [pair for kind, pair in links if kind == "feedthrough"]
        forged["delayed"] = [pair for _, pair in links if sorted(pair) not in instant]
        assert f"{test['test']} test of {test['source']}" in mx.recheck(forged).problem


def test_a_filter_must_be_stable_and_do_without_the_source(stored):
    witness = find(stored, evidence="algebra")["witness"]
    field = witness["field"]
    other_root = -fmpq(field["modulus"][1])
    low, high = (str(other_root - fmpq(field[end])) for end in ("high", "low"))
    witness["field"] = field | {"low": low, "high": high}
    assert "not stable" in mx.recheck(stored).problem
    witness["field"] = field
    witness["numerators"]["y2"] = [["1"]]
    assert "not given" in mx.recheck(stored).problem


def test_bounds_hold_the_closed_form_and_cannot_be_swapped():
    """The noise 1 + 2/z has innovations of variance 4. P = 0 solves the same Riccati equation."""
    net, pasts = mx.LDIM(nodes=["a"], noise={"a": {"filter": "1 + 2/z"}}), frozenset([0])

    def enclosure(gain, lower, upper):
        values = {"gain": gain, "lower": lower, "upper": upper}
        matrices = {
            name: {"exponent": -20, "rows": [[str(round(value * 2**20))]]}
            for name, value in values.items()
        }
        return Encloser(net, Budget(net)).enclose(pasts, {"bits": 30, **matrices})

    found = enclosure(0.25, 0.749, 0.751)
    low, high = found[0, 0][0]
    assert low < 4 << found.unit < high
    for false in (0.25, 0.751, 0.752), (0.25, 0.748, 0.749), (1, 0.749, -0.001), (0.25, -1, 0.751):
        with pytest.raises(Rejected):
            enclosure(*false)


def every_set(search, test):
    return [sets.given_of(pasts, mask) for pasts, masks in search.groups(test) for mask in masks]


def test_rounded_pivots_enclose_ratios_of_minors():
    rng, budget = random.Random(1), Budget(mx.load("fig4"))
    for _ in range(40):
        root = fmpz_mat([[rng.randint(-3, 3) for _ in range(5)] for _ in range(5)])
        rows = [[int(x) for x in row] for row in (root * root.transpose()).tolist()]
        rows = [[x + (i == j) for j, x in enumerate(row)] for i, row in enumerate(rows)]
        found = Covariances(rows, rows, 0, budget)
        for target, mask in product(range(5), range(32)):
            given = [k for k in range(5) if mask >> k & 1]
            if target not in given:
                top, bottom = (
                    fmpz_mat([[rows[i][j] for j in nodes] for i in nodes]).det()
                    for nodes in ([*given, target], given)
                )
                low, high = found[target, target][mask]
                assert 0.99 * high < low and low < fmpq(top << found.unit, bottom) < high


def test_positivity_agrees_with_leading_minors():
    rng = random.Random(0)
    for _ in range(300):
        size, rank = rng.randint(1, 5), rng.randint(1, 5)
        root = fmpz_mat(size, rank, [rng.randint(-9, 9) for _ in range(size * rank)])
        rows = [[int(x) << 60 for x in row] for row in (root * root.transpose()).tolist()]
        rows[-1][-1] += rng.choice([-1, 0, 1]) << 60
        minors = [fmpz_mat([row[:k] for row in rows[:k]]).det() for k in range(1, size + 1)]
        assert matrices.is_positive(rows) == all(minor > 0 for minor in minors)


def test_radii_cover_products_and_inverses():
    ball = matrices.Ball(fmpz_mat([[6]]), fmpz(3), fmpq(1))
    assert (ball @ ball).radius >= 5
    inverse = matrices.Ball(fmpz_mat([[6]]), fmpz(3), fmpq(1, 2)).inverse()
    assert fmpq(inverse.top[0, 0], inverse.bottom) + inverse.radius >= fmpq(2, 3)
    assert ball.is_positive(20) and not (ball @ ball).is_positive(20)


@pytest.mark.parametrize("name", [0, 1, "unstable_link", "hyp_algebraic_loop", "III3b_dynamic"])
def test_no_separation_has_a_positive_margin(name):
    net = network(name) if isinstance(name, str) else mx.LDIM(**random_document(4, name))
    graph, ladder, search = Graph(net), ExactOracle(net), sets.Search(net, "md", "exhaustive", None)
    for kind in "feedthrough", "delayed":
        for ends in permutations(range(len(net.nodes)), 2):
            test = sets.Test(kind, *ends)
            for sides in map(test.sides, every_set(search, test)):
                if graph.separates(test.target, *sides):
                    fewer, more = (prediction(test.target, *side) for side in sides)
                    assert not ladder.margin(fewer, more, 53) > 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (STORED.read_bytes()[:900], "not valid JSON"),
        (b"\xff\xfe{", "UTF-8"),
        (b"[" * 100_000, "nested|not valid JSON"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b"9" * 10_000, "not valid JSON"),
        (b'{"nodes": []}', "not a certificate"),
        (b'{"format": "mdexact certificate", "version": 4}', "version 4"),
    ],
    ids=range(8),
)
def test_damaged_files(tmp_path, content, cause):
    (tmp_path / "proof.json").write_bytes(content)
    with pytest.raises(mx.InputError, match=cause):
        mx.recheck(tmp_path / "proof.json")


def test_work_is_refused_before_it_starts(stored):
    stored["model"]["noise"]["y1"] = {"filter": "1 + 2/z^900"}
    stored["model_sha256"] = digest(stored["model"])
    with pytest.raises(mx.LimitError, match="units of work"):
        mx.recheck(stored)


def test_a_wide_enclosure_cannot_cover_a_false_margin():
    document = mx.certify(mx.LDIM(links={"a -> b": "1/z"})).to_dict()
    for equation in document["equations"]:
        equation["lower"]["exponent"] -= 6
    (link,) = (test for test in document["tests"] if test["link"])
    link["margin"] = 0.02  # It is 0.5.
    assert "stated margin" in mx.recheck(document).problem
