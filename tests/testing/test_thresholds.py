from itertools import combinations
from math import ceil

import numpy as np
import pytest
from scipy.stats import binom

from mdexact.testing.graphs import Link
from mdexact.testing.judging import judge_case, judge_rate
from mdexact.testing.suite import Options, build_suite
from mdexact.testing.thresholds import MISS, Tolerance, too_large_a_share


@pytest.mark.parametrize("alpha", [1e-9, 0.001, 0.01, 0.05, 0.5])
def test_the_risks_sum_to_less_than_one_in_a_thousand(alpha):
    runs, false, missed = Tolerance.of(alpha, pairs=70, linked=45)
    risk = 70 * binom.sf(false - 1, runs, alpha) + 45 * binom.sf(missed - 1, runs, MISS)
    for chance in alpha, MISS:
        limit = 20 * runs * too_large_a_share(20 * runs, chance)
        risk += binom.sf(ceil(limit) - 1, 20 * runs, chance)
    assert risk < 0.001
    assert max(false, missed) < runs


@pytest.mark.parametrize("size", [1, 0.9, 0.5, 1 / 3])
def test_the_bound_on_shares_holds_for_errors_that_come_in_clumps(size):
    limit = 200 * too_large_a_share(200, 0.01)
    assert binom.sf(ceil(limit / size) - 1, 200, 0.01 / size) < 0.00024
    assert limit < 10


def test_the_worst_sound_implementation_passes_and_a_worse_one_fails():
    """Its errors strike all the pairs of a data set at once."""
    suite, rng = build_suite(Options.of("data", skeleton_only=True)), np.random.default_rng(0)
    complete = {
        case: frozenset(Link.of("skeleton", *pair) for pair in combinations(case.net.nodes, 2))
        for case in suite.cases
    }

    def passes(false, missed):
        answers = {
            case: [
                complete[case] if u < false else frozenset() if u > 1 - missed else case.expected
                for u in rng.random(suite.tolerance.data_sets)
            ]
            for case in suite.cases
        }
        outcomes = [judge_case(case, given, suite.tolerance) for case, given in answers.items()]
        outcomes += [judge_rate(f"{kind}-link-rate", answers, 0.01) for kind in ("false", "missed")]
        return all(outcome.passed for outcome in outcomes)

    assert all(passes(0.01, MISS) for _ in range(100))
    assert not any(passes(0.15, 0) or passes(0, 0.5) for _ in range(20))
