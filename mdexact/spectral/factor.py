"""The canonical spectral factor, exactly: Φ = Ψ(z) Σ Ψ(1/z)ᵀ."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from os.path import expanduser, isfile
from typing import Any

import sympy

from mdexact import limits
from mdexact.algebra.exact.matrices import Matrix, beside, stacked
from mdexact.algebra.exact.rational import ONE, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar, reverse, to_arb
from mdexact.algebra.exact.splitting import stable_factor
from mdexact.algebra.exact.symbolic import to_sympy
from mdexact.algebra.parameters.parametric import values_needed
from mdexact.algebra.polynomials import evaluate, polynomial
from mdexact.algebra.rounding import require_digits, rounded_form
from mdexact.display import Description, Shown, Table, noted
from mdexact.errors import InputError, LimitError, listed, require_known
from mdexact.model.admissible import require_region
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.model.process import Process
from mdexact.model.relations import asked_of
from mdexact.model.signals import Signal, refuse_latent
from mdexact.spectral.closedforms.branches import ParametricPencil
from mdexact.spectral.closedforms.minimal import minimal, require_size
from mdexact.spectral.closedforms.normal import Pencil
from mdexact.spectral.closedforms.positivity import Entries, read_spectrum
from mdexact.spectral.exact import Cases, pencil_of, solved_in_cases
from mdexact.spectral.forms import condition_entry, form_text

_QUICK_TERMS, _QUICK_DEGREE = 300, 4
"""Coefficients, and the degree of their field, up to which a closed form is written unasked."""
_SHORT_TEXT = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Factorization(Shown):
    """Ψ is stable, with Ψ(∞) = I and no zero outside the circle. Σ is that of the innovations."""

    nodes: tuple[str, ...]
    """What the rows and columns stand for. Empty for a spectrum that was given directly."""
    exact_factor: Entries
    exact_covariance: list[list[Scalar]]
    net: LDIM | None = None
    """The model that it is of. None for a spectrum that was given directly."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know, such as that the model was rounded."""
        return self.net.notes if self.net else ()

    @cached_property
    def factor(self) -> sympy.ImmutableMatrix:
        """Ψ, in `mx.z`."""
        return sympy.ImmutableMatrix([list(map(to_sympy, row)) for row in self.exact_factor])

    @cached_property
    def covariance(self) -> sympy.ImmutableMatrix:
        """Σ."""
        return sympy.ImmutableMatrix([list(map(to_sympy, row)) for row in self.exact_covariance])

    def rounded(self, digits: int = 6, latex: bool = False) -> dict[str, list[list[str]]]:
        """The rows of `factor` and of `covariance`, as text with correct decimals."""
        digits = require_digits(digits)
        if self.net is not None and self.net.free_parameters:
            raise values_needed(self.net.free_parameters)
        matrices = {"factor": self.exact_factor, "covariance": self.exact_covariance}
        return {
            name: [[rounded_form(entry, digits, latex) for entry in row] for row in rows]
            for name, rows in matrices.items()
        }

    @cached_property
    def is_short(self) -> bool:
        """Whether the closed forms are quick to write, and short enough to show unasked."""
        try:
            return self._is_quick() and all(
                len(str(form)) <= _SHORT_TEXT for form in (self.factor, self.covariance)
            )
        except ValueError:  # Python refuses to write an integer of thousands of digits.
            return False

    def _is_quick(self) -> bool:
        entries = [*chain(*self.exact_factor), *(ONE * c for c in chain(*self.exact_covariance))]
        few = sum(entry.degree + 1 for entry in entries) <= _QUICK_TERMS
        return few and max(entry.field_degree for entry in entries) <= _QUICK_DEGREE

    def to_dict(self, digits: int | None = None, latex: bool = False) -> dict[str, Any]:
        """The closed forms as text, in full or rounded to `digits`."""

        def texts(name: str) -> list[list[str]]:
            return [[form_text(e, latex) for e in row] for row in getattr(self, name).tolist()]

        names = "factor", "covariance"
        forms = self.rounded(digits, latex) if digits else {name: texts(name) for name in names}
        condition = condition_entry(getattr(self, "condition", True), latex)
        return {"nodes": list(self.nodes), **forms, **condition, **noted(self.notes)}

    def describe(self) -> Description:
        title = f"Factorization of {', '.join(self.nodes) or 'a spectrum'}"
        if self.is_short:
            entries = [("factor", self.factor.tolist()), ("covariance", self.covariance.tolist())]
            return Description(title, entries=entries, notes=self.notes)
        title += ": long closed forms, in .factor and .covariance"
        if hasattr(self, "condition"):
            return Description(title)
        rows = self.exact_covariance
        names = self.nodes or [str(k + 1) for k in range(len(rows))]
        table = Table(
            ["covariance", *names],
            range(len(rows)),
            lambda k: [names[k], *(float(to_arb(entry)) for entry in rows[k])],
        )
        return Description(
            title, [table, "rounded(digits) writes them in decimals."], notes=self.notes
        )

    def _repr_html_(self) -> str | None:
        """A notebook shows short forms in LaTeX."""
        return None if self.is_short else super()._repr_html_()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """It is spared the LaTeX of long ones."""
        return {} if self.is_short else dict.fromkeys(["text/plain", "text/latex"], repr(self))

    def _repr_latex_(self) -> str:
        return (
            rf"$\Psi = {sympy.latex(self.factor)}, \quad \Sigma = {sympy.latex(self.covariance)}$"
        )


