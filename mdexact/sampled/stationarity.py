"""A warning for series that look non-stationary, on which F-tests find false links."""

import warnings

import numpy as np

from mdexact.sampled.moments import Moments

_WANDERING = 20.0
"""A random walk keeps rows * (1 - autocorrelation) below this about 99 times in 100."""


class NonStationaryWarning(UserWarning):
    """A series seems to trend or wander."""


def warn_if_wandering(moments: Moments) -> None:
    gram, size = moments.gram, len(moments.nodes)
    variances = gram.diagonal()
    scale = np.sqrt(np.maximum(variances[:size] * variances[size : 2 * size], 1e-300))
    correlation = gram[:size, size:].diagonal() / scale
    suspects = (moments.rows * (1 - correlation) < _WANDERING) & (correlation > 0.7)
    if names := [repr(moments.nodes[node]) for node in np.flatnonzero(suspects)]:
        listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
        warnings.warn(
            f"These columns look non-stationary, which can give false links: {listed}. "
            "Take differences (data.diff()), or remove the trend.",
            NonStationaryWarning,
            stacklevel=3,
        )
