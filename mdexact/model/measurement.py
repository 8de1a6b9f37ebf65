"""How a network is measured: its sensors, its correlated noises, and the samples that are kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from mdexact import limits
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.parser import parse
from mdexact.algebra.exact.rational import ONE, ZERO, RationalFunction, Z
from mdexact.algebra.exact.scalars import Scalar, sign
from mdexact.algebra.parameters.parametric import names_in
from mdexact.errors import LimitError, ModelError
from mdexact.model.document import naming, partners

Values = Mapping[str, Scalar]


@dataclass(frozen=True)
class Sensor:
    """What is observed of a node y: `filter(z) y`, plus independent white noise of `variance`."""

    filter: RationalFunction = ONE
    variance: Scalar = ZERO.at_infinity

    @property
    def is_parametric(self) -> bool:
        """Whether the sensor depends on a free parameter."""
        return self.filter.is_parametric or bool(names_in([self.variance]))


def read_number(text: str, values: Values) -> Scalar:
    """The value of an expression that may not hold z."""
    function = parse(text, values)
    if not function.is_constant:
        raise ModelError("It must be a number, and cannot depend on z.")
    return function.at_infinity


def read_sensors(
    document: Mapping[str, Any], indices: Mapping[str, int], values: Values
) -> dict[int, Sensor]:
    """The sensors that change their node, each proved causal and stable."""
    sensors = {}
    for node, entry in document.get("sensors", {}).items():
        with naming(f"sensors: the filter of {node}", text := entry.get("filter", "1")):
            _require_causal_and_stable(shaping := parse(text, values))
        with naming(f"sensors: the variance of {node}", text := entry.get("variance", "0")):
            variance = read_number(text, values)
            if not names_in([variance]) and sign(variance) < 0:
                raise ModelError("It is negative. Give a positive variance, or 0.")
        if shaping != ONE or variance != 0:
            sensors[indices[node]] = Sensor(shaping, variance)
    return dict(sorted(sensors.items()))


def read_covariance(
    document: Mapping[str, Any], indices: Mapping[str, int], values: Values
) -> dict[tuple[int, int], Scalar]:
    """The nonzero covariances of white noises, above the diagonal."""
    covariance = {}
    spectra = {node for node, entry in document.get("noise", {}).items() if "spectrum" in entry}
    for key, text in document.get("covariance", {}).items():
        with naming(f"covariance {key}", text):
            if (value := read_number(text, values)) == 0:
                continue
            for node in sorted(spectra.intersection(partners(key))):
                raise ModelError(
                    f"The noise of {node} is given by a spectrum, which does not say which white "
                    "noise is meant. Give it a filter and a variance."
                )
        first, second = sorted(indices[node] for node in partners(key))
        covariance[first, second] = value
    return dict(sorted(covariance.items()))


def read_every(document: Mapping[str, Any], values: Values) -> int:
    """The number of steps from one kept sample to the next."""
    if "every" not in document:
        return 1
    with naming("every", text := str(document["every"])):
        every = read_number(text, values)
        if not isinstance(every, fmpq) or every.q != 1 or every < 1:
            raise ModelError("It must be a positive whole number: 3 keeps every third sample.")
        if every > limits.EVERY:
            raise LimitError(f"It is beyond the limit of {limits.EVERY}. Model a coarser step.")
    return int(every.p)


def _require_causal_and_stable(shaping: RationalFunction) -> None:
    if not shaping.is_causal:
        raise ModelError(
            "It is not causal: it uses the future of its node. "
            f"A delay is written 1/z; divide the filter by {Z**-shaping.delay}."
        )
    poles = shaping.denominator
    if not names_in(poles.coeffs()) and not circle.all_inside(poles):
        raise ModelError(
            f"It is unstable: it has a pole at {circle.describe_outermost_root(poles)}. "
            "Its poles must lie strictly inside the unit circle."
        )
