"""The picture that goes with each kind of result."""

from importlib import import_module
from typing import Any

from matplotlib.figure import Figure

from mdexact.display import entry_for

_PICTURES = {
    "model.ldim.LDIM": ("graphs", "plot_model"),
    "model.representations.Representation": ("graphs", "plot_representation"),
    "discovery.result.Reconstruction": ("graphs", "plot_reconstruction"),
    "discovery.comparison.Comparison": ("graphs", "plot_comparison"),
    "discovery.sweeps.changes.Sweep": ("sweep", "plot_sweep"),
    "spectral.wiener.WienerFilter": ("filters", "plot_filter"),
    "studies.calibration.report.Calibration": ("calibration", "plot_calibration"),
    "studies.roc.experiment.Experiment": ("roc", "plot_roc"),
}


def figure(result: object, **options: Any) -> Figure:
    module, function = entry_for(result, _PICTURES)
    return getattr(import_module(f"mdexact.render.{module}"), function)(result, **options)
