"""Read a rational spectrum, and prove it para-Hermitian and positive on the unit circle."""

from itertools import product
from typing import Any

import numpy as np
import sympy

from mdexact.algebra import circle
from mdexact.algebra.parser import as_text, parse
from mdexact.algebra.polynomials import evaluate
from mdexact.algebra.rational import RationalFunction
from mdexact.algebra.scalars import Polynomial, sign, to_arb
from mdexact.errors import InputError, ModelError
from mdexact.model.document import naming

Entries = list[list[RationalFunction]]


def read_spectrum(spectrum: Any) -> Entries:
    """The entries of a scalar, a SymPy matrix or a list of rows, refused unless a spectrum."""
    rows = spectrum.tolist() if isinstance(spectrum, sympy.MatrixBase | np.ndarray) else spectrum
    rows = rows if isinstance(rows, list | tuple) else [[rows]]
    if not rows or any(not isinstance(row, list | tuple) or len(row) != len(rows) for row in rows):
        raise InputError("A spectrum must be a scalar or a square matrix.")
    size = len(rows)

    def name(i: int, j: int) -> str:
        return f"entry [{i}, {j}]" if size > 1 else "it"

    entries: Entries = [[] for _ in rows]
    for i, j in product(range(size), repeat=2):
        text = as_text(rows[i][j])
        with naming(f"Entry [{i}, {j}] of the spectrum" if size > 1 else "The spectrum", text):
            entries[i].append(parse(text))
    for i, j in product(range(size), repeat=2):
        if entries[i][j] != entries[j][i].reflected():
            raise ModelError(
                f"The spectrum is not para-Hermitian: {name(i, j)} must equal "
                f"{'itself' if i == j else name(j, i)} with z replaced by 1/z."
            )
        if circle.locate(poles := entries[i][j].denominator).on:
            raise ModelError(
                f"The spectrum must be finite on the unit circle, but {name(i, j)} has a pole at "
                f"{circle.describe_root_on_circle(poles)}."
            )
    _require_positive(entries)
    return entries


def _require_positive(entries: Entries) -> None:
    """Sylvester's criterion: every pivot of the elimination is positive all round the circle."""
    rest = entries
    while rest:
        (pivot, *top), *below = rest
        if not pivot:
            raise _refusal(entries, "singular everywhere")
        if circle.locate(pivot.numerator).on:
            place = circle.describe_root_on_circle(pivot.numerator)
            raise _refusal(entries, f"singular at {place}")
        if sign(evaluate(pivot.numerator, 1) / evaluate(pivot.denominator, 1)) < 0:
            raise _refusal(entries, "indefinite at z = 1")
        rest = [
            [entry - lead / pivot * above for entry, above in zip(row, top, strict=True)]
            for lead, *row in below
        ]


def _refusal(entries: Entries, fault: str) -> ModelError:
    """The refusal is exact. Floats only look for a plainly negative value, which says more."""
    points = np.exp(1j * np.linspace(0, np.pi, 2049))

    def sampled(p: Polynomial) -> Any:
        return np.polyval([float(to_arb(c)) for c in reversed(p.coeffs())], points)

    with np.errstate(all="ignore"):
        values = [[sampled(f.numerator) / sampled(f.denominator) for f in row] for row in entries]
    spectra = np.linalg.eigvalsh(
        np.nan_to_num(np.moveaxis(np.array(values), -1, 0), posinf=0, neginf=0)
    )
    worst = int(spectra[:, 0].argmin())
    if spectra[worst, 0] < -1e-9 * abs(spectra).max():
        place = {0: "1", len(points) - 1: "-1"}.get(worst, f"exp(±{np.angle(points[worst]):.4g}i)")
        fault = f"indefinite at z = {place}, with an eigenvalue of {spectra[worst, 0]:.4g}"
    return ModelError(f"The spectrum is {fault}. It must be positive all round the unit circle.")
