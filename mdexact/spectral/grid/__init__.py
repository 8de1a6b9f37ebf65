"""The grid engine: spectra in floats, factored on the unit circle. It proves nothing."""
