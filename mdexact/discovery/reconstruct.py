"""What a method returns for a model in the limit of infinite data."""

from mdexact.discovery import searches
from mdexact.discovery.exact import ExactSource
from mdexact.discovery.md import mixed_delay
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.seam import Findings
from mdexact.errors import InputError, unknown
from mdexact.model.files import load
from mdexact.model.ldim import LDIM


def reconstruct(
    net: LDIM,
    method: str = "md",
    search: str = "exhaustive",
    engine: str = "exact",
    orient: bool = False,
) -> Reconstruction:
    """The graph that `method` finds with infinite data, with a proof of each link and absence."""
    for kind, name, known in (
        ("method", method, ["md"]),
        ("search", search, ["exhaustive"]),
        ("engine", engine, ["exact"]),
    ):
        if name not in known:
            raise InputError(unknown(kind, name, known))
    if orient:
        raise InputError("Orientation is not available.")
    net = load(net)
    size = len(net.nodes)
    source, chosen = ExactSource(net), searches.exhaustive(size)
    feedthrough, delayed = Findings(size), Findings(size)
    source.dismiss(feedthrough, delayed, chosen.full_past)
    mixed_delay(source, chosen, feedthrough, delayed)
    hypotheses = net.hypotheses
    settings = {"method": method, "search": search, "engine": engine, "guarantee": hypotheses.hold}
    notes = [
        f"The paper's guarantee of no false link does not apply. {reason}"
        for reason in hypotheses.failures
    ]
    findings = {"feedthrough": feedthrough, "delayed": delayed}
    return Reconstruction(net.nodes, findings, settings, tuple(notes))
