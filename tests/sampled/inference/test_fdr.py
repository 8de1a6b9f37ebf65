import numpy as np
import pytest
from scipy import stats

from mdexact.discovery.questions import Findings
from mdexact.sampled.inference import fdr


def findings_of(p_values, tested, rate):
    found = Findings(len(p_values))
    found.strength[tested] = -p_values[tested]
    found.verdict[tested] = p_values[tested] <= rate / 3
    return found


@pytest.mark.parametrize("seed", range(10))
def test_the_pairs_kept_are_those_of_scipys_benjamini_hochberg(seed):
    rng, upper = np.random.default_rng(seed), ~np.tri(20, dtype=bool)
    instant, lagged = rng.random((2, 20, 20)) ** np.where(rng.random((2, 20, 20)) < seed / 40, 8, 1)
    findings = {
        "feedthrough": findings_of(instant, upper, 0.1),
        "delayed": findings_of(lagged, upper | upper.T, 0.1),
    }
    level = fdr.control(findings, 0.1)
    pairs = (3 * np.min([instant, lagged, lagged.T], axis=0))[upper].clip(max=1)
    expected = stats.false_discovery_control(pairs) <= 0.1
    linked = np.any([found.verdict == Findings.LINK for found in findings.values()], axis=0)
    np.testing.assert_array_equal((linked | linked.T)[upper], expected)
    assert level == pytest.approx(0.1 * max(expected.sum(), 1) / 190)
    assert (3 * lagged[findings["delayed"].verdict == Findings.LINK] <= level).all()


def test_only_a_large_result_says_how_many_false_links_to_expect():
    assert not fdr.allowance(14, 0.01)
    assert not fdr.allowance(300, 1e-6)
    assert "4,950 pairs, alpha=0.02 allows about 99 " in fdr.allowance(100, 0.02)[0]
