"""`mx.measure`: one measure between all pairs of nodes."""

from typing import Any

from mdexact.errors import require_known
from mdexact.measures.frequencies import as_given, read_frequencies
from mdexact.measures.result import Measure
from mdexact.spectral.engines import modelled

NAMES = (
    *("granger", "instantaneous", "transfer-entropy", "spectrum"),
    *("coherence", "partial-coherence", "pdc", "gpdc", "dtf"),
)


def measure(
    net: Any,
    name: str,
    frequencies: Any = None,
    conditional: bool = True,
    *,
    fs: float | None = None,
    engine: str = "exact",
) -> Measure:
    """A measure between all pairs of observed nodes."""
    from mdexact.measures.pairs import all_granger

    require_known("measure", name, NAMES)
    cycles, net = read_frequencies(frequencies, fs), modelled(net)
    if name not in ("granger", "transfer-entropy"):
        raise NotImplementedError(name)
    values, radius, notes = all_granger(net, cycles, conditional)
    share = 1 if name == "granger" else 0.5
    given = None if frequencies is None else as_given(frequencies)
    return Measure(
        name, net.observed, share * values, share * radius, given, fs, conditional, notes
    )