class ParametricFactorization(Factorization):
    """The same in free parameters, piecewise where the form depends on their values."""

    condition: Any
    """Where the closed forms hold, among the admissible values."""

    def __init__(self, nodes: tuple[str, ...], cases: Cases[tuple[Entries, Matrix]]) -> None:
        def matrix(rows: Callable[[Any], Any]) -> sympy.ImmutableMatrix:
            def entry(i: int, j: int) -> Any:
                return cases.expression(lambda case: rows(case)[i][j])

            return sympy.ImmutableMatrix(len(nodes), len(nodes), entry)

        vars(self).update(
            nodes=nodes,
            net=cases.net,
            factor=matrix(lambda case: case[0]),
            covariance=matrix(lambda case: case[1].rows),
            condition=cases.condition(lambda case: chain(*case[0], *case[1].rows)),
        )

    def _is_quick(self) -> bool:
        return True


def factor(
    net: Any = None, nodes: str | Iterable[str] | None = None, *, spectrum: Any = None
) -> Factorization:
    """Factor the spectrum of some `nodes` of a model, or a spectrum in `mx.z`.

    Args:
        net, nodes: A model, a path or an example's name, and some observed nodes (all by default).
        spectrum: In place of a model: text, a SymPy scalar or matrix, or a list of rows.
    Returns: The canonical `factor` Ψ and the innovations' `covariance` Σ, with Φ = Ψ(z) Σ Ψ(1/z)ᵀ.

    >>> mx.factor(spectrum="5 - 2*z - 2/z").covariance[0, 0]
    4
    """
    if (net is None) == (spectrum is None):
        raise InputError("Give either a model or a spectrum to factor.")
    source = net if spectrum is None else spectrum
    if spectrum is not None or _is_spectrum(source):
        if nodes is not None:
            raise InputError("Nodes are chosen from a model. Of a spectrum, pass the submatrix.")
        process, shaping = _moving_average(read_spectrum(source))
        psi, sigma = _factor(Pencil(process, range(process.C.shape[0])))
        scaled = [[entry * shaping for entry in row] for row in psi]
        return Factorization((), scaled, sigma.rows)
    net = load(source)
    names = net.observed if nodes is None else tuple(listed(nodes))
    for name in names:
        refuse_latent(name, net.observed)
        require_known("node", name, net.observed)
    net = asked_of(net, names).rounded
    outputs = tuple(Signal(net.observed.index(name)) for name in names)
    pencil = partial(pencil_of, net, outputs, tuple(range(len(names))))
    if not names or len(set(names)) < len(names):
        raise InputError(f"Name one node or more, each once, not {list(names)}.")
    if net.free_parameters:
        require_region(net)
        cases = solved_in_cases(net, "This factor", lambda: _each_factor(pencil()))
        return ParametricFactorization(names, cases)
    try:
        psi, sigma = _factor(pencil())
    except LimitError as error:
        raise LimitError(
            f"This factor has no closed form within reach. {error} "
            "Spectrum(net).factor gives it in floats."
        ) from None
    return Factorization(names, psi, sigma.rows, net)


