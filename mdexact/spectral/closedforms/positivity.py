"""Read a rational spectrum, and prove it para-Hermitian and positive on the unit circle."""

from itertools import product
from typing import Any

import numpy as np
import sympy

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.parser import as_text, parse
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import sign
from mdexact.algebra.exact.splitting import squarefree_parts
from mdexact.algebra.polynomials import evaluate, polynomial
from mdexact.errors import InputError, ModelError
from mdexact.model.document import naming

Entries = list[list[RationalFunction]]


def read_spectrum(spectrum: Any) -> Entries:
    """The entries of a scalar, a SymPy matrix or a list of rows, refused unless a spectrum."""
    rows = spectrum.tolist() if isinstance(spectrum, sympy.MatrixBase) else spectrum
    if isinstance(rows, np.ndarray):  # Its `tolist` would turn a float32 into another decimal.
        rows = list(map(list, np.asarray(rows))) if rows.ndim == 2 else rows[()]
    rows = list(rows) if isinstance(rows, np.ndarray) else rows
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
    """Sylvester's criterion: every pivot of the elimination is positive all round the circle.

    The matrix is only singular if no pivot is ever negative, and each zero one has a zero row.
    """
    rest, singular = entries, ""
    while rest:
        (pivot, *top), *below = rest
        if not pivot:
            if any(top):
                raise _refusal(entries, "indefinite almost everywhere")
            singular, rest = "everywhere", [row[1:] for row in below]
            continue
        if place := _negative_place(pivot):
            raise _refusal(entries, f"indefinite {place}")
        if not singular and circle.locate(pivot.numerator).on:
            singular = f"at {circle.describe_root_on_circle(pivot.numerator)}"
        rest = [
            [entry - lead / pivot * above for entry, above in zip(row, top, strict=True)]
            for lead, *row in below
        ]
    if singular:
        raise _refusal(entries, f"singular {singular}")


def _negative_place(pivot: RationalFunction) -> str | None:
    """Where on the circle a nonzero function that is real there is negative, if anywhere."""
    for p in pivot.numerator, pivot.denominator:
        for part, times in squarefree_parts(p) if circle.locate(p).on else ():
            if times % 2 and circle.locate(part).on:
                return f"beside {circle.describe_root_on_circle(part)}"
    bump = RationalFunction(polynomial([-1, 2, -1]), polynomial([0, 1]))  # |z - 1|²
    place = "at z = 1"
    while (top := evaluate(pivot.numerator, 1)) * (bottom := evaluate(pivot.denominator, 1)) == 0:
        pivot, place = pivot / bump if top == 0 else pivot * bump, "beside z = 1"
    return place if sign(top / bottom) < 0 else None


def _refusal(entries: Entries, fault: str) -> ModelError:
    """The refusal is exact. Floats only look for a plainly negative value, which says more."""
    points = np.exp(1j * np.linspace(0, np.pi, 2049))

    with np.errstate(all="ignore"):
        values = [[f.in_floats(points) for f in row] for row in entries]
    spectra = np.linalg.eigvalsh(
        np.nan_to_num(np.moveaxis(np.array(values), -1, 0), posinf=0, neginf=0)
    )
    worst = int(spectra[:, 0].argmin())
    if spectra[worst, 0] < -1e-9 * abs(spectra).max():
        place = {0: "1", len(points) - 1: "-1"}.get(worst, f"exp(±{np.angle(points[worst]):.4g}i)")
        fault = f"indefinite at z = {place}, with an eigenvalue of {spectra[worst, 0]:.4g}"
    return ModelError(f"The spectrum is {fault}. It must be positive all round the unit circle.")
