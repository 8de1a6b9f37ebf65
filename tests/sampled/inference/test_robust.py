import numpy as np
import pytest
from scipy import signal, stats
from statsmodels.api import WLS

import mdexact as mx
from mdexact.discovery.questions import Findings, Part
from mdexact.sampled.inference import residuals
from mdexact.sampled.inference.selection.stepwise import Regressions
from mdexact.sampled.inference.selection.terms import Terms
from mdexact.sampled.inference.selection.weighted import Tables, refitted
from mdexact.sampled.inference.twosided import TwoSided
from mdexact.sampled.inference.weights import Weights
from mdexact.sampled.series import Series

STEPS = np.arange(600)[:, None]


def windows(values, lags):
    return np.hstack([values[lags - lag : len(values) - lag] for lag in range(lags + 1)])


def links(data, method, lags=2, **options):
    choice = {"search" if method in ("local", "full-past", "exhaustive") else "method": method}
    return len(mx.infer(data, lags=lags, clean=False, **choice, **options).skeleton)


@pytest.fixture
def uneven():
    """A series whose noise grows with its sources, and weights that do not match that noise."""
    rng = np.random.default_rng(1)
    noise = rng.standard_normal((300, 4)) * np.exp(0.7 * rng.standard_normal((300, 1)))
    return Series(signal.lfilter([1], [1, -0.5], noise, axis=0)), rng.uniform(0.2, 3, 300)


def peer(series, weights, target, tested, given):
    """The p-values of the F-test and of the Wald test, and the fit, from statsmodels."""
    rows, weights = windows(series.values, 2), weights[2:]
    others = np.c_[np.ones(len(rows)), rows[:, given]]
    fit = WLS(rows[:, target], np.c_[others, rows[:, tested]], weights).fit()
    x = WLS(rows[:, tested], others, weights).fit().wresid
    h = (np.linalg.qr(fit.model.wexog)[0] ** 2).sum(axis=1)
    s = x**2 / (1 - h) ** h
    t = fit.params[-1] * (x @ x) / np.sqrt(s @ (fit.wresid**2 / (1 - h)))
    return fit.pvalues[-1], 2 * stats.t.sf(abs(t), s.sum() ** 2 / (s @ s)), fit


def test_each_regression_is_weighted_least_squares_with_robust_errors(uneven):
    series, weights = uneven
    questions = [(1, 0, [2, 4, 5, 9]), (2, 7, []), (0, 6, [4]), (1, 8, [5]), (3, 2, [7, 11])]
    terms = Terms(series.design(2))
    given = np.array([np.isin(terms.all, each) for *_, each in questions])
    ends = np.array([[tested, target] for target, tested, _ in questions])
    own = [weights, weights**2, None, weights]
    found = Tables(terms, given, ends).test(Weights(None, own), robust=True)[1]
    own[2] = np.ones(300)
    expected = np.array([peer(series, own[each[0]], *each)[:2] for each in questions])
    assert set(expected.argmax(axis=1)) == {0, 1}
    np.testing.assert_allclose(found, expected.max(axis=1), rtol=1e-6)


def test_the_screen_has_the_margins_of_each_nodes_own_weights(uneven):
    series, weights = uneven
    terms = Terms(series.design(2))
    variance = np.where(np.isin(terms.all, [4, 9]), -1.0, 1) * np.ones((4, 1))
    variance[2, [5, 6, 7]] = -1
    start = Regressions(np.ones(4), np.zeros_like(variance), variance)
    found = refitted(terms, Weights(None, [None, weights, weights, None]), start)
    for term, given in (4, [9]), (6, [4, 9]):
        fit = peer(series, weights, 1, term, given)[2]
        assert found.margin[1, term] == pytest.approx(1 / (1 + fit.df_resid / fit.tvalues[-1] ** 2))
    ((rows, piece),) = terms.pieces()
    errors = piece[1] - found.covariance[1, [4, 9, -1]] @ piece[[4, 9, -1]]
    assert errors @ weights[rows] == pytest.approx(0, abs=1e-3)


def test_a_question_on_whole_pasts_gets_the_same_test(uneven):
    series, weights = uneven
    sets, pair = Findings(4), (np.array([0]), np.array([1]))
    sets.pasts[0, 1] = 0b1111
    (found,) = residuals.robust_p_values(series.design(2, weights), Part.PRESENT, sets, *pair)
    # Leverage is a share of that among all terms, and so only nearly the same.
    either = (peer(series, weights, *ends, range(4, 12))[1] for ends in ((0, 1), (1, 0)))
    assert any(
        stats.norm.isf(found / 2) == pytest.approx(stats.norm.isf(p / 2), rel=0.15) for p in either
    )


def test_the_two_sided_covariance_is_that_of_refitting_without_each_row():
    series = Series(np.random.default_rng(2).standard_t(5, (80, 3)))
    rows = windows(series.values, 2)

    def weights(rows):
        gram = np.cov(rows.T) * (len(rows) - 1)
        M = np.linalg.inv(gram)
        M[3:, 3:] -= np.linalg.inv(gram[3:, 3:])
        return np.array([np.trace(M[0::3, 2::3], lag) for lag in (0, 1, 2, -2, -1)])

    refits = np.array([weights(np.delete(rows, row, 0)) for row in range(78)])
    (found,) = TwoSided(series.moments(2))._jackknife(
        series.design(2), np.array([0]), np.array([2])
    )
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
@pytest.mark.parametrize(
    "method", ["local", "full-past", "exhaustive", "directed-information", "wiener"]
)
def test_false_pairs_stay_within_alpha_where_the_plain_tests_exceed_it(kind, method):
    runs = [Series(UNLINKED[kind](np.random.default_rng(seed))) for seed in range(40)]
    plain, kept = (
        sum(links(series, method, robust=robust) for series in runs) for robust in (False, True)
    )
    assert kept <= stats.binom.isf(0.005, 400, 0.01) < plain


@pytest.mark.parametrize(("method", "lags"), [("granger", 10), ("wiener", 2)])
def test_many_terms_on_few_gaussian_rows_keep_most_of_their_power(method, lags):
    found = np.zeros(2)
    for seed in range(100):
        values = np.random.default_rng(seed).normal(size=(150, 2))
        values[1:, 1] += 0.55 * values[:-1, 0]
        found += [links(values, method, lags, robust=robust) for robust in (False, True)]
    assert found[1] > 0.85 * found[0] > 40


def test_a_threshold_keeps_the_papers_procedure():
    data = UNLINKED["a wild row"](np.random.default_rng(0))
    plain, default = (mx.infer(data, lags=2, threshold=0.01, robust=r) for r in (False, True))
    assert plain.feedthrough and plain.to_dict() == default.to_dict()
