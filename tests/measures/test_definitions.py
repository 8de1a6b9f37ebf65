"""The measures against their definitions, computed in another way, and against nitime."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import mdexact as mx
from tests.measured import measured
from tests.measures import reference

FREQUENCIES = [0, 0.03, 0.125, 0.31, 0.47, 0.5]
OF_THE_FACTOR = ["spectrum", "coherence", "partial-coherence", "pdc", "gpdc", "dtf"]
POLES = {
    "links": {
        "a -> b": "(0.8 + 0.3/z)/(1 - 0.5/z)",
        "b -> c": "0.6/(1 + 0.4/z)",
        "c -> a": "0.2/(z - 0.3)",
        "a -> c": "-0.4/z^2",
    },
    "noise": {"a": {"filter": "1 + 2/z", "variance": 0.5}, "c": {"filter": "1/(1 - 0.6/z)"}},
}
MODELS = {
    "poles": lambda: mx.LDIM(**POLES),
    "poles-measured": lambda: mx.LDIM(
        **POLES, sensors={"b": {"filter": "(1 + 3/z)/z", "variance": 0.5}}, every=2
    ),
    "correlated-and-sensor": lambda: measured(False, True, True, False),
    "measured-in-all-ways": lambda: measured(True, True, True, True),
}
EXAMPLES = ["baccala2001", "barnett2011", "ding2006", "faes2010", "schelter2006"]
EXAMPLES += ["benchmark", "fig4", "latent-driver", "sensor-noise", "subsampled"]
VARS = {"var-2": (2, 3), "var-4": (4, 2)}
each_model = pytest.mark.parametrize("model", [*VARS, *MODELS, *EXAMPLES])


def random_var(nodes, lags, seed=0):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(nodes, 2 * nodes))
    return rng.normal(size=(lags, nodes, nodes)) * 0.4 / np.sqrt(
        nodes * lags
    ), root @ root.T / nodes


@cache
def both(model):
    if model in VARS:
        arrays = random_var(*VARS[model])
        return mx.interop.from_var(*arrays), reference.of_var(*arrays)
    net = MODELS[model]() if model in MODELS else mx.load(model)
    return net, reference.of_model(**net.to_dict())


def assert_agree(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def test_the_reference_has_the_closed_form_of_barnett_and_seth():
    process = reference.of_var([[[0.3, 0.5], [0, 0.5]]], np.eye(2))
    assert_agree(reference.granger(process, [1], [0], []), np.log((3 + np.sqrt(5)) / 4))
    assert_agree(reference.granger(process, [1], [0], [], [0, 0.5]), np.log([2, 10 / 9]))


@each_model
@pytest.mark.parametrize("conditional", [True, False])
def test_granger_between_all_pairs(model, conditional):
    net, process = both(model)
    for name, at in [("granger", None), ("granger", FREQUENCIES), ("transfer-entropy", None)]:
        found = mx.measure(net, name, at, conditional)
        assert_agree(found.values, reference.measure(process, name, at, conditional))


@each_model
def test_instantaneous_causality(model):
    net, process = both(model)
    for conditional in True, False:
        found = mx.measure(net, "instantaneous", conditional=conditional)
        assert_agree(found.values, reference.measure(process, "instantaneous", None, conditional))


@each_model
def test_the_measures_of_the_full_factor(model):
    net, process = both(model)
    for name in OF_THE_FACTOR:
        found = mx.measure(net, name, FREQUENCIES).values
        expected = reference.measure(process, name, FREQUENCIES)
        if name.endswith("coherence"):  # The diagonal is 1, and says nothing.
            found, expected = (each[~np.eye(len(each), dtype=bool)] for each in (found, expected))
        assert_agree(found, expected)


@pytest.mark.parametrize("model", ["var-4", "benchmark", "schelter2006"])
@pytest.mark.parametrize(
    "groups", [([0, 2], [1], [3]), ([3], [2, 0], [1]), ([1, 0], [2, 3], []), ([3], [0], [2])]
)
def test_granger_between_groups(model, groups):
    net, process = both(model)
    names = [[net.observed[k] for k in group] for group in groups]
    found = mx.granger(net, *names, frequencies=FREQUENCIES)
    assert_agree(found.value, reference.granger(process, *groups))
    assert_agree(found.spectrum, reference.granger(process, *groups, FREQUENCIES))


@pytest.mark.parametrize("model", ["var-4", "poles", "poles-measured", "subsampled"])
def test_a_band_is_the_mean_of_the_definition(model):
    net, process = both(model)
    points, weights = np.polynomial.legendre.leggauss(60)
    spectrum = reference.granger(process, [0], [1], [2], 0.2 + 0.1 * points)
    found = mx.granger(net, *net.observed[:2], given=net.observed[2])
    assert_agree(float(found.band(0.1, 0.3)), spectrum @ weights / 2)


@pytest.mark.parametrize(("lags", "seed"), list(product([1, 4], [1, 2])))
def test_two_nodes_agree_with_nitime(lags, seed):
    algorithms = pytest.importorskip("nitime.algorithms")
    coefs, covariance = random_var(2, lags, seed)
    angles, x_on_y, y_on_x, _, spectrum = algorithms.granger_causality_xy(-coefs, covariance, 32)
    net, frequencies = mx.interop.from_var(coefs, covariance), angles / (2 * np.pi)
    found = mx.measure(net, "granger", frequencies).values
    assert_agree([found[0, 1], found[1, 0]], [x_on_y, y_on_x])
    assert_agree(mx.granger(net, *net.observed, frequencies=frequencies).spectrum, x_on_y)
    assert_agree(mx.measure(net, "spectrum", frequencies).values, spectrum.swapaxes(0, 1))
