"""Exact verification of networks of linear dynamic systems, y = H(z) y + e.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mdexact.algebra.symbolic import z as z
    from mdexact.discovery.reconstruct import reconstruct as reconstruct
    from mdexact.discovery.result import Reconstruction as Reconstruction
    from mdexact.discovery.sweep import sweep as sweep
    from mdexact.errors import Error as Error
    from mdexact.model.files import load as load
    from mdexact.model.ldim import LDIM as LDIM
    from mdexact.oracle.queries import separated as separated
    from mdexact.oracle.queries import strictly_causal as strictly_causal
    from mdexact.oracle.verdict import Verdict as Verdict
    from mdexact.spectral.wiener import wiener as wiener

__version__ = "0.1.0"

_HOMES = {
    "z": "algebra.symbolic",
    "reconstruct": "discovery.reconstruct",
    "Reconstruction": "discovery.result",
    "sweep": "discovery.sweep",
    "Error": "errors",
    "InputError": "errors",
    "LimitError": "errors",
    "ModelError": "errors",
    "UndecidedError": "errors",
    "load": "model.files",
    "LDIM": "model.ldim",
    "separated": "oracle.queries",
    "strictly_causal": "oracle.queries",
    "Verdict": "oracle.verdict",
    "wiener": "spectral.wiener",
    "factor": "spectral.factor",
    "Spectrum": "spectral.spectrum",
    "examples": "model.files",
    "save": "model.files",
    "simulate": "sampled.simulation",
    "read_data": "sampled.files",
    "f_test": "sampled.ftest",
    "infer": "sampled.inference",
    "calibrate": "sampled.calibration",
    "roc": "sampled.experiment",
    "verify": "theorems.verify",
    "certify": "certificates.certify",
    "recheck": "certificates.checker.recheck",
    "compare": "discovery.comparison",
}
_SUBPACKAGES = ("interop", "strategies", "testing")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
