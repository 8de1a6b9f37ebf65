"""Enclosures where D S D' is singular, against a Kalman filter that is run step by step."""

from itertools import product

import numpy as np
import pytest

import mdexact as mx
from mdexact.model.realization import realize
from mdexact.model.signals import Signal
from mdexact.spectral.riccati.predictor import predictor
from tests import baseline
from tests.networks import SINGULAR_DOCUMENTS


@pytest.mark.parametrize("every", [1, 2])
@pytest.mark.parametrize("document", SINGULAR_DOCUMENTS)
def test_every_set_of_pasts_is_enclosed_in_doubles_and_in_arb(document, every):
    document = document | {"every": every}
    A, B, C, D = baseline.realize(baseline.float_model(document))
    wiring = realize(mx.LDIM(**document))
    for given in product([False, True], repeat=len(C)):
        rows, P = np.flatnonzero(given), np.eye(len(A))
        for _ in range(300):
            V, lead = C @ P @ C.T + D @ D.T, (A @ P @ C.T + B @ D.T)[:, rows]
            P = A @ P @ A.T + B @ B.T - lead @ np.linalg.solve(V[np.ix_(rows, rows)], lead.T)
            P = (P + P.T) / 2
        for bits, slack in (53, 1e-7), (256, 1e-50):
            solved = predictor(wiring, frozenset(Signal(int(row), 1) for row in rows), bits)
            assert solved.slack < slack
            errors = [float(solved.error(Signal(row), [])) for row in range(len(C))]
            assert errors == pytest.approx(np.diag(V), rel=1e-8)