def _is_spectrum(source: Any) -> bool:
    """Text is one if it holds z or no word, and neither names a file nor ends like one."""
    if not isinstance(source, str):
        return not isinstance(source, LDIM | PathLike)
    words = set(re.findall(r"\b[^\W\d]\w*\b(?!\()", source))
    is_file = source.lower().endswith((".toml", ".json")) or isfile(expanduser(source))
    return not is_file and ("z" in words or not words)


def _each_factor(pencil: Pencil) -> list[Any]:
    assert isinstance(pencil, ParametricPencil)
    return pencil.each_case(lambda: _factor(pencil))


def _factor(pencil: Pencil) -> tuple[Entries, Matrix]:
    """Ψ = I + C (zI - A)⁻¹ K, where K Σ is the covariance of the next state with the innovation."""
    process = pencil.process
    size, states = process.C.shape
    solved = [pencil.solve(target, [], limits.FIELD_DEGREE, size) for target in range(size)]
    sigma = Matrix.of([one.value(one.family.covariances) for one in solved], size)
    gain = (sigma.inverse() @ Matrix.of([one.value(one.family.lead) for one in solved], states)).mT
    marginal = pencil.marginal
    C = process.C - marginal.feedback @ marginal.L if marginal else process.C
    strict = process.A.transfer(gain, C)
    return [
        [entry + int(i == j) for j, entry in enumerate(row)] for i, row in enumerate(strict)
    ], sigma


def _moving_average(spectrum: Entries) -> tuple[Process[Matrix], RationalFunction]:
    """Write a spectrum as that of a moving average, times that of a canonical scalar filter."""
    common = polynomial([1])
    for entry in (entry for row in spectrum for entry in row):
        common *= entry.denominator // entry.denominator.gcd(common)
    inner = stable_factor(common, limits.FIELD_DEGREE)
    common = reverse(common)
    clearing = RationalFunction(common) / Z ** (common.degree() // 2)
    clearing *= evaluate(inner, 1) ** 2 / evaluate(common, 1)
    scale = clearing.numerator.leading_coefficient()
    cleared = [[entry * (clearing / scale) for entry in row] for row in spectrum]
    size, lags = len(spectrum), max(f.denominator.degree() for row in cleared for f in row)
    require_size(size * lags, 4 * limits.EXACT_STATES)
    R, *later = (
        Matrix.of(
            [
                [
                    f.numerator[f.denominator.degree() - k] if k <= f.denominator.degree() else 0
                    for f in row
                ]
                for row in cleared
            ],
            size,
        )
        * scale
        for k in range(lags + 1)
    )
    states, one = size * lags, ONE.at_infinity
    A = Matrix.matrix((states, states), {(k, k + size): one for k in range(states - size)})
    C = Matrix.matrix((size, states), {(k, k): one for k in range(min(size, states))})
    N, noises = stacked(R.take([]), *later), Matrix.identity(states + size)
    S = stacked(beside(Matrix.zeros(states, states), N), beside(N.mT, R))
    B, D = noises.take(range(states)), noises.take(range(states, states + size))
    return minimal(Process(A, B, C, D, S)), Z ** inner.degree() / RationalFunction(inner)
