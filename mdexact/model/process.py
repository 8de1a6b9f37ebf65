"""The record that every solver takes: a stationary process in state-space form."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

M = TypeVar("M", bound=Any)
Other = TypeVar("Other")


@dataclass(frozen=True)
class Process(Generic[M]):
    """x(t+1) = A x(t) + B w(t) and y(t) = C x(t) + D w(t), with A stable and w white, cov w = S.

    There may be any number of noises, so D need not be square, and S may be full or singular. The
    matrices are of any one kind: exact, balls, floats, or stacks of these.
    """

    A: M
    B: M
    C: M
    D: M
    S: M
    outer: Callable[[Any], M] | None = field(default=None, kw_only=True, compare=False)
    """If the spectrum may have zeros on the circle: from the pasts, the M L of `outer.py`."""

    def given(self, pasts: Any) -> "Process[M]":
        """A process with the same errors given these pasts, in which their spectrum is positive.

        `pasts` has a truth value for each output. In doubles it may be a stack of such rows.
        """
        if self.outer is None:
            return self
        return Process(self.A, self.B, self.C + self.outer(pasts), self.D, self.S)

    def __iter__(self) -> Iterator[M]:
        return iter((self.A, self.B, self.C, self.D, self.S))

    def map(self, convert: Callable[[M], Other]) -> "Process[Other]":
        """The same process in another kind of matrix."""
        return Process(*map(convert, self))

    @cached_property
    def Q(self) -> Any:
        """The covariance of B w."""
        return self.B @ self.S @ self.B.mT

    @cached_property
    def N(self) -> Any:
        """The covariance of B w with D w."""
        return self.B @ self.S @ self.D.mT

    @cached_property
    def R(self) -> Any:
        """The covariance of D w."""
        return self.D @ self.S @ self.D.mT
