import numpy as np
import pytest

from mdexact.sampled.inference.selection.stepwise import stepwise

ROWS, TERMS = 300, 14


@pytest.mark.parametrize("seed", range(8))
def test_ends_at_a_least_squares_fit_that_no_single_step_improves(seed):
    rng = np.random.default_rng(seed)
    mixing = np.eye(TERMS) + rng.normal(size=(TERMS, TERMS)) * (rng.random((TERMS, TERMS)) < 0.2)
    x = rng.standard_normal((ROWS, TERMS)) @ mixing
    x /= np.sqrt((x**2).mean(axis=0))
    targets, candidates = np.arange(4), np.tile(np.arange(4, TERMS), (4, 1))
    penalty = np.where(rng.random(candidates.shape) < 0.2, np.inf, rng.uniform(3, 9, TERMS - 4))
    start = rng.random(candidates.shape) < 0.4
    fit = stepwise(x.T @ x / ROWS, ROWS, targets, candidates, penalty, start)
    assert fit.chosen.any()

    def least_squares(target, chosen):
        design = x[:, candidates[target, chosen]]
        slopes = np.linalg.lstsq(design, x[:, target])[0]
        return slopes, np.mean((x[:, target] - design @ slopes) ** 2)

    for target, chosen in enumerate(fit.chosen):
        slopes, error = least_squares(target, chosen)
        assert fit.error[target] == pytest.approx(error)
        assert fit.covariance[target, chosen] == pytest.approx(slopes)
        for term, flip in enumerate(np.eye(len(chosen), dtype=bool)):
            less, more = sorted([error, least_squares(target, chosen ^ flip)[1]])
            assert fit.margin[target, term] == pytest.approx(1 - less / more, abs=1e-7)
            assert (ROWS * np.log(more / less) > penalty[target, term]) == chosen[term]
