"""Granger causality from data, by each tool as its own manual says.

An estimator takes an array (rows, nodes) and returns [source, target] in time, or
[source, target, frequency] on `FREQUENCIES`. A value that it fails to give is NaN.
"""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

import mdexact as mx

PACKAGES = ("mne-connectivity", "spectral_connectivity", "elephant", "nitime", "pyMVGC")
STEPS = 64
# On every tool's own grid, so that nothing is interpolated. Removing a mean spoils frequency 0.
FREQUENCIES = np.arange(1, STEPS // 2) / STEPS
MAX_ORDER = 10


class Quantity(NamedTuple):
    conditional: bool
    spectral: bool

    def __str__(self) -> str:
        kind = "Conditional" if self.conditional else "Pairwise"
        return f"{kind}, {'by frequency' if self.spectral else 'in time'}"

    def of(self, net: mx.LDIM) -> np.ndarray:
        frequencies = FREQUENCIES if self.spectral else None
        return mx.measure(net, "granger", frequencies, conditional=self.conditional).values


class Estimator(NamedTuple):
    tool: str
    quantity: Quantity
    estimate: Callable[..., np.ndarray]
    settings: Sequence[dict]
    nodes: int | None = None  # the only size of network that it takes


def through_fit(quantity: Quantity, graph: str | None) -> Callable[[np.ndarray], np.ndarray]:
    return lambda data: quantity.of(mx.fit(data, graph=graph).model)


def mne_spectra(data, length, bandwidth, lags):
    from mne_connectivity import spectral_connectivity_epochs

    sources, targets = np.transpose(list(permutations(range(data.shape[1]), 2)))
    result = spectral_connectivity_epochs(
        _epochs(data, length).mT,
        method="gc",
        indices=(sources[:, None], targets[:, None]),
        sfreq=1,
        fmin=0,  # it takes the band that it is given for the whole spectrum
        mt_bandwidth=2 * bandwidth / length,
        gc_n_lags=lags,
        verbose="error",
    )
    values = _blank(data, len(FREQUENCIES))
    values[sources, targets] = _on_grid(result.get_data(), result.freqs)
    return values


def spectral_connectivity_spectra(data, length, bandwidth):
    from spectral_connectivity import Connectivity, Multitaper

    tapered = Multitaper(_epochs(data, length).swapaxes(0, 1), 1, bandwidth)
    result = Connectivity.from_multitaper(tapered)
    (window,) = result.pairwise_spectral_granger_prediction()  # [frequency, target, source]
    # It writes NaN for a value that is not positive.
    return _on_grid(np.nan_to_num(window.T), result.frequencies)


def elephant_spectra(data, length, bandwidth):
    from elephant.causality.granger import pairwise_spectral_granger

    values = _blank(data, len(FREQUENCIES))
    for i, j in combinations(range(data.shape[1]), 2):
        try:
            grid, result = pairwise_spectral_granger(
                data[:, i], data[:, j], nw=bandwidth, len_segment=length
            )
        except Exception as error:  # it has no narrower class
            if "did not converge" in str(error):
                continue
            raise
        values[i, j] = _on_grid(result.directional_causality_x_y, grid)
        values[j, i] = _on_grid(result.directional_causality_y_x, grid)
    return values


def elephant_pairwise(data, criterion):
    from elephant.causality.granger import pairwise_granger

    values = _blank(data)
    for i, j in combinations(range(data.shape[1]), 2):
        values[i, j], values[j, i], *_ = pairwise_granger(data[:, [i, j]], MAX_ORDER, criterion)
    return values


def elephant_conditional(data, criterion):
    from elephant.causality.granger import conditional_granger

    values = _blank(data)
    for target, source, given in permutations(range(3)):
        columns = data[:, [target, source, given]]
        values[source, target] = conditional_granger(columns, MAX_ORDER, criterion)
    return values


def nitime_spectra(data, order):
    from nitime.analysis import GrangerAnalyzer
    from nitime.timeseries import TimeSeries

    series = TimeSeries((data - data.mean(axis=0)).T, sampling_rate=1)
    result = GrangerAnalyzer(series, order=order, max_order=4 * MAX_ORDER, n_freqs=STEPS - 2)
    values = np.fmax(result.causality_xy, result.causality_yx.swapaxes(0, 1))
    # Its values come from SciPy's freqz, which stops short of 0.5, unlike `result.frequencies`.
    return _on_grid(values, np.linspace(0, 0.5, values.shape[-1], endpoint=False))


def mvgc_conditional(data, criterion):
    import pyMVGC

    data = data.copy()  # it removes the means in place

    scores = pyMVGC.estimate_model_order(data, MAX_ORDER, criterion, verbose=False)
    return pyMVGC.ts_to_pMVGC(data, int(np.nanargmin(scores)) + 1).T


def _epochs(data: np.ndarray, length: int) -> np.ndarray:
    """[epoch, time, node]"""
    return data.reshape(-1, length, data.shape[1])


def _blank(data: np.ndarray, *more: int) -> np.ndarray:
    return np.full((data.shape[1], data.shape[1], *more), np.nan)


def _on_grid(values: np.ndarray, grid: Sequence[float]) -> np.ndarray:
    (chosen,) = np.isclose(np.asarray(grid)[:, None], FREQUENCIES).any(axis=1).nonzero()
    return values[..., chosen]


def _every(**choices: Sequence) -> list[dict]:
    return [dict(zip(choices, row, strict=True)) for row in product(*choices.values())]


PAIRWISE_SPECTRA, CONDITIONAL_SPECTRA = Quantity(False, True), Quantity(True, True)
PAIRWISE, CONDITIONAL = Quantity(False, False), Quantity(True, False)
QUANTITIES = (PAIRWISE_SPECTRA, CONDITIONAL_SPECTRA, PAIRWISE, CONDITIONAL)
ESTIMATORS = [
    *(
        Estimator(tool, quantity, through_fit(quantity, graph), [{}])
        for quantity in QUANTITIES
        for tool, graph in (("fit", None), ("fit, full", "full"))
    ),
    Estimator(
        "mne-connectivity",
        PAIRWISE_SPECTRA,
        mne_spectra,
        _every(length=(256,), bandwidth=(2,), lags=(3, 6, 10, 16)),
    ),
    Estimator(
        "spectral_connectivity",
        PAIRWISE_SPECTRA,
        spectral_connectivity_spectra,
        _every(length=(256,), bandwidth=(2, 4, 8, 16)),
    ),
    Estimator(
        "Elephant", PAIRWISE_SPECTRA, elephant_spectra, _every(length=(256,), bandwidth=(4, 8))
    ),
    Estimator(
        "nitime", PAIRWISE_SPECTRA, nitime_spectra, _every(order=(None, 2, 3, 4, 6, 8, 10, 16))
    ),
    Estimator("Elephant", PAIRWISE, elephant_pairwise, _every(criterion=("aic", "bic"))),
    Estimator("Elephant", CONDITIONAL, elephant_conditional, _every(criterion=("aic", "bic")), 3),
    Estimator("pyMVGC", CONDITIONAL, mvgc_conditional, _every(criterion=("AIC", "BIC"))),
]
