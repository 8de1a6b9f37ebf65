"""What a solver may ask of an arithmetic, so that one text runs in doubles and in Arb.

Matrices take `+`, `-`, `@` and `.mT`. In doubles they may be stacks, and every bound and truth
value is then an array with one entry for each matrix; so the aliases name roles, not classes.
"""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from mdexact.algebra.exact.scalars import Scalar

M = TypeVar("M", covariant=True)

Enclosed: TypeAlias = Any
"""A matrix of balls that contains the true one: `Balls` or `ArbMatrix`."""
Approximate: TypeAlias = Any
"""A matrix of plain numbers, with no claim on its error: an array, or an `ArbMatrix` of points."""
Bound: TypeAlias = Any
"""A real number: an array of doubles, or an `arb`."""


class Matrices(Protocol[M]):
    """Enough to close a network's loops. The class `Matrix` offers it exactly."""

    def matrix(self, shape: Any, entries: Mapping[Any, Scalar], /) -> M:
        """The matrix with these exact entries and zeros elsewhere."""

    def inverse(self, matrix: Any, /) -> M: ...


class Arithmetic(Matrices[Enclosed], Protocol):
    """Enough to guess and then prove: `DOUBLES`, or Arb inside `precision(bits)`."""

    @property
    def bits(self) -> int: ...

    @property
    def resolution(self) -> Bound:
        """The relative error of one operation."""

    def exactly(self, floats: NDArray[Any], /) -> Enclosed:
        """These doubles, with no error."""

    def identity(self, size: int, /) -> Approximate: ...

    def approximate(self, matrix: Enclosed, /) -> Approximate:
        """The midpoints."""

    def significant(self, matrix: Enclosed, /) -> Approximate:
        """The same, with 0 for each ball that holds it."""

    def approximate_inverse(self, matrix: Approximate, /) -> Approximate:
        """Not finite where the matrix is singular."""

    def exponents(self, covariance: Approximate, /) -> NDArray[Any]:
        """For each variable, a power of two near its standard deviation."""

    def scaled(self, matrix: Enclosed, rows: NDArray[Any], columns: NDArray[Any], /) -> Enclosed:
        """Each entry times two to the power of its row's and its column's exponents."""

    def norm(self, matrix: Enclosed, /) -> Bound:
        """An upper bound on the spectral norm."""

    def exceeds(self, matrix: Enclosed, floor: Bound, /) -> Any:
        """Whether the symmetric matrix provably has all its eigenvalues above `floor` >= 0."""
