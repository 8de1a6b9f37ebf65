import numpy as np
import pytest
from scipy import signal, stats
from scipy.sparse import csr_array

from mdexact.discovery import searches
from mdexact.discovery.methods import METHODS
from mdexact.discovery.questions import Findings, Part
from mdexact.sampled.inference import residuals, robust
from mdexact.sampled.inference.source import SampleSource
from mdexact.sampled.inference.twosided import TwoSided
from mdexact.sampled.series import Series

STEPS = np.arange(600)[:, None]


def less_fit(values, given):
    given = np.column_stack([np.ones(len(values)), given])
    return values - given @ np.linalg.lstsq(given, values)[0]


def windows(values, lags):
    return np.hstack([values[lags - lag : len(values) - lag] for lag in range(lags + 1)])


def links(series, method, alpha, lags=2, robust=True):
    size = len(series.nodes)
    source = SampleSource(series.moments(lags), alpha / 3, series=series if robust else None)
    search = (searches.exhaustive if method == "exhaustive" else searches.full_past)(size)
    found = METHODS.get(method, METHODS["md"])(source, search).values()
    linked = np.any([each.verdict == Findings.LINK for each in found], axis=0)
    return (linked | linked.T)[np.triu_indices(size, 1)]


def test_one_term_gives_students_test_of_the_mean_score_and_padding_changes_nothing():
    series = Series(np.random.default_rng(0).uniform(size=(3000, 40)))
    rows = windows(series.values, 1)
    rows -= rows.mean(axis=0)
    expected = stats.ttest_1samp(rows[:, :40] * rows[:, :39:-1], 0).pvalue
    errors, tested = np.eye(40, 80), np.eye(80)[:39:-1]
    padded = np.stack([0 * tested, tested, *[0 * tested] * 3], axis=1).reshape(-1, 80)
    for weights in tested, padded:
        found = robust.score_p_values(series, 1, csr_array(errors), csr_array(weights))
        np.testing.assert_allclose(found, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("part", "tested", "given"),
    [
        (Part.PRESENT, [0], [2, 4, 5, 6, 8, 9, 10]),
        (Part.PAST, [4, 8], [2, 5, 6, 9, 10]),
        (Part.BOTH, [0, 4, 8], [2, 5, 6, 9, 10]),
    ],
)
def test_a_question_gets_the_test_of_its_least_squares_residuals(part, tested, given):
    noise = np.random.default_rng(1).uniform(size=(200, 4)) * np.linspace(1, 2, 200)[:, None]
    series, sets = Series(signal.lfilter([1], [1, -0.5], noise, axis=0)), Findings(4)
    sets.pasts[0, 1], sets.presents[0, 1] = 0b111, 0b100
    pair = np.array([0]), np.array([1])
    (found,) = residuals.robust_p_values(series, series.moments(2), part, sets, *pair)

    rows = windows(series.values, 2)
    x = np.linalg.qr(less_fit(rows[:, tested], rows[:, given]))[0]
    scores = x * less_fit(rows[:, [1]], rows[:, given])
    weights, spare = np.linalg.eigvalsh(scores.T @ scores), 198 - 1 - len(given + tested)
    freedom = min(len(tested), 1 / (weights @ weights / weights.sum() ** 2 - 2 / spare))
    share = (scores.sum(axis=0) ** 2).sum() * freedom / weights.sum() / 198
    assert found == pytest.approx(stats.beta.sf(share, freedom / 2, spare / 2))


def test_the_two_sided_covariance_is_that_of_refitting_without_each_row():
    series = Series(np.random.default_rng(2).standard_t(5, (80, 3)))
    rows = windows(series.values, 2)

    def weights(rows):
        gram = np.cov(rows.T) * (len(rows) - 1)
        M = np.linalg.inv(gram)
        M[3:, 3:] -= np.linalg.inv(gram[3:, 3:])
        return np.array([np.trace(M[0::3, 2::3], lag) for lag in (0, 1, 2, -2, -1)])

    refits = np.array([weights(np.delete(rows, row, 0)) for row in range(78)])
    (found,) = TwoSided(series.moments(2))._jackknife(series, np.array([0]), np.array([2]))
    np.testing.assert_allclose(found, np.cov(refits.T, bias=True) * 69**2 * 77**2, rtol=1e-6)


UNLINKED = {
    "a change of variance": lambda r: r.normal(size=(600, 5)) * np.where(STEPS < 500, 1, 4),
    "heavy tails": lambda r: r.normal(size=(600, 5)) / np.sqrt(r.chisquare(3, (600, 1))),
    "rare events": lambda r: 1.0 * (r.random((600, 5)) < 0.015),
    "a wild row": lambda r: (
        signal.lfilter([1], [1, -0.9], r.normal(size=(600, 5)), axis=0)
        + 20 * r.normal(size=5) * (STEPS == 300)
    ),
}


@pytest.mark.parametrize("kind", UNLINKED)
@pytest.mark.parametrize("method", ["full-past", "exhaustive", "directed-information", "wiener"])
def test_false_pairs_stay_within_alpha_where_the_plain_tests_exceed_it(kind, method):
    runs = [Series(UNLINKED[kind](np.random.default_rng(seed))) for seed in range(40)]
    plain, kept = (
        sum(links(series, method, 0.01, robust=robust).sum() for series in runs)
        for robust in (False, True)
    )
    assert kept <= stats.binom.isf(0.005, 400, 0.01) < plain


@pytest.mark.parametrize(("method", "lags"), [("granger", 10), ("wiener", 2)])
def test_many_terms_on_few_gaussian_rows_keep_most_of_their_power(method, lags):
    found = np.zeros(2)
    for seed in range(100):
        values = np.random.default_rng(seed).normal(size=(150, 2))
        values[1:, 1] += 0.55 * values[:-1, 0]
        found += [links(Series(values), method, 0.01, lags, robust)[0] for robust in (False, True)]
    assert found[1] > 0.85 * found[0] > 40


def test_a_threshold_keeps_the_papers_procedure():
    series = Series(UNLINKED["a wild row"](np.random.default_rng(0)))
    plain, given = (
        METHODS["md"](SampleSource(series.moments(2), 0.01, 0.01, rows), searches.full_past(5))
        for rows in (None, series)
    )
    assert (plain["feedthrough"].verdict == Findings.LINK).any()
    np.testing.assert_array_equal(plain["feedthrough"].strength, given["feedthrough"].strength)
