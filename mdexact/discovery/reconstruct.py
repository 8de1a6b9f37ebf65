"""What a method returns for a model in the limit of infinite data."""

from typing import Any

from mdexact.discovery import searches
from mdexact.discovery.exact import ExactSource
from mdexact.discovery.grid import GridSource
from mdexact.discovery.md import mixed_delay
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.seam import Findings
from mdexact.errors import InputError, unknown
from mdexact.spectral.spectrum import Spectrum, subject


def reconstruct(
    net: Any,
    method: str = "md",
    search: str = "exhaustive",
    engine: str = "exact",
    orient: bool = False,
) -> Reconstruction:
    """The graph that `method` finds with infinite data, with a proof of each link and absence.

    `engine="grid"` proves nothing, and also takes a `Spectrum`, a function or samples.
    """
    for kind, name, known in (
        ("method", method, ["md"]),
        ("search", search, ["exhaustive"]),
    ):
        if name not in known:
            raise InputError(unknown(kind, name, known))
    if orient:
        raise InputError("Orientation is not available.")
    net = subject(net, engine)
    size = len(net.nodes)
    chosen, feedthrough, delayed = searches.exhaustive(size), Findings(size), Findings(size)
    settings: dict[str, Any] = {"method": method, "search": search, "engine": engine}
    notes = []
    if isinstance(net, Spectrum):
        grid, model = GridSource(net), net.model
        mixed_delay(grid, chosen, feedthrough, delayed)
        settings |= grid.settings
        notes.append(grid.note)
    else:
        source, model = ExactSource(net), net
        source.dismiss(feedthrough, delayed, chosen.full_past)
        mixed_delay(source, chosen, feedthrough, delayed)
    if model is None:
        settings["guarantee"] = None
        notes.append("The paper's hypotheses cannot be checked from a spectrum alone.")
    else:
        settings["guarantee"] = model.hypotheses.hold
        notes += [
            f"The paper's guarantee of no false link does not apply. {reason}"
            for reason in model.hypotheses.failures
        ]
    findings = {"feedthrough": feedthrough, "delayed": delayed}
    return Reconstruction(net.nodes, findings, settings, tuple(notes))
