"""The noise of one node: white noise of a given variance, through a stable filter."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq_poly

from mdexact.algebra.exact import circle
from mdexact.algebra.exact.deferred import Deferred
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar, exact, reverse, sign
from mdexact.algebra.exact.splitting import deferred_stable_factor
from mdexact.algebra.parameters.parametric import names_in, values_needed
from mdexact.algebra.polynomials import monic, polynomial
from mdexact.algebra.precision import cached_property
from mdexact.errors import ModelError


@dataclass(frozen=True)
class Noise:
    """A noise with the spectrum `variance * filter(z) * filter(1/z)`.

    The filter is nonzero on the unit circle, and stable but for poles that it shares with a loop.
    It need not be minimum phase. It has a delay only if its white noise is correlated with another.
    A node free of noise has variance 0. In a continuous model the filter is one of s.
    """

    filter: RationalFunction = ONE
    variance: Scalar = ONE.at_infinity

    @cached_property
    def spectrum(self) -> RationalFunction:
        """The power spectral density."""
        return self.filter * self.filter.reflected() * self.variance

    @property
    def is_parametric(self) -> bool:
        """Whether the noise depends on a free parameter."""
        return self.filter.is_parametric or bool(names_in([self.variance]))

    @property
    def is_silent(self) -> bool:
        """Whether the node is free of noise."""
        return self == SILENT

    @property
    def coloured(self) -> bool:
        """Whether the spectrum depends on z. An all-pass filter leaves noise white."""
        if self.filter.is_constant:
            return False
        zeros, poles = reverse(self.filter.numerator), reverse(reverse(self.filter.denominator))
        return bool(zeros.degree() != poles.degree() or monic(zeros) != poles)

    def unfactored(self) -> "tuple[Noise, list[Scalar]]":
        """A noise whose input has these covariances at lags 1, 2, ..., and is the same process.

        Zeros that only the factorization makes irrational move into the covariances.
        """
        if self.is_parametric or isinstance(self.filter.numerator, fmpq_poly):
            return self, []
        poles = polynomial(map(exact, self.filter.denominator.coeffs()))
        shaping = RationalFunction(polynomial([1]).left_shift(poles.degree()), poles)
        average = self.spectrum / (shaping * shaping.reflected())
        known = max(average.field_degree, shaping.field_degree)
        if not isinstance(self, _DeferredNoise) and known >= self.filter.field_degree:
            return self, []
        variance, *later = average.numerator.coeffs()[average.denominator.degree() :]
        return Noise(shaping, variance), later


@dataclass(frozen=True, eq=False)
class _DeferredNoise(Noise):
    """A noise whose factor lies in a large field. Its spectrum answers all that it can."""

    given: RationalFunction = ONE

    @property
    def spectrum(self) -> RationalFunction:
        return self.given

    @property
    def coloured(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _DeferredNoise) and self.given == other.given

    def __hash__(self) -> int:
        return hash(self.given)


class UnfactoredNoise(_DeferredNoise):
    """A noise given by a spectrum with free parameters. Its filter waits for their values."""

    is_parametric = True

    def __getattribute__(self, name: str) -> Any:
        if name in ("filter", "variance"):
            names = names_in(self.given.numerator.coeffs() + self.given.denominator.coeffs())
            raise values_needed(names, "A noise spectrum is factored only at given values.")
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"<Noise with spectrum {self.given}>"


SILENT = Noise(variance=ZERO.at_infinity)


def from_filter(
    node: str, shaping: RationalFunction, variance: Scalar, correlated: bool = False
) -> Noise:
    """The noise of `node`, refused unless it is zero, or causal with a positive spectrum.

    The filter's delay is dropped, unless it shifts the noise against a `correlated` one.
    """
    if _is_absent(node, shaping, variance):
        return SILENT
    if shaping.is_constant:
        return Noise(shaping, variance)
    if not shaping.is_causal:
        raise ModelError(
            f"The noise filter of {node} is not causal. "
            f"Divide it by {Z**-shaping.delay}, which leaves its spectrum unchanged."
        )
    _require_no_zero(node, shaping)
    return Noise(shaping if correlated else shaping * Z**shaping.delay, variance)


def in_continuous_time(node: str, shaping: RationalFunction, variance: Scalar) -> Noise:
    """The noise of `node`, from a filter in s. White noise itself has no finite samples."""
    if _is_absent(node, shaping, variance):
        return SILENT
    if shaping.delay < 1:
        raise ModelError(
            f"The value of {node} would hold continuous white noise, which has no finite samples. "
            'Give its noise a filter with more poles than zeros, such as "1/(s + 1)", or the '
            "variance 0. Noise in the readings belongs under [sensors]."
        )
    return Noise(shaping, variance)


def _is_absent(node: str, shaping: RationalFunction, variance: Scalar) -> bool:
    if not names_in([variance]) and sign(variance) < 0:
        raise ModelError(f"The noise of {node} has a negative variance. Give a positive one.")
    return not shaping or variance == 0


def from_spectrum(node: str, spectrum: RationalFunction) -> Noise:
    """The noise of `node` with this spectrum, through its minimum-phase factor."""
    if not spectrum:
        return SILENT
    if spectrum != spectrum.reflected():
        raise ModelError(
            f"The noise spectrum of {node} changes when z is replaced by 1/z, so it is no "
            'spectrum. Write one such as "2*z + 5 + 2/z", or give a filter.'
        )
    if spectrum.is_parametric:
        white = spectrum.is_constant
        return Noise(ONE, spectrum.at_infinity) if white else UnfactoredNoise(given=spectrum)
    _require_no_zero(node, spectrum)
    if circle.locate(spectrum.denominator).on:
        raise ModelError(
            f"The noise spectrum of {node} has a pole on the unit circle, at "
            f"{circle.describe_root_on_circle(spectrum.denominator)}. It must be finite there."
        )
    if sign(spectrum.numerator(1) / spectrum.denominator(1)) < 0:
        raise ModelError(f"The noise spectrum of {node} is negative. It must be positive.")
    top, bottom = map(deferred_stable_factor, (spectrum.numerator, spectrum.denominator))
    lag = bottom.degree() - top.degree()
    shaping = RationalFunction(top.left_shift(max(lag, 0)), bottom.left_shift(max(-lag, 0)))
    variance = spectrum.numerator.leading_coefficient() * bottom[0] / top[0]
    if isinstance(variance, Deferred):
        return _DeferredNoise(shaping, variance, spectrum)
    return Noise(shaping, variance)


def _require_no_zero(node: str, function: RationalFunction) -> None:
    if not names_in(function.numerator.coeffs()) and circle.locate(function.numerator).on:
        raise ModelError(
            f"The noise of {node} vanishes at {circle.describe_root_on_circle(function.numerator)}"
            ", on the unit circle. Move that zero off the circle: the spectrum must be positive."
        )
