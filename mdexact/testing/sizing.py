"""How many samples a network needs, from the predicted power of its F-tests."""

import numpy as np

from mdexact.discovery.result import Reconstruction
from mdexact.model.ldim import LDIM
from mdexact.sampled.inference.fdr import TESTS_OF_A_PAIR
from mdexact.studies.calibration.finitelag import FiniteLag
from mdexact.studies.calibration.power import Power

LAGS = (1, 2, 3, 5, 10)
"""The lag orders for which power is predicted."""
POWER = 0.999
"""With half the samples, F-tests find every link at all of `LAGS` with at least this chance."""
SAMPLES = (1000, 1500, 2000, 3000, 5000, 7500, 10_000, 15_000, 20_000, 30_000, 50_000)
"""The sizes to choose from."""
MEMORIES = 250
"""A data set lasts at least so many times as long as its slowest mode takes to decay."""
_EXACT_FIT = 1e-10
"""A margin at finite lags that is too small to move a p-value at any of those sizes."""


def samples_for(net: LDIM, result: Reconstruction, alpha: float, least_margin: float) -> int | None:
    """The rows of a data set from which F-tests find `result`, the oracle's answer.

    None if the network is no fair test: some lag order gives a false link even with infinite
    data, or leaves a link with less than `least_margin`.
    """
    tests = FiniteLag(net, result.settings["search"])
    powers = [tests.power(lags) for lags in LAGS]
    shown = {(kind, *pair) for kind in ("feedthrough", "delayed") for pair in getattr(result, kind)}
    hiding = set(map(frozenset, result.feedthrough))
    for test, at in tests.tests.items():
        absent = test not in shown and frozenset(test[1:]) not in hiding
        if absent and any(power.margin[at].min() > _EXACT_FIT for power in powers):
            return None
    needed = [k for test, at in tests.tests.items() if test in shown for k in at]
    links = Power(*map(np.concatenate, zip(*(power.take(needed) for power in powers), strict=True)))
    if links.margin.min(initial=1) < least_margin:
        return None
    long = (n for n in SAMPLES if n >= MEMORIES * tests.system.memory)
    enough = (n for n in long if links.together(n // 2, alpha / TESTS_OF_A_PAIR) >= POWER)
    return next(enough, None)
