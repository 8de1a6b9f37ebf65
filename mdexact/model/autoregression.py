"""A model that is given by arrays of doubles, and makes its exact links and text only on demand."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from flint import fmpq

from mdexact import limits
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Scalar
from mdexact.arrays import Floats
from mdexact.model.lagarrays import LagArrays
from mdexact.model.ldim import LDIM
from mdexact.model.noise import Noise
from mdexact.model.proofs.stability import has_lyapunov_certificate, require_stable

_LINK_COST = 1e5
"""Making one exact link takes about as long as this much of a certificate's states cubed."""


def autoregression(nodes: Sequence[str], coefs: Floats, covariance: Floats) -> LDIM:
    """The model y(t) = Σ coefs[lag - 1] y(t - lag) + u(t), proved and refused as `LDIM` would.

    The names must be valid, the doubles finite and the covariance of u symmetric. Each double
    stands for its shortest decimal.
    """
    lags = int(max(np.flatnonzero(coefs.any(axis=(1, 2))), default=-1)) + 1
    net = _Autoregression(nodes, coefs[:lags], covariance)
    with np.errstate(all="ignore"):
        spread = net.lag_arrays.covariance
        scale = -DOUBLES.exponents(spread.mid)
        # A stable autoregression has a positive spectrum if its innovations have full rank.
        if not DOUBLES.exceeds(DOUBLES.scaled(spread, scale, scale), 0.0):
            return LDIM(**net.to_dict())
        states, links = lags * len(nodes), np.count_nonzero(coefs.any(axis=0))
        if 0 < states <= limits.LOOP_STATES and states**3 <= _LINK_COST * links:
            units = np.tile(scale, lags)
            if has_lyapunov_certificate(DOUBLES.scaled(net.lag_arrays.process().A, units, -units)):
                return net
    require_stable(net)
    return net


class _Autoregression(LDIM):
    """Holds arrays in place of a document. `autoregression` does the proofs."""

    lag_arrays: LagArrays

    def __init__(self, nodes: Sequence[str], coefs: Floats, covariance: Floats) -> None:
        coefs, covariance = coefs.copy(), covariance.copy()
        coefs.flags.writeable = covariance.flags.writeable = False
        self.__dict__.update(
            _indices={name: k for k, name in enumerate(nodes)},
            nodes=tuple(nodes),
            parameters=MappingProxyType({}),
            noise=tuple(Noise(variance=_decimal(v)) for v in covariance.diagonal().tolist()),
            free_parameters=(),
            latent=(),
            sensors=MappingProxyType({}),
            every=1,
            lag_arrays=LagArrays.of_floats(coefs, covariance),
        )

    @cached_property
    def links(self) -> Mapping[tuple[int, int], RationalFunction]:  # type: ignore[override]
        delay = [0] * len(self.lag_arrays.coefs.mid) + [1]
        return MappingProxyType(
            {
                pair: RationalFunction.from_coefficients(map(_decimal, reversed(taps)), delay)
                for pair, taps in _taps(self.lag_arrays.coefs.mid).items()
            }
        )

    @cached_property
    def covariance(self) -> Mapping[tuple[int, int], Scalar]:  # type: ignore[override]
        pairs = _correlated(self.lag_arrays.covariance.mid)
        return MappingProxyType({pair: _decimal(c) for pair, c in pairs.items()})

    @cached_property
    def _document(self) -> dict[str, Any]:
        arrays = self.lag_arrays
        return document_of(self.nodes, arrays.coefs.mid, arrays.covariance.mid, first=1)

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = self.lag_arrays
        return autoregression, (self.nodes, arrays.coefs.mid, arrays.covariance.mid)


def document_of(
    nodes: Sequence[str], coefs: Floats, covariance: Floats, first: int = 0
) -> dict[str, Any]:
    """The keywords of `LDIM` for coefficients [lag - first, target, source]."""
    variances = covariance.diagonal().tolist()
    document = {
        "nodes": list(nodes),
        "links": {
            f"{nodes[i]} -> {nodes[j]}": _text(b, first) for (i, j), b in _taps(coefs).items()
        },
        "noise": {n: {"variance": repr(v)} for n, v in zip(nodes, variances, strict=True)},
    }
    pairs = {f"{nodes[i]} <-> {nodes[j]}": repr(c) for (i, j), c in _correlated(covariance).items()}
    return document | {"covariance": pairs} if pairs else document


def _taps(coefs: Floats) -> dict[tuple[int, int], list[float]]:
    """(source, target) -> the coefficients of a nonzero link."""
    return {(i, j): coefs[:, j, i].tolist() for i, j in np.argwhere(coefs.any(axis=0).T).tolist()}


def _correlated(covariance: Floats) -> dict[tuple[int, int], float]:
    return {
        (i, j): float(covariance[i, j]) for i, j in np.argwhere(np.triu(covariance, 1)).tolist()
    }


def _decimal(value: float) -> fmpq:
    return fmpq(*Decimal(repr(value)).as_integer_ratio())


def _text(taps: list[float], first: int) -> str:
    terms = (
        repr(c) + "/z" * (lag > 0) + f"^{lag}" * (lag > 1) for lag, c in enumerate(taps, first) if c
    )
    return " + ".join(terms).replace("+ -", "- ")
