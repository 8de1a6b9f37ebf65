"""Measurements of speed and memory, on one thread. Run each as `python -m benchmarks.NAME`."""

import os

# BLAS reads these when NumPy is first imported, which is after this file.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
