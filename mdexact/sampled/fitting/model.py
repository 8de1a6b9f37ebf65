"""From an estimate to an `LDIM`."""

import numpy as np

from mdexact.errors import ModelError
from mdexact.model.autoregression import autoregression, document_of
from mdexact.model.document import normalised
from mdexact.model.ldim import LDIM
from mdexact.sampled.fitting.estimates import Estimate


def to_model(nodes: tuple[str, ...], found: Estimate) -> LDIM:
    """The network with these very coefficients, proved stable. An unstable one is refused."""
    normalised({"nodes": nodes})  # Not every column's name can be a node's.
    try:
        if found.coefs[0].any():
            return LDIM(**document_of(nodes, found.coefs, found.covariance))
        return autoregression(nodes, found.coefs[1:], found.covariance)
    except ModelError as error:
        if cause := instability(found):
            raise ModelError(cause) from error
        raise


def instability(found: Estimate) -> str | None:
    """What to tell the user, if a pole lies on or outside the unit circle in floating point."""
    coefs = found.reduced()[0]
    scales = np.sqrt(found.covariance.diagonal())
    companion = np.eye(len(coefs) * len(scales), k=-len(scales))
    companion[: len(scales)] = np.concatenate(list(coefs * scales / scales[:, None]), axis=1)
    radius = abs(np.linalg.eigvals(companion)).max()
    if radius < 1:
        return None
    return (
        f"The fit is unstable: it has a pole of modulus {radius:.6g}, so it is no stationary "
        "process and gives coefficients but no model. If the data grow or drift, difference them "
        "or name the trend in covariates. If they are short, use fewer lags."
    )
