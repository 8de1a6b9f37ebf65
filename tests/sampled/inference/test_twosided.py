import numpy as np
import pytest
from scipy import stats

import mdexact as mx
from mdexact.sampled.inference.twosided import TwoSided
from mdexact.sampled.series import Series
from mdexact.sampled.simulation.simulator import Simulator

CHAIN = mx.LDIM(
    links={"a -> a": "0.8/z", "a -> b": "1 + 0.5/z", "b -> c": "1/z - 0.6/z^2", "c -> d": "1"}
)


def test_p_values_of_unjoined_pairs_are_uniform():
    simulator, pairs = Simulator(CHAIN), (np.array([0, 0, 1]), np.array([2, 3, 3]))
    p_values = [
        TwoSided(Series(simulator.draw(2000, seed)).moments(2)).p_values(*pairs)
        for seed in range(300)
    ]
    assert min(stats.kstest(pair, "uniform").pvalue for pair in np.transpose(p_values)) > 0.01


def test_the_statistic_is_that_of_the_delta_method_by_differences():
    moments = Series(Simulator(CHAIN).draw(60, 0)).moments(2)

    def weights(gram):
        M = np.linalg.inv(gram)
        M[4:, 4:] -= np.linalg.inv(gram[4:, 4:])
        return np.array([np.trace(M[1::4, 2::4], lag) for lag in range(-2, 3)])

    root = np.linalg.cholesky(moments.gram)
    steps = [np.outer(a, b) + np.outer(b, a) for a in root.T for b in root.T]
    slopes = np.array([weights(moments.gram + 1e-20j * step).imag * 1e20 for step in steps])
    found, spare = weights(moments.gram), moments.rows - 12
    wald = spare * found @ np.linalg.solve(slopes.T @ slopes / 2, found)
    (p_value,) = TwoSided(moments).p_values(np.array([1]), np.array([2]))
    assert p_value == pytest.approx(stats.f.sf(wald / 5, 5, spare), rel=1e-6)


def test_a_threshold_acts_on_the_margin():
    data = mx.simulate(mx.load("fig4"), 20_000, seed=0)
    assert mx.infer(data, "wiener", threshold=0.15).feedthrough
    assert not mx.infer(data, "wiener", threshold=0.25).feedthrough
