"""Choose between the exact engine, on a model, and the grid engine, on a spectrum."""

from typing import Any

from mdexact.errors import InputError, require_known
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.spectral.grid.spectrum import Spectrum, is_numerical

ENGINES = ("exact", "grid")


def subject(source: Any, engine: str) -> LDIM | Spectrum:
    """What an engine works on: a model for the exact one, a spectrum for the grid."""
    require_known("engine", engine, ENGINES)
    return Spectrum.of(source) if engine == "grid" else modelled(source)


def modelled(source: Any) -> LDIM:
    """The model that the exact engine works on."""
    if is_numerical(source):
        raise InputError(
            "The exact engine needs a model, and can prove nothing from a numerical spectrum. "
            'Pass engine="grid", or give an mx.LDIM.'
        )
    return load(source)
