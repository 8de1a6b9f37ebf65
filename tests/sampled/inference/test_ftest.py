import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import mdexact as mx
from mdexact.sampled.moments import Moments
from mdexact.sampled.series import Series


@pytest.fixture(scope="module")
def data():
    return mx.simulate(mx.load("benchmark"), 400, seed=3)


def least_squares(data, target, shared, added):
    """statsmodels' F-test, for regressors given as (column, lag)."""
    table = pd.DataFrame({f"{y}{k}": data[y].shift(k) for y, k in [*shared, *added]})
    table["target"] = data[target]
    table = sm.add_constant(table.dropna())
    aim = table.pop("target")
    fewer = sm.OLS(aim, table.iloc[:, : 1 + len(shared)]).fit()
    more = sm.OLS(aim, table).fit()
    statistic, p_value, extra = more.compare_f_test(fewer)
    return statistic, p_value, (extra, more.df_resid)


def test_matches_r_on_macrodata():
    growth = np.log(sm.datasets.macrodata.load_pandas().data[["realgdp", "realcons"]]).diff()
    test = mx.f_test(growth, "realcons", "realgdp/z", ["realcons/z"], lags=2)
    assert test.df == (2, 195)
    assert (test.statistic, test.p_value) == pytest.approx((0.243097, 0.7844328), rel=2e-6)


@pytest.mark.parametrize(
    ("source", "given", "shared", "added"),
    [
        ("y1/z", ["y4", "y2/z"], "y4:012 y2:12", "y1:12"),
        ("y1", ["y3", "y2/z"], "y3:012 y2:12 y1:12", "y1:0"),
        ("y1/z^2", [], "", "y1:2"),
        ("y2/z", "y3/z^2", "y3:2", "y2:12"),
    ],
)
def test_matches_least_squares(data, source, given, shared, added):
    terms = [[(w[:2], int(k)) for w in text.split() for k in w[3:]] for text in (shared, added)]
    statistic, p_value, df = least_squares(data, "y2", *terms)
    test = mx.f_test(data, "y2", source, given, lags=2)
    assert test.df == df
    assert (test.statistic, test.p_value) == pytest.approx((statistic, p_value), rel=1e-8)


def test_units_offsets_and_near_copies_change_nothing(data):
    plain = mx.f_test(data, "y2", "y1/z", ["y4", "y3", "y2/z"], lags=2).statistic
    scaled = data * [1e9, 1e-9, 1e200, 1e-200]
    alike = data.assign(y3=data.y4 + 3e-4 * data.y3)
    assert alike.y3.corr(alike.y4) > 0.99999996
    for changed in scaled, data + 1e8, alike:
        test = mx.f_test(changed, "y2", "y1/z", ["y4", "y3", "y2/z"], lags=2)
        assert test.statistic == pytest.approx(plain, rel=1e-5)


def test_gram_holds_just_the_windows_without_gaps(data):
    values = data.to_numpy(copy=True)
    values[[0, 5, 7, 100, 399], [0, 1, 2, 3, 0]] = np.nan
    trials = [values[:200], values[200:202], values[202:]]
    series = Series(trials)
    for lags in 3, 1, 6:
        long = [x for x in trials if len(x) > lags]
        rows = np.vstack(
            [np.hstack([x[lags - k : len(x) - k] for k in range(lags + 1)]) for x in long]
        )
        rows = rows[~np.isnan(rows).any(axis=1)]
        moments = series.moments(lags)
        scale = np.sqrt(moments.gram.diagonal())
        assert moments.rows == len(rows)
        assert moments.gram / np.outer(scale, scale) == pytest.approx(
            np.corrcoef(rows.T), abs=1e-12
        )


def test_autocovariances_stand_in_for_data():
    # b = a/z + noise, all of variance 1: the past of a halves the error.
    moments = Moments.of_autocovariances(
        ("a", "b"), np.array([[[1.0, 0], [0, 2]], [[0, 0], [1, 0]]]), 100
    )
    assert mx.f_test(moments, "b", "a/z").margin == pytest.approx(0.5)
    assert mx.f_test(moments, "a", "b/z").margin == 0


def test_only_the_named_columns_are_read(data):
    messy = data.assign(label="text", flat=1.0, y4=np.nan)
    assert mx.f_test(messy, "y3", "y1", lags=1) == mx.f_test(data, "y3", "y1", lags=1)


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        ("y1", ["y1/z"], "named twice"),
        ("y1", ["y2"], "holds the target"),
        ("y1/z^3", [], "beyond lags=2"),
        ("y5", [], "Unknown column 'y5'"),
    ],
)
def test_refuses_bad_signals(data, source, given, message):
    with pytest.raises(mx.InputError, match=message):
        mx.f_test(data, "y2", source, given, lags=2)
