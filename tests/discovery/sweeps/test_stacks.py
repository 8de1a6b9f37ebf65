import numpy as np
import pytest
from flint import fmpq

from mdexact.discovery.sweeps import stacks
from mdexact.discovery.sweeps.family import Family
from tests.helpers import free

GAINS = [fmpq(k, 250) for k in range(1, 102)]


def spoilt(series):
    series[0] *= 1 + 1e-6
    return series


@pytest.mark.parametrize(("spoil", "alone"), [(lambda series: series, 1), (spoilt, len(GAINS))])
def test_a_series_gives_guesses_and_no_proofs(monkeypatch, spoil, alone):
    """Given its own past, white noise of variance 1 + g² is all that y shows."""
    wiring = Family(free("g", links={"x -> y": "g/z^30"})).wiring(0)
    series, balanced, solved = stacks.chebyshev_series, stacks.balanced, []
    monkeypatch.setattr(stacks, "chebyshev_series", lambda *args: spoil(series(*args)))
    monkeypatch.setattr(
        stacks, "balanced", lambda wiring, at: solved.extend(at.values) or balanced(wiring, at)
    )
    V, slack = stacks.enclose_along(wiring, GAINS, np.array([[False, True]]))
    true = np.array([float(1 + g * g) for g in GAINS])
    assert (abs(V[:, 0, 1, 1] / true - 1) <= slack[:, 0]).all() and slack.max() < 1e-10
    assert len(solved) == alone
