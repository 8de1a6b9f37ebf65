"""The measures of a VAR in plain floats, by the formulas of the proofs, for a bootstrap."""

import numpy as np

from mdexact.algebra.enclosures.balls import UNPROVED
from mdexact.arrays import Floats
from mdexact.measures.filters import innovation_form, on_outputs
from mdexact.measures.formulas import BY_FREQUENCY, instantaneous
from mdexact.measures.fullfactor import Autoregressive
from mdexact.measures.pairs import unproved_granger
from mdexact.measures.withheld import withhold_lags
from mdexact.model.lagarrays import LagArrays

_EVIDENT = 1e-4
"""How far outside the circle a pole must be. A nearer one changes no measure by much."""


@np.errstate(all="ignore")
def unproved_measure(
    coefs: Floats, covariance: Floats, name: str, cycles: Floats | None, conditional: bool
) -> Floats:
    """The `values` that `measure` would give, for coefficients [lag - 1, target, source]."""
    arrays, size = LagArrays(coefs, covariance), len(covariance)
    others = ~np.eye(size, dtype=bool)
    if name in BY_FREQUENCY:
        assert cycles is not None
        return np.asarray(
            BY_FREQUENCY[name].of(Autoregressive(arrays), np.exp(2j * np.pi * cycles)).T
        )
    if name == "instantaneous":
        values = np.where(others, instantaneous(covariance), np.nan)
        if not conditional:
            pairs, process = (
                np.argwhere(np.triu(others)),
                arrays.standardized(UNPROVED).process(UNPROVED),
            )
            for pair in pairs[:, None]:
                V = innovation_form(on_outputs(process, pair), pair >= 0, UNPROVED).V
                values[pair[0], pair[0, ::-1]] = instantaneous(V)[0, 0, 1]
        return values
    wanted = others & (coefs.any(axis=0).T if conditional else coefs.any())
    stacks = (
        withhold_lags(arrays, LagArrays(coefs != 0, covariance != 0), wanted, conditional, UNPROVED)
        if wanted.any()
        else ()
    )
    return unproved_granger(stacks, size, cycles) / (2 if name == "transfer-entropy" else 1)


@np.errstate(all="ignore")
def decays(coefs: Floats) -> bool:
    """Whether no pole is evidently outside the circle. It is far quicker than eigenvalues.

    By Jensen's formula, the mean of ln|det A(z)| on the circle is the sum of ln|z| over such poles.
    """
    lags, size, _ = coefs.shape
    terms, points = np.concatenate([np.eye(size)[None], -coefs]), 16 << lags.bit_length()
    while True:
        logs = np.linalg.slogdet(np.fft.rfft(terms, points, axis=0)).logabsdet
        mean, *coarse = (np.trapezoid(logs[::k]) * 2 * k / points for k in (1, 2, 4))
        gaps = np.abs(mean - np.array(coarse))
        if gaps[0] <= _EVIDENT and abs(mean) < 2 * _EVIDENT:
            return True
        if not gaps.max() > _EVIDENT:  # Near a resonance, two grids often agree on a wrong mean.
            return False
        points *= 2
