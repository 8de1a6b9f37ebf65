"""Stability and well-posedness, against cofactor expansions and floating-point roots."""

import math
import random
from collections import Counter
from functools import cache
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

import mdexact as mx
from mdexact import limits
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction
from mdexact.algebra.work import Budget
from mdexact.errors import LimitError, ModelError, UndecidedError
from mdexact.model.ldim import LDIM
from mdexact.model.loops import components, determinant, nodes_of
from mdexact.model.proofs import passivity, stability
from tests.cases import network


def random_links(rng, n, density, gain, poles=(0, 0, 0.5, -0.7)):
    return {
        key: parse(
            f"{rng.uniform(-gain, gain):.3f}*{rng.choice(['1', '1', 'z', '1/z'])}"
            f"/(z - {rng.choice(poles)})"
        )
        for key in product(range(n), repeat=2)
        if rng.random() < density
    }


def build(n, links):
    texts = {f"y{i} -> y{j}": link for (i, j), link in links.items()}
    return LDIM(nodes=[f"y{k}" for k in range(n)], links=texts)


def minors(links):
    @cache
    def minor(rows, columns):
        if not rows:
            return ONE
        total = ZERO
        for k, column in enumerate(columns):
            if entry := int(column == rows[0]) - links.get((column, rows[0]), ZERO):
                total += (-1) ** k * entry * minor(rows[1:], columns[:k] + columns[k + 1 :])
        return total

    return minor


def stable(p):
    return all(abs(np.roots([float(c) for c in reversed(p.coeffs())])) < 1 - 1e-9)


def internally_stable(n, links):
    det = minors(links)(tuple(range(n)), tuple(range(n)))
    modes = det * math.prod(RationalFunction(link.denominator) for link in links.values())
    return bool(det) and det.delay == 0 and stable(modes.numerator)


def well_posed(n, links):
    minor = minors(links)
    for size in range(1, n + 1):
        for nodes in combinations(range(n), size):
            if not (det := minor(nodes, nodes)):
                return False
            for rows, columns in product(combinations(nodes, size - 1), repeat=2):
                entry = minor(rows, columns) / det
                if not (entry.is_causal and stable(entry.denominator)):
                    return False
    return True


def ring(n, gain, **extra):
    """Its poles have modulus |gain|."""
    return LDIM(links={f"y{k} -> y{(k + 1) % n}": f"{gain}/z" for k in range(n)} | extra)


def test_components_agree_with_networkx():
    rng = random.Random(0)
    for _ in range(100):
        links = {(rng.randrange(12), rng.randrange(12)): ONE for _ in range(18)}
        expected = [
            sorted(nodes)
            for nodes in nx.strongly_connected_components(nx.DiGraph(list(links)))
            if len(nodes) > 1 or (min(nodes),) * 2 in links
        ]
        assert sorted(map(nodes_of, components(links))) == sorted(expected)


def test_determinant_survives_zero_pivots():
    rng, nodes = random.Random(1), (0, 1, 2, 3)
    for _ in range(200):
        links = {
            key: parse(rng.choice(["1", "1", "-1", "1/z"]))
            for key in product(nodes, repeat=2)
            if rng.random() < 0.6
        }
        assert determinant(links, Budget(math.inf)) == minors(links)(nodes, nodes)


@pytest.mark.parametrize("few_links", [8, 0], ids=["exact first", "certificates first"])
def test_random_networks(monkeypatch, few_links):
    monkeypatch.setattr(stability, "_FEW_LINKS", few_links)
    rng, seen = random.Random(few_links), Counter()
    for _ in range(500):
        n = rng.randint(2, 5)
        links = random_links(rng, n, 0.5, rng.choice([0.5, 0.8, 1.2]))
        if internally_stable(n, links):
            holds = build(n, links).hypotheses.well_posed.holds
            assert holds == well_posed(n, links)
            seen[holds] += 1
        else:
            with pytest.raises(ModelError, match=r"not internally stable|singular"):
                build(n, links)
            seen["refused"] += 1
    assert min(seen[True], seen[False], seen["refused"]) >= 3


def test_well_posedness_with_an_unstable_link():
    rng, seen = random.Random(4), Counter()
    for _ in range(150):
        links = random_links(rng, 4, 0.3, 0.4) | {(0, 1): parse("1/(z - 1.2)")}
        # The stabilising feedback is direct, or else needs a third node.
        links |= rng.choice([{(1, 0): -ONE}, {(1, 2): -ONE, (2, 0): ONE}])
        if internally_stable(4, links):
            holds = build(4, links).hypotheses.well_posed.holds
            assert holds == well_posed(4, links)
            seen[holds] += 1
    assert min(seen[True], seen[False]) >= 10


def test_certificates_are_sound():
    rng, certified = random.Random(5), 0
    for _ in range(150):
        links = random_links(rng, 3, 0.9, rng.uniform(0.3, 0.9))
        if passivity.certifies(links, rng.choice([8, 128])):
            certified += 1
            assert well_posed(3, links)
    assert 20 < certified < 130


