"""Windows and covariates, against explicit least squares."""

import warnings

import numpy as np
import pandas as pd
import pytest

import mdexact as mx
from mdexact.sampled.preparation.cleaning import cleaned
from mdexact.sampled.preparation.stationarity import nonstationarity
from mdexact.sampled.series import Series

ROWS = 400
T = np.arange(ROWS)


@pytest.fixture
def case():
    """Three nodes, and a full set of seasonal dummies, a trend, a driver, its copy, a constant."""
    rng = np.random.default_rng(0)
    driver = rng.standard_normal(ROWS)
    given = np.c_[np.eye(4)[T % 4], T, driver, 2 * driver, np.ones(ROWS)]
    nodes = rng.standard_normal((ROWS, 3)) + (np.roll(driver, 1) + T % 4 + T / 50)[:, None]
    return nodes, given


def lagged(table, ends, lags):
    return np.hstack([table[ends - lag] for lag in lags])


@pytest.mark.parametrize("empty", [[], [50, 52, 399]])
def test_covariates_are_given_with_their_lags(case, empty):
    nodes, given = case
    nodes[empty, 1] = np.nan
    series = Series(nodes, covariates=given)
    ends = np.array([t for t in range(2, ROWS) if np.isfinite(nodes[t - 2 : t + 1]).all()])
    base = np.c_[lagged(given, ends, range(3)), lagged(nodes[:, :1], ends, [1, 2])]
    full = np.c_[base, lagged(nodes[:, 1:2], ends, [1, 2])]
    without, left = (
        np.sum((nodes[ends, 0] - x @ np.linalg.lstsq(x, nodes[ends, 0], 1e-10)[0]) ** 2)
        for x in (base, full)
    )
    test = mx.f_test(series, "y1", "y2/z", ["y1/z"], lags=2)
    assert test.margin == pytest.approx(1 - left / without)
    assert test.df == (2, len(ends) - np.linalg.matrix_rank(full))
    assert np.array_equal(series.usable(2), ends)


@pytest.mark.parametrize("covariates", [None, ["c"]])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_designs_add_up_to_the_gram_matrix(covariates, weighted):
    rng = np.random.default_rng(1)
    lengths = 9000, 2, 40, 7000
    trials = [pd.DataFrame(rng.standard_normal((n, 3)), columns=list("abc")) for n in lengths]
    series = Series(trials, covariates=covariates)
    design = series.design(5, rng.uniform(1, 9, len(series.values)) if weighted else None)
    pieces, moments = list(design.scaled()), design.moments
    assert len(pieces) > 2
    assert all(piece.flags.c_contiguous for piece in pieces)
    np.testing.assert_allclose(
        sum(p @ p.T for p in pieces) / moments.rows, moments.gram, atol=1e-12
    )


def test_what_covariates_explain_gets_no_remark(case):
    nodes, given = case
    plain, series = Series(nodes), Series(nodes, covariates=given)
    assert "'y1', 'y2', 'y3'" in nonstationarity(plain)
    with warnings.catch_warnings(action="error"):
        assert nonstationarity(series) is None
        assert cleaned(series).series is series


@pytest.mark.parametrize("lag", [0, 1])
def test_refuses_a_node_that_the_covariates_determine(case, lag):
    nodes, given = case
    nodes[:, 2] = np.roll(given[:, 5], lag)
    with pytest.raises(mx.InputError, match="'y3' is exactly predictable from the covariates"):
        Series(nodes, covariates=given).moments(2)


def test_counts_the_covariates_in_the_rows_needed(case):
    many = np.random.default_rng(2).standard_normal((60, 20))
    with pytest.raises(mx.InputError, match=r"Too few rows.*covariates"):
        mx.f_test(Series(case[0][:60], covariates=many), "y1", "y2/z", lags=3)
