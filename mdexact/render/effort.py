"""What may be computed unasked, to show a filter."""

from mdexact.errors import LimitError
from mdexact.spectral.wiener import WienerFilter

SHORT_FORM = 200
"""The characters of a closed form that is shown unasked."""
QUICK_DEGREE = 4
"""The degree of its field."""
_QUICK_SIZE = 40


def filter_size(estimate: WienerFilter) -> int:
    """The nodes, orders and extra delays behind a filter. It has fewer states than this."""
    net, prediction = estimate.net, estimate.prediction
    parts = [*net.links.values(), *(noise.filter for noise in net.noise)]
    delays = sum(past.delay - 1 for past in prediction.pasts) + prediction.target.delay
    return len(net.nodes) + sum(part.degree for part in parts) + delays


def has_quick_form(estimate: WienerFilter) -> bool:
    """Whether the closed form comes at once. If so, it has now been computed."""
    if filter_size(estimate) > _QUICK_SIZE:
        return False
    try:
        estimate.exact(QUICK_DEGREE)
    except LimitError:
        return False
    return True