def test_discs_hold_the_frequency_response():
    links = random_links(random.Random(6), 4, 1, 2) | {(9, 9): parse("1/z^12/(z^2 + 0.3)")}
    links |= {(8, 8): parse("0.001/(z - 0.999)"), (7, 7): parse("0.5/z^300")}
    with np.errstate(divide="ignore"):
        centre, radius = passivity.discs(links, 32)
    points = np.exp(1j * np.pi * (np.arange(32) + np.linspace(0, 1, 9)[:, None]) / 32)
    for row, link in enumerate(links.values()):
        b, a = (np.polyval([float(c) for c in p[::-1]], 1 / points) for p in link.delay_form())
        assert np.isfinite(radius[row]).all()
        assert (abs(b / a - centre[row]) <= radius[row]).all()


@pytest.mark.parametrize("n", [1, 12, 36])
def test_the_boundary_is_sharp(n):
    assert ring(n, "(1 - 1e-30)").hypotheses.hold
    with pytest.raises(ModelError, match="z = 1, on the unit circle"):
        ring(n, 1)
    with pytest.raises(ModelError, match="outside the unit circle"):
        ring(n, "(1 + 1e-30)")


def test_large_loops_need_no_exact_work(monkeypatch):
    monkeypatch.setattr(limits, "LOOP_WORK", 0)
    monkeypatch.setattr(stability, "_QUICK_WORK", 0)
    assert ring(1000, 0.9).hypotheses.hold
    assert ring(100, "0.5/z^900", **{"y0 -> y5": "1e-4/(z - 0.999)"}).hypotheses.hold
    with pytest.raises(ModelError, match=r"modulus about 1\.[1-3]"):
        ring(64, 1.1)
    with pytest.raises(LimitError, match="could not be decided"):
        ring(64, 1)
    assert ring(64, 0.99999).hypotheses.hold
    monkeypatch.setattr(passivity, "_PEAK_LINKS", 0)
    hypotheses = ring(64, 0.99999).hypotheses
    assert hypotheses.well_posed.holds is None
    assert not hypotheses.hold
    with pytest.raises(UndecidedError):
        bool(hypotheses.well_posed)


def test_small_peaks_leave_every_subnetwork_stable():
    rng, found = random.Random(5), Counter()
    for _ in range(150):
        gains = np.array([[rng.uniform(-0.5, 0.5) for _ in range(3)] for _ in range(3)]).round(3)
        pole = rng.choice([0, 0.3, -0.5])
        links = {(i, j): parse(f"{gains[j, i]}/(z - {pole})") for i, j in np.ndindex(3, 3)}
        found[small := passivity.has_small_peaks(links)] += 1
        assert small == (np.abs(np.linalg.eigvals(np.abs(gains))).max() < 1 - abs(pole))
        for kept in map(list, [*combinations(range(3), 2), range(3)] * small):
            assert np.abs(np.linalg.eigvals(gains[kept][:, kept]) + pole).max() < 1
    assert min(found[True], found[False]) > 20
    for text in "1/z", "0.5/(z - 0.5)", "0.1/(z - 2)", "1e400/z", "sqrt(2)/z":
        assert not passivity.has_small_peaks({(0, 0): parse(text)})


def test_large_singular_loop():
    links = {f"y{k} -> y{(k + 1) % 50}": 1 for k in range(50)}
    for extra in ({}, {"y0 -> y0": "0.5/z"}):
        with pytest.raises(ModelError, match="singular"):
            LDIM(links=links | extra)


@pytest.mark.parametrize(
    ("case", "failing", "reason"),
    [
        ("hyp_algebraic_loop", "recursive", "y2 -> y3 -> y2"),
        ("hyp_self_loop_stabilised", "well_posed", "subnetwork on y2 "),
        ("unstable_link", "causal", "y1 -> y2"),
    ],
)
def test_failed_hypothesis_is_named(case, failing, reason):
    hypotheses = network(case).hypotheses
    assert [name for name, each in hypotheses.items() if not each] == [failing]
    assert hypotheses.failures == (hypotheses.to_dict()[failing]["reason"],)
    assert reason in hypotheses[failing].reason


def test_loops_without_delay_are_given_in_their_direction():
    assert network("benchmark").hypotheses.hold
    assert "y -> y " in LDIM(links={"y -> y": 0.5}).hypotheses.recursive.reason
    triangle = LDIM(links={"a -> b": 0.5, "b -> c": 0.5, "c -> a": 0.5})
    assert "a -> b -> c -> a" in triangle.hypotheses.recursive.reason


def test_a_dense_autoregression_shares_its_states():
    """70 nodes have 4,900 links, more than the limit on states, but only 70 states."""
    gains = 0.9 * np.linalg.qr(np.random.default_rng(0).normal(size=(70, 70)))[0]
    links = {f"n{i} -> n{j}": f"{gains[j, i]:.6f}/z" for i, j in np.ndindex(70, 70)}
    assert len(mx.LDIM(links=links).nodes) == 70
