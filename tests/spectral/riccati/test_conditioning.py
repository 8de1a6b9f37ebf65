import numpy as np
from scipy.signal import butter

import mdexact as mx
from mdexact.model.realization import realize
from mdexact.spectral.riccati.conditioning import decorrelated
from mdexact.spectral.riccati.innovations import balanced, enclose_innovations


def test_a_sharp_filter_is_enclosed_in_doubles_around_kolmogorovs_formula():
    b, a = butter(8, 0.15)
    top, bottom = (" + ".join(f"({c})/z^{k}" for k, c in enumerate(p.tolist())) for p in (b, a))
    wiring = decorrelated(realize(mx.LDIM(links={"x -> y": f"({top})/({bottom})"})))
    process, exponents = balanced(wiring)
    found = enclose_innovations(process, np.array([[False, True]]))
    z = np.exp(2j * np.pi * np.arange(4096) / 4096)
    expected = np.exp(np.log1p(abs(np.polyval(b, z) / np.polyval(a, z)) ** 2).mean())
    assert found.slack[0] < 1e-10
    np.testing.assert_allclose(found.V[0, 1, 1] * 4.0 ** exponents[1], expected, rtol=1e-9)
